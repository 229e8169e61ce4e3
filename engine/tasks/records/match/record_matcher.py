"""Compare records one after another under one set of options, and gather what is counted."""

from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from ....arrays import encode, integers, owners
from ....counts import Tallies, Tally
from ....options import Options
from ..explain import FieldLine, field_lines
from ..reshaping import reshaped
from ..rules.readings import needs_care
from ..rules.rule_book import RuleBook
from .fields import FIELD_KINDS, Comparison, Outcome
from .flattening import Draft, Flattener
from .nodes import Node, path_label


class RecordMatcher:
    def __init__(self, options: Options) -> None:
        self.rules = RuleBook(options)
        self.predicted = Flattener(options, self.rules, is_gold=False)
        self.gold = Flattener(options, self.rules, is_gold=True)
        self._options = options
        self._careful = [Flattener(options, self.rules, is_gold, True) for is_gold in (False, True)]
        self._weight = cache(lambda path: self.rules.weight_at(path_label(path)))
        self._outcome = Outcome()  # of all records, end to end
        # After each record: how many fields of each kind so far, and right and gold rows.
        self._totals = [(0,) * (len(FIELD_KINDS) + 2)]
        self._predicted_rows: list[int] = []

    def add(self, predicted: Any, gold: Any) -> None:
        drafts = self._drafts(predicted, gold)
        ours, theirs = drafts[0].node, drafts[1].node
        self._comparison(theirs).compare(ours, theirs, self._outcome)
        self._totals.append(self._outcome.totals())
        self._predicted_rows.append(ours.row_count)

    def lines(self, predicted: Any, gold: Any) -> list[FieldLine]:
        """What became of each field of a record."""
        ours, theirs = self._drafts(predicted, gold)
        return field_lines(self._comparison(theirs.node), ours, theirs)

    def last_has_strays(self) -> bool:
        """Whether the last record has both a field that gold lacks, and one that it missed."""
        before, after = self._totals[-2:]
        return before[2] < after[2] and before[3] < after[3]

    def _drafts(self, predicted: Any, gold: Any) -> tuple[Draft, Draft]:
        predicted, gold = reshaped(predicted, gold, self._options)
        drafts = self.predicted.flatten(predicted), self.gold.flatten(gold)
        if (self.predicted.marks or self.gold.marks) and needs_care(
            self.predicted.marks, self.gold.marks
        ):
            return self._careful[0].flatten(predicted), self._careful[1].flatten(gold)
        return drafts

    def _comparison(self, gold: Node) -> Comparison:
        return Comparison(gold, self._weight if self.rules.has_weights else None)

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
