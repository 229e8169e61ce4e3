"""Recognise the shape of each example, and read a run of examples into a batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np

from .arrays import owners
from .arrow_input import Groups, Structs
from .columns import NO_OFFSET, Batch, Side, Vocabularies
from .items import (
    ENTITY,
    RELATION,
    Column,
    Reader,
    all_of,
    column_reader,
    dict_reader,
    fill_gaps,
    gather,
    has_gaps,
    plain,
)
from .mentions import ENTITY_LABEL, START, Reading, read_mentions
from .places import Place, shown
from .relations import PHRASES, POINTERS, read_relations
from .tag_reading import drop_padding, read_tags

FIELDS = {
    "entities": ("entities", "entity", "ents"),
    "relations": ("relations", "relation", "triples"),
    "tags": ("tags", "ner_tags"),
}
_PLAIN_FIELDS = {"id", "text", "tokens", "sents", *chain.from_iterable(FIELDS.values())}


@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans and labels."""

    scores: bool = False
    texts: bool = False
    sources: bool = False
    compact: bool = False  # at a small cost in time


@dataclass
class _Shapes:
    """One side's examples, split into their fields."""

    read: Reader
    groups: dict[str, Any]  # by the keys of FIELDS: each example's items
    examples: Any


def read_batch(
    pair: tuple[Any, Any],
    keys: list[Any] | None,
    first: int,
    earlier: int,
    vocabularies: Vocabularies,
    wanted: Wanted,
    seen: dict[str, str],
) -> Batch:
    """Read a batch, and note in `seen` where each new kind of input first shows."""
    ids = keys or [None] * len(pair[0])
    names = ("predictions", "references")
    shapes = [_split(side, Place(name, first, ids, earlier)) for side, name in zip(pair, names)]
    own_ids = [side.read("id") for side in shapes]
    ids = keys or fill_gaps(own_ids[1], own_ids[0]) or ids
    places = [Place(name, first, ids, earlier) for name in names]
    _check_ids(own_ids[0], own_ids[1], places[0])

    sources = [_sources(side) if wanted.texts else None for side in shapes]
    sides = []
    for side, place, own, other in zip(shapes, places, sources, sources[::-1]):
        source = fill_gaps(own, other) or [None] * len(ids)
        reading = Reading(place, vocabularies, wanted.scores, wanted.texts, source)
        sides.append(_read_side(side, reading, wanted))
        _note(sides[-1], side, place, seen)
    if sides[0].tags or sides[1].tags:
        _check_tag_counts(sides, shapes, places, seen)
        drop_padding(sides[0], sides[1], places[0])
    return Batch(first, ids, *sides)


def _split(examples: Any, place: Place) -> _Shapes:
    if isinstance(examples, np.ndarray):
        return _bare("tags", examples)
    if isinstance(examples, Groups):
        return _bare(_field_of(examples.items.columns) if len(examples.items) else None, examples)
    if isinstance(examples, Structs):
        documents, read, read_items = examples, column_reader(examples), examples.columns.get
    else:
        kinds = set(map(type, examples))
        if not kinds <= {dict, list, tuple}:
            examples = [_checked(n, example, place) for n, example in enumerate(examples)]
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
    return _Shapes(read, groups, examples)


def _bare(field: str | None, examples: Any) -> _Shapes:
    """Examples that are lists of one kind of item, with no document around them."""
    return _Shapes({}.get, {field: examples} if field else {}, examples)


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


def _checked(position: int, example: Any, place: Place) -> Any:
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


def _check_ids(predicted: Column | None, gold: Column | None, place: Place) -> None:
    if predicted and gold and list(map(plain, predicted)) != list(map(plain, gold)):
        for example, (ours, theirs) in enumerate(zip(map(plain, predicted), map(plain, gold))):
            if ours is not None and theirs is not None and ours != theirs:
                raise place.error(
                    example,
                    f"the prediction has id {shown(ours)} but the reference has id "
                    f"{shown(theirs)}. Put both sides in the same order, or pass two mappings "
                    "from id to example.",
                )


def _sources(shapes: _Shapes) -> Column | None:
    """What each example's offsets index: its text, or its tokens if it has tags or no text."""
    tokens, texts = shapes.read("tokens"), shapes.read("text")
    if texts:
        texts = [str(text) if isinstance(text, str) else None for text in texts]
    if tokens:
        tokens = [
            list(words) if isinstance(words, list) and words and type(words[0]) is str else None
            for words in map(plain, tokens)
        ]
    if texts and "tags" in shapes.groups:
        texts = [text if tags is None else None for text, tags in zip(texts, shapes.groups["tags"])]
    return fill_gaps(texts, tokens)


def _read_side(shapes: _Shapes, reading: Reading, wanted: Wanted) -> Side:
    place, groups = reading.place, shapes.groups
    entity_items = entities = relations = in_place = tags = None
    if "entities" in groups:
        entity_items = gather(groups["entities"], ENTITY, place)
        entities = read_mentions(entity_items, reading) if entity_items.size else None
    if "relations" in groups and (items := gather(groups["relations"], RELATION, place)).size:
        relations, in_place = read_relations(items, entity_items, entities, reading)
    if "tags" in groups:
        tags = read_tags(groups["tags"], place, reading.vocabularies.tag)
    keep_sources = wanted.sources or tags is not None
    sources = list(reading.sources) if keep_sources else [None] * len(reading.sources)
    return Side(entities, relations, in_place, tags, sources)


def _note(side: Side, shapes: _Shapes, place: Place, seen: dict[str, str]) -> None:
    for name in shapes.groups:
        seen[f"{place.side} {name}"] = ""
    if not shapes.groups and (stray := _stray_field(shapes.examples, place)):
        seen.setdefault(f"{place.side} stray", stray)
    text, offsets = f"{place.side} text", f"{place.side} offsets"
    for mentions in (side.entities, side.in_place):
        for kind, compare in ((text, np.equal), (offsets, np.not_equal)):
            if mentions and kind not in seen:
                rows = compare(mentions.start, NO_OFFSET).nonzero()[0]
                if len(rows):
                    seen[kind] = place.name(owners(mentions.counts)[rows[0]])
    if side.tags and offsets not in seen:
        seen[offsets] = place.name(int((side.tags.counts > 0).argmax()))


def _stray_field(examples: Column, place: Place) -> str | None:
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


def _check_tag_counts(
    sides: Sequence[Side], shapes: Sequence[_Shapes], places: Sequence[Place], seen: dict[str, str]
) -> None:
    ours, theirs = (s.tags.counts if s.tags else np.zeros(len(s.sources), np.int64) for s in sides)
    differing = (ours != theirs).nonzero()[0].tolist()
    given = [list(side.examples) for side in shapes] if differing else []
    for example in differing:
        short = int(theirs[example] < ours[example])
        tags, place = shapes[short].groups.get("tags"), places[short]
        has_tags = tags is not None and tags[example] is not None
        # [] is a fine list of spans. It is wrong only if its side turns out to hold tags.
        is_blank = not isinstance(given[short][example], dict) and not len(given[short][example])
        if has_tags or (is_blank and f"{place.side} blank" not in seen):
            error = place.error(
                example,
                f"the prediction has {ours[example]} tags but the reference has {theirs[example]}. "
                "Give one tag for each token on both sides.",
            )
            if has_tags:
                raise error
            seen[f"{place.side} blank"] = str(error)
