"""Recognise the shape of each example, and find its entities, relations or tags."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np

from ..errors import Place, shown
from .arrow import Groups, Structs
from .items import Column, Reader, all_of, column_reader, dict_reader, fill_gaps, has_gaps, plain
from .mentions import ENTITY_LABEL, START
from .relations import PHRASES, POINTERS

FIELDS = {
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples"),
    "tags": ("tags", "ner_tags"),
}
_PLAIN_FIELDS = {"id", "text", "tokens", "sents", *chain.from_iterable(FIELDS.values())}


@dataclass
class Shapes:
    """One side's examples, split into their fields."""

    read: Reader
    groups: dict[str, Any]  # by the keys of FIELDS: each example's items
    examples: Any


def split_examples(examples: Any, place: Place) -> Shapes:
    if isinstance(examples, np.ndarray):
        return _bare("tags", examples)
    if isinstance(examples, Groups):
        return _bare(_field_of(examples.items.columns) if len(examples.items) else None, examples)
    if isinstance(examples, Structs):
        documents, read, read_items = examples, column_reader(examples), examples.columns.get
    else:
        kinds = set(map(type, examples))
        if not kinds <= {dict, list, tuple}:
            examples = [_checked_example(n, example, place) for n, example in enumerate(examples)]
            kinds = set(map(type, examples))
        if dict not in kinds:
            first = next(filter(None, examples), None)
            return _bare(first and _field_of(first[0]), examples)
        documents = examples if kinds == {dict} else list(map(_as_document, examples))
        read = read_items = dict_reader(documents)

    groups = {name: _groups(read_items, aliases) for name, aliases in FIELDS.items()}
    if groups["tags"] and (groups["entities"] or groups["relations"]):
        groups["tags"] = _without_keywords(groups, read("tokens"))
    groups = {name: found for name, found in groups.items() if found}
    if not groups:
        if columns := next(filter(_is_dict_of_lists, documents), None):
            return _bare(_field_of(columns), list(examples))
    elif "entities" not in groups and all(map(_is_list_of_relations, documents)):
        return _bare("relations", list(examples))
    return Shapes(read, groups, examples)


def _bare(field: str | None, examples: Any) -> Shapes:
    """Examples that are lists of one kind of item, with no document around them."""
    return Shapes({}.get, {field: examples} if field else {}, examples)


def _groups(read: Callable[[str], Any], aliases: Sequence[str]) -> Any:
    """Each example's items, or None if no example has the field."""
    values = None
    for alias in aliases:
        found = read(alias)
        if values is None and isinstance(found, Groups):
            return found
        values = fill_gaps(values, found and list(found))
        if values and not has_gaps(values):
            return values
    return None if values is None or all_of(values, NoneType) else values


def _without_keywords(groups: dict[str, Any], tokens: Column | None) -> Column | None:
    """Beside entities, or beside relations and no tokens, "tags" are a document's keywords."""
    blank = repeat(None)
    fields = (groups["entities"] or blank, groups["relations"] or blank, tokens or blank)
    kept = [
        tags if entities is None and (relations is None or words is not None) else None
        for tags, entities, relations, words in zip(groups["tags"], *fields)
    ]
    return None if all_of(kept, NoneType) else kept


def _checked_example(position: int, example: Any, place: Place) -> Any:
    example = plain(example)
    if isinstance(example, Mapping):
        return dict(example)
    if isinstance(example, (list, tuple, set, frozenset)):
        return list(example)
    cure = "An example is a document (a dict), or a list of spans, triples or tags; [] if empty."
    if isinstance(example, str):
        cure += ' To score generated JSON, use evaluate.load(path, "records") or --records.'
    raise place.error(position, f"cannot read {shown(example)}. {cure}")


def _as_document(example: Any) -> dict[str, Any]:
    if type(example) is dict:
        return example
    return {_field_of(example[0]): example} if example else {}


def _field_of(item: Any) -> str:
    """Say what a bare list holds, from its first item."""
    item = plain(item)
    if hasattr(item, "_asdict"):
        item = item._asdict() if "start" in item._fields else item
    if isinstance(item, Mapping):
        is_relation = any(name in item for name in (*POINTERS[0], *PHRASES[0]))
        return "relations" if is_relation and "start" not in item else "entities"
    if isinstance(item, (list, tuple)):
        words = [part for part in item[:2] if isinstance(part, str) and not part.isdigit()]
        return "relations" if words else "entities"
    return "tags"


def _is_dict_of_lists(document: dict[str, Any]) -> bool:
    """Whether this is a bare list of spans or triples as `datasets` can give it."""
    names = (*START, *ENTITY_LABEL, *POINTERS[0], *PHRASES[0])
    return any(isinstance(plain(document.get(name)), list) for name in names)


def _is_list_of_relations(document: dict[str, Any]) -> bool:
    """Triples by columns may call their predicates "relation", as Symlink calls its relations."""
    return "relation" in document and any(n in document for n in (*POINTERS[0], *PHRASES[0]))


def stray_field(examples: Column, place: Place) -> str | None:
    """Find what looks like annotations, or a record, in documents that have no known field."""
    for position, example in enumerate(examples):
        if type(example) is dict and not example.keys() <= _PLAIN_FIELDS:
            is_document = not example.keys().isdisjoint(("id", "text", "tokens"))
            for name in example.keys() - _PLAIN_FIELDS:
                value = example[name]
                parts = (
                    value.values() if type(value) is dict else value if type(value) is list else ()
                )
                if place.side == "references":
                    is_stray = bool(parts) or not is_document
                else:  # a prediction may well be empty and still carry its metadata
                    is_stray = any(isinstance(part, (dict, list, tuple)) for part in parts)
                if is_stray:
                    return f"{place.name(position)} has the field {shown(name)}"
    return None
