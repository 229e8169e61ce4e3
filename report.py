"""The report of an analysis, and its rendering as HTML."""

from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from . import report_tables as tables
from .markup import Html, element, join
from .report_charts import bar_chart, threshold_charts
from .report_documents import Viewer
from .report_tables import Table

if TYPE_CHECKING:
    from .analysis import Analysis

WORST_DOCUMENTS = 20

STYLE = """
.sl { --line: #8884; --wash: #8881; --right: #129a74; --near: #c98a00; --false: #dc4c3e;
  --absent: #3b82d6; font: 15px/1.5 system-ui, sans-serif; text-align: left; }
.sl h3 { font-size: 16px; font-weight: 600; margin: 24px 0 6px; }
.sl h4 { font-size: 14px; font-weight: 600; margin: 0 0 8px; overflow-wrap: anywhere; }
.sl h5 { font-size: 11px; letter-spacing: .06em; text-transform: uppercase; opacity: .75;
  margin: 0; }
.sl .sl-note { font-size: 13px; opacity: .8; margin: 6px 0; overflow-wrap: anywhere; }
.sl .sl-scroll { overflow-x: auto; }
.sl summary { cursor: pointer; font-size: 13px; padding: 6px 10px; }
.sl table { border-collapse: collapse; width: 100%; margin: 0; border: 0; font-size: 14px; }
.sl tr { border: 0; }
.sl th, .sl td { padding: 5px 10px; border: 0; border-bottom: 1px solid var(--line);
  text-align: left; }
.sl th { font-size: 12px; font-weight: 600; vertical-align: bottom; }
.sl .sl-number { text-align: right; font-variant-numeric: tabular-nums; }
.sl td.sl-number { white-space: nowrap; }
.sl .sl-cards { display: grid; gap: 10px;
  grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
.sl .sl-card { border: 1px solid var(--line); border-radius: 10px; padding: 10px 14px;
  background: var(--wash); font-size: 13px; }
.sl .sl-card:first-child { border-color: var(--absent); box-shadow: inset 0 3px var(--absent); }
.sl .sl-card strong { display: block; font-size: 30px; line-height: 1.25; font-weight: 650; }
.sl .sl-card small { font-size: 12px; opacity: .8; }
.sl .sl-charts, .sl .sl-panes { display: grid; gap: 8px 20px; margin: 8px 0;
  grid-template-columns: repeat(auto-fit, minmax(min(290px, 100%), 1fr)); }
.sl .sl-chart svg { width: 100%; max-width: 520px; height: auto; }
.sl .sl-document { border: 1px solid var(--line); border-radius: 10px; padding: 12px 14px;
  margin: 12px 0; }
.sl .sl-count { font-weight: 400; opacity: .8; margin-left: 10px; white-space: nowrap; }
.sl .sl-text { overflow-wrap: anywhere; line-height: 2.1; font-size: 14px;
  margin: 0; }
.sl mark, .sl .sl-tag { color: inherit; border: 1.5px solid var(--tone, #888); border-radius: 4px;
  padding: 1px 3px; background: color-mix(in srgb, var(--tone, #888) 14%, transparent); }
.sl mark:has(mark) { padding: 4px 3px; }
.sl .sl-tag { font-size: 12px; white-space: nowrap; padding: 1px 6px; }
.sl .sl-legend { display: flex; align-items: center; flex-wrap: wrap; gap: 6px; margin: 8px 0; }
.sl .sl-right { --tone: var(--right); }
.sl .sl-near { --tone: var(--near); border-style: double; border-width: 3px; }
.sl .sl-false { --tone: var(--false); border-style: dashed; }
.sl .sl-absent { --tone: var(--absent); border-style: dotted; border-width: 2px; }
.sl .sl-label { font-size: 10.5px; font-weight: 600; opacity: .85; margin-left: 4px;
  white-space: nowrap; }
.sl .sl-label b { background: #8883; border-radius: 8px; padding: 0 5px; margin-left: 4px; }
.sl .sl-items .sl-label { display: block; margin: 0; font-size: 11.5px; white-space: normal; }
.sl .sl-items td { vertical-align: top; }
.sl .sl-items { table-layout: fixed; }
.sl .sl-items th:first-child { width: 24%; }
.sl .sl-items .sl-tag { display: inline-block; white-space: normal; }
.sl .sl-quote { overflow-wrap: anywhere; white-space: pre-wrap; }
@media (max-width: 600px) {
  .sl th, .sl td { padding: 5px 4px; font-size: 12.5px; }
  .sl .sl-document { padding: 8px; }
  .sl .sl-items th:first-child { width: 28%; }
}
"""
_PAGE_STYLE = (
    ":root { color-scheme: light dark } body { max-width: 1000px; margin: auto; padding: 16px }"
)
_NOTHING_REMOTE = "default-src 'none'; style-src 'unsafe-inline'"


