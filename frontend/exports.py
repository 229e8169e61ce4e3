"""Write tables as CSV, Markdown and LaTeX, in all of which users' text stays text."""

import json
import re
from typing import TYPE_CHECKING, Any

from ..engine.report.markup import printable
from ..engine.report.score_tables import Table

if TYPE_CHECKING:
    import pandas as pd

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*"},  # after \\, these would be its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",  # after ! or ?, it would turn them upside down
        "−": "$-$",
        "±": r"$\pm$",
    }
)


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


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def to_markdown(table: Table) -> str:
    def row(cells: list[str]) -> str:
        return "| " + " | ".join(map(escaped, cells)) + " |"

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~!]", r"\\\g<0>", one_line(text))

    aligns = ["---" if n < table.text_columns else "---:" for n in range(len(table.header))]
    lines = [row(table.header), row(aligns), *map(row, table.rows), "", escaped(table.note)]
    return "\n".join(lines) + "\n"


def to_latex(table: Table) -> str:
    """A `tabular` for booktabs, below a comment that can serve as its caption."""

    def text(cell: str) -> str:
        # Two hyphens would be set as a dash, so an empty group keeps them apart.
        return re.sub("-(?=-)", "-{}", one_line(cell).translate(_LATEX)).replace("–", "--")

    def heading(cell: str) -> str:
        """Two lines, as in "Relations," above "strict F1", so that the table fits a page."""
        upper, comma, lower = cell.partition(", ")
        return rf"\shortstack[r]{{{text(upper)},\\{text(lower)}}}" if comma else text(cell)

    def row(cells: list[str]) -> str:
        names = map(text, cells[: table.text_columns])
        numbers = (text(cell.replace("-", "−")) for cell in cells[table.text_columns :])
        return " & ".join([*names, *numbers]) + r" \\"

    aligns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        f"% {text(table.note)}",
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{{aligns}}}",
        *(r"\toprule", " & ".join(map(heading, table.header)) + r" \\", r"\midrule"),
        *map(row, table.rows),
        *(r"\bottomrule", r"\end{tabular}", r"\endgroup"),
    ]
    return "\n".join(lines) + "\n"
