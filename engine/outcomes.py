"""How a task explains its scores: rows for what was paired and for what was left over."""

from typing import Any, Literal, NamedTuple

from .arrays import Array

# Columns of one length, or single values that hold for all rows. One that is left out is empty.
type OutcomeRows = dict[str, Any]

OUTCOME_TEXTS = ["task", "kind", "gold_label", "gold_text", "predicted_label", "predicted_text"]
OUTCOME_OFFSETS = [
    f"{side}_{name}"
    for side in ("gold", "predicted")
    for name in ("start", "end", "tail_start", "tail_end")
]
# These are columns only if some span is discontinuous.
OUTCOME_FRAGMENTS = [
    f"{side}_{part}fragments" for side in ("gold", "predicted") for part in ("", "tail_")
]
OUTCOME_COLUMNS = ["example", "id", *OUTCOME_TEXTS, "score", *OUTCOME_OFFSETS, "row"]
OUTCOME_COLUMNS += ["cause", "unreachable"]


class Kind(NamedTuple):
    """A kind of outcome, as a report shows it."""

    meaning: str
    state: Literal["right", "near", "false", "absent"]


CORRECT = Kind("right", "right")
SPURIOUS = Kind("predicted, and not in gold", "false")
MISSED = Kind("in gold, and not predicted", "absent")


class Advice(NamedTuple):
    """An option under which most errors of one label would vanish."""

    label: str
    errors: int
    share: float  # of those errors
    setting: str  # to paste


class Sweep(NamedTuple):
    """What admitting each prediction of a run of examples adds, from the most confident down."""

    subject: str
    score: Array
    hits: Array
    type_errors: Array
    gold: int  # how many gold items the run has
    # With `coverage`: for each example that has gold, the highest threshold without a leak.
    safe_thresholds: Array | None = None
