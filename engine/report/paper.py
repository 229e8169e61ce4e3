"""Write a table as Markdown or LaTeX, in which users' text stays text."""

import re

from .markup import one_line
from .score_tables import Table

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


PAPER_FORMATS = {"markdown": to_markdown, "latex": to_latex}
