"""Find the relations whose arguments overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....arrays import Array, first_rows, pack, ranges, sort_order
from ....pairing.pairs import Match, Pairs, overlapping, refuse_crowding
from .spans import Spans


@dataclass
class Triples:
    """The distinct relations of both sides, sorted by head, tail and label."""

    match: Match
    head: Array  # per unit of the match: a unit of the spans
    tail: Array  # where the label is symmetric, it is never before the head
    symmetric: Array  # per unit of the match
    reachable: Array  # the gold units whose arguments were both predicted


class _Links(NamedTuple):
    """Relations with their arguments, which are units of the spans."""

    unit: Array
    head: Array
    tail: Array

    def at(self, rows: Array) -> _Links:
        return _Links(self.unit[rows], self.head[rows], self.tail[rows])


def overlapping_relations(spans: Spans, triples: Triples) -> Pairs:
    """List the pairs with one label whose heads overlap and whose tails overlap.

    First heads are joined as entities, so that a hub with many relations stays cheap. Then, for
    every two heads that overlap, the relations of one are set beside those of the other.
    """
    match = triples.match
    every = _Links(np.arange(len(match.label)), triples.head, triples.tail)
    ours, theirs = every.at(match.predicted), every.at(match.gold)
    turned = theirs.at(triples.symmetric[match.gold].nonzero()[0])
    theirs = _Links(*map(np.concatenate, zip(theirs, (turned.unit, turned.tail, turned.head))))

    our_sizes, their_sizes = (np.bincount(s.head, minlength=len(spans)) for s in (ours, theirs))
    heads = spans.overlaps(ours.head, theirs.head)
    # A head's relations are copied for each head that it overlaps, so a large hub is not the one.
    is_hub = our_sizes[heads.predicted] > 8 * their_sizes[heads.gold]
    pairs = Pairs(*_join_tails(ours, theirs, *heads.where(~is_hub), spans, match.label))
    if not is_hub.any():
        return pairs
    hubs, theirs = heads.where(is_hub), theirs.at(sort_order(theirs.head))
    gold, predicted = _join_tails(theirs, ours, hubs.gold, hubs.predicted, spans, match.label)
    return Pairs(np.append(pairs.predicted, predicted), np.append(pairs.gold, gold))


def _join_tails(
    guests: _Links, hosts: _Links, guest_head: Array, host_head: Array, spans: Spans, label: Array
) -> tuple[Array, Array]:
    """The guests and hosts whose tails overlap, among those whose heads are listed as a pair.

    `guests` are sorted by head. Each host's head and label gets its own stretch of one axis, on
    which its tails and those of its guests are plain intervals.
    """
    sizes = np.bincount(guests.head, minlength=len(spans))
    copies = sizes[guest_head]
    refuse_crowding(copies.sum())
    guests = guests.at(ranges(first_rows(sizes)[guest_head], copies))
    units = np.concatenate([guests.unit, hosts.unit])
    head = np.concatenate([host_head.repeat(copies), hosts.head])
    tail = np.concatenate([guests.tail, hosts.tail])
    start = pack(head, label[units], np.full(len(head), len(spans))) - len(spans) + tail
    order = sort_order(start)
    start, tail, units, is_host = start[order], tail[order], units[order], order >= len(guests.unit)
    rows = overlapping(start.searchsorted(start + spans.reach[tail] - tail), ~is_host, is_host)
    if spans.fragments is not None:
        rows = rows.where(spans.meet(tail[rows.predicted], tail[rows.gold]))
    return units[rows.predicted], units[rows.gold]
