"""Read a run of examples from both sides into a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import owner
from ..errors import Place, shown
from .columns import NO_OFFSET, Batch, Side, Vocabularies
from .items import ENTITY, RELATION, Column, fill_gaps, gather_items, plain
from .mentions import Reading, read_mentions
from .relations import read_relations
from .shapes import Shapes, split_examples, stray_field
from .survey import SideSurvey, Survey
from .tags import drop_padding, read_tags


@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans and labels."""

    scores: bool = False
    texts: bool = False
    sources: bool = False
    display_only: bool = False  # texts are shown and not scored, so they may be a guess


def read_batch(
    pair: tuple[Any, Any],
    keys: list[Any] | None,
    first: int,
    earlier: int,
    vocabularies: Vocabularies,
    wanted: Wanted,
) -> Batch:
    """Check and read a run of examples. `earlier` is how many examples earlier calls added."""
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
    sides, findings = [], []
    for side, place, own, other in zip(shapes, places, sources, sources[::-1]):
        source = fill_gaps(own, other) or [None] * len(ids)
        reading = Reading(place, vocabularies, wanted.scores, wanted.texts, source)
        sides.append(_read_side(side, reading, wanted))
        findings.append(_survey_side(sides[-1], side, place))
    if sides[0].tags or sides[1].tags:
        _check_tag_counts(sides, shapes, places, findings)
        drop_padding(sides[0], sides[1], places[0])
    return Batch(first, ids, sides[0], sides[1], Survey(*findings))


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
        entity_items = gather_items(groups["entities"], ENTITY, place)
        entities = read_mentions(entity_items, reading) if entity_items.size else None
    if "relations" in groups and (items := gather_items(groups["relations"], RELATION, place)).size:
        relations, in_place = read_relations(items, entity_items, entities, reading)
    if "tags" in groups:
        tags = read_tags(groups["tags"], place, reading.vocabularies.tag)
    keep_sources = wanted.sources or tags is not None
    sources = list(reading.sources) if keep_sources else [None] * len(reading.sources)
    return Side(entities, relations, in_place, tags, sources)


def _survey_side(side: Side, shapes: Shapes, place: Place) -> SideSurvey:
    groups = shapes.groups
    found = SideSurvey("entities" in groups, "relations" in groups, "tags" in groups)
    if not groups:
        found.first_stray_field = stray_field(shapes.examples, place) or ""
    for mentions in filter(None, (side.in_place, side.entities)):
        is_text = mentions.start == NO_OFFSET
        first_text, first_located = is_text.argmax(), is_text.argmin()
        if is_text[first_text]:
            found.first_without_offsets = place.name(owner(mentions.counts, first_text))
        if not is_text[first_located]:
            found.first_with_offsets = place.name(owner(mentions.counts, first_located))
    if side.tags and not found.first_with_offsets:
        found.first_with_offsets = place.name((side.tags.counts > 0).argmax())
    return found


def _check_tag_counts(
    sides: Sequence[Side],
    shapes: Sequence[Shapes],
    places: Sequence[Place],
    findings: Sequence[SideSurvey],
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
        if has_tags:
            raise place.error(
                example,
                f"the prediction has {ours[example]} tags but the reference has {theirs[example]}. "
                "Give one tag for each token on both sides.",
            )
        if is_blank and not findings[short].first_blank:
            findings[short].first_blank = place.name(example)
