"""What the Space does with a visitor's input. It knows nothing of Gradio."""

import base64
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..analysis import compare_systems
from ..markup import Html, element, join
from ..options import COREFERENCE, Options
from ..report import Report, note, page, table_html
from ..report_tables import comparison_table
from .exports import to_csv, to_json
from .files import read_pair
from .json_files import read_schema
from .normalizers import NORMALIZERS
from .storage import File

MAX_MEGABYTES = 20
ROLES = ("gold", "predictions", "second system")


@dataclass(frozen=True)
class Settings:
    """The form's options as typed, in the form's order."""

    records: bool = False
    format: str = ""
    normalize: str = ""
    group_by: str = ""
    symmetric: str = ", ".join(COREFERENCE)
    ignore_labels: str = ""
    threshold: str = ""
    label_names: str = ""
    scheme: str = ""
    suffix: bool = False
    match_text: bool = False
    schema: str = ""
    ordered_lists: bool = False

    def options(self) -> dict[str, Any]:
        """The metric's options that differ from their defaults."""
        given: dict[str, Any] = {"normalize": NORMALIZERS.get(self.normalize)}
        if self.records:
            schema = read_schema("schema", self.schema) if self.schema.strip() else None
            given |= {"schema": schema, "ordered_lists": self.ordered_lists or None}
        else:
            symmetric = _labels(self.symmetric)
            given |= {
                "symmetric": None if symmetric == list(COREFERENCE) else symmetric,
                "ignore_labels": _labels(self.ignore_labels) or None,
                "threshold": _number(self.threshold),
                "label_names": _labels(self.label_names) or None,
                "scheme": self.scheme or None,
                "suffix": self.suffix or None,
                "match": "text" if self.match_text else None,
            }
        return {name: value for name, value in given.items() if value is not None}


def _labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",") if label.strip()]


def _number(text: str) -> float | None:
    try:
        return float(text) if text.strip() else None
    except ValueError:
        raise ValueError(f"The threshold must be a number such as 0.5, not {text!r}.") from None


@dataclass
class Result:
    report: Report
    comparison: Html
    downloads: Html
    snippet: str


def check_size(files: Sequence[File], role: str) -> None:
    if sum(len(file.content) for file in files) > MAX_MEGABYTES * 1e6:
        raise ValueError(
            f"The {role} passes this page's limit of {MAX_MEGABYTES} MB. "
            "The symlink-metric command scores larger files."
        )


def run(sides: Sequence[Sequence[File]], settings: Settings) -> Result:
    """`sides` holds the files of each of ROLES, none where the visitor gave none."""
    gold, predictions, second = sides
    if not gold:
        raise ValueError("Paste or upload the gold annotations, or load an example.")
    for files, role in zip(sides, ROLES):
        check_size(files, role)
    given = settings.options() | {"percent": True}
    options = Options("records" if settings.records else "default").updated(given)
    systems = {}
    for role, files in [(ROLES[1], predictions), *([(ROLES[2], second)] if second else [])]:
        limit = MAX_MEGABYTES * 1_000_000
        paired = read_pair(gold, files or None, settings.format or None, settings.records, limit)
        systems[role] = paired.analyze(options)

    analysis = systems[ROLES[1]]
    report = Report(analysis, settings.group_by.strip() or None)
    table = table_html(comparison_table(compare_systems(systems), True)) if second else None
    downloads = [
        _download("Scores as JSON", "scores.json", "application/json", to_json(analysis.scores)),
        _download("Errors as CSV", "errors.csv", "text/csv", to_csv(analysis.errors)),
        _download("HTML report", "report.html", "text/html", page(join([table, report.whole()]))),
    ]
    return Result(
        report,
        table or note("Add a second system to see whether the difference is significant."),
        element("p", *downloads, class_="sl-downloads"),
        _snippet(sides, settings, given),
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
    reading = f", format={settings.format!r}" * bool(settings.format)
    reading += ", records=True" * settings.records
    arguments = ['"records"'] * settings.records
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
