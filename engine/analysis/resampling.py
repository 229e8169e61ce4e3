"""Intervals and significance, by reweighting each example's counts. Nothing is matched again."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..arrays import Array
from ..scorer import Scorer
from .ledger import Ledger

MAX_RESAMPLES = 1_000_000
# Whatever `resamples` is, this many swaps are all tried, unless many labels make them cost more
# than this many counts.
_CHEAP_SWAPS, _CHEAP_CELLS = 8192, 4_000_000
_TIE = 1e-10  # differences this close are equal but for rounding


@dataclass
class SwapTest:
    """The result of a paired randomization test, with a value for each score."""

    p_values: Array
    lowest: Array  # the p-value of the largest difference that any swap gave
    is_exact: bool  # whether every swap was tried


def check_resamples(resamples: Any) -> None:
    if not isinstance(resamples, Integral) or not 1 <= int(resamples) <= MAX_RESAMPLES:
        raise ValueError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples!r}.")


def bootstrap(
    ledgers: Sequence[Ledger], keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Scores by ledger, key and resample. One seed draws the same examples for every ledger."""
    generator, examples = np.random.default_rng(seed), ledgers[0].matrix.shape[1]
    largest = max(ledgers, key=lambda ledger: ledger.matrix.shape[0])
    draws = np.empty((len(ledgers), len(keys), resamples))
    for block in largest.blocks(resamples, examples):
        weights = np.empty((len(block), examples))
        for row in weights if examples else ():
            row[:] = np.bincount(generator.integers(examples, size=examples), minlength=examples)
        by_example = np.ascontiguousarray(weights.T)
        for found, ledger in zip(draws, ledgers):
            sums = ledger.matrix @ by_example
            found[:, block.start : block.stop] = ledger.scores(sums, scorer, keys)
    return draws


def swap_test(
    first: Sequence[Ledger],
    second: Sequence[Ledger],
    keys: Sequence[str],
    scorer: Scorer,
    resamples: int,
    seed: int,
) -> SwapTest:
    """A two-sided test that swaps two systems' outputs on examples. Each is a list of runs."""
    names = sorted({name for run in [*first, *second] for name in run.names})
    labels = sorted({label for run in [*first, *second] for label in run.labels})
    # Each side counts as often as the other has runs: both weigh alike, and counts stay whole.
    ours = _pooled(first, names, labels, len(second))
    theirs = _pooled(second, names, labels, len(first))
    change = theirs.matrix - ours.matrix
    change = change[:, change.getnnz(axis=0) > 0]
    differing = change.shape[1]
    our_sums, their_sums = (np.asarray(side.matrix.sum(axis=1)) for side in (ours, theirs))

    def gaps_after(swaps: Array) -> Array:
        moved = change @ swaps.astype(float)
        one = ours.scores(our_sums + moved, scorer, keys)
        other = theirs.scores(their_sums - moved, scorer, keys)
        return np.abs(one - other)

    # Swapping all examples only exchanges the systems, so the last one need never be swapped.
    ways = 2 ** max(differing - 1, 0)
    is_exact = ways <= max(int(resamples), min(_CHEAP_SWAPS, _CHEAP_CELLS // change.shape[0]))
    generator = np.random.default_rng(seed)
    found = [gaps_after(np.zeros((differing, 1)))]  # what was observed counts as one of the swaps
    for block in ours.blocks(ways - 1 if is_exact else resamples, differing):
        if is_exact:  # the bits of 1, 2, 3 and so on say which examples to swap
            swaps = ((np.array(block) + 1) >> np.arange(differing)[:, None]) & 1
        else:
            swaps = generator.integers(2, size=(differing, len(block)), dtype=bool)
        found.append(gaps_after(swaps))
    gaps = np.concatenate(found, axis=1)

    def share_reaching(gap: Array) -> Array:
        return (gaps >= gap[:, None] - _TIE).mean(axis=1)

    return SwapTest(share_reaching(gaps[:, 0]), share_reaching(gaps.max(axis=1)), is_exact)


def _pooled(runs: Sequence[Ledger], names: list[str], labels: list[str], weight: int) -> Ledger:
    matrix = sum(run.widened(names, labels).matrix for run in runs)
    return Ledger(names, labels, runs[0].survey, matrix * weight)


def holm(p_values: Array) -> Array:
    """Correct each column for the number of its rows.

    [0.01, 0.03, 0.02] is scaled by rank to [0.03, 0.03, 0.04], and then no value may lie below
    that of a smaller p-value, which gives [0.03, 0.04, 0.04].
    """
    order = p_values.argsort(axis=0)
    scaled = np.take_along_axis(p_values, order, 0) * np.arange(len(p_values), 0, -1)[:, None]
    corrected = np.empty_like(p_values)
    np.put_along_axis(corrected, order, np.maximum.accumulate(scaled, axis=0).clip(max=1), 0)
    return corrected
