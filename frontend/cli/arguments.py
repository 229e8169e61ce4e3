"""The command's flags, and the scorer and the reading settings that they stand for."""

import argparse
from typing import Any

from ...engine.options import DECLARATIONS, VERSION, Form, flag_of
from ...engine.scorer import Scorer
from ...engine.tasks.table import TASKS
from ..folders import open_path
from ..formats.table import FORMATS
from ..settings import (
    COLUMN_HELP,
    ENCODING_HELP,
    PREDICTION_COLUMN_HELP,
    SIDE_SETTINGS,
    ReadSettings,
)
from ..typed_options import choices_of, typed_list, typed_value
from .checks import typed_margin, typed_minimum

_FLAG_SETTINGS: dict[Form, dict[str, Any]] = {
    Form.FLAG: {"action": argparse.BooleanOptionalAction},
    Form.LIST: {"nargs": "*", "action": "extend", "metavar": "NAME"},
    Form.PAIRS: {"nargs": "+", "action": "extend", "metavar": "OLD=NEW"},
    Form.JSON: {"metavar": "FILE"},
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symlink-metric", description="Score entities, relations, tags and JSON records."
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    where = "a file, a folder or a zip archive"

    one = commands.add_parser("score", help="score one system")
    one.add_argument("gold", help=where)
    one.add_argument("predictions", nargs="?", help="leave out if the first file holds both sides")
    one.add_argument("--report", action="store_true", help="add intervals, errors and more tables")
    one.add_argument("--errors", metavar="FILE", help="write a row for each error as CSV")
    one.add_argument(
        "--fail-under",
        action="append",
        default=[],
        type=typed_minimum,
        metavar="KEY=VALUE",
        help="exit with 1 if this score is lower; from 0 to 1, or to 100 with --percent",
    )

    several = commands.add_parser(
        "compare", help="compare systems, and test them against the first"
    )
    several.add_argument("gold", help=where)
    several.add_argument(
        "predictions", nargs="+", help="for each system a path, or NAME=PATH,PATH for its runs"
    )
    for name in ("Markdown", "LaTeX"):
        help_text = f"write a table for a paper as {name}; alone or with -, to standard output"
        several.add_argument(
            f"--{name.lower()}", metavar="FILE", nargs="?", const="-", help=help_text
        )
    several.add_argument("--changes", metavar="FILE", help="write what was fixed and broken as CSV")
    several.add_argument(
        "--fail-if-worse",
        action="append",
        default=[],
        type=typed_margin,
        metavar="KEY[=MARGIN]",
        help="exit with 1 if a later system is behind the first on this score by more than that",
    )
    several.add_argument(
        "--scores",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY",
        help="the scores to compare, such as relation_overlap_f1; the first is the one tested",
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
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("--column", help=COLUMN_HELP, **columns)
    add("--prediction-column", help=PREDICTION_COLUMN_HELP, **columns)
    add("--encoding", default="utf-8", metavar="NAME", help=ENCODING_HELP)
    for name, help_text in SIDE_SETTINGS.items():
        add(flag_of(name), metavar="NAME", help=help_text)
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
            add(flag_of(name), help=declared.help, choices=choices)
        else:
            add(flag_of(name), help=declared.help, **settings)


def scorer_of(arguments: argparse.Namespace, config: str) -> Scorer:
    """Tables are always in percent, so only --json follows --percent."""
    given: dict[str, object] = {}
    for name, declared in DECLARATIONS.items():
        typed, origin = getattr(arguments, name), flag_of(name)
        if typed is None:
            continue
        if declared.form is Form.JSON:
            origin, typed = typed, open_path(typed)[0].text()
        elif isinstance(typed, list):
            typed = ",".join(typed)
        given[name] = typed if declared.form is Form.FLAG else typed_value(name, typed, origin)
    return Scorer.of(config, given | ({} if arguments.json else {"percent": True}))


def settings_of(arguments: argparse.Namespace, config: str) -> ReadSettings:
    scorer = scorer_of(arguments, config)
    return ReadSettings(
        config=scorer.task.config,
        options=scorer.options,
        format=arguments.format,
        column=tuple(typed_list(",".join(arguments.column))),
        prediction_column=tuple(typed_list(",".join(arguments.prediction_column))),
        encoding=arguments.encoding,
        **{name: getattr(arguments, name) for name in SIDE_SETTINGS},
    )
