"""The triple matcher: pair relations by their label and their two arguments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, first_rows, mask, owners, pack, ranges, run_starts, sort_order
from ..inputs.columns import IN_PLACE, UNTYPED, Relations
from .labels import Labels
from .pairing import Match, Pairs, most_pairs, overlapping, pair_equal, refuse_crowding
from .spans import SideUnits, Spans, best_scores, keep_units


@dataclass
class Triples:
    """The distinct relations of both sides, sorted by head, tail and label."""

    match: Match
    head: Array  # per unit of the match: a unit of the spans
    tail: Array  # where the label is symmetric, it is never before the head
    symmetric: Array  # per unit of the match
    reachable: Array  # the gold units whose arguments were both predicted


def match_relations(
    spans: Spans,
    our_relations: Relations,
    their_relations: Relations,
    entities: Match,
    labels: Labels,
    threshold: float | None,
) -> Triples:
    """Pair the predicted relations with the gold ones in every way that a scheme needs."""
    identity = _identities(spans, len(our_relations.counts))
    sides = [
        _resolve(spans, spans.predicted, our_relations, labels),
        _resolve(spans, spans.gold, their_relations, labels),
    ]
    arguments, label, scores = (np.concatenate(columns) for columns in zip(*sides))
    head, tail = identity[arguments[:, 0]], identity[arguments[:, 1]]
    flip = labels.symmetric[label] & (head > tail)
    head, tail = np.where(flip, tail, head), np.where(flip, head, tail)

    unit, rows = distinct(pack(head, tail, label))
    head, tail, label = head[rows], tail[rows], label[rows]
    ours = len(sides[0].label)
    units = (unit[:ours], unit[ours:])
    match = keep_units(spans.example[head], label, units, scores[:ours], threshold)
    predicted, gold, pairs = match.predicted, match.gold, match.pairs

    boundary = pack(spans.span[head], spans.span[tail], label)
    pairs["wrong_argument_type"] = pair_equal(*match.unpaired(pairs["correct"]), boundary)
    found = mask(len(spans), identity[entities.predicted])
    found[head[predicted]] = found[tail[predicted]] = True
    reachable = gold[found[head[gold]] & found[tail[gold]]]
    triples = Triples(match, head, tail, labels.symmetric[label], reachable)
    if spans.has_offsets:
        pairs["overlap"] = most_pairs(_overlaps(spans, triples))
    return triples


def _identities(spans: Spans, examples: int) -> Array:
    """What an argument is compared by: its unit, or only its text beside a bare phrase."""
    units = np.arange(len(spans))
    if spans.has_offsets:
        return units
    has_phrases = mask(examples, spans.example[spans.label == UNTYPED])
    return np.where(has_phrases[spans.example], spans.span, units)


class _Resolved(NamedTuple):
    arguments: Array  # (head, tail) as units of the spans
    label: Array
    score: Array  # the lowest of the relation's and its arguments'


def _resolve(spans: Spans, side: SideUnits, relations: Relations, labels: Labels) -> _Resolved:
    """One side's relations, without the ignored ones."""
    listed, written = side.of_entities, side.of_in_place
    entities, written_scores = side.mentions.entities, side.mentions.in_place.score
    if len(written) and len(listed):
        # A span written in place is the listed entity, and takes its label if it has none.
        is_listed = mask(len(spans), listed)
        units = is_listed.nonzero()[0]
        units = units[run_starts(spans.span[units])]
        labelled = np.arange(len(spans))
        labelled[spans.span[units]] = units
        written = np.where(spans.label[written] == UNTYPED, labelled[written], written)
        best = np.where(is_listed, best_scores(len(spans), listed, entities.score), np.inf)
        written_scores = np.minimum(written_scores, best[written])

    rows = relations.arguments + first_rows(entities.counts)[owners(relations.counts), None]
    rows[relations.arguments == IN_PLACE] = len(listed) + np.arange(len(written))
    arguments = np.concatenate([listed, written])[rows]
    argument_scores = np.concatenate([entities.score, written_scores])[rows]
    label = labels.of_relation[relations.label]
    scores = np.minimum(relations.score, np.minimum(*argument_scores.T))
    if labels.ignored_entity.any() or labels.ignored_relation.any():
        dropped = labels.ignored_entity[spans.label[arguments]].any(axis=1)
        keep = ~(dropped | labels.ignored_relation[label])
        return _Resolved(arguments[keep], label[keep], scores[keep])
    return _Resolved(arguments, label, scores)


def _overlaps(spans: Spans, triples: Triples) -> Pairs:
    """List the pairs with one label whose heads overlap and whose tails overlap.

    First heads are joined: a predicted relation is listed once for each gold head that its own
    overlaps. Then, within each gold head and label, tails are joined as plain intervals.
    """
    match, reach = triples.match, spans.reach
    both_ways = match.gold[triples.symmetric[match.gold]]
    gold = np.concatenate([match.gold, both_ways])
    gold_head = np.concatenate([triples.head[match.gold], triples.tail[both_ways]])
    gold_tail = np.concatenate([triples.tail[match.gold], triples.head[both_ways]])

    # Heads are joined as entities, not as relations, so a hub with many relations stays cheap.
    counts = np.bincount(triples.head[match.predicted], minlength=len(spans))
    heads = overlapping(reach, counts > 0, mask(len(spans), gold_head))
    first, counts = first_rows(counts)[heads.predicted], counts[heads.predicted]
    refuse_crowding(counts.sum())
    predicted = match.predicted[ranges(first, counts)]  # relations are sorted by head

    # Each gold head and label gets its own stretch of one axis, on which the tails are joined.
    units = np.concatenate([predicted, gold])
    head = np.concatenate([heads.gold.repeat(counts), gold_head])
    tail = np.concatenate([triples.tail[predicted], gold_tail])
    start = pack(head, match.label[units], np.full(len(head), len(spans))) - len(spans) + tail
    order = sort_order(start)
    start, tail, units, is_gold = start[order], tail[order], units[order], order >= len(predicted)
    rows = overlapping(start.searchsorted(start + reach[tail] - tail), ~is_gold, is_gold)
    return Pairs(units[rows.predicted], units[rows.gold])
