"""Read events as a document: each trigger is an entity, and each argument a relation from it."""

from collections.abc import Mapping
from typing import Any

from ...errors import Unreadable, shown
from ...options import Options
from ...reading.findings import Found
from ...reading.keys import names_of_role, with_paths_as_keys
from ...reading.values import attributes_of, first_given, is_gap, plain
from ..documents.read.document import Document, noted
from ..documents.read.generated import is_model_output, parsed_answer
from ..documents.read.groups import listed_items
from ..documents.read.items import RowContext
from ..documents.read.plans import check_rivals
from ..documents.read.shapes import SideReader
from ..documents.tools.layout import PLAIN, Layout, Row, RowRequest, side_note
from .items import EventItems
from .layouts import ENTITY_LISTS, event_layout

_AS_EVENTS = noted(Found.SHAPE, "lists of events"), noted(Found.ANNOTATIONS_IN)
_EVENTS_CURE = 'An example is {"events": [{"trigger": ..., "label": ..., "arguments": [...]}]}.'


class EventReader(SideReader):
    def __init__(self, side: str, options: Options, is_inside_field: bool = False) -> None:
        super().__init__(side, options, is_inside_field)
        self._names = self._chosen or names_of_role("events", self._keys)
        if side == "predictions" and not (self._chosen or "events" in self._keys):
            self._names = ("predicted_events", *self._names)
        self._event_items: dict[Layout, EventItems] = {}

    def read_into(
        self, document: Document, example: Any, gold: Document | None, context: RowContext
    ) -> None:
        example = plain(example)
        if gold and is_gap(example):
            document.is_given = False
        elif type(example) is dict and not example.keys().isdisjoint(self._names):
            self._read_event_row(document, example, gold, context)
        elif gold and is_model_output(example):
            self._read_answer(document, example, gold, context)
        elif isinstance(example, str) and (value := self._parsed(example)) is not example:
            self.read_into(document, value, gold, context)
        elif isinstance(example, (list, tuple)):
            document.notes += _AS_EVENTS if example else ()
            self._items_of(PLAIN).read(list(example), _entities_of({}, gold), document)
        elif (row := attributes_of(example)) is not None:
            self._read_event_row(document, row, gold, context)
        else:
            raise Unreadable(f"cannot read {shown(example)}. {_EVENTS_CURE}")

    def _read_event_row(
        self, document: Document, row: Row, gold: Document | None, context: RowContext
    ) -> None:
        row = with_paths_as_keys(row, self._paths) if self._paths else row
        name = next((name for name in self._names if name in row), None)
        layout, row = event_layout(row, name)
        name = name or layout.keys.get("events")
        keys = {**layout.keys, "entities": name, "relations": None, "tags": None}
        plan = self._plan_with(row, keys, ())
        if plan.rival_lists and not self._is_settled and "events" not in self._keys:
            check_rivals(row, plan, self.side)
        group = plain(row.get(name))
        document.is_given = not (name and is_gap(group))
        self._read_planned(document, row | {name: None}, plan, layout, context)
        document.notes += layout.notes
        document.unit = document.unit or layout.unit
        if name is None or is_gap(group):
            return
        if name in ("events", "predicted_events"):
            request = RowRequest(self.side, self._chosen, gold, context.holds_both_sides)
            document.notes += side_note(request, name, name == "predicted_events")
        is_example = isinstance(group, Mapping) and not group.keys().isdisjoint(
            names_of_role("events", {})
        )
        if self._chosen and (is_example or isinstance(group, str) or is_model_output(group)):
            return self._inner.read_into(document, group, gold, context)
        if isinstance(group, str) and gold is None:
            group = self._parsed(group)
        document.kept = entities = _entities_of(row, gold)
        self._items_of(layout).read(listed_items(group, "event")[0], entities, document)

    def _read_answer(
        self, document: Document, output: Any, gold: Document, context: RowContext
    ) -> None:
        answer, value = parsed_answer(output, self.options.extract)
        self._note_answer(document, answer, output)
        row = value if isinstance(value, dict) else {}
        if not row.keys().isdisjoint(names := names_of_role("events", self._keys)):
            value = first_given(row, names)
        events = value if isinstance(value, list) else [value] * bool(value)
        self._items_of(PLAIN).read(events, _entities_of(row, gold), document)

    def _items_of(self, layout: Layout) -> EventItems:
        if layout not in self._event_items:
            self._event_items[layout] = EventItems(self.readers_for(layout)[0], self._keys)
        return self._event_items[layout]


def _entities_of(row: Row, gold: Document | None) -> Any:
    """What an argument's id may name: the example's own entities, or else its gold's."""
    own = first_given(row, ENTITY_LISTS)
    return gold.kept if own is None and gold else own
