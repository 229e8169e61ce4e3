"""SciPy's assignment beside the metric's own, on the costs of large lists of rows."""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from symlink_metric.engine.pairing.assignment import Hungarian
from timing import duration, header, row, seconds


def row_costs(size: int, values: int, share_wrong: float) -> np.ndarray:
    """In how many of five fields each two rows differ. Few values make many ties."""
    generator = np.random.default_rng(0)
    gold = generator.integers(values, size=(size, 5))
    is_wrong = generator.random(gold.shape) < share_wrong
    predicted = np.where(is_wrong, generator.integers(values, size=gold.shape), gold)
    return (generator.permutation(predicted)[:, None] != gold).sum(axis=2).astype(float)


def lopsided_costs(size: int) -> np.ndarray:
    """Rows that have more or fewer fields, and agree wherever both have one."""
    fields = np.random.default_rng(0).integers(1, 8, size=(2, size))
    return -np.minimum(fields[0][:, None], fields[1]).astype(float)


if __name__ == "__main__":
    header("3,000 rows a side", "SciPy", "Ours", "Speed-up")
    for name, costs in {
        "Distinct values, a tenth wrong": row_costs(3000, 10_000, 0.1),
        "Five values in each field, all at random": row_costs(3000, 5, 1),
        "Rows that differ only in which fields they have": lopsided_costs(3000),
    }.items():
        assert costs[linear_sum_assignment(costs)].sum() == costs[Hungarian(costs).solve()].sum()
        theirs = seconds(partial(linear_sum_assignment, costs), 2)
        ours = seconds(lambda costs=costs: Hungarian(costs).solve(), 2)
        row(name, duration(theirs), duration(ours), f"{theirs / ours:.2g}x")
