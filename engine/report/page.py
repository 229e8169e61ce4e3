"""The report of an analysis, and its rendering as HTML."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from typing import Any

from ..analysis.tables import Analysis
from ..errors import number_of
from .charts import bar_chart, threshold_charts
from .markup import Html, element, filled_in, join, note
from .score_tables import Table, figure, headline_keys, interval, score_tables, titles_of
from .style import SCRIPT, STYLE
from .text_tables import (
    advice_tables,
    compounding,
    compounding_table,
    confusion_tables,
    error_table,
    group_table,
    label_tables,
    listed_kind_tables,
)
from .thresholds import threshold_rows, threshold_table
from .viewer import Viewer

WORST_DOCUMENTS = 20
_MAX_SORTED_LABELS = 500  # a page lists more than a terminal, so that sorting finds the worst
_MAX_MATRIX_LABELS = 60
_TALL_TABLE_ROWS = 20
_WIDE_MATRIX_COLUMNS = 8  # with more, the headings stand upright

_PAGE_STYLE = (
    ":root { color-scheme: light dark } body { max-width: 1000px; margin: auto; padding: 16px }"
)
_SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()
_PAGE_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"


class Report:
    """`tables` is the whole report as text. The other methods give its parts as HTML.

    `inputs` says what was scored, as in `{"Gold": "gold.json"}`. By default that is what was read.
    """

    def __init__(
        self,
        analysis: Analysis,
        group_by: str | None = None,
        inputs: Mapping[str, str] | None = None,
    ) -> None:
        self._inputs = inputs or analysis.reading.lines()
        self.analysis = analysis = analysis.as_percent()
        task = analysis.scorer.task
        self._intervals = analysis.intervals()
        self._scores = score_tables(task, analysis.scores, self._intervals)
        self._errors = [
            *listed_kind_tables(analysis),
            error_table(analysis),
            *advice_tables(analysis),
        ]
        self._compounding = compounding(analysis)
        if not group_by and any(isinstance(topic, str) for topic in analysis.field("topic")):
            group_by = "topic"
        self._groups = [group_table(analysis, group_by)] if group_by else []
        self._thresholds = threshold_rows(analysis)
        self._best = threshold_table(task, self._thresholds)

    def tables(self) -> list[Table]:
        compounding = [compounding_table(self._compounding)] if self._compounding else []
        best = [self._best] if self._thresholds else []
        breakdown = [*label_tables(self.analysis), *self._groups, *confusion_tables(self.analysis)]
        return [*self._scores, *compounding, *self._errors, *breakdown, *best]

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.analysis)

    @cached_property
    def headline(self) -> Html:
        task, cards = self.analysis.scorer.task, []
        for key in headline_keys(task, self.analysis.scores):
            row = self._intervals.loc[key]
            value = t"<strong>{figure(row['value'])}</strong><small>95%: {interval(row)}</small>"
            cards.append(
                filled_in(t'<div class="sl-card">{titles_of(task)[key]}' + value + t"</div>")
            )
        size = f"{number_of(len(self.analysis), 'example')}. Percent, with bootstrap intervals."
        return join([element("div", *cards, class_="sl-cards"), note(size)])

    @cached_property
    def scores(self) -> Html:
        parts: list[Any] = list(map(table_html, self._scores))
        if self._compounding:
            table = compounding_table(self._compounding)
            chart = bar_chart(self._compounding, table.title)
            parts += [element("h3", table.title), chart, note(table.note)]
        return join([*parts, *map(table_html, self._errors), note(self.analysis.signature)])

    @cached_property
    def breakdown(self) -> Html:
        labels = label_tables(self.analysis, _MAX_SORTED_LABELS)
        confusions = confusion_tables(self.analysis, _MAX_SORTED_LABELS, _MAX_MATRIX_LABELS)
        return join(map(table_html, [*labels, *self._groups, *confusions]))

    @cached_property
    def thresholds(self) -> Html:
        if not self._thresholds:
            return note("These predictions have no 'score', so there is no threshold to choose.")
        charts: list[Html] = []
        for subject, rows in self._thresholds.items() if _can_draw() else ():
            charts += threshold_charts(rows, subject)
        drawn = element("div", *charts, class_="sl-charts")
        missing = note("Install Matplotlib to see the charts: pip install matplotlib")
        return table_html(self._best, drawn if charts else missing)

    def whole(self) -> Html:
        worst = self.viewer.ranked()[:WORST_DOCUMENTS]
        documents = [element("h3", "Examples with the most errors"), self.viewer.show(worst)]
        thresholds = self.thresholds if self._thresholds else None
        notices = [element("p", text, class_="sl-notice") for text in self.analysis.notices]
        names = [filled_in(t"<span><b>{k}</b>: {v}</span>") for k, v in self._inputs.items()]
        inputs = element("p", *names, class_="sl-inputs") if names else None
        opening = [inputs, self.headline, *notices]
        return join([*opening, self.scores, self.breakdown, thresholds, *documents])


def _can_draw() -> bool:
    return find_spec("matplotlib") is not None  # evaluate.load installs nothing


def table_html(table: Table, lead: Html | None = None) -> Html:
    def row(tag: str, cells: Sequence[str]) -> Html:
        kinds = [None if n < table.text_columns else "sl-number" for n in range(len(cells))]
        return element("tr", *(element(tag, c, class_=kind) for c, kind in zip(cells, kinds)))

    def linked(number: int, column: int, cell: str) -> str:
        """Without an address, this is plain text. The Space, which has all examples, adds one."""
        if (asked := table.leads.get((number, column))) is None:
            return cell
        named = {name: value for name, value in asked._asdict().items() if value is not None}
        return element("a", cell, data_filter=json.dumps(named))

    header = table.header
    if table.is_sortable and len(table.rows) > 1:
        header = [element("button", name, type="button", class_="sl-sort") for name in header]
    rows = [[linked(n, *cell) for cell in enumerate(cells)] for n, cells in enumerate(table.rows)]
    is_upright = table.is_matrix and len(header) > _WIDE_MATRIX_COLUMNS
    head = element("thead", row("th", header), class_="sl-upright" if is_upright else None)
    body = element("tbody", *(row("td", cells) for cells in rows))
    classes = "sl-scroll sl-tall" if len(table.rows) > _TALL_TABLE_ROWS else "sl-scroll"
    grid = element("div", element("table", head, body), class_=classes) if table.rows else None
    return join([element("h3", table.title), lead, grid, note(table.note)])


def section(content: Html) -> Html:
    # The last two classes keep a notebook from typesetting the users' LaTeX.
    return element("div", content, class_="sl tex2jax_ignore mathjax_ignore")


def styled(content: Html) -> Html:
    return join([element("style", Html(STYLE)), section(content)])


def page(content: Html) -> str:
    title = "Extraction report"
    body = styled(filled_in(t"<h1>{title}</h1>{content}"))
    return filled_in(
        t'<!doctype html><html lang="en"><head><meta charset="utf-8">'
        t'<meta name="viewport" content="width=device-width, initial-scale=1">'
        t'<meta http-equiv="Content-Security-Policy" content="{Html(_PAGE_POLICY)}">'
        t"<title>{title}</title><style>{Html(_PAGE_STYLE)}</style><script>{Html(SCRIPT)}</script>"
        t"</head><body>{body}</body></html>\n"
    )
