"""Scores as tables of text. Everything in a report is given in percent already."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..scores import Result
from ..tasks.task import AnyTask
from .filters import Filter

if TYPE_CHECKING:  # plain scores are printed without importing pandas
    import pandas as pd


@dataclass
class Table:
    """What the terminal, the page and the Space all show."""

    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the columns after these hold numbers
    note: str = ""
    is_sortable: bool = False  # whether a page lets the reader order the rows
    leads: dict[tuple[int, int], Filter] = field(default_factory=dict)  # by row and column
    is_matrix: bool = False


def figure(value: Any) -> str:
    return f"{value:.2f}"


def interval(row: Any) -> str:
    return f"{figure(row['low'])} – {figure(row['high'])}"


def headline_keys(task: type[AnyTask], scores: Result) -> list[str]:
    """The scores to show first, from the primary one on."""
    return [key for key in task.headline if key in scores][:4]


def titles_of(task: type[AnyTask]) -> dict[str, str]:
    """The title of each score that tables show, with the primary one first."""
    titles = {f"{scheme.key}_f1": f"{scheme.title} F1" for scheme in task.schemes}
    titles |= task.score_titles
    return {task.headline[0]: titles[task.headline[0]]} | titles


def score_title(task: type[AnyTask], key: str) -> str:
    """Such as "Relations, strict recall (Count)" for "relation_recall/Count"."""
    name, _, label = key.partition("/")
    titles = titles_of(task) | {
        f"{scheme.key}_{ending}": f"{scheme.title} {word}"
        for scheme in task.schemes
        for ending, word in (("precision", "precision"), ("recall", "recall"), ("fbeta", "F-beta"))
    }
    return titles.get(name, name) + (f" ({label})" if label else "")


def score_tables(
    task: type[AnyTask], scores: Result, intervals: pd.DataFrame | None = None
) -> list[Table]:
    """The schemes and the other scores, with the table that holds the primary score first."""

    def with_interval(key: str) -> list[str]:
        bounds = [] if intervals is None else [interval(intervals.loc[key])]
        return [figure(scores[key]), *bounds]

    bounds = [] if intervals is None else ["95% interval"]
    beta = ["F-beta"] * any(f"{scheme.key}_fbeta" in scores for scheme in task.schemes)
    schemes = [
        [
            scheme.title,
            *(figure(scores[f"{scheme.key}_{part}"]) for part in ("precision", "recall")),
            *with_interval(f"{scheme.key}_f1"),
            *(figure(scores[f"{scheme.key}_fbeta"]) for _ in beta),
        ]
        for scheme in task.schemes
        if f"{scheme.key}_f1" in scores
    ]
    others = [
        [name, *with_interval(key)] for key, name in task.score_titles.items() if key in scores
    ]
    counts = "".join(
        f"{title}: {scores[f'{subject}_tp']:,} right, {scores[f'{subject}_fp']:,} false, "
        f"{scores[f'{subject}_fn']:,} missed. "
        for subject, title in task.subjects.items()
        if f"{subject}_tp" in scores
    )
    if malformed := scores.get("malformed_items"):
        counts += f"Malformed, and counted as false: {malformed:,}."
    if failed := scores.get("failed_requests"):
        counts += f" Failed requests: {failed:,}."
    tables = [
        Table(
            "Scores (%)",
            ["Scheme", "Precision", "Recall", "F1", *bounds, *beta],
            schemes,
            1,
            counts,
        ),
        Table("Summary (%)", ["Score", "Value", *bounds], others),
    ]
    tables = [table for table in tables if table.rows]
    return tables[::-1] if task.headline[0] in task.score_titles else tables
