"""Compare records one after another under one set of options, and gather what is counted."""

from operator import itemgetter
from typing import Any

import numpy as np

from ..arrays import encode, integers, owners
from ..counts import Tallies, Tally
from ..options import Options
from .field_explanations import FieldLine, field_lines
from .fields import FIELD_KINDS, Comparison, Outcome
from .flattening import Flattener
from .nodes import path_label
from .rules import RuleBook


class RecordMatcher:
    def __init__(self, options: Options) -> None:
        self.rules = RuleBook(options)
        self.predicted = Flattener(options, self.rules, is_gold=False)
        self.gold = Flattener(options, self.rules, is_gold=True)
        self._paths: dict[str, list[str]] = {kind: [] for kind in FIELD_KINDS}  # end to end
        self._sizes: list[int] = []  # for each record, how many fields of each kind
        self._rows: list[int] = []  # and how many right, predicted and gold rows

    def add(self, predicted: Any, gold: Any) -> None:
        ours, theirs = self.predicted.flatten(predicted).node, self.gold.flatten(gold).node
        outcome = Outcome()
        Comparison(theirs).compare(ours, theirs, outcome)
        for kind, fields in outcome.by_kind().items():
            self._paths[kind] += map(itemgetter(0), fields)
            self._sizes.append(len(fields))
        self._rows += outcome.right_rows, ours.row_count, outcome.gold_rows

    def lines(self, predicted: Any, gold: Any) -> list[FieldLine]:
        """What became of each field of a record."""
        return field_lines(self.predicted.flatten(predicted), self.gold.flatten(gold))

    def located_fields(self) -> tuple[list[str], Tallies]:
        """The labels, and for each kind the example and the label of each of its fields."""
        sizes = integers(self._sizes).reshape(-1, len(FIELD_KINDS))
        codes, paths = encode([path for found in self._paths.values() for path in found])
        names = list(map(path_label, paths))
        labels = sorted({"", *names})
        order = {label: code for code, label in enumerate(labels)}
        codes = integers([order[name] for name in names])[codes]
        label_codes = np.split(codes, sizes.sum(axis=0).cumsum()[:-1])
        located = zip(FIELD_KINDS, sizes.T, label_codes)
        return labels, {kind: Tally(owners(size), label) for kind, size, label in located}

    def has_rows(self) -> tuple[bool, bool]:
        """Whether some prediction has a row, and whether some reference has."""
        return any(self._rows[1::3]), any(self._rows[2::3])

    def row_tallies(self) -> Tallies:
        names = ("row_correct", "row_predicted", "row_gold")
        columns = np.array(self._rows, float).reshape(-1, len(names)).T
        return {name: Tally.per_example(column) for name, column in zip(names, columns)}
