"""The `symlink-metric` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..containers import pandas_rows
from ..markup import element, join
from ..notices import collect_notices
from ..options import SCHEMES, VERSION, Options
from ..report_tables import comparison_table, label_tables, score_tables
from ..scoring import score
from .exports import to_csv, to_json, to_latex, to_markdown
from .files import FORMATS, read_pair
from .json_files import read_schema
from .normalizers import NORMALIZERS
from .storage import File, FileError, open_path
from .terminal import Progress, print_tables, tell

_LARGE_BYTES = 10_000_000
_OUTPUTS = ("html", "errors", "markdown", "latex")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console takes all of Unicode
    problem = None
    with collect_notices() as notices:
        try:
            _check_outputs(arguments)
            arguments.run(arguments, _options(arguments))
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
    return 2 if problem else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symlink-metric", description="Score entities, relations, tags and JSON records."
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    where = "a file, a folder or a zip archive"

    one = commands.add_parser("score", help="score one system")
    one.set_defaults(run=_score)
    one.add_argument("gold", help=where)
    one.add_argument("predictions", nargs="?", help="leave out if the first file holds both sides")
    one.add_argument("--report", action="store_true", help="add intervals, errors and more tables")
    one.add_argument("--errors", metavar="FILE", help="write a row for each error as CSV")

    several = commands.add_parser(
        "compare", help="compare systems, and test them against the first"
    )
    several.set_defaults(run=_compare)
    several.add_argument("gold", help=where)
    several.add_argument("predictions", nargs="+")
    for name in ("Markdown", "LaTeX"):
        help_text = f"write the table as {name}; alone or with -, to standard output"
        several.add_argument(
            f"--{name.lower()}", metavar="FILE", nargs="?", const="-", help=help_text
        )
    several.add_argument("--resamples", type=int, default=1000, metavar="N", help="default: 1000")
    several.add_argument("--seed", type=int, default=0, help="default: 0")

    for command in (one, several):
        _add_shared(command)
    return parser


def _add_shared(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--json", action="store_true", help="print what the Python call returns, and nothing else")
    add("--html", metavar="FILE", help="write the report as one self-contained page")
    add("--group-by", metavar="FIELD", help="the report's groups; default: topic")
    add("--format", choices=FORMATS, help="needed only when the content is ambiguous")
    add("--records", action="store_true", help="score JSON records")

    add = command.add_argument_group("options of the metric").add_argument
    labels: dict[str, Any] = {"nargs": "*", "action": "extend", "metavar": "LABEL"}
    flag: dict[str, Any] = {"action": "store_true", "default": None}
    add("--symmetric", **labels, help="relations whose direction is ignored; none if left empty")
    add("--ignore-labels", **labels, help="drop these from both sides")
    add("--threshold", type=float, help="drop predictions with a lower score")
    add("--match", choices=["text"], help="compare mentions by text, not by offsets")
    add("--normalize", choices=NORMALIZERS, help="lower the case; compact also drops spaces and _")
    add("--scheme", choices=SCHEMES, help="read tags strictly")
    add("--suffix", **flag, help="tags look like PER-B")
    add("--label-names", **labels, help="the tags that integer tags stand for")
    add("--schema", metavar="FILE", help="a JSON Schema that records should satisfy")
    add("--ordered-lists", **flag, help="pair the items of a record's lists by position")
    add("--per-label", **flag, help="add scores for each label")
    add("--percent", **flag, help="give --json scores from 0 to 100; tables always are")


def _options(arguments: argparse.Namespace) -> Options:
    names = vars(Options()).keys() & vars(arguments).keys()
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    for name, value in given.items():
        if isinstance(value, list):
            given[name] = [label for item in value for label in item.split(",") if label]
    if "normalize" in given:
        given["normalize"] = NORMALIZERS[given["normalize"]]
    if "schema" in given and arguments.records:
        file = open_path(given["schema"])[0]
        given["schema"] = read_schema(file.name, file.text())
    return Options("records" if arguments.records else "default").updated(given)


def _paths(arguments: argparse.Namespace) -> list[str]:
    given = arguments.predictions
    return [arguments.gold, *(given if isinstance(given, list) else [given] if given else [])]


def _check_outputs(arguments: argparse.Namespace) -> None:
    inputs = [Path(path).resolve() for path in [*_paths(arguments), arguments.schema] if path]
    outputs = [path for name in _OUTPUTS if (path := getattr(arguments, name, None))]
    for path in outputs:
        target = Path(path).resolve()
        # A flag that comes first takes the next file for its own, and that one may be data.
        is_data = target.suffix.lower() in (".json", ".jsonl", ".conll", ".zip")
        if target in inputs or (target.exists() and (is_data or target.parent in inputs)):
            raise FileError(path, None, "this holds input, so it is not overwritten. Name another.")
    if len(set(outputs)) < len(outputs) or (arguments.json and "-" in outputs):
        raise ValueError("Two outputs would go to the same place. Give each its own file.")


def _open(arguments: argparse.Namespace) -> tuple[list[list[File]], Progress]:
    opened = list(map(open_path, _paths(arguments)))
    return opened, Progress(sum(len(f.content) for files in opened for f in files) > _LARGE_BYTES)


def _score(arguments: argparse.Namespace, options: Options) -> None:
    (gold, *predictions), progress = _open(arguments)
    progress("Reading")
    paired = read_pair(gold, next(iter(predictions), None), arguments.format, arguments.records)
    progress(f"Scoring {len(paired.gold):,} examples")
    in_full = arguments.report or arguments.group_by
    if in_full or arguments.html or arguments.errors or (options.per_label and not arguments.json):
        from ..report import Report, page

        analysis = paired.analyze(options)
        scores = analysis.scores
        tables = score_tables(scores, options.percent)
        tables += label_tables(analysis) if options.per_label else []
        if in_full or arguments.html:
            progress("Making the report")
            report = Report(analysis, arguments.group_by)
            tables = report.tables() if in_full else tables
            if arguments.html:
                _write(arguments.html, page(report.whole()))
        if arguments.errors:
            _write(arguments.errors, to_csv(analysis.errors))
    else:  # which spares the import of pandas, the larger part of a small run
        with paired.locating():
            scores = score(**paired.inputs(), options=options)
        tables = score_tables(scores, options.percent)
    if arguments.json:
        _write("-", to_json(scores))
    elif "-" not in (arguments.html, arguments.errors):
        print_tables(tables, f"{len(paired.gold):,} examples. {_signature(options)}")


def _compare(arguments: argparse.Namespace, options: Options) -> None:
    from ..analysis import compare_systems
    from ..report import Report, page, table_html

    (gold, *predictions), progress = _open(arguments)
    systems = {}
    for name, files in zip(_system_names(arguments.predictions), predictions):
        progress(f"Scoring {name}")
        paired = read_pair(gold, files, arguments.format, arguments.records)
        systems[name] = paired.analyze(options)
    comparison = compare_systems(systems, arguments.resamples, arguments.seed, progress)
    table = comparison_table(comparison, options.percent)
    if arguments.html:
        parts = [table_html(table)]
        for name, analysis in systems.items():
            progress(f"Making the report of {name}")
            parts += [element("h2", name), Report(analysis, arguments.group_by).whole()]
        _write(arguments.html, page(join(parts)))
    for path, render in ((arguments.markdown, to_markdown), (arguments.latex, to_latex)):
        if path:
            _write(path, render(table))
    if arguments.json:
        _write("-", to_json(pandas_rows(comparison)))
    elif "-" not in (arguments.html, arguments.markdown, arguments.latex):
        print_tables([table], _signature(options))


def _signature(options: Options) -> str:
    return replace(options, percent=True).signature


def _system_names(paths: list[str]) -> list[str]:
    for names in ([Path(path).stem for path in paths], paths):
        if len(set(names)) == len(paths):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]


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
