"""How far a mean over several runs may lie from the truth, by the luck of examples and of seeds.

Drawing three runs from three understates what a fourth might do. So the error that runs cause is
drawn from Student's t, which allows for how few they are, and added to that of the examples.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array


@dataclass
class RunSummary:
    """A system's scores over its runs. Each array has a row for each score."""

    runs: int
    mean: Array
    sd: Array  # between the runs; NaN for one run
    draws: Array  # the mean over the runs, on each resample of the examples
    jitter: Array  # the part of `sd` squared that is only runs erring on different examples

    @staticmethod
    def of(values: Array, draws: Array) -> RunSummary:
        """From scores by run and key, and from bootstrap scores by run, key and resample."""
        runs = len(values)
        sd = jitter = np.full(values.shape[1], np.nan)
        if runs > 1:
            sd = values.std(axis=0, ddof=1)
            jitter = (draws - values[:, :, None]).var(axis=0, ddof=1).mean(axis=1)
        return RunSummary(runs, values.mean(axis=0), sd, draws.mean(axis=0), jitter)

    def interval(self, seed: int) -> Array:
        """The low and the high end of the 95% interval. That of one run covers only examples."""
        draws = self.draws
        if self.runs > 1:
            errors = draws - self.mean[:, None]
            draws = self.mean[:, None] + _with_run_errors(errors, [(self, 1 / self.runs)], seed)
        return np.quantile(draws, [0.025, 0.975], axis=1)


def p_values_over_runs(first: RunSummary, second: RunSummary, seed: int) -> Array:
    """How often examples and seeds alone move the difference of the means as far as it is from 0.

    One side must have several runs. A single run is taken to vary as much as the other side's do.
    """
    shares = [(side, 1 / side.runs) for side in (first, second) if side.runs > 1]
    if len(shares) == 1:
        shares = [(side, share + 1) for side, share in shares]
    difference = (second.mean - first.mean)[:, None]
    errors = _with_run_errors(second.draws - first.draws - difference, shares, seed)
    as_large = (np.abs(errors) >= np.abs(difference)).sum(axis=1)
    return (as_large + 1) / (errors.shape[1] + 1)


def _with_run_errors(errors: Array, shares: list[tuple[RunSummary, float]], seed: int) -> Array:
    """Add to the errors from resampled examples a share of each system's variance between runs.

    Both hold the jitter, so it is first taken out of the examples' part. If that has variance 5,
    and four runs (a share of 1/4) have variance 12 with jitter 8, the errors shrink to variance
    5 - 8/4 = 3, and each gains sqrt(12/4) times a draw from t with 3 degrees of freedom.
    """
    variance = errors.var(axis=1)
    remaining = (variance - sum(side.jitter * share for side, share in shares)).clip(min=0)
    errors = errors * np.sqrt(remaining / np.where(variance > 0, variance, 1))[:, None]
    generator, resamples = np.random.default_rng([seed, 1]), errors.shape[1]
    for side, share in shares:
        # Evenly spaced quantiles in random order fill t's long tails more steadily than draws do.
        student = stdtrit(side.runs - 1, (generator.permutation(resamples) + 0.5) / resamples)
        errors += np.outer(side.sd * np.sqrt(share), student)
    return errors
