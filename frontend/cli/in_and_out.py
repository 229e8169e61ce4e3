"""What both commands do with their files: open the inputs, and write the outputs."""

import argparse
import sys
from functools import partial
from pathlib import Path

from ...engine.errors import FileError
from ...engine.reading.summary import Reading
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..files import GoldFiles, gold_of_fitting_task
from ..folders import open_path
from ..storage import File
from .arguments import settings_of
from .checks import Bound
from .system_paths import system_paths
from .terminal import Progress, tell

_LARGE_BYTES = 10_000_000
_DATA_SUFFIXES = (".json", ".jsonl", ".conll", ".zip", ".parquet", ".xlsx")
_OUTPUTS = ("html", "errors", "changes", "markdown", "latex")


def input_paths(arguments: argparse.Namespace) -> list[str]:
    if arguments.command == "compare":
        return [arguments.gold, *system_paths(arguments.predictions).values()]
    return [arguments.gold, *filter(None, [arguments.predictions])]


def check_outputs(arguments: argparse.Namespace) -> None:
    inputs = [
        Path(path).resolve()
        for path in [*input_paths(arguments), arguments.schema, arguments.seen_facts]
        if path
    ]
    outputs = [path for name in _OUTPUTS if (path := getattr(arguments, name, None))]
    for path in outputs:
        target = Path(path).resolve()
        # A flag that comes first takes the next file for its own, and that one may be data.
        is_data = target.suffix.lower() in _DATA_SUFFIXES
        if target in inputs or (target.exists() and (is_data or target.parent in inputs)):
            raise FileError(path, None, "this holds input, so it is not overwritten. Name another.")
    if len(set(outputs)) < len(outputs) or (arguments.json and "-" in outputs):
        raise ValueError("Two outputs would go to the same place. Give each its own file.")


def open_inputs(arguments: argparse.Namespace) -> tuple[list[list[File]], Progress]:
    opened = list(map(open_path, input_paths(arguments)))
    return opened, Progress(sum(len(f.content) for files in opened for f in files) > _LARGE_BYTES)


def prints_tables(arguments: argparse.Namespace) -> bool:
    """Not if another output goes to standard output."""
    return not arguments.json and "-" not in (getattr(arguments, n, None) for n in _OUTPUTS)


def gold_and_scorer(
    arguments: argparse.Namespace, files: list[File], has_both: bool
) -> tuple[GoldFiles, Scorer]:
    """The gold under the task that was named, or else under the one that fits it."""
    if arguments.config:
        gold = GoldFiles(files, settings_of(arguments, arguments.config), has_both)
    else:
        gold = gold_of_fitting_task(files, partial(settings_of, arguments), has_both)
    task = TASKS[gold.settings.config]
    if task.config != (arguments.config or "default"):
        tell("note", f"The gold holds {task.title}, so --{task.config} is taken.")
    return gold, Scorer(task, gold.settings.options)


def checked_options(arguments: argparse.Namespace, bounds: list[Bound]) -> dict[str, bool]:
    """The options under which checks see the scores. Tables have percent even if not asked to."""
    options = {"percent": bool(arguments.percent)}
    return options | ({"per_label": True} if any("/" in key for key, _ in bounds) else {})


def described_inputs(reading: Reading, gold: str, predictions: str | None = None) -> dict[str, str]:
    """What was read. A report is passed on, so files go without folders where they can."""
    paths, lines = (gold, predictions or gold), reading.lines()
    names = [Path(path).name or path for path in paths]
    for title, name in zip(
        ("Gold", "Predictions"), paths if predictions and len(set(names)) == 1 else names
    ):
        lines[title] = f"{name} ({lines[title]})"
    return lines


def write_output(path: str, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    if path == "-":
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise FileError(path, None, f"cannot be written: {error.strerror}.") from None
