"""Compare records one after another under one set of options, and gather what is counted."""

from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from ....arrays import encode, integers, owners
from ....counts import Tallies, Tally
from ....options import Options
from ..explain import FieldLine, field_lines
from ..rules.rules import RuleBook
from .fields import FIELD_KINDS, Comparison, Outcome
from .flattening import Flattener
from .nodes import path_label


class RecordMatcher:
    def __init__(self, options: Options) -> None:
        self.rules = RuleBook(options)
        self.predicted = Flattener(options, self.rules, is_gold=False)
        self.gold = Flattener(options, self.rules, is_gold=True)
        self._outcome = Outcome()  # of all records, end to end
        # After each record: how many fields of each kind so far, and right and gold rows.
        self._totals = [(0,) * (len(FIELD_KINDS) + 2)]
        self._predicted_rows: list[int] = []

    def add(self, predicted: Any, gold: Any) -> None:
        ours, theirs = self.predicted.flatten(predicted).node, self.gold.flatten(gold).node
        Comparison(theirs).compare(ours, theirs, self._outcome)
        self._totals.append(self._outcome.totals())
        self._predicted_rows.append(ours.row_count)

    def lines(self, predicted: Any, gold: Any) -> list[FieldLine]:
        """What became of each field of a record."""
        return field_lines(self.predicted.flatten(predicted), self.gold.flatten(gold))

    def located_fields(self) -> tuple[list[str], Tallies]:
        """The labels, and for each kind the example and the label of each of its fields."""
        sizes = np.diff(self._totals, axis=0)[:, : len(FIELD_KINDS)]
        fields = chain.from_iterable(getattr(self._outcome, kind) for kind in FIELD_KINDS)
        codes, paths = encode(list(map(itemgetter(0), fields)))
        names = list(map(path_label, paths))
        labels = sorted({"", *names})
        order = {label: code for code, label in enumerate(labels)}
        codes = integers([order[name] for name in names])[codes]
        label_codes = np.split(codes, sizes.sum(axis=0).cumsum()[:-1])
        located = zip(FIELD_KINDS, sizes.T, label_codes)
        return labels, {kind: Tally(owners(size), label) for kind, size, label in located}

    def has_rows(self) -> tuple[bool, bool]:
        """Whether some prediction has a row, and whether some reference has."""
        return any(self._predicted_rows), self._outcome.gold_rows > 0

    def row_tallies(self) -> Tallies:
        right, gold = np.diff([totals[-2:] for totals in self._totals], axis=0).T
        rows = {"row_correct": right, "row_predicted": self._predicted_rows, "row_gold": gold}
        return {name: Tally.per_example(np.array(row, float)) for name, row in rows.items()}
