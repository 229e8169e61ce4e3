"""Read one example's events, and find the span of each trigger and argument."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ...errors import shown
from ...reading.findings import Found
from ...reading.keys import Keys, keys_cure, names_of_role, value_at
from ...reading.spellings import USUAL_KEYS
from ...reading.values import attributes_of, first_given, plain, rows_of_columns
from ..documents.read.as_written import mention_columns, says_more
from ..documents.read.document import Document, Mention, Note
from ..documents.read.entities import EntityReader, blame
from ..documents.read.groups import is_items_by_columns, listed_items
from ..documents.read.item_plans import Fault
from ..documents.read.mentions import malformed_mention
from ..renaming import MALFORMED

_EVENT_ROLES = (
    "event.trigger",
    "event.label",
    "event.arguments",
    "argument.role",
    "argument.entity",
)


class EventItems:
    """One side's events, under the conventions of one layout."""

    def __init__(self, spans: EntityReader, keys: Keys) -> None:
        self._spans, self._side = spans, spans.side
        self._names = {role: names_of_role(role, keys) for role in _EVENT_ROLES}
        self._paths = {path for role in _EVENT_ROLES if (path := keys.get(role)) and "." in path}

    def read(self, events: list[Any], entities: Any, document: Document) -> None:
        """`entities` are those that an argument's id may name."""
        places: list[tuple[int, int | None]] = []  # of each span: its event, and which argument
        spans, labels, scores = [], [], []
        named = _EntitiesById(entities)
        for number, event in enumerate(events):
            try:
                trigger, label, score, arguments = self._parts(event, named, document)
            except Fault as fault:
                self._blame(fault, (number, None), document)
                trigger, label, score, arguments = _Broken(event), MALFORMED, None, []
            places.append((number, None))
            spans.append(trigger)
            labels.append(label)
            scores.append(score)
            for position, argument in enumerate(arguments):
                try:
                    span, role = self._argument(argument, named)
                except Fault as fault:
                    self._blame(fault, (number, position), document)
                    span, role = _Broken(argument), MALFORMED
                places.append((number, position))
                spans.append(span)
                labels.append(role)
                scores.append(None)
        triggers, relations = [], []
        mentions = self._mentions(spans, places, document) if spans else ()
        for (number, position), mention, label, score in zip(places, mentions, labels, scores):
            start, end, own_label, own_score, text, pieces = mention
            if position is not None:
                relations.append((number, mention, label, own_score))
                continue
            label = MALFORMED if own_label == MALFORMED else label
            triggers.append(
                (start, end, label, own_score if score is None else score, text, pieces)
            )
        document.entities, document.relations = triggers, relations

    def _parts(
        self, event: Any, named: _EntitiesById, document: Document
    ) -> tuple[Any, str, Any, list[Any]]:
        if (fields := event if type(event) is dict else attributes_of(event)) is None:
            raise Fault(f'cannot read {shown(event)}. Write {{"trigger", "label", "arguments"}}.')
        document.notes.append(_event_note(tuple(fields), tuple(self._names.values())))
        trigger = self._needed(fields, "event.trigger")
        label = _as_label(self._needed(fields, "event.label"))
        arguments = self._value(fields, "event.arguments")
        if type(arguments) is not list:
            arguments = _listed_arguments(arguments)
        if type(trigger) is not dict:
            trigger = named.get(trigger) or _as_span(trigger)
        return trigger, label, first_given(fields, USUAL_KEYS["entity.score"]), arguments

    def _argument(self, argument: Any, named: _EntitiesById) -> tuple[Any, str]:
        if type(argument) is not dict:
            argument = plain(argument)
            if isinstance(argument, (list, tuple)) and len(argument) in (2, 3):
                *span, role = argument
                return _as_span(span if len(span) == 2 else span[0]), _as_label(role)
            if (fields := attributes_of(argument)) is None:
                raise Fault(f"cannot read {shown(argument)}. Write a span with a 'role'.")
            argument = fields
        role = _as_label(self._needed(argument, "argument.role"))
        if (
            argument.get("start") is not None
            or (entity := self._value(argument, "argument.entity")) is None
        ):
            return argument, role
        span = entity if isinstance(entity, (dict, list, tuple)) else named.get(entity)
        if span is None and named.is_empty() and "entity_id" not in argument:
            span = _as_span(entity)  # as a model writes it
        if span is None:
            raise Fault(
                f"{shown(entity)} names no entity. List the entity with that 'id', or write "
                "the span in place."
            )
        return span, role

    def _value(self, fields: Mapping[Any, Any], role: str) -> Any:
        for name in self._names[role]:
            value = value_at(fields, name) if name in self._paths else fields.get(name)
            if value is not None:
                return value
        return None

    def _needed(self, fields: Mapping[Any, Any], role: str) -> Any:
        if (value := self._value(fields, role)) is None:
            cure = keys_cure(self._side, {role: "..."})
            raise Fault(
                f"its {role.partition('.')[2]} is missing. It has {shown(list(fields))}. "
                f"Name the key with {cure}.",
                True,
            )
        return value

    def _mentions(
        self, spans: list[Any], places: list[tuple[int, int | None]], document: Document
    ) -> Iterable[Mention]:
        reader = self._spans
        found = mention_columns(spans, reader.plans, reader.is_inclusive, needs_label=False)
        if found and not says_more(found[1]):
            document.has_spans |= found[0][0][0] is not None
            return zip(*found[0])
        mentions, notes = [], len(document.notes)
        for span, place in zip(spans, places):
            try:
                if isinstance(span, _Broken):
                    mentions.append(malformed_mention(span.item))
                else:
                    mentions.append(reader.mentions(span, document, needs_label=False)[0][0])
            except Fault as fault:
                self._blame(fault, place, document)
                mentions.append(malformed_mention(span))
        del document.notes[notes:]  # which would list an argument's keys as an entity's
        return mentions

    def _blame(self, fault: Fault, place: tuple[int, int | None], document: Document) -> None:
        """What is merely wrong in a prediction is a false positive."""
        if self._side == "references" or fault.is_users:
            argument = "" if place[1] is None else f", argument {place[1]}"
            blame(fault, f"event {place[0]}{argument}", self._side, document)


