"""The field matcher: compare two JSON values leaf by leaf, pairing the rows of their lists."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array
from ....pairing.assignment import cheapest_pairs, scipy_solver
from .leaf_pairs import differences, differing_leaves
from .loose_costs import LooseCosts
from .nodes import EMPTY_NODE, Field, Node, all_fields, count_parts, path_label, sorting_key
from .row_costs import exact_costs, exact_work, hopeful_costs, pair_cost

MAX_ROW_PAIRS = 50_000_000
MAX_LIST_PAIRS = 250_000
# Against gold with no more rows than this, nothing that a model writes reaches those limits.
_SMALL_GOLD_ROWS = 500
# Trying other partners one by one pays only for a few rounds, and this many fields in a record.
_MAX_ROUNDS = 6
_MAX_RETRIED_FIELDS = 30_000

FIELD_KINDS = ("correct", "wrong_value", "spurious", "missed")


class Outcome:
    """The fields of each kind, and how many rows gold has and how many are wholly right."""

    __slots__ = (*FIELD_KINDS, "gold_rows", "right_rows")

    def __init__(self) -> None:
        self.correct: list[Field] = []
        self.wrong_value: list[Field] = []
        self.spurious: list[Field] = []
        self.missed: list[Field] = []
        self.gold_rows = self.right_rows = 0

    def extend(self, other: Outcome) -> None:
        self.correct += other.correct
        self.wrong_value += other.wrong_value
        self.spurious += other.spurious
        self.missed += other.missed
        self.gold_rows += other.gold_rows
        self.right_rows += other.right_rows

    def totals(self) -> tuple[int, ...]:
        """How many fields of each kind there are, and then how many right and gold rows."""
        fields = len(self.correct), len(self.wrong_value), len(self.spurious), len(self.missed)
        return (*fields, self.right_rows, self.gold_rows)

    def has_errors(self) -> bool:
        return bool(self.wrong_value or self.spurious or self.missed)

    def sizes(self) -> tuple[int, int, int]:
        """How many fields are right, how many line up (those too), and how many gold has."""
        lined_up = len(self.correct) + len(self.wrong_value)
        return len(self.correct), lined_up, lined_up + len(self.missed)


class PairedLists(NamedTuple):
    outcome: Outcome
    pairs: list[tuple[Any, Any]]  # of the children that differ; None for a missing partner


class TooManyRows(Exception):
    pass


class Comparison:
    """Compares one prediction with its reference."""

    def __init__(self, reference: Node, weight: Callable[[str], float] | None = None) -> None:
        """`weight` gives that of a path, if some fields have one."""
        self._reference, self._weight = reference, weight
        self._lists: dict[tuple[frozenset[Field], frozenset[Field]], PairedLists] = {}
        self._picks: dict[tuple[Node, tuple[Node, ...]], Node] = {}
        self._retried_fields = self._inner_row_pairs = self._list_pairs = 0

    def compare(self, predicted: Node, gold: Node, outcome: Outcome) -> None:
        """Add what becomes of each field and row to `outcome`."""
        if gold.choices:
            gold, _ = self.settled(predicted, gold)
        outcome.correct += predicted.fields & gold.fields
        is_right = True
        if predicted.fields != gold.fields:
            for kind, ours, theirs in differing_leaves(predicted.fields, gold.fields):
                if kind == "correct":
                    outcome.correct.append(ours)
                else:
                    getattr(outcome, kind).append(ours or theirs)
                    is_right = False
        if predicted.children or gold.children:
            inner = self.paired_lists(predicted.children, gold.children).outcome
            outcome.extend(inner)
            is_right = is_right and not inner.has_errors()
        if gold.is_row:
            outcome.gold_rows += 1
            outcome.right_rows += is_right

    @cached_property
    def _has_limits(self) -> bool:
        return count_parts(self._reference) > _SMALL_GOLD_ROWS

    def settled(self, predicted: Node, gold: Node) -> tuple[Node, list[Node]]:
        """Gold with the best alternative of each choice in place, and those alternatives.

        Choices stand at different paths, so each can be made without regard to the others.
        """
        picks = [self._pick(predicted, choice) for choice in gold.choices]
        parts = [gold, *(self.settled(predicted, pick)[0] for pick in picks)]
        fields = frozenset(field for part in parts for field in part.fields)
        children = frozenset(child for part in parts for child in part.children)
        is_row = any(part.is_row for part in parts) and bool(fields or children)
        row_count = is_row + sum(child.row_count for _, child, _ in children)
        return Node(fields, children, (), is_row, gold.is_loose, row_count), picks

    def _pick(self, predicted: Node, choice: tuple[Node, ...]) -> Node:
        def merit(alternative: Node) -> tuple[int, ...]:
            outcome = self._outcome(predicted, alternative)
            correct, lined_up, gold = outcome.sizes()
            return correct, -gold, lined_up, outcome.right_rows, -outcome.gold_rows

        if (predicted, choice) not in self._picks:
            self._picks[predicted, choice] = max(choice, key=merit)
        return self._picks[predicted, choice]

    def _outcome(self, predicted: Node, gold: Node) -> Outcome:
        outcome = Outcome()
        self.compare(predicted, gold, outcome)
        return outcome

    def paired_lists(self, predicted: frozenset[Field], gold: frozenset[Field]) -> PairedLists:
        """The best pairing of two nodes' children."""
        if (predicted, gold) in self._lists:
            return self._lists[predicted, gold]
        outcome, pairs = paired = self._lists[predicted, gold] = PairedLists(Outcome(), [])
        # No pairing gains by splitting two identical rows, so only the rest need the solver. That
        # could fail for a loose gold row, but such a row never equals a predicted one.
        for _, row, _ in predicted & gold:
            outcome.correct += all_fields(row) if row.children else row.fields
            outcome.right_rows += row.row_count
        outcome.gold_rows = outcome.right_rows
        for path, ours, theirs in sorted(differences(predicted, gold)):
            pairs += self._paired_rows(path, ours, theirs)
        for ours, theirs in pairs:
            if theirs is None:
                outcome.spurious += all_fields(ours[1])
            else:
                self.compare(ours[1] if ours else EMPTY_NODE, theirs[1], outcome)
        return paired

    def _paired_rows(self, path: str, ours: list[Field], theirs: list[Field]) -> list[Any]:
        if len(ours) == len(theirs) == 1:
            return [(ours[0], theirs[0])]
        if not ours or not theirs:
            return [(row, None) for row in ours] + [(None, row) for row in theirs]
        # Sorted, so that ties fall the same way in whatever order the rows came.
        for side in (ours, theirs):
            side.sort(key=lambda child: (sorting_key(child[1]), child[2]))
        partners = dict(self._best_pairs(path, [c[1] for c in ours], [c[1] for c in theirs]))
        taken = set(partners.values())
        return [
            *((ours[row], theirs[partner]) for row, partner in partners.items()),
            *((child, None) for row, child in enumerate(ours) if row not in partners),
            *((None, child) for row, child in enumerate(theirs) if row not in taken),
        ]

    def _best_pairs(self, path: str, ours: list[Node], theirs: list[Node]) -> list[tuple[int, int]]:
        if len(ours) * len(theirs) > MAX_ROW_PAIRS and self._has_limits:
            raise _too_many(path, ours, theirs, f"{MAX_ROW_PAIRS:,} pairs of differing rows")
        if (weight := self._weight) and len(
            {weight(f[0]) for row in theirs for f in all_fields(row)}
        ) > 1:
            return self._best_weighted_pairs(path, ours, theirs, weight)
        if any(row.is_loose for row in theirs):
            return self._best_loose_pairs(path, ours, theirs)

        def true_cost(row: int, column: int) -> int:
            return pair_cost(*self._outcome(ours[row], theirs[column]).sizes()[:2])

        if pairs := self._proved_pairs(ours, theirs, hopeful_costs(ours, theirs), true_cost):
            return pairs
        self._spend(path, ours, theirs, *exact_work(ours, theirs))
        return cheapest_pairs(exact_costs(ours, theirs))

    def _best_loose_pairs(
        self, path: str, ours: list[Node], theirs: list[Node]
    ) -> list[tuple[int, int]]:
        costs = LooseCosts(ours, theirs)

        def true_cost(row: int, column: int) -> int:
            return costs.cost(row, column, *self._outcome(ours[row], theirs[column]).sizes())

        if pairs := self._proved_pairs(ours, theirs, costs.hopeful(), true_cost):
            return pairs
        self._spend(path, ours, theirs, 0, len(ours) * len(theirs))
        table = [[true_cost(a, b) for b in range(len(theirs))] for a in range(len(ours))]
        return cheapest_pairs(np.array(table, float))

    def _best_weighted_pairs(
        self, path: str, ours: list[Node], theirs: list[Node], weight: Callable[[str], float]
    ) -> list[tuple[int, int]]:
        """All weights together are worth less than one step of cost, so they only settle ties."""
        self._spend(path, ours, theirs, 0, len(ours) * len(theirs))
        costs, table = LooseCosts(ours, theirs), np.zeros((len(ours), len(theirs)))
        whole = 1 + sum(weight(field[0]) for row in theirs for field in all_fields(row))
        for row, column in np.ndindex(table.shape):
            outcome = self._outcome(ours[row], theirs[column])
            right = sum(weight(field[0]) for field in outcome.correct)
            table[row, column] = costs.cost(row, column, *outcome.sizes()) - right / whole
        rows, columns = scipy_solver()(table)
        return list(zip(rows.tolist(), columns.tolist()))

    def _proved_pairs(
        self,
        ours: list[Node],
        theirs: list[Node],
        costs: Array,
        true_cost: Callable[[int, int], int],
    ) -> list[tuple[int, int]] | None:
        """The best pairing, if hopeful costs can prove it without comparing every two rows.

        No hopeful cost is above the true one. So a pairing that is cheapest under them, and whose
        own costs are true, is the cheapest of all. Plain rows without inner rows need one round.
        """
        checked: set[tuple[int, int]] = set()
        for _ in range(_MAX_ROUNDS):
            pairs = cheapest_pairs(costs)
            doubtful = [(a, b) for a, b in pairs if _may_cost_more(ours[a], theirs[b])]
            unchecked = [pair for pair in doubtful if pair not in checked]
            if checked and unchecked:
                self._retried_fields += sum(
                    len(all_fields(ours[a])) + len(all_fields(theirs[b])) for a, b in unchecked
                )
                if self._retried_fields > _MAX_RETRIED_FIELDS:
                    return None
            true_costs = {pair: true_cost(*pair) for pair in unchecked}
            if all(costs[pair] == cost for pair, cost in true_costs.items()):
                return pairs
            for pair, cost in true_costs.items():
                costs[pair] = cost
            checked.update(unchecked)
        return None

    def _spend(
        self, path: str, ours: list[Node], theirs: list[Node], row_pairs: int, list_pairs: int
    ) -> None:
        """Count work towards the record's limits, before it is done."""
        self._inner_row_pairs += row_pairs
        self._list_pairs += list_pairs
        is_past = self._inner_row_pairs > MAX_ROW_PAIRS or self._list_pairs > MAX_LIST_PAIRS
        if is_past and self._has_limits:
            limit = (
                f"{MAX_LIST_PAIRS:,} pairs of inner lists, or {MAX_ROW_PAIRS:,} pairs of their "
                "rows, for rows that have no clear partner"
            )
            raise _too_many(path, ours, theirs, limit)


def _may_cost_more(predicted: Node, gold: Node) -> bool:
    """Whether the true cost of two rows can be above the hopeful one."""
    if gold.choices or (predicted.children and gold.children):
        return True
    # Two items of a plain list may both hope for the same predicted value.
    return gold.is_loose and any(path.endswith("[]") for path, _, _ in gold.fields)


def _too_many(path: str, ours: list[Node], theirs: list[Node], limit: str) -> TooManyRows:
    return TooManyRows(
        f"{len(ours):,} predicted and {len(theirs):,} gold rows differ in {path_label(path)}, "
        f"which passes the limit of {limit}. Split the record, or pass ordered_lists=True."
    )
