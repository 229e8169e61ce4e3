"""`--fail-under`: hold scores to the least that they may be."""

import argparse
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...engine.scores import Result


class Minimum(NamedTuple):
    key: str
    value: float  # of a rate, from 0 to 1, or to 100 with --percent


def typed_minimum(text: str) -> Minimum:
    """Read KEY=VALUE. A label in the key may have an = of its own."""
    key, _, number = text.rpartition("=")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not key or not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, as in relation_f1=0.8.")
    return Minimum(key, value)


def shortfalls_of(
    scores: Result, minimums: Iterable[Minimum], has_percent: bool, wants_percent: bool
) -> Iterator[str]:
    """A line for each score that is too low. Tables have percent even if it was not asked for."""
    for key, least in minimums:
        if key not in scores:
            overall = ", ".join(name for name in scores if "/" not in name)
            raise ValueError(
                f"--fail-under names {key!r}, which is not among the scores: {overall}. "
                "A label's score, as in KEY/LABEL, needs --per-label."
            )
        score = scores[key]
        if isinstance(score, float):
            if least > (100 if wants_percent else 1):
                raise ValueError(
                    f"--fail-under {key}={least:g} can never be met. Give a rate from 0 to 1, or "
                    "from 0 to 100 with --percent."
                )
            if has_percent and not wants_percent:
                score /= 100
        if score < least and not math.isclose(score, least, rel_tol=1e-12):
            yield f"{key} is {score:.13g}, which is under {least:.13g}."
