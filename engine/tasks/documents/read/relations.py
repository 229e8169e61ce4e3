"""Read one example's relations, and find the entity that each argument names."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from ....errors import shown
from ....reading.keys import Keys
from ....reading.values import all_of, attributes_of, plain
from ...renaming import MALFORMED
from .document import Argument, Document, Mention, Relation
from .entities import NO_NAMES, EntityReader, blame
from .groups import listed_items, role_of_item
from .item_plans import Fault, ItemPlans
from .mentions import as_confidence, checked_label, choices_in, malformed_mention

RELATION_CURE = 'Write {"head", "tail", "label"} or (subject, predicate, object).'
_PHRASE_NAMES = ("subject", "sub", "object", "obj")  # which are text, and never name an entity
_TRIPLE = ("subject", "predicate", "object")

type RowsById = Mapping[Any, int]


class RelationReader:
    """One side's relations, under the keys of one layout."""

    def __init__(self, entities: EntityReader, keys: Keys) -> None:
        self.side, self._entities = entities.side, entities
        self.plans = ItemPlans("relation", self.side, keys, None)

    def read(self, group: Any, entity_ids: list[Any] | None, document: Document) -> None:
        items, ids = (group, None) if type(group) is list else listed_items(group, "relation")
        if not items:
            return
        rows = self._rows_by_id(entity_ids, document) if entity_ids else None
        # In such an example a string is an entity's id, and never a phrase.
        has_names = bool(rows) or ids is not None or document.has_spans
        if (relations := self._as_written(items, rows, has_names, document)) is None:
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

    def _as_written(
        self, items: list[Any], rows: RowsById | None, has_names: bool, document: Document
    ) -> list[Relation] | None:
        """The relations if nothing in them needs converting or mending, as is usual."""
        relations: list[Relation]
        try:
            if type(items[0]) is not dict:
                if self.plans.positions or not (all_of(items, tuple) or all_of(items, list)):
                    return None
                relations, kind = [(head, tail, label, None) for head, label, tail in items], str
            else:
                plan = self.plans[NO_NAMES.union(*items)]
                head, tail, label, score = plan.keys
                if not plan.is_plain or (head in _PHRASE_NAMES) != (tail in _PHRASE_NAMES):
                    return None
                kind = int if document.entities and head not in _PHRASE_NAMES else str
                if rows and kind is int:
                    relations = [
                        (rows[i[head]], rows[i[tail]], i[label], i.get(score)) for i in items
                    ]
                elif has_names and kind is str and head not in _PHRASE_NAMES:
                    return None
                else:
                    relations = [(i[head], i[tail], i[label], i.get(score)) for i in items]
                document.notes.append(plan.note)
        except AttributeError, KeyError, TypeError, ValueError:  # an item of another kind
            return None
        size = len(document.entities)
        for head, tail, label, _ in relations:
            if not (type(head) is type(tail) is kind and type(label) is str):
                return None
            if kind is int and not (0 <= head < size and 0 <= tail < size):  # pyright: ignore
                return None
        return relations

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
        values, plan = self.plans.values_of(self._fields(item), document.notes)
        ends = {role: plain(values[role]) for role in ("head", "tail")}
        if missing := [role for role, value in ends.items() if value is None]:
            # One empty argument makes a wrong answer, and a well-formed one.
            other = "tail" if missing == ["head"] else "head"
            is_text = plan.key_of[other] in _PHRASE_NAMES or (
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
                if value is None or plan.key_of[role] in _PHRASE_NAMES:
                    arguments.append(self._phrase(value, document))
                    continue
                argument = self._named_or_placed(value, rows, document)
            except Fault as fault:
                raise Fault(f"in the {role}, {fault}", fault.is_users) from None
            is_worded = any(isinstance(end, str) for end in ends.values())  # beside it, 1970 is too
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

    def _phrase(self, value: Any, document: Document) -> Argument:
        if choices_in(value) is not None:
            return self._in_place({"text": value}, document)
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


def _identity(mention: Mention) -> tuple[Any, ...]:
    start, end, label, _, text, pieces = mention
    return start, end, label, pieces, str(text).strip() if start is None else None


def _hashable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(_hashable, value))
    return value if isinstance(value, (str, int, float)) or type(value).__hash__ else None
