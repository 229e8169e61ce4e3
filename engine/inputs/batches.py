"""Read a run of examples from both sides into a batch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from operator import is_not
from typing import Any

import numpy as np

from ..errors import Place, shown
from ..options import Options
from ..tasks.documents.columns import Batch, Mentions, Side, Vocabularies, interleave
from .adapters.adapter import GAP
from .choices import read_listed
from .faults import refuse_faults
from .item_tables import id_text
from .items import ENTITY, RELATION, gather_items
from .mentions import add_surfaces
from .order import compare_rows
from .probes import probe_offsets
from .reading import Reading
from .relations import read_relations
from .respacing import respace
from .row_keys import is_row_key
from .rows import Column, all_of, are_given, fill_gaps, plain
from .shapes import Shapes, split_examples
from .sources import SideInput, settle_sources
from .survey import SideSurvey, Survey
from .tagged_tokens import refuse_tagged_tokens
from .tags import drop_padding, read_tags, with_class_names
from .units import TOKENS, unit_option
from .unread import account_for_item_fields

_SIDES = ("predictions", "references")


@dataclass
class Wanted:
    """What to keep besides spans, labels and scores."""

    texts: bool  # of the mentions
    sources: bool  # the examples' text or tokens


@dataclass
class RawBatch:
    """A run of examples as they were given."""

    predictions: Any
    references: Any
    keys: list[Any] | None  # the ids, where mappings were paired
    first: int  # the position of the first example among all that were added
    earlier: int  # how many examples earlier calls added
    class_names: Mapping[str, Sequence[str]]  # by side, what `datasets` says that tag ids mean


def read_batch(
    raw: RawBatch, vocabularies: Vocabularies, wanted: Wanted, options: Options
) -> Batch:
    """Check a run of examples, and read them into columns."""
    survey = Survey()
    ids = raw.keys or [None] * len(raw.references)
    places = [Place(side, raw.first, ids, raw.earlier) for side in _SIDES]
    gold = split_examples(raw.references, places[1], options, survey.gold)
    shapes = [split_examples(raw.predictions, places[0], options, survey.predicted, gold), gold]
    if options.only_shared and shapes[0].unanswered:
        references = shapes[0].without_unanswered(raw.references)
        shapes[1] = split_examples(references, places[1], options, survey.gold)
    if shapes[0].answers:
        wanted = replace(wanted, texts=True)  # the gold will say whether offsets or texts count
    if not raw.keys:
        ids = places[0].ids = places[1].ids = fill_gaps(shapes[1].ids, shapes[0].ids) or ids
        compare_rows(shapes, is_row_key, places, survey)
    check_same_ids(shapes[0].ids, shapes[1].ids, places[0])
    check_same_ids(shapes[0].document_ids, shapes[1].document_ids, places[0])

    ours, theirs = sides = [
        SideInput(split, _reading(split, place, vocabularies, wanted, options), found)
        for split, place, found in zip(shapes, places, survey.sides().values())
    ]
    for side in sides:
        _read_items(side, raw.class_names.get(side.reading.place.side))
    refuse_faults(ours, theirs)
    refuse_tagged_tokens(gold.examples, vocabularies, places[1])
    if ours.tags or theirs.tags:
        _check_tag_counts(ours, theirs)
        drop_padding(ours.tags, theirs.tags, [split.tokens for split in shapes], places[0])
    settle_sources(ours, theirs, options, may_guess=wanted.sources and not options.match)
    if options.match != "text":
        respace(ours, theirs)
    return Batch(raw.first, ids, _finished(ours, wanted), _finished(theirs, wanted), survey)


def _reading(
    shapes: Shapes, place: Place, vocabularies: Vocabularies, wanted: Wanted, options: Options
) -> Reading:
    counts_tokens = getattr(options, unit_option(place.side)) == TOKENS
    inclusive_ends = options.has_inclusive_ends(place.side)
    return Reading(place, vocabularies, wanted.texts, inclusive_ends, counts_tokens, shapes.answers)


def check_same_ids(predicted: Column | None, gold: Column | None, place: Place) -> None:
    if (
        predicted
        and gold
        and not (all_of(gold, str) and all_of(predicted, str) and predicted == gold)
    ):
        for example, (ours, theirs) in enumerate(zip(map(plain, predicted), map(plain, gold))):
            if ours is not None and theirs is not None and _differ(ours, theirs):
                raise place.error(
                    example,
                    f"the prediction has id {shown(ours)} but the reference has id "
                    f"{shown(theirs)}. Put both sides in the same order, or pass two mappings "
                    "from id to example.",
                )


def _differ(ours: object, theirs: object) -> bool:
    return ours != theirs and id_text(ours) != id_text(theirs)  # a CSV file has 7 as "7"


def _read_items(side: SideInput, class_names: Sequence[str] | None) -> None:
    groups, reading, found = side.shapes.groups, side.reading, side.found
    _note_fields(side.shapes, found)
    if (
        "entities" in groups
        and (items := gather_items(groups["entities"], ENTITY, reading.place)).size
    ):
        account_for_item_fields(items, ENTITY.noun, reading.place.side, found)
        side.entities = read_listed(items, reading)
        if "O" in reading.vocabularies.entity:
            found.has_outside_groups = "O" in (items.fields.get("entity_group") or ())
    if (
        "relations" in groups
        and (items := gather_items(groups["relations"], RELATION, reading.place)).size
    ):
        account_for_item_fields(items, RELATION.noun, reading.place.side, found)
        side.relation_items = items
        side.relations, side.in_place = read_relations(items, side.entities, reading)
    if "tags" in groups:
        side.tags = read_tags(groups["tags"], reading.place, reading.vocabularies.tag)
        found.has_tags, found.has_tokens = True, any(side.shapes.tokens or ())
        if class_names:
            side.tags = with_class_names(side.tags, class_names, reading.vocabularies.tag)
            found.class_names[json.dumps(class_names)] = True


def _note_fields(shapes: Shapes, found: SideSurvey) -> None:
    """What a model happens to write does not decide which scores there are."""
    given = shapes.groups
    if answers := shapes.answers:
        found.has_generated, found.has_generated_relations = True, "relations" in given
        found.answers_in_python = sum(answer.is_python() for answer in answers if answer)
        given = [
            name
            for name, groups in given.items()
            if (are_given(groups) & ~are_given(answers)).any()
        ]
    found.has_entities, found.has_relations = "entities" in given, "relations" in given


def _finished(side: SideInput, wanted: Wanted) -> Side:
    if side.entities:
        probe_offsets(side.entities, side.sources, side.reading, side.found)
    for listed in side.listed() if wanted.texts else ():
        add_surfaces(listed, side.sources, side.reading.vocabularies.phrase)
    sources = side.sources
    if not wanted.texts:
        sources = [None] * len(sources)
    elif any(sources) and not wanted.sources:  # tokens, and what tags are sliced from, are kept
        sources = [
            s if type(s) is list or b is not None else None for s, b in zip(sources, side.bounds)
        ]
    entities, in_place = (
        side.entities and side.entities.mentions,
        side.in_place and side.in_place.mentions,
    )
    answers = side.shapes.answers or [None] * len(sources)
    is_given = _given_marks(side.shapes.examples, len(sources))
    if gaps := side.shapes.fields.get(GAP):
        is_given = [given and not is_gap for given, is_gap in zip(is_given, gaps)]
    return Side(
        entities,
        side.relations,
        in_place,
        _variants(side),
        side.tags,
        sources,
        side.bounds,
        answers,
        is_given,
        _given_marks(side.shapes.groups.get("relations", [None] * len(sources)), len(sources)),
    )


def _given_marks(column: Any, size: int) -> list[bool]:
    """Mark the values that are not None. Only a list can hold None."""
    return list(map(is_not, column, repeat(None))) if isinstance(column, list) else [True] * size


def _variants(side: SideInput) -> Mentions | None:
    ours = side.entities and side.entities.variants and side.entities.variants.mentions
    theirs = side.in_place and side.in_place.variants and side.in_place.variants.mentions
    if theirs and theirs.variant_of is not None:
        theirs.variant_of = ~theirs.variant_of
    return interleave(ours, theirs) if ours and theirs else ours or theirs


def _check_tag_counts(ours: SideInput, theirs: SideInput) -> None:
    size = len(ours.reading.place.ids)
    predicted, gold = (
        s.tags.counts if s.tags else np.zeros(size, np.int64) for s in (ours, theirs)
    )
    differing = (predicted != gold).nonzero()[0].tolist()
    given = {id(side): list(side.shapes.examples) for side in (ours, theirs) if differing}
    for example in differing:
        short = theirs if gold[example] < predicted[example] else ours
        tags, place = short.shapes.groups.get("tags"), short.reading.place
        if tags is not None and tags[example] is not None and len(tags[example]):
            raise place.error(
                example,
                f"the prediction has {predicted[example]} tags but the reference has "
                f"{gold[example]}. Give one tag for each token on both sides.",
            )
        # [] is a fine list of spans. It is wrong only if its side turns out to hold tags.
        whole = plain(given[id(short)][example])
        is_blank = isinstance(whole, (list, tuple)) and not whole
        if not short.found.first_blank and (
            is_blank or (tags is not None and tags[example] is not None)
        ):
            short.found.first_blank = place.name(example)
