"""The `symlink-metric` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...engine.errors import FileError, number_of
from ...engine.notices import collect_notices
from ...engine.reading.containers import pandas_rows
from ...engine.reading.summary import Reading
from ...engine.report.markup import element, join
from ...engine.report.score_tables import score_tables
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..exports import one_line, to_csv, to_json, to_latex, to_markdown
from ..files import GoldFiles, gold_of_fitting_task
from ..folders import open_path
from ..storage import File
from .arguments import make_parser, settings_of
from .minimums import shortfalls_of
from .system_paths import SystemKey, run_title, system_paths
from .terminal import Progress, print_tables, say_what_was_read, tell

if TYPE_CHECKING:
    from ...engine.analysis.comparison import SystemComparison
    from ...engine.analysis.tables import Analysis

_LARGE_BYTES = 10_000_000
_DATA_SUFFIXES = (".json", ".jsonl", ".conll", ".zip", ".parquet", ".xlsx")
_OUTPUTS = ("html", "errors", "markdown", "latex")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console takes all of Unicode
    problem = None
    shortfalls: list[str] = []  # filled before anything is printed, as the pipe may close
    with collect_notices() as notices:
        try:
            _check_outputs(arguments)
            if arguments.command == "score":
                _score(arguments, shortfalls)
            else:
                _compare(arguments)
        except BrokenPipeError:  # the reader, such as `head`, has what it wanted
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, ImportError) as error:
            problem = str(error)
        except KeyboardInterrupt:
            return 130
    for notice in notices:
        tell("warning", notice)
    if problem:
        tell("error", problem)
        return 2
    for shortfall in shortfalls:
        tell("error", shortfall)
    return 1 if shortfalls else 0


def _paths(arguments: argparse.Namespace) -> list[str]:
    if arguments.command == "compare":
        return [arguments.gold, *system_paths(arguments.predictions).values()]
    return [arguments.gold, *filter(None, [arguments.predictions])]


def _check_outputs(arguments: argparse.Namespace) -> None:
    inputs = [
        Path(path).resolve()
        for path in [*_paths(arguments), arguments.schema, arguments.seen_facts]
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


def _open(arguments: argparse.Namespace) -> tuple[list[list[File]], Progress]:
    opened = list(map(open_path, _paths(arguments)))
    return opened, Progress(sum(len(f.content) for files in opened for f in files) > _LARGE_BYTES)


def _prints_tables(arguments: argparse.Namespace) -> bool:
    """Not if another output goes to standard output."""
    return not arguments.json and "-" not in (getattr(arguments, n, None) for n in _OUTPUTS)


def _gold(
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


def _score(arguments: argparse.Namespace, shortfalls: list[str]) -> None:
    (gold_files, *systems), progress = _open(arguments)
    progress("Reading")
    gold, scorer = _gold(arguments, gold_files, has_both=not systems)
    predictions = gold.predictions(next(iter(systems), None))
    progress(f"Scoring {number_of(len(gold.rows), 'row')}")
    in_full = arguments.report or arguments.group_by
    check = partial(
        shortfalls_of,
        minimums=arguments.fail_under,
        has_percent=scorer.options.percent,
        wants_percent=bool(arguments.percent),
    )
    if (
        in_full
        or arguments.html
        or arguments.errors
        or (scorer.options.per_label and not arguments.json)
    ):
        from ...engine.analysis.tables import Analysis
        from ...engine.report.page import Report, page
        from ...engine.report.text_tables import label_tables

        analysis = Analysis(predictions, gold.rows, scorer)
        scores, reading = analysis.scores, analysis.reading
        shortfalls += check(scores)
        tables = score_tables(scorer.task, scores)
        tables += label_tables(analysis) if scorer.options.per_label else []
        if in_full or arguments.html:
            progress("Making the report")
            report = Report(analysis, arguments.group_by, _described(reading, *_paths(arguments)))
            tables = report.tables() if in_full else tables
            if arguments.html:
                _write(arguments.html, page(report.whole()))
        if arguments.errors:
            _write(arguments.errors, to_csv(analysis.errors))
    else:  # which spares the import of pandas, the larger part of a small run
        counts = scorer.count(predictions, gold.rows)
        scores, reading = scorer.result(counts), scorer.reading(counts)
        shortfalls += check(scores)
        tables = score_tables(scorer.task, scores)
    read = [f"{title}: {line}" for title, line in reading.lines().items()]
    if arguments.json:
        _write("-", to_json(scores))
    if _prints_tables(arguments):
        print_tables(tables, [*read, scorer.signature])
    else:
        say_what_was_read(read)


def _compare(arguments: argparse.Namespace) -> None:
    from ...engine.analysis.comparison import compare_systems
    from ...engine.analysis.tables import Analysis
    from ...engine.report.comparisons import comparison_table, verdicts

    (gold_files, *systems), progress = _open(arguments)
    gold, scorer = _gold(arguments, gold_files, has_both=False)
    runs, read = {}, []
    for key, files in zip(system_paths(arguments.predictions), systems):
        progress(f"Scoring {run_title(key)}")
        runs[key] = analysis = Analysis(gold.predictions(files), gold.rows, scorer)
        reading = analysis.reading
        read = read or [f"Gold: {reading.references}"]
        read.append(f"{run_title(key)}: {reading.predictions}. Paired by: {reading.paired_by}")
    draws = (arguments.resamples, arguments.seed, progress)
    if arguments.html or arguments.markdown or arguments.latex or not arguments.json:
        shown = {key: analysis.as_percent() for key, analysis in runs.items()}
        comparison = compare_systems(shown, *draws)
        _write_comparison(arguments, comparison, shown, progress)
        if _prints_tables(arguments):
            for sentence in verdicts(comparison):
                print(one_line(sentence), end="\n\n")
            print_tables([comparison_table(comparison)], [*read, comparison.scorer.signature])
    if not _prints_tables(arguments):
        say_what_was_read(read)
    if arguments.json:
        _write("-", to_json(pandas_rows(compare_systems(runs, *draws).frame())))


def _write_comparison(
    arguments: argparse.Namespace,
    comparison: SystemComparison,
    runs: dict[SystemKey, Analysis],
    progress: Progress,
) -> None:
    from ...engine.report.comparisons import compared_html, paper_table
    from ...engine.report.page import Report, page

    if arguments.html:
        parts = [compared_html(comparison)]
        for (key, analysis), given in zip(runs.items(), _paths(arguments)[1:]):
            progress(f"Making the report of {run_title(key)}")
            report = Report(
                analysis, arguments.group_by, _described(analysis.reading, arguments.gold, given)
            )
            parts += [element("h2", run_title(key)), report.whole()]
        _write(arguments.html, page(join(parts)))
    for path, render in ((arguments.markdown, to_markdown), (arguments.latex, to_latex)):
        if path:
            _write(path, render(paper_table(comparison)))


def _described(reading: Reading, gold: str, predictions: str | None = None) -> dict[str, str]:
    """What was read. A report is passed on, so files go without folders where they can."""
    paths, lines = (gold, predictions or gold), reading.lines()
    names = [Path(path).name or path for path in paths]
    for title, name in zip(
        ("Gold", "Predictions"), paths if predictions and len(set(names)) == 1 else names
    ):
        lines[title] = f"{name} ({lines[title]})"
    return lines


def _write(path: str, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    if path == "-":
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise FileError(path, None, f"cannot be written: {error.strerror}.") from None
