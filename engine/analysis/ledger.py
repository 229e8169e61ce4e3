"""The counts of each example, from which any weighting or grouping of examples is scored."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, integers, run_starts
from ..counts import Counts, Tallies
from ..reading.findings import Survey
from ..scorer import Scorer

_BLOCK_CELLS = 2_000_000  # bounds the memory that one dense block takes
_FEWEST_COLUMNS = 64  # with many labels, so that each column pays for few besides its own


@dataclass
class Ledger:
    """Counts per example: a row for each label and count, and a column for each example."""

    names: list[str]  # of the counts
    labels: list[str]
    survey: Survey
    matrix: Any  # sparse, by columns; the row of a label and a count is label * len(names) + count

    def counts(self, sums: Array) -> Counts:
        """The counts in each column of `sums`, which holds weighted sums of examples' columns."""
        cells = sums.T.reshape(sums.shape[1], len(self.labels), len(self.names))
        totals = {name: cells[:, :, index] for index, name in enumerate(self.names)}
        return Counts(self.labels, totals, self.survey)

    def scores(self, sums: Array, scorer: Scorer, keys: Sequence[str]) -> Array:
        """By key and column of `sums`. A key may be a label's, as in "relation_f1/Count"."""
        counts = self.counts(sums)
        found = scorer.scores(counts)
        if of_labels := [key for key in keys if "/" in key]:
            by_label = ChainMap(*scorer.label_scores(counts).values())
            codes = {label: code for code, label in enumerate(self.labels)}
            for key in of_labels:
                name, _, label = key.partition("/")
                found[key] = by_label[name][:, codes[label]]
        return np.array([found[key] for key in keys])

    def blocks(self, total: int, width: int) -> Iterator[range]:
        step = max(1, _BLOCK_CELLS // max(width, self.matrix.shape[0], 1))
        return (range(start, min(start + step, total)) for start in range(0, total, step))

    def column_counts(self) -> Iterator[Counts]:
        """The counts of each column, some columns at a time."""
        rows, columns = self.matrix.shape
        step = max(_FEWEST_COLUMNS, _BLOCK_CELLS // 8 // rows)
        for first in range(0, columns, step):
            part = self._narrowed(self.matrix[:, first : first + step])
            for block in part.blocks(part.matrix.shape[1], 1):
                yield part.counts(part.matrix[:, block.start : block.stop].toarray(order="C"))

    def group_scores(self, groups: Array, scorer: Scorer) -> Iterator[dict[str, Array]]:
        """Score the groups, some at a time. `groups` has each example's, numbered from 0."""
        members = sparse.csc_matrix((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        grouped = replace(self, matrix=(self.matrix @ members).tocsc())
        return map(scorer.scores, grouped.column_counts())

    def packed(self, keeps_name: Callable[[str], bool]) -> Ledger:
        """Number the labels afresh in each column, so that there are as few as one column has.

        Columns with the labels (2, 7) and (5, 7, 9) get (0, 1) and (0, 1, 2). They can no longer
        be added up. Labels that keep their names come before these, each on rows of its own.
        """
        is_named = np.array(list(map(keeps_name, self.labels)))
        starts, sizes = self.matrix.indptr[:-1], np.diff(self.matrix.indptr)
        label = self.matrix.indices // len(self.names)  # ascends within each column
        is_new = run_starts(label)
        is_new[starts[sizes > 0]] = True
        seen = np.append(0, (is_new & ~is_named[label]).cumsum())
        rank = seen[1:] - seen[starts].repeat(sizes)  # from 1
        named = [name for name, is_kept in zip(self.labels, is_named) if is_kept]
        codes = np.where(is_named[label], is_named.cumsum()[label], len(named) + rank) - 1
        labels = named + [""] * int(rank.max(initial=1))
        return self._relabelled(self.matrix, codes, labels)

    def _narrowed(self, columns: Any) -> Ledger:
        """A ledger of these columns. If they use few of the labels, it has those and the first."""
        if len(self.labels) <= _FEWEST_COLUMNS:
            return replace(self, matrix=columns)
        labels = columns.indices // len(self.names)
        used = np.union1d([0], labels)
        return self._relabelled(columns, used.searchsorted(labels), [self.labels[n] for n in used])

    def _relabelled(self, columns: Any, codes: Array, labels: list[str]) -> Ledger:
        """`codes` has the new label of each cell that is stored."""
        rows = codes * len(self.names) + columns.indices % len(self.names)
        shape = (len(labels) * len(self.names), columns.shape[1])
        matrix = sparse.csc_matrix((columns.data, rows, columns.indptr), shape)
        return Ledger(self.names, labels, self.survey, matrix)

    def widened(self, names: list[str], labels: list[str]) -> Ledger:
        """The same counts, on the rows of a ledger that has these names and labels."""
        codes = {label: code for code, label in enumerate(labels)}
        first_rows = integers([codes[label] * len(names) for label in self.labels])
        rows = np.add.outer(first_rows, [names.index(name) for name in self.names]).ravel()
        cells = self.matrix.tocoo()
        shape = (len(names) * len(labels), cells.shape[1])
        matrix = sparse.csc_matrix((cells.data, (rows[cells.row], cells.col)), shape)
        return Ledger(names, labels, self.survey, matrix)


def build_ledger(counts: Counts, tallies: Iterable[Tallies], examples: int) -> Ledger:
    """The ledger of the tallies that the counts were added up from."""
    names = [name for name, values in counts.totals.items() if values.any()] or ["nothing"]
    cells: list[tuple[Array, ...]] = [(np.zeros(0, np.int64),) * 3]
    for batch in tallies:
        for name, (example, label, weight) in batch.items():
            if name in names:
                weight = np.ones(len(label)) if weight is None else weight
                row = label.astype(np.int64) * len(names) + names.index(name)
                cells.append((weight, row, example))
    weight, row, column = map(np.concatenate, zip(*cells))
    shape = (len(names) * len(counts.labels), examples)
    matrix = sparse.csc_matrix((weight, (row, column)), shape, float)
    return Ledger(names, counts.labels, counts.survey, matrix)
