"""Pair the wrong relations with the gold ones that they nearly are, and say what differs."""

from dataclasses import replace

import numpy as np

from ....arrays import Array, mask, objects, pack
from ....pairing.pairs import Match, Pairs, most_pairs, pair_equal
from ..match.relation_overlaps import Triples, overlapping_relations
from ..match.spans import Spans

ARGUMENT_KINDS = ("wrong_argument_type", "wrong_argument_boundary")


def relation_pairs(spans: Spans, triples: Triples) -> dict[str, Pairs]:
    """The pairs of each kind of outcome. A kind chooses among what the earlier ones left."""
    match, head, tail = triples.match, triples.head, triples.tail
    both_ways = pack(np.concatenate([head, tail]), np.concatenate([tail, head]))
    pairs = {"correct": match.pairs["correct"]}
    pairs["wrong_label"] = _with_other_label(triples, *np.split(both_ways, 2))

    forward, backward = np.split(pack(both_ways, np.tile(match.label, 2)), 2)
    pairs["reversed"] = pair_equal(*match.unpaired(*pairs.values()), backward, forward)

    # The schemes' own pairs are offered too, as they know of the alternatives that gold accepts.
    known = _still_free(match, match.pairs["wrong_argument_type"], pairs)
    same_spans = pack(spans.span[head], spans.span[tail], match.label)
    others = pair_equal(*match.unpaired(*pairs.values(), known), same_spans)
    pairs["wrong_argument_type"] = _together(known, others)

    if spans.has_offsets:
        predicted, gold = match.unpaired(*pairs.values())
        left = replace(triples, match=replace(match, predicted=predicted, gold=gold))
        known = _still_free(match, match.pairs["overlap"], pairs)
        candidates = _together(known, overlapping_relations(spans, left))
        pairs["wrong_argument_boundary"] = most_pairs(candidates)
    return pairs


def argument_causes(spans: Spans, triples: Triples, pairs: Pairs, names: Array) -> Array:
    """Such as "head boundary; tail ORG for LOC". Head and tail are the prediction's."""
    ours = (triples.head[pairs.predicted], triples.tail[pairs.predicted])
    head, tail = triples.head[pairs.gold], triples.tail[pairs.gold]

    def overlap(first: Array, second: Array) -> Array:
        return (spans.start[first] < spans.end[second]) & (spans.start[second] < spans.end[first])

    is_in_order = overlap(ours[0], head) & overlap(ours[1], tail)
    is_turned = triples.symmetric[pairs.gold] & ~is_in_order
    theirs = (np.where(is_turned, tail, head), np.where(is_turned, head, tail))
    names, faults = np.where(names == "", "unlabelled", names), []
    for role, predicted, gold in zip(("head", "tail"), ours, theirs):
        given, right = names[spans.label[predicted]], names[spans.label[gold]]
        faults.append(np.where(spans.span[predicted] != spans.span[gold], f"{role} boundary", ""))
        faults.append(np.where(given != right, f"{role} " + given + " for " + right, ""))
    return objects(["; ".join(filter(None, found)) for found in zip(*faults)])


def _with_other_label(triples: Triples, forward: Array, backward: Array) -> Pairs:
    """`forward` and `backward` number each relation's arguments, in order and swapped."""
    either_way = np.minimum(forward, backward)
    # Directed relations have the fewest possible partners, so they choose first.
    steps = [triples.match.pairs["correct"]]
    for ours, theirs in ((False, False), (True, False), (False, True), (True, True)):
        predicted, gold = triples.match.unpaired(*steps)
        predicted = predicted[triples.symmetric[predicted] == ours]
        gold = gold[triples.symmetric[gold] == theirs]
        steps.append(pair_equal(predicted, gold, either_way if ours or theirs else forward))
    return _together(*steps[1:])


def _still_free(match: Match, offered: Pairs, made: dict[str, Pairs]) -> Pairs:
    ours, theirs = (mask(len(match.label), units) for units in match.unpaired(*made.values()))
    return offered.where(ours[offered.predicted] & theirs[offered.gold])


def _together(*pairings: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*pairings)))
