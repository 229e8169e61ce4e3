"""Pack Python's lists into the columns that are matched."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from types import NoneType
from typing import Any

import numpy as np

from ....arrays import Array, filled, integers, look_up, objects
from ....errors import Place
from ....reading.findings import Found, Survey
from ....reading.values import all_of, are_given, joined
from ..columns import (
    IN_PLACE,
    NO_OFFSET,
    NO_TEXT,
    UNTYPED,
    Batch,
    Mentions,
    Relations,
    Side,
    Tags,
    Vocabularies,
    known_scores,
)
from ..read.document import Argument, Mention, Seen
from ..read.mentions import as_confidence
from ..read.tags import coded_tags
from ..slices import in_characters, phrase_codes, surfaces
from .side_lists import ItemLists, SideLists, item_lists


@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans, labels and scores."""

    texts: bool  # of the mentions
    sources: bool  # the examples' text or tokens, to be shown
    may_guess: bool  # whether a source that is only shown may be taken for the text


def _packed_side(lists: SideLists, known: Vocabularies, wanted: Wanted, is_predicted: bool) -> Side:
    sources, bounds, tags = map(lists.part, ("source", "bounds", "tags"))
    if not (wanted.texts or wanted.sources):
        sources = [None] * len(lists)
    elif not wanted.may_guess and any(are_guessed := lists.part("is_source_guessed")):
        sources = [None if guessed else own for own, guessed in zip(sources, are_guessed)]

    def mentions(items: ItemLists) -> Mentions | None:
        if not items.columns:
            return None
        table = in_characters(_packed_mentions(items, known, wanted.texts, is_predicted), bounds)
        if wanted.texts and any(sources):
            _add_surfaces(table, sources, lists.part("has_words"), known.phrase)
        return table

    given = lists.part("variants")
    variants: list[Any] = [list(own or ()) for own in given] if any(given) else []
    relations, in_place = _packed_relations(lists.relations, variants, known, is_predicted)
    has_tags = tags.count(None) < len(tags)
    side = Side(
        mentions(lists.entities),
        relations,
        mentions(in_place) if isinstance(in_place, ItemLists) else in_place,
        mentions(item_lists([[mention for _, mention in own] for own in variants])),
        coded_tags([own or [] for own in tags], known.tag) if has_tags else None,
        sources,
        bounds,
        *map(lists.part, ("answer", "is_given", "lists_relations")),
    )
    if side.variants:
        side.variants.variant_of = integers([row for row, _ in joined(variants)])
    for table in (side.entities, side.relations, side.in_place) if any(side.answers) else ():
        if table:  # a model's score that is no number counts as none
            is_written = are_given(side.answers).repeat(table.counts)
            table.score = np.where(is_written, known_scores(table.score), table.score)
    if not wanted.sources and any(sources):
        # Tokens, and what tags are sliced from, are still needed.
        side.sources = [
            s if type(s) is list or b is not None else None for s, b in zip(sources, bounds)
        ]
    return side


def _packed_mentions(
    items: ItemLists, known: Vocabularies, wants_texts: bool, is_predicted: bool
) -> Mentions:
    starts, ends, labels, scores, texts, fragments = items.columns
    try:
        start, end = integers(starts), integers(ends)
    except struct.error:  # some have only a text
        start, end = (
            integers([NO_OFFSET if n is None else n for n in own]) for own in (starts, ends)
        )
        wants_texts = True
    return Mentions(
        integers(items.counts),
        start,
        end,
        look_up(labels, known.entity),
        _packed_scores(scores, is_predicted),
        phrase_codes(texts, known.phrase) if wants_texts else None,
        objects(fragments) if any(fragments) else None,
    )


