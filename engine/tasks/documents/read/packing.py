"""Pack documents that were read one by one into columns."""

import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, repeat
from operator import attrgetter, countOf, itemgetter
from typing import Any

import numpy as np

from ....arrays import Array, filled, integers, look_up, objects
from ....errors import Place
from ....reading.findings import Findings, Found, Survey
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
from ..slices import in_characters, phrase_codes, surfaces
from .document import Document, Mention, Relation, Seen
from .mentions import as_confidence
from .probes import PROBED, Sign
from .tags import coded_tags


@dataclass(frozen=True)
class Wanted:
    """What to keep besides spans, labels and scores."""

    texts: bool  # of the mentions
    sources: bool  # the examples' text or tokens, to be shown
    may_guess: bool  # whether a source that is only shown may be taken for the text


def _column(rows: Sequence[Any], part: int | str) -> list[Any]:
    """One position of each tuple, or one attribute of each document."""
    return list(map(itemgetter(part) if isinstance(part, int) else attrgetter(part), rows))


def _note_documents(
    documents: Sequence[Document], place: Place, found: Findings, files: Sequence[str] | None
) -> None:
    """Add up the documents' notes, each with the first example that has it."""
    by_example = _column(documents, "notes")
    notes = joined(by_example)
    examples = list(chain.from_iterable(map(repeat, count(), map(len, by_example))))
    first_example = dict(zip(reversed(notes), reversed(examples)))
    for note, size in Counter(notes).items():
        for kind, detail in note.found:
            found.note(kind, detail, size * note.weight, (place, first_example[note]), note.remark)
    for note, example in zip(notes, examples) if files else ():
        if files and (note is PROBED or note.found == ((Seen.SIGN, Sign.ENDS),)):
            kind = Seen.PROBED_IN_FILE if note is PROBED else Seen.ENDS_IN_FILE
            found.note(kind, files[example], at=(place, example), remark=note.remark)


def _packed_side(
    documents: Sequence[Document], known: Vocabularies, wanted: Wanted, is_predicted: bool
) -> Side:
    sources, bounds = _column(documents, "source"), _column(documents, "bounds")
    if not wanted.texts:
        sources = [None] * len(documents)
    elif not wanted.may_guess:
        sources = [None if d.is_source_guessed else d.source for d in documents]

    def mentions(groups: Sequence[Sequence[Any]]) -> Mentions | None:
        if (table := _packed_mentions(groups, known, wanted.texts, is_predicted)) is None:
            return None
        table = in_characters(table, bounds)
        if wanted.texts and any(sources):
            _add_surfaces(table, sources, _column(documents, "has_words"), known.phrase)
        return table

    relations, in_place, variants = _packed_relations(documents, known, is_predicted)
    tags = _column(documents, "tags")
    side = Side(
        mentions(_column(documents, "entities")),
        relations,
        in_place if isinstance(in_place, Mentions) else mentions(in_place),
        mentions([[mention for _, mention in own] for own in variants]),
        coded_tags([own or [] for own in tags], known.tag)
        if countOf(tags, None) < len(tags)
        else None,
        sources,
        bounds,
        *(_column(documents, name) for name in ("answer", "is_given", "lists_relations")),
    )
    if side.variants:
        side.variants.variant_of = integers(_column(joined(variants), 0))
    for table in (
        filter(None, (side.entities, side.relations, side.in_place)) if any(side.answers) else ()
    ):
        # A model's score that is no number counts as none.
        is_written = are_given(side.answers).repeat(table.counts)
        table.score = np.where(is_written, known_scores(table.score), table.score)
    if not wanted.sources and any(
        sources
    ):  # tokens, and what tags are sliced from, are still needed
        side.sources = [
            s if type(s) is list or b is not None else None for s, b in zip(sources, bounds)
        ]
    return side


