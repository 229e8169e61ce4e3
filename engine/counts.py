"""What the matchers counted, by label. Counts add up over batches and over processes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .arrays import Array, integers
from .reading.findings import Survey, merge_surveys


class Tally(NamedTuple):
    """The items that add to one count, a row for each."""

    example: Array  # the example's position among all that were added
    label: Array  # an index into the labels
    weight: Array | None = None  # the item's credit, which may be a fraction; 1 if not given

    @staticmethod
    def per_example(weight: Array, first: int = 0) -> Tally:
        """A count that has no labels stands under the first label."""
        return Tally(np.arange(first, first + len(weight)), np.zeros(len(weight), np.int64), weight)


type Tallies = dict[str, Tally]  # by the name of the count, such as "entity_correct"


@dataclass
class Counts:
    """All that the scores are made from."""

    labels: list[str]
    totals: dict[str, Array]  # floats; the last axis is the label, one before it a resample
    survey: Survey  # which kinds of input were met, and so which scores apply
    # What names the file and the line in an error about these examples.
    locating: Callable[[], AbstractContextManager[None]] = nullcontext
    _sums: dict[str, Array] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        """A count by label. One that nothing added to is zero."""
        if name in self.totals:
            return self.totals[name]
        return np.zeros(next(iter(self.totals.values()), np.zeros(len(self.labels))).shape)

    def labels_in(self, name: str) -> list[str]:
        """The labels under which a count is not zero."""
        return [self.labels[code] for code in self[name].nonzero()[0].tolist()]

    def overall(self, name: str) -> Array:
        """A count over all labels."""
        if name not in self._sums:
            self._sums[name] = np.add.reduce(self[name], axis=-1)
        return self._sums[name]


def add_up(labels: list[str], parts: Iterable[Tallies], survey: Survey) -> Counts:
    """Sum tallies over their examples."""
    totals: dict[str, Array] = {}
    for tallies in parts:
        for name, tally in tallies.items():
            totals[name] = totals.get(name, 0.0) + np.bincount(
                tally.label, tally.weight, len(labels)
            )
    return Counts(labels, totals, survey)


def combine(parts: Sequence[Counts]) -> Counts:
    """Sum counts that may have different labels."""
    if len(parts) == 1:
        return parts[0]
    labels = sorted({label for part in parts for label in part.labels})
    codes = {label: code for code, label in enumerate(labels)}
    combined = Counts(labels, {}, merge_surveys([part.survey for part in parts]))
    for part in parts:
        columns = integers([codes[label] for label in part.labels])
        for name, values in part.totals.items():
            combined.totals.setdefault(name, np.zeros(len(labels)))[columns] += values
    return combined
