"""Write results as JSON, and as CSV in which users' text stays text."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def to_json(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def to_csv(frame: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, so such a cell gets a quote."""

    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    frame = frame.copy()
    for name in frame.columns:
        if frame[name].dtype == object:
            frame[name] = frame[name].map(as_text)
    # The byte-order mark makes Excel read UTF-8.
    return "\ufeff" + frame.to_csv(index=False, lineterminator="\r\n")
