"""The Space's page: a Gradio form around the workbench."""

import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
import gradio.themes as themes

from ...engine.notices import collect_notices
from ...engine.options import DECLARATIONS, Form
from ...engine.report.markup import element, join
from ...engine.report.page import section
from ...engine.report.style import STYLE
from ...engine.report.viewer import PAGE_SIZE
from ...engine.tasks.table import TASKS
from ..formats.table import FORMATS
from ..settings import COLUMN_HELP, ENCODING_HELP, PREDICTION_COLUMN_HELP
from ..storage import File
from ..typed_options import choices_of
from .workbench import MAX_MEGABYTES, ROLES, Scored, Settings, check_size, default_text, run

_UPLOAD_SECONDS = 60
_SESSION_SECONDS = 3600
_MAX_LABEL_CHOICES = 500
_FIXED = ("per_label", "percent")  # the page always shows both
_EXAMPLES = {
    "Symlink": ("symlink", ".json", Settings()),
    "BIO tags": ("tags", ".conll", Settings()),
    "Generated triples": ("triples", ".jsonl", Settings(typed={"normalize": "lower"})),
    "Relation labels": ("labels", ".jsonl", Settings("labels")),
    "JSON records": ("records", ".jsonl", Settings("records")),
    "Coreference": ("coreference", ".jsonl", Settings("coreference")),
}
_HINTS = (
    "Paste Symlink JSON, JSON Lines, CoNLL columns, CSV or DyGIE++ lines.",
    "Leave empty if the gold file holds the predictions too.",
    "Optional: it is tested against the first.",
)
_CSS = """
.gradio-container { width: 100%; max-width: 1500px !important; margin: auto; }
.gradio-container .html-container { padding: 0; }
#messages:not(:has(p)) { display: none; }
#read p { margin: 0; }
#results .sl > h3:first-child { margin-top: 0; }
.main.app { padding-inline: clamp(10px, 2.5vw, 32px) !important; }
.source textarea::placeholder { color: var(--body-text-color); opacity: .75; }
.source textarea { font: 12px/1.4 ui-monospace, monospace; }
.sl .sl-downloads { display: flex; flex-wrap: wrap; gap: 10px; }
.sl .sl-downloads a { border: 1px solid var(--line); border-radius: 8px; padding: 8px 16px;
  background: var(--wash); color: inherit; text-decoration: none; font-weight: 600; }
"""


@dataclass
class Visit:
    """All that the server holds of one visitor, in memory."""

    uploads: list[list[File]] = field(default_factory=lambda: [[] for _ in ROLES])
    result: Scored | None = None
    page: int = 0
    example: list[str] = field(default_factory=list)  # the texts of the example last loaded


