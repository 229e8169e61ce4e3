"""The credit of each coreference score, as the CoNLL reference scorer and coval define it."""

from collections.abc import Callable

import numpy as np

from ...arrays import Array
from ...pairing.weighted import heaviest_pairs
from .match import MatchedClusters


def cluster_credits(part: MatchedClusters) -> dict[str, Array]:
    """By the name of each count, its value for each example."""
    (ours, theirs), shared = part.cells, part.shared
    predicted, gold = part.predicted.size, part.gold.size

    def of_cells(values: Array, cells: Array = theirs) -> Array:
        return np.bincount(part.gold.example[cells], values, len(part.batch))

    def of_sides(name: str, value: Callable[[Array], Array]) -> dict[str, Array]:
        """A whole, from the sizes of each side's clusters."""
        sides = {"predicted": part.predicted, "gold": part.gold}
        return {
            f"{name}_{k}": np.bincount(s.example, value(s.size), len(part.batch))
            for k, s in sides.items()
        }

    def best_total(similarity: Array) -> Array:
        pairs, weights = heaviest_pairs(part.cells, similarity)
        return of_cells(weights, pairs.gold)

    credits = of_sides("mention", lambda size: size)
    for name in ("bcubed", "ceafm", "lea"):
        credits |= {f"{name}_{side}": credits[f"mention_{side}"] for side in ("predicted", "gold")}
    credits |= of_sides("muc", lambda size: size - 1) | of_sides("ceafe", np.ones_like)
    credits |= of_sides("coreferent", _links_among)
    are_singletons = (predicted[ours] == 1) & (gold[theirs] == 1)  # each links to itself, in LEA
    credits |= {
        "mention_correct": of_cells(shared),
        "muc_correct": of_cells(shared - 1),
        "bcubed_correct": of_cells(shared**2 / predicted[ours]),
        "bcubed_found": of_cells(shared**2 / gold[theirs]),
        "ceafm_correct": best_total(shared),
        "ceafe_correct": best_total(2 * shared / (predicted[ours] + gold[theirs])),
        "lea_correct": of_cells(_share_of_links(shared, predicted[ours]) + are_singletons),
        "lea_found": of_cells(_share_of_links(shared, gold[theirs]) + are_singletons),
        "coreferent_correct": of_cells(_links_among(shared)),
    }
    # BLANC also counts the pairs of mentions that lie apart. Of the pairs of shared mentions, those
    # are all that neither side links, and the ones that both link have been taken away twice.
    linked = [
        np.bincount(
            side.example,
            _links_among(np.bincount(cluster, shared, len(side.size))),
            len(part.batch),
        )
        for side, cluster in ((part.predicted, ours), (part.gold, theirs))
    ]
    for name in ("predicted", "gold"):
        credits[f"apart_{name}"] = (
            _links_among(credits[f"mention_{name}"]) - credits[f"coreferent_{name}"]
        )
    pairs = _links_among(credits["mention_correct"])
    return credits | {
        "apart_correct": pairs - linked[0] - linked[1] + credits["coreferent_correct"]
    }


def _links_among(mentions: Array) -> Array:
    return mentions * (mentions - 1) / 2


def _share_of_links(shared: Array, size: Array) -> Array:
    """A cluster's size, times the share of its links that lie among the shared mentions."""
    return shared * (shared - 1) / np.maximum(size - 1, 1)
