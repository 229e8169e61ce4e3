"""The field matcher: compare two JSON values leaf by leaf, pairing the rows of their lists."""

from collections.abc import Iterable
from typing import Any

from ..arrays import Array, objects
from .assignment import cheapest_pairs
from .nodes import Field, Node, all_fields, path_label, shown_value, sorting_key
from .row_costs import exact_costs, exact_work, hopeful_costs, pair_cost

MAX_ROW_PAIRS = 50_000_000
MAX_LIST_PAIRS = 250_000
# Trying other partners one by one pays only for a few rounds, and this many fields in a record.
_MAX_ROUNDS = 6
_MAX_RETRIED_FIELDS = 30_000


class Outcome:
    __slots__ = ("correct", "missed", "spurious", "wrong_value")

    def __init__(self) -> None:
        self.correct: list[Field] = []
        self.wrong_value: list[tuple[str, Any, Any]] = []  # path, predicted, gold
        self.spurious: list[Field] = []
        self.missed: list[Field] = []

    def extend(self, other: "Outcome") -> None:
        self.correct += other.correct
        self.wrong_value += other.wrong_value
        self.spurious += other.spurious
        self.missed += other.missed

    def by_kind(self) -> dict[str, list[Any]]:
        return {kind: getattr(self, kind) for kind in self.__slots__}

    def shown_values(self) -> dict[str, dict[str, Array]]:
        """For each kind and each side that it has, the values as JSON text."""

        def texts(values: Iterable[Any]) -> Array:
            return objects(list(map(shown_value, values)))

        right = texts(value for _, value, _ in self.correct)
        return {
            "correct": {"predicted": right, "gold": right},
            "wrong_value": {
                "predicted": texts(ours for _, ours, _ in self.wrong_value),
                "gold": texts(theirs for _, _, theirs in self.wrong_value),
            },
            "spurious": {"predicted": texts(value for _, value, _ in self.spurious)},
            "missed": {"gold": texts(value for _, value, _ in self.missed)},
        }


class TooManyRows(Exception):
    pass


class Comparison:
    """Compares one prediction with its reference."""

    def __init__(self) -> None:
        self._lists: dict[tuple[frozenset[Field], frozenset[Field]], Outcome] = {}
        self._retried_fields = self._inner_row_pairs = self._list_pairs = 0

    def compare(self, predicted: Node, gold: Node, outcome: Outcome) -> None:
        outcome.correct += predicted.fields & gold.fields
        for path, ours, theirs in _differences(predicted.fields, gold.fields):
            if len(ours) > 1 or len(theirs) > 1:
                ours, theirs = sorted(ours, key=repr), sorted(theirs, key=repr)
            outcome.wrong_value += [(path, *values) for values in zip(ours, theirs)]
            outcome.spurious += [(path, value, 0) for value in ours[len(theirs) :]]
            outcome.missed += [(path, value, 0) for value in theirs[len(ours) :]]
        if predicted.children or gold.children:
            outcome.extend(self._compare_lists(predicted.children, gold.children))

    def _compare_lists(self, predicted: frozenset[Field], gold: frozenset[Field]) -> Outcome:
        if (predicted, gold) in self._lists:
            return self._lists[predicted, gold]
        outcome = self._lists[predicted, gold] = Outcome()
        # No pairing gains by splitting two identical rows, so only the rest need the solver.
        for _, row, _ in predicted & gold:
            outcome.correct += all_fields(row)
        for path, ours, theirs in sorted(_differences(predicted, gold)):
            pairs = [(0, 0)] if ours and theirs else []
            if len(ours) * len(theirs) > 1:
                # Sorted, so that ties fall the same way in whatever order the rows came.
                ours, theirs = sorted(ours, key=sorting_key), sorted(theirs, key=sorting_key)
                pairs = self._best_pairs(path, ours, theirs)
            for row, partner in pairs:
                self.compare(ours[row], theirs[partner], outcome)
            for row in set(range(len(ours))).difference(row for row, _ in pairs):
                outcome.spurious += all_fields(ours[row])
            for row in set(range(len(theirs))).difference(partner for _, partner in pairs):
                outcome.missed += all_fields(theirs[row])
        return outcome

    def _best_pairs(self, path: str, ours: list[Node], theirs: list[Node]) -> list[tuple[int, int]]:
        if len(ours) * len(theirs) > MAX_ROW_PAIRS:
            raise _too_many(path, ours, theirs, f"{MAX_ROW_PAIRS:,} pairs of differing rows")
        if pairs := self._pairs_from_hopeful_costs(ours, theirs):
            return pairs
        row_pairs, list_pairs = exact_work(ours, theirs)
        self._inner_row_pairs += row_pairs
        self._list_pairs += list_pairs
        if self._inner_row_pairs > MAX_ROW_PAIRS or self._list_pairs > MAX_LIST_PAIRS:
            limit = (
                f"{MAX_LIST_PAIRS:,} pairs of inner lists, or {MAX_ROW_PAIRS:,} pairs of their "
                "rows, for rows that have no clear partner"
            )
            raise _too_many(path, ours, theirs, limit)
        return cheapest_pairs(exact_costs(ours, theirs))

    def _pairs_from_hopeful_costs(
        self, ours: list[Node], theirs: list[Node]
    ) -> list[tuple[int, int]] | None:
        """The best pairing, if it can be proved without comparing every two rows' inner lists.

        No hopeful cost is above the true one. So a pairing that is cheapest under them, and whose
        own costs are true, is the cheapest of all. Rows without inner rows need one round.
        """
        costs = hopeful_costs(ours, theirs)
        checked: set[tuple[int, int]] = set()
        for _ in range(_MAX_ROUNDS):
            pairs = cheapest_pairs(costs)
            nested = [(a, b) for a, b in pairs if ours[a].children and theirs[b].children]
            unchecked = [pair for pair in nested if pair not in checked]
            if checked and unchecked:
                self._retried_fields += sum(
                    len(all_fields(ours[a])) + len(all_fields(theirs[b])) for a, b in unchecked
                )
                if self._retried_fields > _MAX_RETRIED_FIELDS:
                    return None
            true_costs = {(a, b): self._true_cost(ours[a], theirs[b]) for a, b in unchecked}
            if all(costs[pair] == cost for pair, cost in true_costs.items()):
                return pairs
            for pair, cost in true_costs.items():
                costs[pair] = cost
            checked.update(unchecked)
        return None

    def _true_cost(self, predicted: Node, gold: Node) -> int:
        outcome = Outcome()
        self.compare(predicted, gold, outcome)
        return pair_cost(len(outcome.correct), len(outcome.correct) + len(outcome.wrong_value))


def _too_many(path: str, ours: list[Node], theirs: list[Node], limit: str) -> TooManyRows:
    return TooManyRows(
        f"{len(ours):,} predicted and {len(theirs):,} gold rows differ in {path_label(path)}, "
        f"which passes the limit of {limit}. Split the record, or pass ordered_lists=True."
    )


def _differences(
    predicted: frozenset[Field], gold: frozenset[Field]
) -> list[tuple[str, list[Any], list[Any]]]:
    """For each path, the values that only the prediction has and those that only gold has."""
    by_path: dict[str, tuple[str, list[Any], list[Any]]] = {}
    for path, value, _ in predicted - gold:
        by_path.setdefault(path, (path, [], []))[1].append(value)
    for path, value, _ in gold - predicted:
        by_path.setdefault(path, (path, [], []))[2].append(value)
    return list(by_path.values())