class Page:
    def __init__(self, examples: Path) -> None:
        self._examples = examples
        cleaning = (_UPLOAD_SECONDS // 2, _UPLOAD_SECONDS)
        with gr.Blocks(
            title="Symlink metric", analytics_enabled=False, delete_cache=cleaning, fill_width=True
        ) as self.blocks:
            self.visit = gr.State(Visit(), time_to_live=_SESSION_SECONDS)
            gr.Markdown(
                "# Symlink metric\nScore entities, relations, tags, generated triples and JSON "
                "records, and see why the score is what it is."
            )
            with gr.Row():
                self.example_buttons = {
                    name: gr.Button(f"Example: {name}", size="md", min_width=150)
                    for name in _EXAMPLES
                }
            with gr.Row():
                with gr.Column(scale=1, min_width=300):
                    self._lay_out_inputs()
                with gr.Column(scale=2, min_width=300):
                    self._lay_out_results()
            self._connect()

    def _lay_out_inputs(self) -> None:
        self.boxes, self.uploaders, self.clearers = [], [], []
        for role, hint, lines in zip(ROLES, _HINTS, (5, 5, 2)):
            with gr.Group():
                size: dict[str, Any] = {"lines": lines, "max_lines": lines, "autoscroll": False}
                box = gr.Textbox(
                    label=role.capitalize(), placeholder=hint, elem_classes="source", **size
                )
                self.boxes.append(box)
                with gr.Row():
                    button: dict[str, Any] = {"size": "sm", "min_width": 80}
                    upload = gr.UploadButton(
                        f"Upload {role}", file_count="multiple", scale=2, **button
                    )
                    self.uploaders.append(upload)
                    self.clearers.append(gr.Button("Clear", scale=1, **button))
        self.score_button = gr.Button("Score", variant="primary")
        with gr.Accordion("Options", open=False):
            self._lay_out_options()
        gr.Markdown(
            f"Files or a zip, up to {MAX_MEGABYTES} MB a side. Uploads leave the server's disk "
            "within two minutes, and no other visitor sees them."
        )

    def _lay_out_options(self) -> None:
        tasks = [(task.title, config) for config, task in TASKS.items()]
        self.task = gr.Dropdown(tasks, value="default", label="Task")
        formats = [("Recognise", ""), *zip(FORMATS, FORMATS)]
        self.format = gr.Dropdown(formats, value="", label="Format")
        self.group_by = gr.Textbox(label="Group by", placeholder="topic")
        self.reading = [
            gr.Textbox(label="Tag column", info=COLUMN_HELP),
            gr.Textbox(label="Prediction column", info=PREDICTION_COLUMN_HELP),
            gr.Textbox(label="Encoding", info=ENCODING_HELP),
        ]
        self.options = {name: _option_box(name) for name in DECLARATIONS if name not in _FIXED}
        self.settings: list[Any] = [self.task, self.format, self.group_by, *self.reading]
        self.settings += self.options.values()

    def _lay_out_results(self) -> None:
        def html(name: str) -> gr.HTML:
            return gr.HTML(elem_id=name, padding=False)

        self.messages = html("messages")
        with gr.Column(elem_id="results") as self.results:
            self.parts = {"headline": html("headline")}
            self.read = html("read")
            with gr.Tabs():
                for title, name in (
                    ("Scores", "scores"),
                    ("Labels", "breakdown"),
                    ("Thresholds", "thresholds"),
                ):
                    with gr.Tab(title):
                        self.parts[name] = html(name)
                with gr.Tab("Documents"):
                    with gr.Row():
                        self.kind = _filter("Kind of error")
                        self.label = _filter("Label")
                    with gr.Row(equal_height=True):
                        self.previous = gr.Button("Previous", size="sm", min_width=70)
                        self.position = html("position")
                        self.next = gr.Button("Next", size="sm", min_width=70)
                    self.documents = html("documents")
                with gr.Tab("Compare"):
                    self.comparison = html("comparison")
                with gr.Tab("Export"):
                    self.downloads = html("downloads")
                    self.snippet = gr.Code(
                        language="python",
                        label="The same in Python",
                        wrap_lines=True,
                        elem_id="snippet",
                    )

    def _connect(self) -> None:
        viewer = [self.documents, self.position, self.previous, self.next]
        shown = [self.messages, self.results, *self.parts.values(), self.kind, self.label, *viewer]
        shown += [self.read, self.comparison, self.downloads, self.snippet]
        form = [self.visit, *self.boxes, *self.settings]
        private: dict[str, Any] = {"api_visibility": "private", "concurrency_limit": 4}
        scoring: dict[str, Any] = private | {"show_progress_on": self.parts["headline"]}

        self.score_button.click(self._score, form, [*shown, self.visit, self.boxes[2]], **scoring)
        starts = [(self.blocks.load, next(iter(_EXAMPLES)))]
        starts += [(button.click, name) for name, button in self.example_buttons.items()]
        for start, name in starts:
            start(partial(self._load_example, name), self.visit, [*form, *shown], **scoring)
        for side, box in enumerate(self.boxes):
            changed = [self.visit, box, self.messages]
            upload = self.uploaders[side]
            upload.upload(partial(_keep_upload, side), [self.visit, upload], changed, **private)
            self.clearers[side].click(partial(_keep_upload, side), self.visit, changed, **private)
        self.task.change(self._show_options, self.task, list(self.options.values()), **private)
        filters = [self.visit, self.kind, self.label]
        turns = [(self.kind.input, 0), (self.label.input, 0), (self.previous.click, -1)]
        for event, step in [*turns, (self.next.click, 1)]:
            event(partial(self._turn, step), filters, viewer, show_progress="hidden", **private)

    def _show_options(self, config: str) -> list[Any]:
        return [gr.update(visible=name in TASKS[config].option_names) for name in self.options]

    def _load_example(self, name: str, visit: Visit) -> dict[Any, Any]:
        folder, suffix, settings = _EXAMPLES[name]
        paths = [
            self._examples / folder / f"{n}{suffix}" for n in ("gold", "predictions", "second")
        ]
        texts = [path.read_text("utf-8") for path in paths]
        typed = {name: default_text(name) for name in self.options} | dict(settings.typed)
        if (schema := self._examples / folder / "schema.json").exists():
            typed["schema"] = schema.read_text("utf-8")
        values: list[Any] = [settings.config, settings.format, settings.group_by]
        values += [settings.column, settings.prediction_column, settings.encoding, *typed.values()]
        visit.uploads, visit.example = [[] for _ in ROLES], texts
        boxes = zip(self.boxes, texts, _HINTS)
        form = {box: gr.update(value=text, placeholder=hint) for box, text, hint in boxes}
        form |= dict(zip(self.settings, values))
        return form | self._score(visit, *texts, *values)

    def _score(self, visit: Visit, *form: Any) -> dict[Any, Any]:
        texts = list(form[: len(ROLES)])
        values = [_stripped(value) for value in form[len(ROLES) :]]
        config, format, group_by, column, prediction_column, encoding, *typed = values
        # The example's second system has nothing to do with a visitor's own gold.
        is_left_over = texts[2:] == visit.example[2:] and texts[0] != visit.example[0]
        if is_left_over:
            texts[2] = ""
        kept = {self.visit: visit} | ({self.boxes[2]: ""} if is_left_over else {})
        sides = [
            [File(role, text.encode(errors="replace"), "utf-8")]
            if text and text.strip()
            else uploads
            for role, text, uploads in zip(ROLES, texts, visit.uploads)
        ]
        settings = Settings(
            config,
            format,
            group_by,
            column,
            prediction_column,
            encoding,
            dict(zip(self.options, typed)),
        )
        visit.result = None
        with collect_notices() as notices:
            try:
                visit.result = result = run(sides, settings)
            except ValueError as error:
                # Old scores beside new input would pass for its scores.
                hidden = kept | {self.results: gr.update(visible=False)}
                return hidden | {self.messages: _messages(notices, str(error))}
        viewer = result.report.viewer
        kinds = [(kind.replace("_", " "), kind) for kind in viewer.kinds]
        labels = [(label, label) for label in viewer.labels[:_MAX_LABEL_CHOICES] if label]
        if chosen := settings.options():  # the form that shows them is usually folded away
            notices.append(f"Options in effect: {', '.join(chosen).replace('_', ' ')}.")
        return kept | {
            self.messages: _messages(notices),
            self.results: gr.update(visible=True),
            **{part: section(getattr(result.report, name)) for name, part in self.parts.items()},
            self.kind: gr.update(choices=[("Any", ""), *kinds], value=""),
            self.label: gr.update(choices=[("Any", ""), *labels], value=""),
            **self._turn(0, visit, "", ""),
            self.read: section(
                join([element("p", line, class_="sl-note") for line in result.read])
            ),
            self.comparison: section(result.comparison),
            self.downloads: section(result.downloads),
            self.snippet: result.snippet,
        }

    def _turn(self, step: int, visit: Visit, kind: str, label: str) -> dict[Any, Any]:
        """Move by `step` pages, or back to the first page if it is 0."""
        if visit.result is None:
            return {self.documents: _messages([], "This session has expired. Press Score again.")}
        viewer, chosen = visit.result.report.viewer, (kind or None, label or None)
        examples = viewer.ranked(*chosen)
        pages = max(1, math.ceil(len(examples) / PAGE_SIZE))
        visit.page = page = min(max(visit.page + step, 0), pages - 1) if step else 0
        position = f"Page {page + 1} of {pages}, worst first"
        return {
            self.documents: section(viewer.show(examples[page * PAGE_SIZE :][:PAGE_SIZE], *chosen)),
            self.position: section(element("div", position, style="text-align: center")),
            self.previous: gr.update(interactive=page > 0),
            self.next: gr.update(interactive=page < pages - 1),
        }


def _stripped(value: Any) -> Any:
    return value if isinstance(value, bool) else (value or "").strip()


def _option_box(name: str) -> Any:
    declared = DECLARATIONS[name]
    shared: dict[str, Any] = {"label": declared.title, "info": declared.help}
    shared |= {"value": default_text(name), "visible": name in TASKS["default"].option_names}
    if declared.form is Form.FLAG:
        return gr.Checkbox(**shared)
    if choices := choices_of(name):
        return gr.Dropdown([("Default", ""), *zip(choices, choices)], **shared)
    if declared.form is Form.JSON:
        return gr.Textbox(lines=4, max_lines=10, elem_classes="source", **shared)
    return gr.Textbox(**shared)


def _filter(label: str) -> gr.Dropdown:
    return gr.Dropdown([("Any", "")], value="", label=label, min_width=120, interactive=True)


def _keep_upload(side: int, visit: Visit, paths: list[str] | None = None) -> tuple[Any, ...]:
    """Hold a side's files in memory in place of its text. With no files, clear the side."""
    files = sorted(File(Path(path).name, Path(path).read_bytes()) for path in paths or ())
    try:
        check_size(files, ROLES[side])
    except ValueError as error:
        return visit, gr.skip(), _messages([], str(error))
    visit.uploads[side] = files
    names = ", ".join(file.name for file in files)
    hint = f"Using {names}. Text typed here takes its place." if files else _HINTS[side]
    stale = _messages(["The input has changed. Press Score to bring the results up to date."])
    return visit, gr.update(value="", placeholder=hint), stale


def _messages(notices: list[str], problem: str | None = None) -> str:
    alert = problem and element("p", problem, class_="sl-problem", role="alert")
    return section(join([alert, *(element("p", text, class_="sl-notice") for text in notices)]))


def launch(examples: Path) -> None:
    fonts = ["system-ui", "sans-serif"]  # the default theme fetches its fonts
    theme = themes.Default(primary_hue="blue", font=fonts, font_mono=["ui-monospace", "monospace"])
    Page(examples).blocks.launch(
        theme=theme,
        css=STYLE + _CSS,
        share=False,
        max_file_size=MAX_MEGABYTES * 1_000_000,
        footer_links=[],
        enable_monitoring=False,
        ssr_mode=False,
    )
