"""The span matcher: number every distinct mention of a batch, and pair the entities."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....arrays import Array, distinct, first_rows, mask, owners, pack, run_starts
from ....pairing.pairs import Match, Pairs, most_pairs, overlapping, pair_equal
from ..columns import Mentions
from .alternatives import Choices, match_choices
from .gaps import fragment_codes, truly_overlap


class SideMentions(NamedTuple):
    """All that one side mentions."""

    entities: Mentions
    in_place: Mentions  # arguments that relations write out, and that are not entities
    variants: Mentions  # what gold accepts in the place of one of those


class SideUnits(NamedTuple):
    """One side's mentions, with the unit of `Spans` that each row is."""

    mentions: SideMentions
    of_entities: Array
    of_in_place: Array
    of_variants: Array

    def variant_owners(self) -> Array:
        """For each variant, the row that it may replace among entities and then arguments."""
        entities, in_place, variants = self.mentions
        example, index = owners(variants.counts), variants.variant_of
        assert index is not None
        of_argument = len(entities.label) + first_rows(in_place.counts)[example] + ~index
        return np.where(index >= 0, first_rows(entities.counts)[example] + index, of_argument)


@dataclass
class Spans:
    """The distinct mentions of both sides, called units, sorted by example, start, end and label.

    Predicted [(0, 3, PER), (5, 9, ORG)] and gold [(0, 3, PER), (5, 9, LOC)] make three units:
    (0, 3, PER), (5, 9, LOC) and (5, 9, ORG). `span` is [0, 1, 1], `predicted.of_entities` is
    [0, 2] and `gold.of_entities` is [0, 1].
    """

    example: Array
    start: Array
    end: Array
    label: Array
    span: Array  # the first unit with the same offsets
    predicted: SideUnits
    gold: SideUnits
    has_offsets: bool  # if not, each distinct text was given a span of its own
    fragments: Array | None  # per unit, as in `Mentions`; None if no span is discontinuous

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def reach(self) -> Array:
        """The first unit that starts at or after each unit's end, or in a later example."""
        axis = pack(np.tile(self.example, 2), np.concatenate([self.start, self.end]))
        return axis[: len(self)].searchsorted(axis[len(self) :])

    def overlaps(self, predicted: Array, gold: Array) -> Pairs:
        """The pairs of these predicted and these gold units that overlap."""
        pairs = overlapping(self.reach, mask(len(self), predicted), mask(len(self), gold))
        return pairs if self.fragments is None else pairs.where(self.meet(*pairs))

    def meet(self, ours: Array, theirs: Array) -> Array:
        """Of pairs of units whose extents overlap, mark those that do so outside any gap."""
        assert self.fragments is not None
        return truly_overlap(self.fragments, self.start, self.end, ours, theirs)


def number_spans(predicted: SideMentions, gold: SideMentions, has_offsets: bool) -> Spans:
    """Find the distinct mentions of a batch."""
    tables = [*predicted, *gold]
    example = np.concatenate([owners(table.counts) for table in tables])
    start, end, label = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("start", "end", "label")
    )
    offsets = pack(example, start, end - start)
    fragments = None
    if any(table.fragments is not None for table in tables):
        parts = [
            np.full(len(t.label), None) if t.fragments is None else t.fragments for t in tables
        ]
        fragments = np.concatenate(parts)
        offsets = pack(offsets, fragment_codes(fragments))
    unit, rows = distinct(pack(offsets, label))
    span = np.maximum.accumulate(np.arange(len(rows)) * run_starts(offsets[rows]))
    of_rows = np.split(unit, np.cumsum([len(table.label) for table in tables])[:-1])
    ours, theirs = SideUnits(predicted, *of_rows[:3]), SideUnits(gold, *of_rows[3:])
    fragments = None if fragments is None else fragments[rows]
    return Spans(
        example[rows],
        start[rows],
        end[rows],
        label[rows],
        span,
        ours,
        theirs,
        has_offsets,
        fragments,
    )


def best_scores(size: int, units: Array, scores: Array) -> Array:
    """A repeated prediction counts once, with its highest score."""
    best = np.full(size, -np.inf)
    np.maximum.at(best, units, scores)
    return best


def reaches(scores: Array, threshold: float) -> Array:
    """A model's float32 0.9 lies just below the 0.9 that users type, and is meant to reach it."""
    as_float32 = float(np.float32(threshold)) if abs(threshold) < 1e38 else threshold
    return (scores >= threshold) | (scores == as_float32)


def keep_units(
    example: Array, label: Array, units: tuple[Array, Array], scores: Array, threshold: float | None
) -> Match:
    """Start a match from each side's rows, with the units that both sides have as correct."""
    score = best_scores(len(label), units[0], scores)
    predicted, gold = mask(len(label), units[0]), mask(len(label), units[1])
    if threshold is not None:
        predicted &= reaches(score, threshold)
    correct = (predicted & gold).nonzero()[0]
    pairs = {"correct": Pairs(correct, correct)}
    return Match(example, label, score, predicted.nonzero()[0], gold.nonzero()[0], pairs)


def match_entities(spans: Spans, ignored: Array, threshold: float | None) -> Match:
    """Pair the entities in every way that a scheme needs. `ignored` marks labels."""
    predicted, gold = spans.predicted.of_entities, spans.gold.of_entities
    scores = spans.predicted.mentions.entities.score
    ours, theirs = ~ignored[spans.label[predicted]], ~ignored[spans.label[gold]]
    units = (predicted[ours], gold[theirs])
    match = keep_units(spans.example, spans.label, units, scores[ours], threshold)
    if len(spans.gold.of_variants):
        return _match_entity_choices(spans, match, ignored)
    pairs = match.pairs
    pairs["wrong_type"] = pair_equal(*match.unpaired(pairs["correct"]), spans.span)
    if not spans.has_offsets:
        return match

    size = len(spans)
    overlaps = spans.overlaps(match.predicted, match.gold)
    # Giving up one pair of identical spans frees at most two half credits, so they go first.
    left = [mask(size, side) for side in match.unpaired(*pairs.values())]
    free = overlaps.where(left[0][overlaps.predicted] & left[1][overlaps.gold])
    pairs["wrong_boundary"] = most_pairs(free)
    same_label = spans.label[overlaps.predicted] == spans.label[overlaps.gold]
    pairs["type"] = most_pairs(overlaps.where(same_label))
    return match


def _match_entity_choices(spans: Spans, match: Match, ignored: Array) -> Match:
    listed = spans.gold.of_entities
    item = np.append(np.arange(len(listed)), spans.gold.variant_owners())
    unit = np.append(listed, spans.gold.of_variants)
    is_kept = (item < len(listed)) & ~ignored[spans.label[unit]]
    choices = Choices(item[is_kept], unit[is_kept])
    ours, theirs = overlaps = spans.overlaps(match.predicted, choices.unit)
    is_same_span = spans.span[ours] == spans.span[theirs]
    kinds = {"correct": ours == theirs, "wrong_type": is_same_span & (ours != theirs)}
    if spans.has_offsets:
        kinds |= {"wrong_boundary": ~is_same_span, "type": spans.label[ours] == spans.label[theirs]}
    return match_choices("entity", match, choices, overlaps, kinds)