class Report:
    """`tables` is the whole report as text. The other methods give its parts as HTML."""

    def __init__(self, analysis: "Analysis", group_by: str | None = None) -> None:
        self.analysis = analysis
        already = analysis.options.percent
        self._intervals = analysis.intervals()
        self._scores = tables.score_tables(analysis.scores, already, self._intervals)
        self._errors = tables.error_table(analysis)
        self._compounding = tables.compounding(analysis)
        self._breakdown = tables.label_tables(analysis)
        if not group_by and any(isinstance(topic, str) for topic in analysis.field("topic")):
            group_by = "topic"
        if group_by:
            self._breakdown.append(tables.group_table(analysis, group_by))
        self._breakdown += tables.confusion_tables(analysis)
        self._thresholds = tables.threshold_rows(analysis)
        self._best = tables.threshold_table(self._thresholds, already)

    def tables(self) -> list[Table]:
        compounding = [tables.compounding_table(self._compounding)] if self._compounding else []
        best = [self._best] if self._thresholds else []
        return [*self._scores, *compounding, self._errors, *self._breakdown, *best]

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.analysis)

    @cached_property
    def headline(self) -> Html:
        already, cards = self.analysis.options.percent, []
        for key in tables.headline_keys(self.analysis.scores):
            row = self._intervals.loc[key]
            value = element("strong", tables.percent(row["value"], already))
            bounds = element("small", f"95%: {tables.interval(row, already)}")
            cards.append(element("div", tables.NAMES[key], value, bounds, class_="sl-card"))
        size = f"{len(self.analysis):,} examples. Percent, with bootstrap intervals."
        return join([element("div", *cards, class_="sl-cards"), note(size)])

    @cached_property
    def scores(self) -> Html:
        parts: list[Any] = list(map(table_html, self._scores))
        if self._compounding:
            table = tables.compounding_table(self._compounding)
            if _can_draw():
                chart = bar_chart(self._compounding, table.title)
                parts += [element("h3", table.title), chart, note(table.note)]
            else:
                parts.append(table_html(table))
        return join([*parts, table_html(self._errors), note(self.analysis.signature)])

    @cached_property
    def breakdown(self) -> Html:
        return join(map(table_html, self._breakdown))

    @cached_property
    def thresholds(self) -> Html:
        if not self._thresholds:
            return note("These predictions have no 'score', so there is no threshold to choose.")
        charts: list[Html] = []
        for task, rows in self._thresholds.items() if _can_draw() else ():
            charts += threshold_charts(rows, task, self.analysis.options.percent)
        drawn = element("div", *charts, class_="sl-charts")
        missing = note("Install Matplotlib to see the charts: pip install matplotlib")
        return table_html(self._best, drawn if charts else missing)

    def whole(self) -> Html:
        worst = self.viewer.ranked()[:WORST_DOCUMENTS]
        documents = [element("h3", "Examples with the most errors"), self.viewer.show(worst)]
        thresholds = self.thresholds if self._thresholds else None
        return join([self.headline, self.scores, self.breakdown, thresholds, *documents])


def _can_draw() -> bool:
    return find_spec("matplotlib") is not None  # evaluate.load installs nothing


def note(text: str) -> Html:
    return element("p", text, class_="sl-note") if text else Html()


def table_html(table: Table, lead: Html | None = None) -> Html:
    def row(tag: str, cells: list[str]) -> Html:
        kinds = [None if n < table.text_columns else "sl-number" for n in range(len(cells))]
        return element("tr", *(element(tag, c, class_=kind) for c, kind in zip(cells, kinds)))

    head = element("thead", row("th", table.header))
    body = element("tbody", *(row("td", cells) for cells in table.rows))
    grid = element("div", element("table", head, body), class_="sl-scroll") if table.rows else None
    return join([element("h3", table.title), lead, grid, note(table.note)])


def section(content: Html) -> Html:
    # The last two classes keep a notebook from typesetting the users' LaTeX.
    return element("div", content, class_="sl tex2jax_ignore mathjax_ignore")


def styled(content: Html) -> Html:
    return join([element("style", Html(STYLE)), section(content)])


def page(content: Html) -> str:
    title = "Extraction report"
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_REMOTE}">'
        f"<title>{title}</title><style>{_PAGE_STYLE}</style></head>"
        f"<body>{styled(join([element('h1', title), content]))}</body></html>\n"
    )
