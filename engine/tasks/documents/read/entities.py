"""Read one example's entities."""

from collections.abc import Mapping
from typing import Any

from ....errors import Unreadable, shown
from ....reading.keys import Keys
from ....reading.spellings import ONE_OF
from ....reading.values import first_given, library_of, plain
from ..links.linked_labels import linked_label
from .as_written import counts_characters, has_pipeline_words, mention_columns, values_under
from .document import Document, Mention, Seen, noted
from .groups import listed_items
from .item_plans import ABSENT, Fault, ItemPlan, ItemPlans
from .mentions import (
    alternatives_of,
    checked_label,
    checked_offsets,
    malformed_mention,
    mention_fields,
)


class EntityReader:
    """One side's entities, under the keys and conventions of one layout."""

    def __init__(self, side: str, keys: Keys, unit: str | None, is_inclusive: bool) -> None:
        self.side, self.is_inclusive = side, is_inclusive
        self.plans = ItemPlans("entity", side, keys, unit)
        self._keyless_plans = ItemPlans("entity", side, {}, unit)

    def read(self, group: Any, document: Document) -> list[Any] | None:
        """Give the document its entities. Return their ids, or None if none has one."""
        items, ids = listed_items(group, "entity")
        if not items:
            return None
        if not (found := mention_columns(items, self.plans, self.is_inclusive)):
            return self._read_each(items, ids, document)
        columns, plan = found
        document.entities = list(zip(*columns))
        document.has_spans |= columns[0][0] is not None
        if plan:
            self._heed(plan, items, document)
            if ids is None and (key := plan.key_of["id"]) is not ABSENT:
                return values_under(items, key)
        return ids

    def _heed(self, plan: ItemPlan, items: list[Any], document: Document) -> None:
        """What the names of the keys say."""
        document.notes.append(plan.note)
        if has_pipeline_words(plan):
            document.has_words = True
        if counts_characters(plan):
            document.unit = document.unit or "characters"
            if any(item.get("entity_group") == "O" for item in items):
                document.notes.append(noted(Seen.OUTSIDE_GROUP))

    def _read_each(
        self, items: list[Any], ids: list[Any] | None, document: Document
    ) -> list[Any] | None:
        mentions, own_ids = [], []
        for row, item in enumerate(items):
            try:
                (mention, *others), key = self.mentions(item, document, needs_label=True)
            except Fault as fault:
                blame(
                    fault, f"entity {row if ids is None else shown(ids[row])}", self.side, document
                )
                mention, others = malformed_mention(item), []
                key = item.get("id") if type(item) is dict else None
            mentions.append(mention)
            own_ids.append(key)
            if others:
                document.variants = document.variants or []
                document.variants += [(row, other) for other in others]
        document.entities = mentions
        return ids or (own_ids if any(key is not None for key in own_ids) else None)

    def mentions(
        self, item: Any, document: Document, needs_label: bool
    ) -> tuple[list[Mention], Any]:
        """An item as a mention or, in gold, as its alternatives. And its id."""
        choices = alternatives_of(item) if self.side == "references" else None
        if not choices:
            mention, key = self._mention(item, document, needs_label)
            return [mention], key
        try:
            found = [self._mention(choice, document, needs_label) for choice in choices]
        except Fault as fault:
            raise Fault(f"in {ONE_OF}, {fault}") from None
        return [mention for mention, _ in found], found[0][1]

    def _mention(self, item: Any, document: Document, needs_label: bool) -> tuple[Mention, Any]:
        fields = mention_fields(item, self.plans, needs_label)
        is_keyless = isinstance(plain(item), (tuple, list)) or library_of(item) == "spacy"
        plans = self._keyless_plans if is_keyless and not self.plans.positions else self.plans
        values, plan = plans.values_of(fields, document.notes)
        text = values["text"]
        try:
            start, end, pieces = checked_offsets(
                values, fields.get("spans"), self.is_inclusive, self.side
            )
        except Fault:
            # Language models count badly. A mention that one wrote may still be right by its text.
            text = first_given(fields, self.plans.names["text"])
            if not document.answer or text is None:
                raise
            start = end = pieces = None
        if start is not None:
            document.has_spans = True
            self._heed(plan, [fields], document)
        elif text is None:
            problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
            roles = ["start", "end", *["label"] * (needs_label and values["label"] is None)]
            raise self.plans.lacking(roles, plan, problem)
        elif isinstance(plain(text), (list, tuple, set, frozenset, Mapping)):
            raise Fault(f"{shown(text)} is not text.")
        label, is_linked = values["label"], any(name in fields for name in plans.names["link"])
        if label is not None or (needs_label and not is_linked):
            label = checked_label(label, self.plans, plan)
        try:
            label = (
                linked_label(label, values["link"]) if is_linked or values["link"] else label or ""
            )
        except TypeError as problem:
            raise Fault(str(problem), True) from None
        return (start, end, label, values["score"], plain(text), pieces), values["id"]


def blame(fault: Fault, item: str, side: str, document: Document) -> None:
    """Broken gold is refused. So is a broken prediction, unless a model may have written it."""
    if side == "references" or (fault.is_users and not document.answer):
        raise Unreadable(str(fault), item)
    if not document.answer and not document.fault:
        document.fault = Unreadable(str(fault), item, side)
