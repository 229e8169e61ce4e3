"""Intervals and significance, by reweighting each example's counts. Nothing is matched again."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..arrays import Array
from ..scorer import Scorer
from .ledger import Ledger

MAX_RESAMPLES = 1_000_000


def check_resamples(resamples: Any) -> None:
    if not isinstance(resamples, Integral) or not 1 <= int(resamples) <= MAX_RESAMPLES:
        raise ValueError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples!r}.")


def bootstrap(
    ledger: Ledger, keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Each key's scores on resamples of the examples, with a row per key."""
    generator, examples = np.random.default_rng(seed), ledger.matrix.shape[1]
    found = []
    for block in ledger.blocks(resamples, examples):
        weights = np.empty((len(block), examples))
        for row in weights if examples else ():
            row[:] = np.bincount(generator.integers(examples, size=examples), minlength=examples)
        scores = ledger.scores(ledger.matrix @ weights.T, scorer)
        found.append([scores[key] for key in keys])
    return np.concatenate(found, axis=1)


def randomization_p_values(
    first: Ledger, second: Ledger, keys: Sequence[str], scorer: Scorer, resamples: int, seed: int
) -> Array:
    """Two-sided p-values from swapping the systems' outputs on random examples.

    When there are no more ways to swap than `resamples`, all are tried and the values are exact.
    """
    names, labels = sorted({*first.names, *second.names}), sorted({*first.labels, *second.labels})
    first, second = first.widened(names, labels), second.widened(names, labels)
    change = second.matrix - first.matrix
    change = change[:, change.getnnz(axis=0) > 0]
    differing = change.shape[1]
    sums = [np.asarray(ledger.matrix.sum(axis=1)) for ledger in (first, second)]

    def gaps(swaps: Array) -> Array:
        moved = change @ swaps.astype(float)
        ours, theirs = (
            first.scores(sums[0] + moved, scorer),
            second.scores(sums[1] - moved, scorer),
        )
        return np.abs([ours[key] - theirs[key] for key in keys])

    observed = gaps(np.zeros((differing, 1))) - 1e-10  # so that ties count despite rounding
    exact = differing < int(resamples).bit_length()
    trials = 2**differing if exact else resamples
    generator, as_large = np.random.default_rng(seed), np.zeros(len(keys))
    for block in first.blocks(trials, differing):
        if exact:
            swaps = (np.array(block) >> np.arange(differing)[:, None]) & 1
        else:
            swaps = generator.integers(2, size=(differing, len(block)), dtype=bool)
        as_large += (gaps(swaps) >= observed).sum(axis=1)
    return as_large / trials if exact else (as_large + 1) / (trials + 1)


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
