"""One-to-one pairings of predicted with gold items: by equal keys, or the most that overlap."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, SupportsInt

import numpy as np

from ..arrays import Array, distinct, integers, mask, ranges, run_starts, sort_order

MAX_OVERLAPS = 10_000_000
_FEW_CANDIDATES = 400


class TooCrowded(Exception):
    """More than MAX_OVERLAPS pairs overlap."""


class Pairs(NamedTuple):
    """The nth predicted unit is paired with the nth gold unit."""

    predicted: Array
    gold: Array

    def where(self, keep: Array) -> Pairs:
        rows = keep.nonzero()[0]  # several times faster than masking twice
        return Pairs(self.predicted[rows], self.gold[rows])


@dataclass
class Match:
    """The distinct entities or relations of both sides, called units, and their pairings."""

    example: Array  # per unit
    label: Array  # per unit: an index into the labels
    score: Array  # per unit: the highest confidence that it was predicted with
    predicted: Array  # the units that are predicted
    gold: Array
    pairs: dict[str, Pairs]  # by the kinds that `SCHEMES` gives credit for
    # Where gold has alternatives: for each unit, the one that it is shown as.
    origin: Array | None = None
    # And by scheme, units with what its own best pairing earns beyond `pairs`.
    regained: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    # And a row for each unit that a gold one accepts: the gold unit, and the accepted one.
    accepted: tuple[Array, Array] | None = None

    def original(self, units: Array) -> Array:
        return units if self.origin is None else self.origin[units]

    def unpaired(self, *pairings: Pairs) -> Pairs:
        """The predicted and the gold units that none of the pairings has used."""
        left = []
        for side, units in enumerate((self.predicted, self.gold)):
            used = mask(len(self.label), np.concatenate([pairs[side] for pairs in pairings]))
            left.append(units.compress(~used[units]))
        return Pairs(*left)


def pair_equal(predicted: Array, gold: Array, key: Array, gold_key: Array | None = None) -> Pairs:
    """Pair the nth predicted unit that has a key with the nth gold unit that has it.

    With the keys [5, 5, 8, 5], predicted [0, 1] and gold [2, 3] give the one pair (0, 3).
    """
    gold_key = key if gold_key is None else gold_key
    predicted, gold = predicted[sort_order(key[predicted])], gold[sort_order(gold_key[gold])]
    ours, theirs = key[predicted], np.append(gold_key[gold], -1)
    rows = np.arange(len(ours))
    nth = rows - np.maximum.accumulate(rows * run_starts(ours))
    partner = np.minimum(theirs[:-1].searchsorted(ours) + nth, len(gold))
    found = theirs[partner] == ours
    return Pairs(predicted.compress(found), gold[partner.compress(found)])


def overlapping(reach: Array, predicted: Array, gold: Array) -> Pairs:
    """List the predicted and gold intervals that overlap, in time linear in the pairs.

    The intervals are sorted by start, and `reach` is the first one that starts at or after each
    one's end. So an interval overlaps itself and those after it up to its reach. `predicted` and
    `gold` mark each side's intervals.

    For (0, 4), (2, 3) and (5, 6), reach is [2, 2, 3]. If the first is predicted and the others
    are gold, the one pair is (0, 1).
    """
    ours, theirs = predicted.nonzero()[0], gold.nonzero()[0]
    ours_before, theirs_before = (np.append(0, side.cumsum()) for side in (predicted, gold))
    gold_from, our_from = theirs_before[ours], ours_before[theirs + 1]
    gold_count = theirs_before[reach[ours]] - gold_from
    our_count = ours_before[reach[theirs]] - our_from
    refuse_crowding(gold_count.sum() + our_count.sum())
    return Pairs(
        np.concatenate([ours.repeat(gold_count), ours[ranges(our_from, our_count)]]),
        np.concatenate([theirs[ranges(gold_from, gold_count)], theirs.repeat(our_count)]),
    )


def refuse_crowding(pairs: SupportsInt) -> None:
    if int(pairs) > MAX_OVERLAPS:
        raise TooCrowded


def most_pairs(candidates: Pairs) -> Pairs:
    """Choose as many candidates as possible while using no unit twice on its side.

    Of (0, 7), (0, 8) and (1, 7), it keeps (0, 8) and (1, 7).
    """
    is_only_choice = [np.bincount(units)[units] == 1 for units in candidates]
    if (is_only_choice[0] & is_only_choice[1]).all():
        return candidates
    # Nothing is lost by giving a unit its only partner. That settles nearly all real contests.
    size = max(candidates.predicted.max(), candidates.gold.max()) + 1
    partner = np.where(is_only_choice[0], candidates.gold, candidates.predicted + size)
    forced = (is_only_choice[0] | is_only_choice[1]).nonzero()[0]
    rows = forced[distinct(partner[forced])[1]]
    settled = Pairs(candidates.predicted[rows], candidates.gold[rows])
    is_taken = [mask(size, taken)[units] for taken, units in zip(settled, candidates)]
    rivals = candidates.where(~(is_taken[0] | is_taken[1]))
    if not len(rivals.gold):
        return settled
    # What is left may have only choices again. That is worth a look while it keeps halving.
    is_halving = _FEW_CANDIDATES < len(rivals.gold) < len(candidates.gold) / 2
    rest = most_pairs(rivals) if is_halving else _solved(rivals)
    return Pairs(*map(np.concatenate, zip(settled, rest)))


def _solved(candidates: Pairs) -> Pairs:
    """For a few candidates, importing SciPy and setting up a flow take far longer than a search."""
    if len(candidates.gold) > _FEW_CANDIDATES:
        return _pairs_by_flow(candidates)
    choices, partner = defaultdict(list), {}
    for ours, theirs in sorted(zip(candidates.predicted.tolist(), candidates.gold.tolist())):
        choices[ours].append(theirs)

    def finds_partner(ours: int, tried: set[int]) -> bool:
        """Take a gold unit that is free, or whose partner can find another."""
        for theirs in choices[ours]:
            if theirs not in tried:
                tried.add(theirs)
                if theirs not in partner or finds_partner(partner[theirs], tried):
                    partner[theirs] = ours
                    return True
        return False

    for ours in choices:
        finds_partner(ours, set())
    return Pairs(integers(list(partner.values())), integers(list(partner)))


def _pairs_by_flow(candidates: Pairs) -> Pairs:
    """SciPy's maximum_bipartite_matching can take minutes on nested spans, and its flow cannot."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_flow

    # The nodes are the predicted units, the gold units, the source and the sink, in that order.
    is_used = [np.bincount(units) > 0 for units in candidates]
    ours, theirs = (used.nonzero()[0] for used in is_used)
    source, sink = len(ours) + len(theirs), len(ours) + len(theirs) + 1
    our_node = (is_used[0].cumsum() - 1).astype(np.int32)
    their_node = (is_used[1].cumsum() - 1 + len(ours)).astype(np.int32)
    tails = [our_node[candidates.predicted], np.full(len(ours), source), their_node[theirs]]
    heads = [their_node[candidates.gold], our_node[ours], np.full(len(theirs), sink)]
    edges = (np.concatenate(tails, dtype=np.int32), np.concatenate(heads, dtype=np.int32))
    graph = csr_matrix((np.ones(len(edges[0]), np.int32), edges), (sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    # Of the edges that leave a predicted unit, only that to its partner carries a flow.
    carrying = (flow.data[: flow.indptr[len(ours)]] > 0).nonzero()[0]
    paired = flow.indptr.searchsorted(carrying, "right") - 1
    return Pairs(ours[paired], theirs[flow.indices[carrying] - len(ours)])
