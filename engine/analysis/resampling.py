"""Intervals and significance, by reweighting each example's counts. Nothing is matched again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, integers
from ..counts import Counts, Tallies
from ..inputs.survey import Survey
from ..scorer import Scorer

_BLOCK_CELLS = 2_000_000  # bounds the memory that one block of resamples takes
_GROUPS_AT_ONCE = 64  # few, so that each pays for few labels besides its own
MAX_RESAMPLES = 1_000_000


@dataclass
class Ledger:
    """Counts per example: a row for each count and label, and a column for each example."""

    names: list[str]  # of the counts
    labels: list[str]
    survey: Survey
    matrix: Any  # sparse; the row of a count and a label is count * len(labels) + label

    def scores(self, sums: Array, scorer: Scorer) -> dict[str, Array]:
        """Score each column of `sums`, which holds weighted sums of the examples' columns."""
        by_name = sums.T.reshape(sums.shape[1], len(self.names), len(self.labels))
        totals = {name: by_name[:, index] for index, name in enumerate(self.names)}
        return scorer.scores(Counts(self.labels, totals, self.survey))

    def blocks(self, total: int, width: int) -> Iterator[range]:
        step = max(1, _BLOCK_CELLS // max(width, self.matrix.shape[0], 1))
        return (range(start, min(start + step, total)) for start in range(0, total, step))

    def group_scores(self, groups: Array, scorer: Scorer) -> Iterator[dict[str, Array]]:
        """Score the groups, some at a time. `groups` has each example's, numbered from 0."""
        members = sparse.csc_matrix((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        sums = (self.matrix @ members).tocsc()
        for first in range(0, sums.shape[1], _GROUPS_AT_ONCE):
            part = self._narrowed(sums[:, first : first + _GROUPS_AT_ONCE])
            for block in part.blocks(part.matrix.shape[1], 1):
                yield part.scores(part.matrix[:, block].toarray(), scorer)

    def _narrowed(self, columns: Any) -> "Ledger":
        """A ledger of these columns, with only the first label and those that they use."""
        cells = columns.tocoo()
        names, labels = np.divmod(cells.row, len(self.labels))
        used = np.union1d([0], labels)
        rows = names * len(used) + used.searchsorted(labels)
        shape = (len(self.names) * len(used), cells.shape[1])
        matrix = sparse.csc_matrix((cells.data, (rows, cells.col)), shape)
        return Ledger(self.names, [self.labels[code] for code in used], self.survey, matrix)

    def widened(self, names: list[str], labels: list[str]) -> "Ledger":
        """The same counts, on the rows of a ledger that has these names and labels."""
        codes = {label: code for code, label in enumerate(labels)}
        label_rows = integers([codes[label] for label in self.labels])
        rows = np.concatenate([names.index(name) * len(labels) + label_rows for name in self.names])
        cells = self.matrix.tocoo()
        shape = (len(names) * len(labels), cells.shape[1])
        matrix = sparse.csc_matrix((cells.data, (rows[cells.row], cells.col)), shape)
        return Ledger(names, labels, self.survey, matrix)


def build_ledger(counts: Counts, tallies: Iterable[Tallies], examples: int) -> Ledger:
    """The ledger of the tallies that the counts were added up from."""
    names = [name for name, values in counts.totals.items() if values.any()] or ["nothing"]
    width = len(counts.labels)
    cells = [(np.zeros(0, np.int64),) * 3]
    for batch in tallies:
        for name, (example, label, weight) in batch.items():
            if name in names:
                weight = np.ones(len(label), np.int64) if weight is None else weight
                cells.append((weight, names.index(name) * width + label, example))
    weight, row, column = map(np.concatenate, zip(*cells))
    matrix = sparse.csc_matrix((weight, (row, column)), (len(names) * width, examples), float)
    return Ledger(names, counts.labels, counts.survey, matrix)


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
