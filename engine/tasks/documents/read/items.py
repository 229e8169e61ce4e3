"""Read the items of one example: from its fields, a bare list, or a model's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....errors import Unreadable
from ....options import Options
from ....reading.answers.repeated_keys import find_repeating
from ....reading.answers.requests import request_outcome
from ....reading.answers.text import Answer, read_answer
from ....reading.findings import Found
from ....reading.spellings import (
    ANNOTATION_ROLES,
)
from ..tools.layout import PLAIN, Layout
from .document import Document, Note, Seen, noted
from .entities import EntityReader
from .generated import answer_items, rebel_triples
from .groups import (
    role_of_item,
    role_of_list,
    tagged_words,
)
from .relations import RelationReader
from .tags import checked_tags

HAS_ROLE = {
    "entities": noted(Seen.ENTITIES),
    "relations": noted(Seen.RELATIONS),
    "tags": noted(Seen.TAGS),
}
_TAGGED_WORDS = noted(Seen.TAGGED_WORDS)
_REQUEST_ANSWERED = noted(Found.REQUEST)
HAS_TOKENS = noted(Seen.TOKENS)
AS_LIST = {
    role: Note(((Found.SHAPE, f"lists of {role}"), (Found.ANNOTATIONS_IN, "")))
    for role in ANNOTATION_ROLES
}
_AS_ANSWER = Note(
    ((Found.SHAPE, "a model's answers"), (Found.ANNOTATIONS_IN, ""), (Found.ANSWER, ""))
)


@dataclass(frozen=True)
class RowContext:
    """What the container says of all its rows."""

    class_names: Sequence[str] | None = None
    holds_both_sides: bool = False


class ItemsReader:
    def __init__(self, side: str, options: Options) -> None:
        self.side, self.options = side, options
        self._keys, self._unit = options.keys_of(side), options.unit_of(side)
        self._item_readers: dict[Layout, tuple[EntityReader, RelationReader]] = {}

    def _read_items(
        self,
        document: Document,
        entities: Any,
        relations: Any,
        tags: Any,
        layout: Layout,
        context: RowContext,
    ) -> None:
        readers = self.readers_for(layout)
        ids, notes, is_own = None, document.notes, document.answer is None
        if entities is not None:
            ids = readers[0].read(
                self._parsed(entities) if type(entities) is str else entities, document
            )
            if is_own:  # what a model happens to write does not decide which scores there are
                notes.append(HAS_ROLE["entities"])
        if relations is not None:
            readers[1].read(
                self._parsed(relations) if type(relations) is str else relations, ids, document
            )
            notes.append(HAS_ROLE["relations"] if is_own else noted(Seen.ANSWERED_RELATIONS))
            document.lists_relations = True
        if tags is not None:
            document.tags = checked_tags(tags, context.class_names)
            notes += (HAS_ROLE["tags"], HAS_TOKENS) if document.tokens else (HAS_ROLE["tags"],)

    def readers_for(self, layout: Layout) -> tuple[EntityReader, RelationReader]:
        if readers := self._item_readers.get(layout):
            return readers
        keys, is_inclusive = {**layout.keys, **self._keys}, layout.has_inclusive_ends
        if is_inclusive is None:
            is_inclusive = self.options.has_inclusive_ends(self.side)
        entities = EntityReader(self.side, keys, self._unit, is_inclusive)
        readers = self._item_readers[layout] = entities, RelationReader(entities, keys)
        return readers

    def _parsed(self, text: str) -> Any:
        """Gold may be JSON text. In a prediction, only a chosen field is a model's."""
        if self.side == "predictions":
            return text
        answer = read_answer(text, extract=False)
        if repeating := find_repeating(answer.value):
            raise Unreadable(repeating.problem())
        value = rebel_triples(text) or answer.value
        return value if isinstance(value, (list, dict)) else text

    def _read_list(
        self,
        document: Document,
        items: list[Any],
        gold: Document | None,
        context: RowContext,
        role: str | None = None,
    ) -> None:
        if not items and not role:
            return
        role = (
            role
            or role_of_item(items[0], self._keys)
            or role_of_list(items, self._keys, wanted_by(gold))
        )
        if role != "tags" and (tagged := tagged_words(items)):
            (document.tokens, items), role = tagged, "tags"
            document.notes.append(_TAGGED_WORDS)
        document.notes.append(AS_LIST[role])
        entities, relations, tags = (items if role == own else None for own in ANNOTATION_ROLES)
        self._read_items(document, entities, relations, tags, PLAIN, context)

    def _read_answer(
        self, document: Document, output: Any, gold: Document, context: RowContext
    ) -> None:
        answer, items = answer_items(output, self.options.extract, self._keys, wanted_by(gold))
        self._note_answer(document, answer, output)
        self._read_items(
            document, items.get("entities"), items.get("relations"), None, PLAIN, context
        )

    def _note_answer(self, document: Document, answer: Answer, output: Any) -> None:
        document.answer = answer
        document.notes.append(_AS_ANSWER)
        if (outcome := request_outcome(output)) is not None:
            document.notes.append(noted(Found.REQUEST, outcome) if outcome else _REQUEST_ANSWERED)
            document.answer = answer._replace(is_failed_request=bool(outcome))
        if answer.is_python():
            document.notes.append(noted(Found.PYTHON_SPELLING))


def wanted_by(gold: Document | None) -> str | None:
    """The role that a reference has items in, unless it has them in both or in neither."""
    if gold is None:
        return None
    has_entities = bool(gold.entities or gold.tags)
    if gold.relations:
        return None if has_entities else "relations"
    return "entities" if has_entities else None
