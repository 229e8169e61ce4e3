"""Read a run of examples from both sides into a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import owners
from .columns import NO_OFFSET, Batch, Side, Vocabularies
from .example_shapes import Shapes, split_examples, stray_field
from .items import (
    ENTITY,
    RELATION,
    Column,
    fill_gaps,
    gather,
    plain,
)
from .mentions import Reading, read_mentions
from .places import Place, shown
from .relations import read_relations
from .tag_reading import drop_padding, read_tags


@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans and labels."""

    scores: bool = False
    texts: bool = False
    sources: bool = False
    display_only: bool = False  # texts are shown and not scored, so they may be a guess
    compact: bool = False  # at a small cost in time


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
    shapes = [
        split_examples(side, Place(name, first, ids, earlier)) for side, name in zip(pair, names)
    ]
    own_ids = [side.read("id") for side in shapes]
    ids = keys or fill_gaps(own_ids[1], own_ids[0]) or ids
    places = [Place(name, first, ids, earlier) for name in names]
    _check_ids(own_ids[0], own_ids[1], places[0])

    sources = [_sources(side, wanted) if wanted.texts else None for side in shapes]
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


def _sources(shapes: Shapes, wanted: Wanted) -> Column | None:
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
    if texts and tokens and not wanted.display_only:  # offsets could count either
        return [None if text and words else text or words for text, words in zip(texts, tokens)]
    return fill_gaps(texts, tokens)


def _read_side(shapes: Shapes, reading: Reading, wanted: Wanted) -> Side:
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


def _note(side: Side, shapes: Shapes, place: Place, seen: dict[str, str]) -> None:
    for name in shapes.groups:
        seen[f"{place.side} {name}"] = ""
    if not shapes.groups and (stray := stray_field(shapes.examples, place)):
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


def _check_tag_counts(
    sides: Sequence[Side], shapes: Sequence[Shapes], places: Sequence[Place], seen: dict[str, str]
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
