"""Read one side of one example, whatever its shape."""

from collections.abc import Mapping
from typing import Any

from ....errors import Unreadable, shown
from ....options import Options
from ....reading.findings import Found
from ....reading.keys import Keys, with_paths_as_keys
from ....reading.spellings import (
    ANNOTATION_ROLES,
    ITEM_NAMES,
    ROLE_OF_ANNOTATIONS,
    USUAL_KEYS,
    VAGUE_NAMES,
    side_named_in,
)
from ....reading.values import attributes_of, first_given, is_gap, plain, without
from ..tools.docred import has_indexes
from ..tools.layout import NOTES, PLAIN, UNANSWERED, Layout, RowRequest, layout_of
from ..tools.spacy_objects import row_of_object
from ..tools.table import LAYOUTS
from .document import Document, noted
from .generated import is_model_output
from .groups import (
    has_annotations,
    holds_items,
    is_items_by_columns,
    is_mentions_by_label,
    listed_items,
    looks_like_tags,
    mentions_by_label,
    role_of_item,
    role_of_list,
)
from .item_plans import ABSENT
from .items import ItemsReader, RowContext
from .plans import RowPlan, check_rivals, roles_by_content, row_plan
from .tags import TagsInCell

_MAX_ROW_PLANS = 1000


class SideReader(ItemsReader):
    """Reads the examples of one side. It keeps only plans, so no example depends on another."""

    def __init__(self, side: str, options: Options, is_inside_field: bool = False) -> None:
        super().__init__(side, options)
        self._chosen = () if is_inside_field else options.fields_of(side)
        named = (path for role, path in self._keys.items() if path and "." not in role)
        self._paths = [path for path in (*named, *self._chosen) if "." in path]
        self._is_settled = bool(self._chosen) or any(map(self._keys.get, ANNOTATION_ROLES))
        # Whether no option makes a row mean something else than its own keys say:
        self.is_as_usual = not (
            self._chosen or self._paths or self._unit or any("." in role for role in self._keys)
        )
        self._plans: dict[Any, RowPlan] = {}
        self._inner = type(self)(side, options, True) if self._chosen else self

    def read(self, example: Any, gold: Document | None, context: RowContext) -> Document:
        """`gold` is the reference, if this is its prediction."""
        document = Document([], unit=self._unit)
        self.read_into(document, example, gold, context)
        return document

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        if type(example) is dict:
            self._read_row(document, example, gold, context)
        elif type(example) is list and example and type(example[0]) in (tuple, list):
            self._read_list(document, example, gold, context)
        else:
            self._read_other(document, example, gold, context)

    def _read_row(
        self, document: Document, row: dict[Any, Any], gold: Document | None, context: RowContext
    ) -> None:
        if self._paths:
            row = with_paths_as_keys(row, self._paths)
        plan = self.plan_of(tuple(row))
        layout = layout_of(row, plan.layouts) if plan.layouts else PLAIN
        if layout is PLAIN and plan.is_plain:
            self._read_planned(document, row, plan, PLAIN, context)
        elif layout is not PLAIN or not self._read_without_fields(
            document, row, plan, gold, context
        ):
            self._read_by_values(document, row, layout, gold, context)

    def plan_of(self, names: tuple[Any, ...]) -> RowPlan:
        return self._plans.get(names) or self._new_plan(names, names, {}, self._chosen)

    def _new_plan(
        self, key: Any, names: tuple[Any, ...], keys: Keys, chosen: tuple[str, ...]
    ) -> RowPlan:
        if len(self._plans) > _MAX_ROW_PLANS:
            self._plans.clear()
        others = (*self.options.prediction_field, *self.options.reference_field)
        plan = row_plan(names, self.side, {**keys, **self._keys}, chosen, others, LAYOUTS)
        self._plans[key] = plan
        return plan

    def _plan_with(self, row: Mapping[Any, Any], keys: Keys, chosen: tuple[str, ...]) -> RowPlan:
        key = (tuple(row), tuple(keys.items()), chosen)
        return self._plans.get(key) or self._new_plan(key, key[0], keys, chosen)

    def _read_planned(
        self,
        document: Document,
        row: Mapping[Any, Any],
        plan: RowPlan,
        layout: Layout,
        context: RowContext,
    ) -> None:
        entities, relations, tags, text, tokens = map(row.get, plan.keys)
        document.notes.append(plan.note)
        if isinstance(text, str):
            document.text = str(text)
        if tokens is not None and type(tokens := plain(tokens)) in (list, tuple):
            document.tokens = list(tokens) if tokens and type(tokens[0]) is str else None
        if plan.listed and document.is_given and (relations is None or entities is tags is None):
            document.notes += [note for name, note in plan.listed if holds_items(row[name])]
        self._read_items(document, entities, relations, tags, layout, context)

    def _read_without_fields(
        self,
        document: Document,
        row: dict[Any, Any],
        plan: RowPlan,
        gold: Document | None,
        context: RowContext,
    ) -> bool:
        """Read a dict that is no document, if this is one: a message, or items in another form."""
        if self._chosen or has_annotations(without(row, "relation")):
            return False
        given = {name: plain(value) for name, value in row.items() if value is not None}
        if gold and not has_annotations(row) and is_model_output(row):
            self._read_answer(document, row, gold, context)
        elif (role := role_of_item(given, self._keys)) and _is_one_item(given, role):
            raise Unreadable(
                "this is one entity or relation, not an example. Put each example's items in a "
                "list, or give each item the 'doc_id' of its document."
            )
        elif role and (items := _items_of_columns(given)) is not None:
            if items:
                self._read_list(document, items, gold, context)
        elif given and not plan.rival_lists and _is_by_label(given, plan):
            self._read_list(document, mentions_by_label(given), gold, context, "entities")
        else:
            return False
        return True

    def _read_by_values(
        self,
        document: Document,
        row: dict[Any, Any],
        layout: Layout,
        gold: Document | None,
        context: RowContext,
    ) -> None:
        """Read a row of a tool, or one whose keys alone leave something open."""
        chosen, keys = self._chosen, dict(layout.keys)
        document.notes += (*row.get(NOTES, ()), *layout.notes)
        if layout.rewrite:
            rewritten = layout.rewrite(
                row, RowRequest(self.side, chosen, gold, context.holds_both_sides)
            )
            row, keys = rewritten.row, keys | rewritten.keys
            document.notes += rewritten.notes
            document.answer, document.kept = rewritten.answer, rewritten.kept
            if rewritten.is_choice_made:
                document.notes += [noted(Found.READ, name) for name in chosen]
                chosen = ()
            if rewritten.is_unanswered:
                document.notes += (
                    UNANSWERED,
                    noted(Found.ANNOTATIONS_IN, f"unanswered {self.side}"),
                )
                document.text = text if isinstance(text := row.get("text"), str) else None
                return
        if chosen and not set(chosen) <= set(
            keys.values()
        ):  # the layout's annotations are not read
            keys = {role: name for role, name in keys.items() if role not in ANNOTATION_ROLES}
            layout = PLAIN
        elif chosen:
            keys = dict.fromkeys(ANNOTATION_ROLES) | {
                role: name
                for role, name in keys.items()
                if role not in ANNOTATION_ROLES or name in chosen
            }
            chosen = ()
        plan = self._plan_with(row, keys, chosen)
        if plan.rival_lists and not self._is_settled:
            check_rivals(row, plan, self.side)
        if any(value is None for value in row.values()):  # of several names, the first given counts
            document.notes += [
                noted(Found.ANNOTATIONS_IN, key) for key in plan.keys[:3] if key is not ABSENT
            ]
            row = {
                name: value for name, value in row.items() if value is not None or name in chosen
            }
            plan = self._plan_with(row, keys, chosen)
        if plan.is_open and not chosen and (roles := roles_by_content(row, plan, self.side)):
            plan = self._plan_with(row, keys | roles, chosen)
        document.notes += [
            noted(Found.OTHER_TASK, name) for name in plan.other_tasks if _holds_anything(row[name])
        ]
        document.unit = document.unit or layout.unit
        if chosen:
            self._read_chosen(document, row, plan, gold, context)
        else:
            self._read_planned(document, row, plan, layout, context)
        if layout.settle:
            layout.settle(document, gold, self._unit)

    def _read_chosen(
        self,
        document: Document,
        row: dict[Any, Any],
        plan: RowPlan,
        gold: Document | None,
        context: RowContext,
    ) -> None:
        """Annotations under the usual names are then the other side's, and are left out."""
        fields = {name: plain(row[name]) for name in self._chosen if not is_gap(row.get(name))}
        document.is_given = bool(fields) or not row  # {} is how a table leaves a document empty
        parts = {role: row[key] for role, key in zip(ANNOTATION_ROLES, plan.keys) if key in row}
        for name, value in fields.items():
            value = value.against(gold) if isinstance(value, TagsInCell) else value
            if not (role := self._role_of_chosen(name, value, gold)):
                if len(fields) > 1 or parts:
                    raise Unreadable(f"the field {name!r} holds a whole example. Choose it alone.")
                self._read_planned(document, row, plan, PLAIN, context)
                self._inner.read_into(document, value, gold, context)
                return
            if role in parts:
                raise Unreadable(f"two of the chosen fields hold {role}. Choose one of them.")
            parts[role] = value
        self._read_planned(document, without(row, *plan.keys[:3]), plan, PLAIN, context)
        entities, relations, tags = map(parts.get, ANNOTATION_ROLES)
        self._read_items(document, entities, relations, tags, PLAIN, context)

    def _role_of_chosen(self, name: str, value: Any, gold: Document | None) -> str | None:
        """The role of a chosen field, or None if it holds a document or a model's answer."""
        role = ROLE_OF_ANNOTATIONS.get(name)
        if gold and role != "tags" and is_model_output(value):
            return None
        if role or isinstance(value, str):
            return role
        if isinstance(value, Mapping) and not has_annotations(value):  # perhaps items by id
            first = next(filter(None, value.values()), None)
            return role_of_item(first, self._keys) if isinstance(first, Mapping) else None
        if isinstance(value, (list, tuple)) and len(self._chosen) > 1:
            return role_of_list(value, self._keys, None) if value else f"nothing in {name}"
        return None

    def _read_other(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        if (row := row_of_object(example, self.side, gold)) is not None:
            return self._read_row(document, row, gold, context)
        example = plain(example)
        if gold and is_gap(example):
            document.is_given = False
        elif gold and not isinstance(example, Mapping) and is_model_output(example):
            self._read_answer(document, example, gold, context)
        elif has_indexes(example):  # DocRED's results for one title
            self._read_row(document, {"labels": example}, gold, context)
        elif isinstance(example, (list, tuple, set, frozenset)):
            self._read_list(document, list(example), gold, context)
        elif isinstance(example, str) and (value := self._parsed(example)) is not example:
            self.read_into(document, value, gold, context)
        elif dump := getattr(example, "model_dump", None):
            self._read_row(document, dump(mode="json", by_alias=True), gold, context)
        elif (row := attributes_of(example)) is not None:
            self._read_row(document, row, gold, context)
        else:
            raise Unreadable(
                f"cannot read {shown(example)}. An example is a document (a dict), or a list of "
                "spans, triples or tags, so even one sentence's tags stand in a list of their own; "
                '[] if empty. To score JSON records, use evaluate.load(path, "records") or '
                '--records, and for one label an example, "labels" or --labels.'
            )


def _is_one_item(given: Mapping[Any, Any], role: str) -> bool:
    names = USUAL_KEYS["entity.start" if role == "entities" else "relation.tail"]
    is_labelled = first_given(given, (*USUAL_KEYS["entity.label"], *USUAL_KEYS["relation.label"]))
    return isinstance(first_given(given, names), (str, int, float)) and isinstance(
        is_labelled, (str, int)
    )


def _items_of_columns(given: Mapping[Any, Any]) -> list[Any] | None:
    """The items of a dict of lists, unless those are a sentence's words and tags."""
    if not is_items_by_columns(given) or looks_like_tags(given.get("label")):
        return None
    if not all(isinstance(given[name], (list, tuple)) for name in ITEM_NAMES.intersection(given)):
        return None
    return listed_items(given, "entity")[0]


def _is_by_label(given: Mapping[Any, Any], plan: RowPlan) -> bool:
    has_roles = any(key is not ABSENT for key in plan.keys) or "id" in given
    if (
        has_roles
        or not given.keys().isdisjoint(VAGUE_NAMES)
        or any(map(looks_like_tags, given.values()))
    ):
        return False
    return is_mentions_by_label(given) and not any(map(side_named_in, given))


def _holds_anything(value: Any) -> bool:
    """DyGIE writes an empty list for each sentence."""
    value = plain(value)
    return any(map(plain, value)) if isinstance(value, list) else bool(value)
