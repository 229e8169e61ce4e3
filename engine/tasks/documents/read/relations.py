"""Read one example's relations, and find the entity that each argument names."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from ....errors import shown
from ....reading.keys import Keys, keys_cure
from ....reading.values import all_of, attributes_of, plain
from ...renaming import MALFORMED
from .as_written import (
    PHRASE_NAMES,
    ItemColumns,
    RowsById,
    entity_rows,
    mention_columns,
    relation_columns,
    says_more,
)
from .document import Argument, Document, Mention, Note, Relation
from .entities import EntityReader, blame
from .groups import listed_items, role_of_item
from .item_plans import Fault, ItemPlans
from .mentions import as_confidence, checked_label, choices_in, malformed_mention

RELATION_CURE = 'Write {"head", "tail", "label"} or (subject, predicate, object).'
_TRIPLE = ("subject", "predicate", "object")


class RelationReader:
    """One side's relations, under the keys of one layout."""

    def __init__(self, entities: EntityReader, keys: Keys) -> None:
        self.side, self._entities = entities.side, entities
        self.plans = ItemPlans("relation", self.side, keys, None)
        self._keyless_plans = ItemPlans("relation", self.side, {}, None)

    def read(self, group: Any, entity_ids: list[Any] | None, document: Document) -> None:
        items, ids = listed_items(group, "relation")
        if not items:
            return
        rows = self._rows_by_id(entity_ids, document) if entity_ids else None
        # In such an example a string is an entity's id, and never a phrase.
        has_names = bool(rows) or ids is not None or document.has_spans
        targets: list[Any] = [rows or len(document.entities)]
        if columns := self.as_written(items, [len(items)], targets, has_names, document.notes):
            relations = list(zip(*columns))
            document.has_spans |= type(columns[0][0]) is tuple
        else:
            relations = []
            for row, item in enumerate(items):
                try:
                    relations.append(self._relation(item, rows, has_names, document))
                except Fault as fault:
                    name = row if ids is None else shown(ids[row])
                    blame(fault, f"relation {name}", self.side, document)
                    broken = malformed_mention(item)
                    relations.append((broken, broken, MALFORMED, None))
        document.relations = relations

    def as_written(
        self,
        items: list[Any],
        counts: list[int],
        targets: list[Any],
        has_names: bool,
        notes: list[Note],
    ) -> ItemColumns | None:
        """The relations of one example or many, if none needs mending. See `entity_rows`."""
        if not (found := relation_columns(items, self.plans)):
            return None
        columns, plan, are_phrases = found
        for role in (0, 1):
            arguments = columns[role]
            if are_phrases or (type(columns[0][0]) is str and not has_names):
                checked = arguments if all_of(arguments, str) else None
            elif type(columns[1][0]) is dict:
                checked = self._placed_as_written(arguments, notes)
            else:
                checked = entity_rows(arguments, counts, targets)
            if checked is None:
                return None
            columns[role] = checked
        notes += [plan.note] if plan else []
        return columns

    def _placed_as_written(self, arguments: list[Any], notes: list[Note]) -> list[Mention] | None:
        plans, is_inclusive = self._entities.plans, self._entities.is_inclusive
        found = mention_columns(arguments, plans, is_inclusive, needs_label=False)
        if not found or not found[1] or says_more(found[1]) or found[0][0][0] is None:
            return None
        notes.append(found[1].note)
        return list(zip(*found[0]))

    def _rows_by_id(self, ids: list[Any], document: Document) -> RowsById:
        """Only exact repeats may share an id, which then names the one with the highest score."""
        try:
            rows = dict(zip(ids, count()))
            if len(rows) == len(ids) and None not in rows:
                return rows
        except TypeError:
            pass
        rows, entities = {}, list(document.entities)
        for row, key in enumerate(map(_hashable, ids)):
            if key is None or (earlier := rows.setdefault(key, row)) == row:
                continue
            if _identity(entities[earlier]) != _identity(entities[row]):
                fault = Fault(
                    f"the id {shown(key)} also names another entity. Give each its own id."
                )
                blame(fault, f"entity {row}", self.side, document)
                entities[row] = malformed_mention(entities[row])
            elif as_confidence(entities[row][3]) > as_confidence(entities[earlier][3]):
                rows[key] = row
        document.entities = entities
        return rows

    def _relation(
        self, item: Any, rows: RowsById | None, has_names: bool, document: Document
    ) -> Relation:
        is_keyless = isinstance(plain(item), (tuple, list)) and not self.plans.positions
        plans = self._keyless_plans if is_keyless else self.plans
        values, plan = plans.values_of(self._fields(item), document.notes)
        ends = {role: plain(values[role]) for role in ("head", "tail")}
        if missing := [role for role, value in ends.items() if value is None]:
            # One empty argument makes a wrong answer, and a well-formed one.
            other = "tail" if missing == ["head"] else "head"
            is_text = plan.key_of[other] in PHRASE_NAMES or (
                isinstance(ends[other], str) and not has_names
            )
            if self.side == "references" or not is_text or (plan.unread and not document.answer):
                missing += ["label"] * (values["label"] is None)
                raise self.plans.lacking(
                    missing, plan, f"the {missing[0]} is missing. {RELATION_CURE}"
                )
        arguments = []
        for role, value in ends.items():
            try:
                if value is None or plan.key_of[role] in PHRASE_NAMES:
                    arguments.append(self._phrase(value, document, role, plan.key_of[role]))
                    continue
                argument = self._named_or_placed(value, rows, document)
            except Fault as fault:
                raise Fault(f"in the {role}, {fault}", fault.is_users) from None
            is_worded = any(isinstance(end, str) for end in ends.values())  # beside it, 1970 is too
            if argument is None and _are_listed_texts(ends.values(), document):
                argument = value
            if argument is None and (
                has_names or not is_worded or not isinstance(value, (str, int, float))
            ):
                raise Fault(
                    f"the {role} {shown(value)} points at no entity. Use an entity's id if the "
                    "entities have ids, otherwise its index, or write the span in place."
                )
            arguments.append(str(value) if argument is None else argument)
        label = checked_label(values["label"], self.plans, plan)
        return arguments[0], arguments[1], label, values["score"]

    def _fields(self, item: Any) -> Mapping[Any, Any]:
        item = plain(item)
        named = item if type(item) is dict else attributes_of(item)
        if isinstance(item, (tuple, list)):
            if self.plans.positions:
                return {str(position): part for position, part in enumerate(item)}
            if len(item) == 3 and not (named and role_of_item(named, {})):
                return dict(zip(_TRIPLE, item))
        if named is None:
            raise Fault(f"cannot read {shown(item)}. {RELATION_CURE}")
        return named

    def _phrase(self, value: Any, document: Document, role: str, key: Any) -> Argument:
        if choices_in(value) is not None:
            return self._in_place({"text": value}, document)
        if isinstance(value, Mapping) and value:
            cure = keys_cure(self.side, {f"relation.{role}": f"{key}.{next(iter(value))}"})
            raise Fault(f"{shown(value)} is not text. Name the path of its text, as in {cure}.")
        if isinstance(value, (Mapping, list, tuple)):
            raise Fault(f"{shown(value)} is not text. Write spans under 'head' and 'tail'.")
        return "" if value is None else str(value)

    def _named_or_placed(
        self, value: Any, rows: RowsById | None, document: Document
    ) -> Argument | None:
        if rows and (key := _hashable(value)) in rows:
            return rows[key]
        if type(value) in (int, float):
            is_index = not rows and value % 1 == 0 and 0 <= value < len(document.entities)
            return int(value) if is_index else None
        if isinstance(value, (str, bool)) or (
            isinstance(value, (list, tuple)) and len(value) not in (2, 3)
        ):
            return None
        return self._in_place(value, document)

    def _in_place(self, item: Any, document: Document) -> Argument:
        mentions, _ = self._entities.mentions(item, document, needs_label=False)
        return mentions if len(mentions) > 1 else mentions[0]


def _are_listed_texts(arguments: Iterable[Any], document: Document) -> bool:
    texts = [mention[4] for mention in document.entities]
    return all(isinstance(argument, str) and argument in texts for argument in arguments)


def _identity(mention: Mention) -> tuple[Any, ...]:
    start, end, label, _, text, pieces = mention
    return start, end, label, pieces, str(text).strip() if start is None else None


def _hashable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(_hashable, value))
    return value if isinstance(value, (str, int, float)) or type(value).__hash__ else None