def _packed_mentions(
    groups: Sequence[Sequence[Mention]], known: Vocabularies, wants_texts: bool, is_predicted: bool
) -> Mentions | None:
    if not (rows := joined(groups)):
        return None
    starts, ends = _column(rows, 0), _column(rows, 1)
    try:
        start, end = integers(starts), integers(ends)
    except struct.error:  # some have only a text
        start, end = (
            integers([NO_OFFSET if n is None else n for n in own]) for own in (starts, ends)
        )
        wants_texts = True
    return Mentions(
        integers(list(map(len, groups))),
        start,
        end,
        look_up(_column(rows, 2), known.entity),
        _packed_scores(rows, is_predicted),
        phrase_codes(_column(rows, 4), known.phrase) if wants_texts else None,
        objects(_column(rows, 5)) if any(map(itemgetter(5), rows)) else None,
    )


def _packed_relations(
    documents: Sequence[Document], known: Vocabularies, is_predicted: bool
) -> tuple[Relations | None, Mentions | list[list[Mention]], list[list[tuple[int, Mention]]]]:
    """The relations, and by example the arguments written in place and all further alternatives."""
    groups = _column(documents, "relations")
    given = _column(documents, "variants")
    variants: list[Any] = [list(own or ()) for own in given] if any(given) else []
    if not (rows := joined(groups)):
        return None, [], variants
    counts = integers(list(map(len, groups)))
    arguments: list[Any] = [None] * (2 * len(rows))
    arguments[0::2], arguments[1::2] = _column(rows, 0), _column(rows, 1)
    in_place: Any = []
    if all_of(arguments, int):
        targets = integers(arguments)
    elif all_of(arguments, str):
        targets, nowhere = filled(len(arguments), IN_PLACE), filled(len(arguments), NO_OFFSET)
        no_label, no_score = filled(len(arguments), UNTYPED), filled(len(arguments), np.inf)
        in_place = Mentions(
            2 * counts, nowhere, nowhere, no_label, no_score, phrase_codes(arguments, known.phrase)
        )
    else:
        targets = integers(
            [argument if type(argument) is int else IN_PLACE for argument in arguments]
        )
        variants = variants or [[] for _ in documents]
        in_place = list(map(_written_in_place, groups, variants))
    label = look_up(_column(rows, 2), known.relation)
    return (
        Relations(counts, targets.reshape(-1, 2), label, _packed_scores(rows, is_predicted)),
        in_place,
        variants,
    )


def _written_in_place(
    relations: Sequence[Relation], variants: list[tuple[int, Mention]]
) -> list[Mention]:
    """One example's arguments that name no entity. Their alternatives are added to `variants`."""
    found: list[Mention] = []
    for relation in relations:
        for argument in relation[:2]:
            if isinstance(argument, tuple):
                found.append(argument)
            elif isinstance(argument, str):
                found.append((None, None, "", None, argument, None))
            elif isinstance(argument, list):
                variants += [(~len(found), other) for other in argument[1:]]
                found.append(argument[0])
    return found


def _packed_scores(rows: Sequence[Any], is_predicted: bool) -> Array:
    """Each prediction's confidence: infinite if it has none, and NaN if it is not a number."""
    values = _column(rows, 3) if is_predicted else []
    kinds = set(map(type, values))
    if kinds <= {type(None)}:
        return filled(len(rows), np.inf)
    is_plain = kinds <= {float, np.float32, np.float64}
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
    pairs: Sequence[tuple[Document, Document]],
    place: Place,
    known: Vocabularies,
    wanted: Wanted,
    files: Sequence[Sequence[str] | None],
) -> Batch:
    """`files` has, for each side that comes from several, each example's file."""
    survey, sides = Survey(), []
    both = [_column(pairs, 0), _column(pairs, 1)]
    if any(map(attrgetter("answer"), both[0])):
        wanted = replace(wanted, texts=True)  # the gold will say whether offsets or texts count
    for documents, found, own_files in zip(both, survey.sides(), files):
        _note_documents(documents, replace(place, side=found.side), found, own_files)
        sides.append(_packed_side(documents, known, wanted, found is survey.predicted))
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
