"""Score a visitor's input, and render the parts of the page that show the results."""

import base64
from dataclasses import dataclass

from ...engine.analysis.comparison import compare_systems
from ...engine.analysis.tables import Analysis
from ...engine.report.comparisons import (
    changes_by_system,
    compared_html,
    comparison_report,
    verdict_html,
)
from ...engine.report.markup import Html, element, join, note
from ...engine.report.page import Report, page
from ...engine.report.viewer import Viewer
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..exports import to_csv, to_json
from ..files import GoldFiles, gold_of_fitting_task
from .boxes import Settings
from .documents import Selection, document_page, filters
from .sides import ROLES, Sides, check_sides, side_name, told_apart, without_clutter
from .snippet import python_snippet

_MAX_SHOWN_VALUE = 200


@dataclass
class Scored:
    parts: dict[str, Html]  # by the id of the element that each one fills
    viewer: Viewer  # for the other pages of documents


def run(sides: Sides, settings: Settings) -> Scored:
    """Raises a ValueError that says what is wrong with the input, if anything is."""
    check_sides(sides)
    sides = told_apart(without_clutter(sides))
    systems = _analyze(sides, settings)
    first = systems["predictions"]
    settings = settings.for_task(first.scorer.task.config)
    names = {role: side_name(sides.get(role, sides["gold"])) for role in ("gold", *systems)}
    inputs = _described(names, systems, settings)
    report = Report(first, settings.text("group_by") or None, inputs=inputs)
    comparison, verdict = None, Html()
    if "second" in systems:
        named = {names[role]: analysis for role, analysis in systems.items()}
        compared = compare_systems(named)
        comparison = compared_html(compared, changes_by_system(named))
        verdict = verdict_html(compared)
        second = Report(systems["second"], settings.text("group_by") or None, inputs=inputs)
        reports = {names["predictions"]: report, names["second"]: second}
        whole = comparison_report(comparison, reports.items())
    else:
        whole = report.whole()

    downloads = [
        _download("Scores as JSON", "scores.json", to_json(first.scores)),
        _download("Errors as CSV", "errors.csv", to_csv(first.errors)),
        _download("HTML report", "report.html", page(whole)),
    ]
    parts = {
        "verdict": verdict,
        "headline": report.headline,
        "read": join(element("li", element("b", f"{k}: "), v) for k, v in inputs.items()),
        "scores": report.scores,
        "breakdown": report.breakdown,
        "thresholds": report.thresholds,
        "filters": filters(report.viewer),
        "documents": document_page(report.viewer, Selection()),
        "comparison": comparison or note("Add a second system to see which is better."),
        "downloads": join(downloads),
        "snippet": join([python_snippet(sides, settings)]),
    }
    return Scored(parts, report.viewer)


def _analyze(sides: Sides, settings: Settings) -> dict[str, Analysis]:
    """By role, each system against the gold."""
    has_both = "predictions" not in sides
    if settings.config == "default":
        gold = gold_of_fitting_task(sides["gold"], settings.reading_for, has_both)
    else:
        gold = GoldFiles(sides["gold"], settings.reading_for(settings.config), has_both)
    scorer = Scorer(TASKS[gold.settings.config], gold.settings.options)
    roles = ("predictions", "second") if "second" in sides else ("predictions",)
    return {role: Analysis(gold.predictions(sides.get(role)), gold.rows, scorer) for role in roles}


def _described(
    names: dict[str, str], systems: dict[str, Analysis], settings: Settings
) -> dict[str, str]:
    """Which inputs the results are of, and under which options."""
    reading = systems["predictions"].reading
    lines = {"Gold": f"{names['gold']} ({reading.references})"}
    for role, analysis in systems.items():
        lines[ROLES[role]] = f"{names[role]} ({analysis.reading.predictions})"
    lines["Paired by"] = ", ".join(dict.fromkeys(own.reading.paired_by for own in systems.values()))
    for title, value in settings.in_effect().items():
        lines[title] = value[:_MAX_SHOWN_VALUE] + "…" * (len(value) > _MAX_SHOWN_VALUE)
    return lines


def _download(label: str, name: str, text: str) -> Html:
    """The link carries the file, so the server keeps no copy."""
    content = base64.b64encode(text.encode(errors="backslashreplace")).decode()
    address = Html(f"data:application/octet-stream;base64,{content}")
    return element("a", label, href=address, download=name)
