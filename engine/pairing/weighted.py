"""The one-to-one pairing with the highest total weight."""

import numpy as np

from ..arrays import Array, distinct, mask, pack, run_starts, sort_order
from ..errors import InputError
from .assignment import scipy_solver
from .pairs import Pairs

MAX_RIVAL_CELLS = 50_000_000


def heaviest_pairs(candidates: Pairs, weights: Array) -> tuple[Pairs, Array]:
    """The pairs with the highest total weight, and their weights.

    Of (0, 7), (0, 8) and (1, 7) with the weights [3, 1, 1], it keeps (0, 7). Only candidates that
    are in real doubt go to the solver, each group of rivals on its own.
    """
    rows = (weights > 0).nonzero()[0]
    rows = rows[(-weights[rows]).argsort(kind="stable")]
    chosen = [rows[:0]]
    while len(rows):
        ours, theirs = candidates.predicted[rows], candidates.gold[rows]
        # A pair that outweighs the best other pair of each of its units together is always safe.
        is_safe = weights[rows] >= _next_best(ours, weights[rows]) + _next_best(
            theirs, weights[rows]
        )
        chosen.append(rows[is_safe])
        is_taken = [mask(units.max() + 1, units[is_safe])[units] for units in (ours, theirs)]
        before, rows = len(rows), rows[~(is_taken[0] | is_taken[1])]
        if len(rows) > 0.9 * before:
            break
    for rivals in _groups_of_rivals(candidates.predicted[rows], candidates.gold[rows]):
        own = rows[rivals]
        chosen.append(own[_assign(candidates.predicted[own], candidates.gold[own], weights[own])])
    rows = np.concatenate(chosen)
    return Pairs(candidates.predicted[rows], candidates.gold[rows]), weights[rows]


def _next_best(units: Array, weights: Array) -> Array:
    """For each unit's first pair, the weight of its second or 0. For later pairs, infinity.

    The pairs are sorted from the heaviest. [4, 4, 5] and [3, 2, 1] give [2, inf, 0].
    """
    order = sort_order(units)
    is_first = run_starts(units[order])
    following = np.append(np.where(is_first[1:], 0, weights[order][1:]), 0)
    found = np.empty(len(units))
    found[order] = np.where(is_first, following, np.inf)
    return found


def _groups_of_rivals(ours: Array, theirs: Array) -> list[Array]:
    """Split the rows of pairs so that no two groups share a unit."""
    if not len(ours):
        return []
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    nodes = ours.max() + theirs.max() + 2
    graph = csr_matrix((np.ones(len(ours)), (ours, theirs + ours.max() + 1)), (nodes, nodes))
    group = connected_components(graph, directed=False)[1][ours].astype(np.int64)
    order = sort_order(group)
    return np.split(order, run_starts(group[order]).nonzero()[0][1:])


def _assign(ours: Array, theirs: Array, weights: Array) -> Array:
    """The rows of the heaviest pairing among rivals, which are sorted from the heaviest."""
    (ours, rows), (theirs, columns) = distinct(ours), distinct(theirs)
    if len(rows) * len(columns) > MAX_RIVAL_CELLS:
        raise InputError(
            f"{len(rows):,} predicted and {len(columns):,} gold items of one example contend with "
            f"each other, which passes the limit of {MAX_RIVAL_CELLS:,} pairs. Split the document."
        )
    first = distinct(pack(ours, theirs))[1]  # a repeated pair keeps its highest weight
    costs = np.zeros((len(rows), len(columns)))
    costs[ours[first], theirs[first]] = -weights[first]
    paired, partners = scipy_solver()(costs)
    partner = np.full(len(rows), -1)
    partner[paired] = partners
    return first[partner[ours[first]] == theirs[first]]
