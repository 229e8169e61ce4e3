"""What the Space does with a visitor's input. It knows nothing of Gradio."""

import base64
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...engine.options import DECLARATIONS, READING_OPTIONS, Options
from ...engine.report.comparisons import comparison_html
from ...engine.report.markup import Html, element, join
from ...engine.report.page import Report, note, page
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..exports import to_csv, to_json
from ..files import GoldFiles
from ..settings import GOLD, PREDICTIONS, ReadSettings
from ..storage import File
from ..typed_options import typed_list, typed_value

MAX_MEGABYTES = 20
ROLES = ("gold", "predictions", "second system")
_GUIDE_READING = (*READING_OPTIONS, "scheme", "suffix", "label_names", "ignore_labels")


@dataclass(frozen=True)
class Settings:
    """The form's values as typed. An option that `typed` lacks has its default."""

    config: str = "default"
    format: str = ""
    group_by: str = ""
    column: str = ""
    prediction_column: str = ""
    encoding: str = ""
    typed: Mapping[str, str | bool] = field(default_factory=dict)

    def reading(self) -> dict[str, Any]:
        """The settings for reading files that were filled in."""
        given = {
            "format": self.format,
            "column": tuple(typed_list(self.column)),
            "prediction_column": tuple(typed_list(self.prediction_column)),
            "encoding": self.encoding,
        }
        return {name: value for name, value in given.items() if value}

    def options(self) -> dict[str, Any]:
        """The task's options that differ from their defaults."""
        return {
            name: typed_value(name, typed, DECLARATIONS[name].title)
            if type(typed) is str
            else typed
            for name, typed in self.typed.items()
            if name in TASKS[self.config].option_names and typed != default_text(name)
        }


def default_text(name: str) -> str | bool:
    """What an option's box holds at first."""
    default = getattr(Options, name)
    return default if isinstance(default, bool) else ", ".join(default or ())


@dataclass
class Scored:
    report: Report
    comparison: Html
    downloads: Html
    snippet: str
    read: list[str]  # a line for each side, which says what was read


def check_size(files: Sequence[File], role: str) -> None:
    if sum(len(file.content) for file in files) > MAX_MEGABYTES * 1e6:
        raise ValueError(
            f"The {role} passes this page's limit of {MAX_MEGABYTES} MB. "
            "The symlink-metric command scores larger files."
        )


def run(sides: Sequence[Sequence[File]], settings: Settings) -> Scored:
    """`sides` holds the files of each of ROLES, none where the visitor gave none."""
    gold, predictions, second = sides
    if not gold:
        raise ValueError("Paste or upload the gold annotations, or load an example.")
    for files, role in zip(sides, ROLES):
        check_size(files, role)
    given = settings.options() | {"percent": True}
    scorer = Scorer.of(settings.config, given)
    limit = MAX_MEGABYTES * 1_000_000
    reading = ReadSettings(settings.config, scorer.options, max_bytes=limit, **settings.reading())
    reader = GoldFiles(gold, reading, has_both=not predictions)
    systems, read = {}, []
    for role, files in [(ROLES[1], predictions), *([(ROLES[2], second)] if second else [])]:
        paired = reader.pair(files)
        systems[role] = paired.analyze(scorer)
        scores = systems[role].scores
        read = read or [f"Gold: {paired.describe(GOLD, scorer, scores)}"]
        read.append(f"{role.capitalize()}: {paired.describe(PREDICTIONS, scorer, scores)}")

    analysis = systems[ROLES[1]]
    report = Report(analysis, settings.group_by.strip() or None)
    table = comparison_html(systems) if second else None
    downloads = [
        _download("Scores as JSON", "scores.json", "application/json", to_json(analysis.scores)),
        _download("Errors as CSV", "errors.csv", "text/csv", to_csv(analysis.errors)),
        _download("HTML report", "report.html", "text/html", page(join([table, report.whole()]))),
    ]
    return Scored(
        report,
        table or note("Add a second system to see whether the difference is significant."),
        element("p", *downloads, class_="sl-downloads"),
        _snippet(sides, settings, given),
        read,
    )


def _download(label: str, name: str, kind: str, text: str) -> Html:
    """The link carries the file, so the server keeps no copy that another visitor could reach."""
    content = base64.b64encode(text.encode(errors="backslashreplace")).decode()
    return element("a", label, href=Html(f"data:{kind};base64,{content}"), download=name)


def _snippet(sides: Sequence[Sequence[File]], settings: Settings, given: dict[str, Any]) -> str:
    paths = [
        (files[0].name if len(files) == 1 else role) if files else None
        for files, role in zip(sides, ROLES)
    ]
    chosen = settings.reading() | {k: v for k, v in given.items() if k in _GUIDE_READING}
    if settings.config != "default":
        chosen["config"] = settings.config
    reading = "".join(f", {name}={value!r}" for name, value in chosen.items())
    arguments = [] if settings.config == "default" else [repr(settings.config)]
    arguments += [f"{k}={v.__name__ if callable(v) else repr(v)}" for k, v in given.items()]
    lines = [
        "from symlink_metric import SymlinkMetric",
        "from symlink_metric.frontend import read_files",
        "",
        *([inspect.getsource(given["normalize"])] if "normalize" in given else []),
        f"metric = SymlinkMetric({', '.join(arguments)})",
        "# Save pasted text under these names. Several uploaded files go in a folder.",
        f"data = read_files({paths[0]!r}, {paths[1]!r}{reading})",
        "analysis = metric.analyze(**data)",
        "print(analysis.scores)",
        "print(analysis.intervals())",
    ]
    if group_by := settings.group_by.strip():
        lines.append(f"print(analysis.by_group({group_by!r}))")
    if paths[2]:
        lines += [
            f"second = read_files({paths[0]!r}, {paths[2]!r}{reading})",
            'systems = {"predictions": data["predictions"], "second": second["predictions"]}',
            'print(metric.compare(predictions=systems, references=data["references"]))',
        ]
    return "\n".join(lines)
