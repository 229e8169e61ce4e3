"""Pair the rows of a cost matrix with its columns, one to one, at the lowest total cost."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Array

# SciPy's solver pairs one row at a time. With many ties that takes cubic time, during which it is
# deaf to Ctrl-C, so it gets only matrices whose shorter side is at most this long.
_MAX_SCIPY_ROWS = 400


def cheapest_pairs(costs: Array) -> list[tuple[int, int]]:
    """As many (row, column) pairs as the shorter side has. The costs are whole numbers."""
    rows, columns = _solve_assignment(costs)
    return list(zip(rows.tolist(), columns.tolist()))


def cheapest_total(costs: Array) -> float:
    """The sum of the costs of `cheapest_pairs`."""
    return sum(costs[_solve_assignment(costs)].tolist())


@cache
def scipy_solver() -> Callable[[Array], tuple[Array, Array]]:
    from scipy.optimize import linear_sum_assignment  # slow to import, and often not needed

    return linear_sum_assignment


def _solve_assignment(costs: Array) -> tuple[Array, Array]:
    if min(costs.shape) <= _MAX_SCIPY_ROWS:
        return scipy_solver()(costs)
    if costs.shape[0] > costs.shape[1]:
        columns, rows = Hungarian(np.ascontiguousarray(costs.T)).solve()
        return rows, columns
    return Hungarian(costs).solve()


class Hungarian:
    """The Hungarian method for no more rows than columns. It settles all ties in one round.

    Each row has a budget and each column a toll. A row can afford a column if cost plus toll
    equals its budget; it is never less. Rows are paired with columns that they can afford. When
    that is stuck, the budgets of the competing rows and the tolls of their columns rise alike.

    With the costs [[0, 5], [0, 2]], both budgets start at 0 and both rows want column 0. Budgets
    and that toll rise by 2. Now row 1 can afford column 1, and row 0 keeps column 0.

    A set of columns is an integer with a bit for each, so ties take no time or memory to list.
    """

    def __init__(self, costs: Array) -> None:
        self.costs = costs
        self.budgets, self.tolls = costs.min(axis=1), np.zeros(costs.shape[1])
        self.affordable = [self._affordable(row) for row in range(len(costs))]
        self.row_of: dict[int, int] = {}  # by column
        self.every_column = (1 << costs.shape[1]) - 1
        self.free = self.every_column
        self.unvisited = self.every_column

    def solve(self) -> tuple[Array, Array]:
        """The rows, and the column of each."""
        waiting = list(range(len(self.costs)))
        while waiting:
            self.unvisited = self.every_column
            stuck = [row for row in waiting if not self._place(row)]
            if len(stuck) == len(waiting):
                self._raise_budgets(stuck)
            waiting = stuck
        return np.array(list(self.row_of.values())), np.array(list(self.row_of))

    def _affordable(self, row: int) -> int:
        marked = self.costs[row] + self.tolls == self.budgets[row]
        return int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")

    def _place(self, row: int) -> bool:
        """Find a chain of rows that each take the next one's column, and the last a free one."""
        rows, columns = [row], []
        while rows:
            affordable = self.affordable[rows[-1]]
            if free := affordable & self.free:
                columns.append(free.bit_length() - 1)
                self.free ^= 1 << columns[-1]
                self.row_of.update(zip(columns, rows))
                return True
            if taken := affordable & self.unvisited:
                columns.append(taken.bit_length() - 1)
                self.unvisited ^= 1 << columns[-1]
                rows.append(self.row_of[columns[-1]])
            else:
                rows.pop()
                del columns[-1:]
        return False

    def _raise_budgets(self, stuck: list[int]) -> None:
        """Raise them just until one of the competing rows can afford another column."""
        contested = [column for column in self.row_of if not self.unvisited >> column & 1]
        competing = stuck + [self.row_of[column] for column in contested]
        shortfalls = np.full(len(self.tolls), np.inf)
        for row in competing:
            np.minimum(shortfalls, self.costs[row] - self.budgets[row], out=shortfalls)
        shortfalls[contested] = np.inf
        rise = (shortfalls + self.tolls).min()
        self.budgets[competing] += rise
        self.tolls[contested] += rise
        self.affordable = [columns & self.unvisited for columns in self.affordable]
        for row in competing:
            self.affordable[row] = self._affordable(row)
