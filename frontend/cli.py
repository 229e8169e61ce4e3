"""The `symlink-metric` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.inputs.containers import pandas_rows
from ..engine.notices import collect_notices
from ..engine.options import DECLARATIONS, VERSION, Form
from ..engine.report.markup import element, join
from ..engine.report.score_tables import Table, score_tables
from ..engine.scorer import Scorer
from ..engine.tasks.table import TASKS
from .exports import to_csv, to_json, to_latex, to_markdown
from .files import FORMATS, read_pair
from .storage import File, FileError, open_path
from .terminal import Progress, print_tables, tell
from .typed_options import choices_of, typed_value

if TYPE_CHECKING:
    from ..engine.analysis.tables import Analysis

_LARGE_BYTES = 10_000_000
_OUTPUTS = ("html", "errors", "markdown", "latex")
_FLAG_SETTINGS: dict[Form, dict[str, Any]] = {
    Form.FLAG: {"action": "store_true", "default": None},
    Form.LIST: {"nargs": "*", "action": "extend", "metavar": "NAME"},
    Form.PAIRS: {"nargs": "+", "action": "extend", "metavar": "OLD=NEW"},
    Form.JSON: {"metavar": "FILE"},
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console takes all of Unicode
    problem = None
    with collect_notices() as notices:
        try:
            _check_outputs(arguments)
            arguments.run(arguments, _scorer(arguments))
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
    add = command.add_mutually_exclusive_group().add_argument
    for config, task in list(TASKS.items())[1:]:
        add(
            f"--{config}",
            dest="config",
            action="store_const",
            const=config,
            help=f"score {task.title}",
        )

    add = command.add_argument_group("options of the metric").add_argument
    for name, declared in DECLARATIONS.items():
        settings = _FLAG_SETTINGS.get(declared.form, {})
        if choices := choices_of(name):
            add(_flag_of(name), help=declared.help, choices=choices)
        else:
            add(_flag_of(name), help=declared.help, **settings)


def _flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _scorer(arguments: argparse.Namespace) -> Scorer:
    """Tables are always in percent, so only --json follows --percent."""
    given: dict[str, object] = {}
    for name, declared in DECLARATIONS.items():
        typed, origin = getattr(arguments, name), _flag_of(name)
        if typed is None:
            continue
        if declared.form is Form.JSON:
            origin, typed = typed, open_path(typed)[0].text()
        elif isinstance(typed, list):
            typed = ",".join(typed)
        given[name] = typed if declared.form is Form.FLAG else typed_value(name, typed, origin)
    return Scorer.of(arguments.config, given | ({} if arguments.json else {"percent": True}))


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


def _score(arguments: argparse.Namespace, scorer: Scorer) -> None:
    (gold, *predictions), progress = _open(arguments)
    progress("Reading")
    paired = read_pair(
        gold, next(iter(predictions), None), arguments.format, arguments.config == "records"
    )
    progress(f"Scoring {len(paired.gold):,} examples")
    in_full = arguments.report or arguments.group_by
    if (
        in_full
        or arguments.html
        or arguments.errors
        or (scorer.options.per_label and not arguments.json)
    ):
        from ..engine.report.page import Report, page
        from ..engine.report.text_tables import label_tables

        analysis = paired.analyze(scorer)
        scores = analysis.scores
        tables = score_tables(scorer.task, scores)
        tables += label_tables(analysis) if scorer.options.per_label else []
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
            scores = scorer.compute(**paired.inputs())
        tables = score_tables(scorer.task, scores)
    if arguments.json:
        _write("-", to_json(scores))
    elif "-" not in (arguments.html, arguments.errors):
        print_tables(tables, f"{len(paired.gold):,} examples. {scorer.signature}")


def _compare(arguments: argparse.Namespace, scorer: Scorer) -> None:
    from ..engine.analysis.comparison import compare_systems
    from ..engine.report.comparisons import comparison_table

    (gold, *predictions), progress = _open(arguments)
    systems = {}
    for name, files in zip(_system_names(arguments.predictions), predictions):
        progress(f"Scoring {name}")
        paired = read_pair(gold, files, arguments.format, arguments.config == "records")
        systems[name] = paired.analyze(scorer)
    draws = (arguments.resamples, arguments.seed, progress)
    shown = {name: analysis.as_percent() for name, analysis in systems.items()}
    if arguments.html or arguments.markdown or arguments.latex or not arguments.json:
        table = comparison_table(compare_systems(shown, *draws), scorer.task)
        _show_comparison(arguments, table, shown, progress)
    if arguments.json:
        _write("-", to_json(pandas_rows(compare_systems(systems, *draws))))


def _show_comparison(
    arguments: argparse.Namespace, table: Table, systems: "dict[str, Analysis]", progress: Progress
) -> None:
    from ..engine.report.page import Report, page, table_html

    if arguments.html:
        parts = [table_html(table)]
        for name, analysis in systems.items():
            progress(f"Making the report of {name}")
            parts += [element("h2", name), Report(analysis, arguments.group_by).whole()]
        _write(arguments.html, page(join(parts)))
    for path, render in ((arguments.markdown, to_markdown), (arguments.latex, to_latex)):
        if path:
            _write(path, render(table))
    if not arguments.json and "-" not in (arguments.html, arguments.markdown, arguments.latex):
        print_tables([table], next(iter(systems.values())).signature)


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
