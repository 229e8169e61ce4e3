"""`--fail-under` and `--fail-if-worse`: the checks that make the command exit with 1."""

import argparse
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from ...engine.scores import Result, is_better_lower


class Bound(NamedTuple):
    key: str
    value: float  # of a rate, from 0 to 1, or to 100 with --percent


def _typed_bound(text: str) -> Bound | None:
    """Read KEY=VALUE. A label in the key may have an = of its own."""
    key, _, number = text.rpartition("=")
    try:
        value = float(number)
    except ValueError:
        return None
    return Bound(key, value) if key and 0 <= value < math.inf else None


def typed_minimum(text: str) -> Bound:
    if (bound := _typed_bound(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, as in relation_f1=0.8.")
    if is_better_lower(bound.key):
        raise argparse.ArgumentTypeError(
            f"a lower {bound.key} is better, so it has no minimum. Use compare --fail-if-worse."
        )
    return bound


def typed_margin(text: str) -> Bound:
    bound = _typed_bound(text)
    if bound is None and "=" in text.partition("/")[0]:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=MARGIN, as in relation_f1=0.01.")
    return bound or Bound(text, 0)


def _check_bound(flag: str, bound: Bound, runs: Sequence[Result], is_percent: bool) -> None:
    key, found = bound.key, [run[bound.key] for run in runs if bound.key in run]
    if not found:
        overall = ", ".join(name for name in runs[0] if "/" not in name)
        raise ValueError(
            f"{flag} names {key!r}, which is not among the scores: {overall}. A label's score is "
            "KEY/LABEL, as --per-label --json prints it."
        )
    if isinstance(found[0], float) and bound.value > (100 if is_percent else 1):
        raise ValueError(
            f"{flag} {key}={bound.value:g} can never be met. Give a rate from 0 to 1, or from 0 "
            "to 100 with --percent."
        )


def _exceeds(ours: float, theirs: float) -> bool:
    return ours > theirs and not math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-12)


def shortfalls_of(scores: Result, minimums: Iterable[Bound], is_percent: bool) -> Iterator[str]:
    """A line for each score that is too low."""
    for bound in minimums:
        _check_bound("--fail-under", bound, [scores], is_percent)
        if _exceeds(bound.value, score := scores[bound.key]):
            yield f"{bound.key} is {score:.13g}, which is under {bound.value:.13g}."


def losses_of(
    systems: Mapping[str, list[Result]], margins: Iterable[Bound], is_percent: bool
) -> Iterator[str]:
    """A line for each score on which a later system, by the mean of its runs, is too far behind."""
    if len(systems) < 2:
        raise ValueError("--fail-if-worse needs a second system to hold against the first.")
    every_run = [run for runs in systems.values() for run in runs]
    for bound in margins:
        _check_bound("--fail-if-worse", bound, every_run, is_percent)
        # A run lacks the key of a label that it never met, or of a failure that it cannot have.
        means = {
            name: fmean(run.get(bound.key, 0) for run in runs) for name, runs in systems.items()
        }
        (first, before), *later = means.items()
        for name, score in later:
            loss = score - before if is_better_lower(bound.key) else before - score
            if _exceeds(loss, bound.value):
                margin = f" by more than {bound.value:g}" if bound.value else ""
                yield (
                    f"{bound.key} is {score:.6g} for {name}, which is worse{margin} than "
                    f"{before:.6g} for {first}."
                )