class _Broken:
    """Stands for a predicted span that could not be found."""

    def __init__(self, item: Any) -> None:
        self.item = item


class _EntitiesById:
    """Made only when an id is looked up, since most arguments have their own offsets."""

    def __init__(self, entities: Any) -> None:
        self._entities, self._by_id = plain(entities), None

    def is_empty(self) -> bool:
        return not self._entities

    def get(self, key: Any) -> Any:
        if not isinstance(key, (str, int)) or not isinstance(self._entities, (list, tuple, dict)):
            return None
        if self._by_id is None:
            items, ids = listed_items(self._entities, "entity")
            ids = ids or [value_at(item, "id") for item in items]
            self._by_id = {
                own: item for own, item in zip(ids, items) if isinstance(own, (str, int))
            }
        return self._by_id.get(key)


def _listed_arguments(arguments: Any) -> list[Any]:
    """A model often writes them by role, as in {"Target": ["Rome"]}."""
    arguments = plain(arguments)
    if (
        isinstance(arguments, Mapping)
        and "role" not in arguments
        and not is_items_by_columns(arguments)
    ):
        by_role = (
            (role, own if isinstance(own, list) else [own]) for role, own in arguments.items()
        )
        return [(span, role) for role, spans in by_role for span in spans if span is not None]
    if isinstance(arguments, Mapping):
        return rows_of_columns(arguments) or [arguments]
    if arguments is not None and not isinstance(arguments, (list, tuple)):
        raise Fault(f"its arguments are {shown(arguments)}. Give a list.")
    return list(arguments or ())


def _as_span(value: Any) -> Any:
    """A text stands for its span."""
    return {"text": str(value)} if isinstance(value, (str, int, float)) else value


def _as_label(value: Any) -> str:
    if type(value) is str:
        return value
    if not isinstance(value := plain(value), (str, int)):
        raise Fault(f"{shown(value)} is no label or role. Give a string.")
    return str.__str__(value) if isinstance(value, str) else str(value)


@lru_cache(maxsize=256)
def _event_note(names: tuple[Any, ...], known: tuple[tuple[str, ...], ...]) -> Note:
    read = {*USUAL_KEYS["entity.score"], *(path.partition(".")[0] for own in known for path in own)}
    return Note(
        tuple((Found.READ if name in read else Found.UNREAD, f"event.{name}") for name in names)
    )
