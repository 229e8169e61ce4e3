"""The `symlink-metric` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...engine.errors import number_of
from ...engine.inputs.containers import pandas_rows
from ...engine.notices import collect_notices
from ...engine.report.markup import element, join
from ...engine.report.score_tables import score_tables
from ...engine.scorer import Scorer
from ..exports import one_line, to_csv, to_json, to_latex, to_markdown
from ..files import GoldFiles
from ..folders import open_path
from ..settings import GOLD, PREDICTIONS
from ..storage import File, FileError
from .arguments import make_parser, scorer_of, settings_of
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
                _score(arguments, scorer_of(arguments), shortfalls)
            else:
                _compare(arguments, scorer_of(arguments))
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


def _score(arguments: argparse.Namespace, scorer: Scorer, shortfalls: list[str]) -> None:
    (gold, *predictions), progress = _open(arguments)
    progress("Reading")
    reader = GoldFiles(gold, settings_of(arguments, scorer), has_both=not predictions)
    paired = reader.pair(next(iter(predictions), None))
    size = number_of(len(paired.gold), "example")
    progress(f"Scoring {size}")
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
        from ...engine.report.page import Report, page
        from ...engine.report.text_tables import label_tables

        analysis = paired.analyze(scorer)
        scores = analysis.scores
        shortfalls += check(scores)
        tables = score_tables(scorer.task, scores)
        tables += label_tables(analysis) if scorer.options.per_label else []
        if in_full or arguments.html:
            progress("Making the report")
            report = Report(analysis, arguments.group_by, _input_names(*_paths(arguments)))
            tables = report.tables() if in_full else tables
            if arguments.html:
                _write(arguments.html, page(report.whole()))
        if arguments.errors:
            _write(arguments.errors, to_csv(analysis.errors))
    else:  # which spares the import of pandas, the larger part of a small run
        scores = paired.compute(scorer)
        shortfalls += check(scores)
        tables = score_tables(scorer.task, scores)
    read = [
        f"Gold: {paired.describe(GOLD, scorer, scores)}",
        f"Predictions: {paired.describe(PREDICTIONS, scorer, scores)}",
    ]
    if arguments.json:
        _write("-", to_json(scores))
    if _prints_tables(arguments):
        print_tables(tables, [*read, f"{size}. {scorer.signature}"])
    else:
        say_what_was_read(read)


def _compare(arguments: argparse.Namespace, scorer: Scorer) -> None:
    from ...engine.analysis.comparison import compare_systems
    from ...engine.report.comparisons import comparison_table, verdicts

    (gold, *predictions), progress = _open(arguments)
    reader = GoldFiles(gold, settings_of(arguments, scorer), has_both=False)
    runs, read = {}, []
    for key, files in zip(system_paths(arguments.predictions), predictions):
        progress(f"Scoring {run_title(key)}")
        paired = reader.pair(files)
        runs[key] = analysis = paired.analyze(scorer)
        read = read or [f"Gold: {paired.describe(GOLD, scorer, analysis.scores)}"]
        read.append(f"{run_title(key)}: {paired.describe(PREDICTIONS, scorer, analysis.scores)}")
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
            report = Report(analysis, arguments.group_by, _input_names(arguments.gold, given))
            parts += [element("h2", run_title(key)), report.whole()]
        _write(arguments.html, page(join(parts)))
    for path, render in ((arguments.markdown, to_markdown), (arguments.latex, to_latex)):
        if path:
            _write(path, render(paper_table(comparison)))


def _input_names(gold: str, predictions: str | None = None) -> dict[str, str]:
    """Without their folders where that tells them apart, as a report is often passed on."""
    if predictions is None:
        return {"Gold and predictions": Path(gold).name or gold}
    names = [Path(path).name or path for path in (gold, predictions)]
    return dict(zip(("Gold", "Predictions"), names if len(set(names)) > 1 else (gold, predictions)))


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
