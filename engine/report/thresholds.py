"""The thresholds that a report offers, written so that typing one in gives its row."""

from collections.abc import Mapping
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np
import pandas as pd

from ..analysis.tables import Analysis
from ..tasks.documents.match.spans import reaches
from ..tasks.task import AnyTask
from .score_tables import Table, figure

_DIGITS_OF_A_FLOAT = 17


def threshold_rows(analysis: Analysis) -> dict[str, pd.DataFrame]:
    table = analysis.thresholds
    found = {name: table.loc[table["task"] == name] for name in analysis.scorer.task.subjects}
    return {name: rows.reset_index(drop=True) for name, rows in found.items() if len(rows)}


def has_leak_rate(rows: pd.DataFrame) -> bool:
    return "leak_rate" in rows and not rows["leak_rate"].hasnans


def shortest_threshold(rows: pd.DataFrame, row: int) -> str:
    """The number with the fewest digits that keeps the same predictions as this row does.

    Among the confidences 0.7312 and 0.7389, the second row is 0.738: 0.73 would keep both, and
    0.74 neither.
    """
    confidences = rows["threshold"].to_numpy(float)
    exact = float(confidences[row])
    kept = reaches(confidences, exact)
    rounded = (
        float(Context(digits, rounding).create_decimal_from_float(exact))
        for digits in range(1, _DIGITS_OF_A_FLOAT + 1)
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR)
    )
    shortest = next(t for t in rounded if np.array_equal(reaches(confidences, t), kept))
    return repr(shortest).removesuffix(".0")


def threshold_table(task: type[AnyTask], by_subject: Mapping[str, pd.DataFrame]) -> Table:
    counts = ["false_positives", "false_negatives", "type_errors"]
    rows = []
    for subject, table in by_subject.items():
        for name, index in (("keep all", 0), ("best F1", int(table["f1"].to_numpy().argmax()))):
            row = table.loc[index]
            rates = [figure(row[rate]) for rate in ("precision", "recall", "f1")]
            numbers = [f"{row[count]:,}" for count in counts]
            title = f"{task.subjects[subject]}, {name}"
            rows.append([title, shortest_threshold(table, index), *rates, *numbers])
    header = ["", "Threshold", "Precision", "Recall", "F1"]
    header += [count.replace("_", " ").capitalize() for count in counts]
    note = "Choose a threshold on development data, not on the data that you report."
    return Table("Confidence thresholds", header, rows, 1, note)
