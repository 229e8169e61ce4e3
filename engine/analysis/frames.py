"""Make pandas frames of what a task explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Array, run_starts
from ..options import Options
from ..outcomes import (
    OUTCOME_COLUMNS,
    OUTCOME_FRAGMENTS,
    OUTCOME_OFFSETS,
    OUTCOME_TEXTS,
    OutcomeRows,
    Sweep,
)
from ..scores import in_percent, precision_recall_f1

_THRESHOLD_COLUMNS = [
    *("task", "threshold", "true_positives", "false_positives", "false_negatives", "type_errors"),
    *("precision", "recall", "f1"),
]


def outcome_frame(parts: list[OutcomeRows], ids: Array) -> pd.DataFrame:
    """All rows in one frame, in the order of their examples."""
    ends = np.cumsum([0, *(len(part["example"]) for part in parts)])

    def column(name: str, empty: object, dtype: type) -> Array:
        values = np.full(ends[-1], empty, dtype)
        for part, start, end in zip(parts, ends, ends[1:]):
            if name in part:
                values[start:end] = part[name]
        return values

    example = column("example", 0, np.int64)
    order = example.argsort(kind="stable")
    score = column("score", np.nan, float)[order]
    table: OutcomeRows = {
        "example": example[order],
        "score": np.where(score == np.inf, np.nan, score),
    }
    table["id"] = pd.Series(ids[example[order]], dtype=object)
    split = (
        OUTCOME_FRAGMENTS
        if any(name in part for part in parts for name in OUTCOME_FRAGMENTS)
        else []
    )
    for name in (*OUTCOME_TEXTS, "row", "cause", *split):
        table[name] = pd.Series(column(name, None, object)[order], dtype=object)
    table["unreachable"] = column("unreachable", False, bool)[order]
    for name in OUTCOME_OFFSETS:
        offsets = column(name, -1, np.int64)[order]
        table[name] = pd.arrays.IntegerArray(offsets, offsets < 0)
    return pd.DataFrame({name: table[name] for name in (*OUTCOME_COLUMNS, *split)}, copy=False)


def threshold_frame(sweeps: Sequence[Sweep], options: Options) -> pd.DataFrame:
    """The strict scores of each subject at each confidence that one of its predictions has."""
    subjects = dict.fromkeys(sweep.subject for sweep in sweeps)
    frames = [_swept([s for s in sweeps if s.subject == name], options) for name in subjects]
    return (
        pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_THRESHOLD_COLUMNS)
    )


def _swept(sweeps: Sequence[Sweep], options: Options) -> pd.DataFrame:
    score = np.concatenate([sweep.score for sweep in sweeps])
    order = score.argsort()
    score = score[order]
    rows = (run_starts(score) & np.isfinite(score)).nonzero()[0]

    def from_here_up(added: list[Array]) -> Array:
        return np.concatenate(added)[order][::-1].cumsum()[::-1][rows]

    hits = from_here_up([sweep.hits for sweep in sweeps])
    type_errors = from_here_up([sweep.type_errors for sweep in sweeps])
    predicted, gold = len(score) - rows, np.full(len(rows), sum(sweep.gold for sweep in sweeps))
    columns = {
        "task": sweeps[0].subject,
        "threshold": score[rows],
        "true_positives": hits,
        "false_positives": predicted - hits - type_errors,
        "false_negatives": gold - hits - type_errors,
        "type_errors": type_errors,
    }
    rates = precision_recall_f1(hits, predicted, gold)
    if parts := [own for sweep in sweeps if (own := sweep.safe_thresholds) is not None]:
        safe = np.sort(np.concatenate(parts))
        rates["leak_rate"] = safe.searchsorted(score[rows]) / max(len(safe), 1)
    return pd.DataFrame(columns | in_percent(rates, options))
