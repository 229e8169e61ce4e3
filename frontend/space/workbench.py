"""Score a visitor's input, and render the parts of the page that show the results."""

import base64
from dataclasses import dataclass

from ...engine.analysis.tables import Analysis
from ...engine.report.comparisons import comparison_html
from ...engine.report.markup import Html, element, join, note
from ...engine.report.page import Report, page
from ...engine.report.viewer import Viewer
from ...engine.scorer import Scorer
from ..exports import to_csv, to_json
from ..files import GoldFiles
from ..settings import GOLD, PREDICTIONS, ReadSettings
from .boxes import Settings
from .documents import Selection, document_page, filters
from .sides import MAX_BYTES, ROLES, Sides, check_sides, side_name, told_apart
from .snippet import python_snippet

_MAX_SHOWN_VALUE = 200


@dataclass
class Scored:
    parts: dict[str, Html]  # by the id of the element that each one fills
    viewer: Viewer  # for the other pages of documents


@dataclass
class _System:
    name: str
    analysis: Analysis
    gold_read: str  # what was read, in words
    predictions_read: str


def run(sides: Sides, settings: Settings) -> Scored:
    """Raises a ValueError that says what is wrong with the input, if anything is."""
    check_sides(sides)
    sides = told_apart(sides)
    systems = _analyze(sides, settings)
    first = systems["predictions"]
    inputs = _described(side_name(sides["gold"]), systems, settings)
    report = Report(first.analysis, settings.text("group_by") or None, inputs=inputs)
    comparison = None
    if "second" in systems:
        comparison = comparison_html({system.name: system.analysis for system in systems.values()})

    downloads = [
        _download("Scores as JSON", "scores.json", to_json(first.analysis.scores)),
        _download("Errors as CSV", "errors.csv", to_csv(first.analysis.errors)),
        _download("HTML report", "report.html", page(join([report.whole(), comparison]))),
    ]
    parts = {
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


def _analyze(sides: Sides, settings: Settings) -> dict[str, _System]:
    """By role, each system against the gold."""
    scorer = Scorer.of(settings.config, settings.options() | {"percent": True})
    reading = ReadSettings(
        settings.config, scorer.options, max_bytes=MAX_BYTES, **settings.reading()
    )
    gold = GoldFiles(sides["gold"], reading, has_both="predictions" not in sides)
    systems = {}
    for role in ("predictions", "second") if "second" in sides else ("predictions",):
        paired = gold.pair(sides.get(role))
        analysis = paired.analyze(scorer)
        systems[role] = _System(
            side_name(sides.get(role, sides["gold"])),
            analysis,
            paired.describe(GOLD, scorer, analysis.scores),
            paired.describe(PREDICTIONS, scorer, analysis.scores),
        )
    return systems


def _described(gold_name: str, systems: dict[str, _System], settings: Settings) -> dict[str, str]:
    """Which inputs the results are of, and under which options."""
    lines = {"Gold": f"{gold_name} ({systems['predictions'].gold_read})"}
    for role, system in systems.items():
        lines[ROLES[role]] = f"{system.name} ({system.predictions_read})"
    for title, value in settings.in_effect().items():
        lines[title] = value[:_MAX_SHOWN_VALUE] + "…" * (len(value) > _MAX_SHOWN_VALUE)
    return lines


def _download(label: str, name: str, text: str) -> Html:
    """The link carries the file, so the server keeps no copy."""
    content = base64.b64encode(text.encode(errors="backslashreplace")).decode()
    address = Html(f"data:application/octet-stream;base64,{content}")
    return element("a", label, href=address, download=name)
