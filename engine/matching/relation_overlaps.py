"""Find the relations whose arguments overlap."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, first_rows, mask, pack, ranges, sort_order
from .pairing import Match, Pairs, overlapping, refuse_crowding
from .spans import Spans


@dataclass
class Triples:
    """The distinct relations of both sides, sorted by head, tail and label."""

    match: Match
    head: Array  # per unit of the match: a unit of the spans
    tail: Array  # where the label is symmetric, it is never before the head
    symmetric: Array  # per unit of the match
    reachable: Array  # the gold units whose arguments were both predicted


def overlapping_relations(spans: Spans, triples: Triples) -> Pairs:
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
