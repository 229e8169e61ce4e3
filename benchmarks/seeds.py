"""How often `compare` is wrong about systems with several runs, on simulated taggers.

Usage: python benchmarks/seeds.py [TRIALS]
"""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

# Whether an entity is found depends on a sum of normal effects. These are their deviations.
EXAMPLE = 0.6  # how hard the example is for everyone
ENTITY = 0.6  # how hard the entity is for everyone
SYSTEM = 0.25  # how well the example suits the system
RUN = 0.3  # a run's luck with this one entity
SPREAD = float(np.linalg.norm([EXAMPLE, ENTITY, SYSTEM, RUN]))
SKILL_PER_POINT = 0.037  # near an F1 of 80


@dataclass
class Tagger:
    """A system whose true F1, over all seeds and all examples, is known."""

    f1: float
    seed_sd: float  # in points of F1, on an endless test set

    @cached_property
    def skill(self) -> float:
        seeds = norm.ppf((np.arange(1000) + 0.5) / 1000) * self.seed_sd * SKILL_PER_POINT

        def excess(skill: float) -> float:
            recall = norm.cdf((skill + seeds) / SPREAD)
            predicted = recall + (1 - recall) / 2  # half of the others get a wrong label
            return np.mean(200 * recall / (1 + predicted)) - self.f1

        return brentq(excess, -5, 5)

    def runs(self, count: int, sizes: Any, ease: Any, generator: Any) -> list[list[Any]]:
        """`sizes` has each example's number of entities, and `ease` a value for each entity."""
        ease = ease + generator.normal(self.skill, SYSTEM, len(sizes)).repeat(sizes)
        found = []
        for luck in generator.normal(0, self.seed_sd * SKILL_PER_POINT, count):
            is_right = ease + generator.normal(luck, RUN, len(ease)) > 0
            wrong = generator.choice(["B", ""], len(ease))
            found.append(examples_of(np.where(is_right, "A", wrong).tolist(), sizes))
        return found


def examples_of(labels: list[str], sizes: Any) -> list[Any]:
    remaining = iter(labels)
    return [
        [(start, start + 1, label) for start in range(size) if (label := next(remaining))]
        for size in sizes.tolist()
    ]


def simulate(
    metric: Any,
    taggers: tuple[Tagger, Tagger],
    runs: tuple[int, int],
    trials: int,
    examples: int = 200,
) -> tuple[float, float]:
    """The share of trials with p below 0.05, and of means whose interval held the true F1."""
    significant, covered = [], []
    for trial in range(trials):
        generator = np.random.default_rng([trial, *runs])
        sizes = generator.integers(1, 6, examples)
        ease = generator.normal(generator.normal(0, EXAMPLE, examples).repeat(sizes), ENTITY)
        systems = {
            (name, seed): run
            for name, tagger, count in zip("ab", taggers, runs)
            for seed, run in enumerate(tagger.runs(count, sizes, ease, generator))
        }
        gold = examples_of(["A"] * len(ease), sizes)
        table = metric.compare(predictions=systems, references=gold, percent=True, seed=trial)
        rows = list(table[table.score == "entity_strict_f1"].itertuples())
        significant.append(rows[1].p_value < 0.05)
        covered += [r.low <= t.f1 <= r.high for r, t in zip(rows, taggers) if r.runs > 1]
    return float(np.mean(significant)), float(np.mean(covered))


def main(trials: int) -> None:
    from timing import header, load, row

    metric, deviations = load(), [(0, 0), (1, 1), (4, 1)]
    header("Runs", *(f"Seeds ±{a} and ±{b}" for a, b in deviations), "Finds 5 points")
    for runs in [(2, 2), (3, 3), (5, 5), (10, 10), (3, 10), (1, 5)]:
        cells = []
        for first, second in deviations:
            rates = simulate(metric, (Tagger(80, first), Tagger(80, second)), runs, trials)
            cells.append("{:.1%} / {:.1%}".format(*rates))
        power, _ = simulate(metric, (Tagger(80, 1), Tagger(85, 1)), runs, trials)
        row("{} and {}".format(*runs), *cells, f"{power:.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