def _packed_relations(
    items: ItemLists, variants: list[Any], known: Vocabularies, is_predicted: bool
) -> tuple[Relations | None, Mentions | ItemLists | None]:
    """The relations, and the arguments written in place. Their alternatives join `variants`."""
    if not items.columns:
        return None, None
    heads, tails, labels, scores = items.columns
    counts, arguments = integers(items.counts), heads + tails
    arguments[0::2], arguments[1::2] = heads, tails
    in_place: Mentions | ItemLists | None = None
    if all_of(arguments, int):
        targets = integers(arguments)
    elif all_of(arguments, str):
        targets, nowhere = filled(len(arguments), IN_PLACE), filled(len(arguments), NO_OFFSET)
        no_label, no_score = filled(len(arguments), UNTYPED), filled(len(arguments), np.inf)
        in_place = Mentions(
            2 * counts, nowhere, nowhere, no_label, no_score, phrase_codes(arguments, known.phrase)
        )
    else:
        targets = integers([own if type(own) is int else IN_PLACE for own in arguments])
        variants += [] if variants else [[] for _ in items.counts]
        edges = pairwise(accumulate(items.counts, initial=0))
        by_example = (arguments[2 * start : 2 * stop] for start, stop in edges)
        in_place = item_lists(list(map(_written_in_place, by_example, variants)))
    label, score = look_up(labels, known.relation), _packed_scores(scores, is_predicted)
    return Relations(counts, targets.reshape(-1, 2), label, score), in_place


def _written_in_place(
    arguments: list[Argument], variants: list[tuple[int, Mention]]
) -> list[Mention]:
    """One example's arguments that name no entity. Their alternatives are added to `variants`."""
    found: list[Mention] = []
    for argument in arguments:
        if isinstance(argument, tuple):
            found.append(argument)
        elif isinstance(argument, str):
            found.append((None, None, "", None, argument, None))
        elif isinstance(argument, list):
            variants += [(~len(found), other) for other in argument[1:]]
            found.append(argument[0])
    return found


def _packed_scores(values: list[Any], is_predicted: bool) -> Array:
    """Each prediction's confidence: infinite if it has none, and NaN if it is not a number."""
    if not is_predicted or all_of(values, NoneType):
        return filled(len(values), np.inf)
    is_plain = set(map(type, values)) <= {float, np.float32, np.float64}
    return np.array(values if is_plain else list(map(as_confidence, values)), np.float64)


def _add_surfaces(
    mentions: Mentions, sources: Sequence[Any], has_words: list[bool], phrases: dict[str, int]
) -> None:
    """A mention without its own text gets its slice of the document. So does a pipeline's."""
    own = mentions.texts()
    is_wanting = (own == NO_TEXT) | np.repeat(has_words, mentions.counts)
    if is_wanting.any():
        sliced = phrase_codes(surfaces(mentions, sources), phrases)
        mentions.text = np.where(is_wanting & (sliced != NO_TEXT), sliced, own)


def packed_batch(
    both: Sequence[SideLists], place: Place, known: Vocabularies, wanted: Wanted
) -> Batch:
    """`both` are the predictions and the references."""
    survey, sides = Survey(), []
    if any(both[0].part("answer")):
        wanted = replace(wanted, texts=True)  # the gold will say whether offsets or texts count
    for lists, found in zip(both, survey.sides()):
        own = replace(place, side=found.side)
        for note, size, example in lists.notes:
            for kind, detail in note.found:
                found.note(kind, detail, size * note.weight, (own, example), note.remark)
        sides.append(_packed_side(lists, known, wanted, found is survey.predicted))
    return Batch(place.first, list(place.ids), sides[0], sides[1], survey)


def batch_of_tags(predicted: Tags, gold: Tags, place: Place) -> Batch:
    survey, size = Survey(), len(gold.counts)
    for found in survey.sides():
        for kind, detail in (
            (Seen.TAGS, ""),
            (Found.SHAPE, "lists of tags"),
            (Found.ANNOTATIONS_IN, ""),
        ):
            found.note(kind, detail, size)
    nothing, given, listing = [None] * size, [True] * size, [False] * size
    ours, theirs = (
        Side(None, None, None, None, tags, [*nothing], [*nothing], [*nothing], [*given], [*listing])
        for tags in (predicted, gold)
    )
    return Batch(place.first, list(place.ids), ours, theirs, survey)
