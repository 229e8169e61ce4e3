"""The costs of pairing rows whose gold has tolerances or alternatives."""

from typing import Any

import numpy as np

from ....arrays import Array
from ..rules.rules import Accepted
from .nodes import Field, Node, all_fields, fewest_fields
from .row_costs import field_costs, pair_counts


class LooseCosts:
    """Ranks pairings by four aims. One step in an aim outweighs everything in those after it.

    The aims are the most right fields, the fewest gold fields (alternatives differ in size), the
    most fields that line up, and the most rows that are wholly right.
    """

    def __init__(self, ours: list[Node], theirs: list[Node]) -> None:
        self.ours, self.theirs = ours, theirs
        self.our_fields = list(map(all_fields, ours))
        self.their_fields = list(map(all_fields, theirs))
        self.fewest = list(map(fewest_fields, theirs))
        most = sum(map(len, self.their_fields))
        self.lined_up_weight = min(len(ours), len(theirs)) + 1
        self.size_weight = self.lined_up_weight * (most + 1)
        self.correct_weight = self.size_weight * (most - sum(self.fewest) + 1)

    def cost(self, row: int, column: int, correct: int, lined_up: int, gold: int) -> int:
        """The cost of two rows that were compared. A gold row that stays alone is smallest."""
        is_whole = correct == gold == len(self.our_fields[row])
        return self._weighted(correct, gold - self.fewest[column], lined_up, is_whole)

    def hopeful(self) -> Array:
        """The costs if gold had all its alternatives for free. None is above the true cost."""
        correct, lined_up = pair_counts(field_costs(self.our_fields, self.their_fields))
        correct += self._accepting_fields()
        np.minimum(correct, lined_up, out=correct)
        sizes = np.array(list(map(len, self.our_fields)))[:, None]
        may_be_whole = (correct >= sizes) & (sizes >= self.fewest)
        return self._weighted(correct, 0, lined_up, may_be_whole)

    def _weighted(self, correct: Any, extra_gold: int, lined_up: Any, is_whole: Any) -> Any:
        gain = correct * self.correct_weight + lined_up * self.lined_up_weight + is_whole
        return extra_gold * self.size_weight - gain

    def _accepting_fields(self) -> Array:
        """For every two rows, how many gold fields accept some value of the predicted row."""
        holders: dict[str, dict[Any, list[int]]] = {}
        for row, fields in enumerate(self.our_fields):
            for path, key, _ in fields:
                holders.setdefault(path, {}).setdefault(key, []).append(row)
        counts = np.zeros((len(self.theirs), len(self.ours)))
        accepted_rows: dict[Field, set[int]] = {}
        for column, fields in enumerate(self.their_fields):
            rows: list[int] = []
            for field in fields:
                path, key, _ = field
                if type(key) is not Accepted or path not in holders:
                    continue
                if (found := accepted_rows.get(field)) is None:
                    found = accepted_rows[field] = set()
                    for value, held in holders[path].items():
                        if key.accepts(value):
                            found.update(held)
                rows += found
            if rows:
                counts[column] = np.bincount(rows, minlength=len(self.ours))
        return counts.T
