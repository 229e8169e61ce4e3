"""A Python program and a command that give the figures on screen."""

import inspect
import shlex

from .boxes import BOXES, Settings
from .sides import Sides


def python_snippet(sides: Sides, settings: Settings) -> str:
    options = settings.options() | {"percent": True}
    config = [] if settings.config == "default" else [repr(settings.config)]
    reading = [f"config={name}" for name in config]
    reading += [f"{name}={value!r}" for name, value in settings.reading().items()]
    paths, advice = _paths(sides)

    def read(role: str) -> str:
        arguments = [repr(paths["gold"]), repr(paths.get(role)), *reading, "**options"]
        return f"read_files({', '.join(arguments)})"

    lines = [
        "from symlink_metric import SymlinkMetric",
        "from symlink_metric.frontend import read_files",
        "",
        *(inspect.getsource(value) for value in options.values() if callable(value)),
        "options = {",
        *(f"    {name!r}: {_literal(value)}," for name, value in options.items()),
        "}",
        f"metric = SymlinkMetric({', '.join([*config, '**options'])})",
        *advice,
        f"data = {read('predictions')}",
        "analysis = metric.analyze(**data)",
        "print(analysis.scores)",
        "print(analysis.intervals())",
    ]
    if group_by := settings.text("group_by"):
        lines.append(f"print(analysis.by_group({group_by!r}))")
    if "second" in sides:
        lines += [
            f"second = {read('second')}",
            'systems = {"predictions": data["predictions"], "second": second["predictions"]}',
            'print(metric.compare(predictions=systems, references=data["references"]))',
        ]
    return "\n".join(lines) + "\n"


def command_line(sides: Sides, settings: Settings) -> str:
    """The command that scores the same input. A box of JSON stands there as a file."""
    words = ["symlink-metric", "compare" if "second" in sides else "score"]
    words += _paths(sides)[0].values()
    for name, value in settings.changed().items():
        flag = name.replace("_", "-")
        if name == "task":
            words.append(f"--{value}")
        elif isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif BOXES[name].holds_json:
            words += [f"--{flag}", f"{name}.json"]
        else:
            words += [f"--{flag}", value]
    return shlex.join(words)


def _literal(value: object) -> str:
    return value.__name__ if inspect.isfunction(value) else repr(value)


def _paths(sides: Sides) -> tuple[dict[str, str], list[str]]:
    """Where the program looks for each role's files, and comments on what to put there."""
    paths, advice = {}, []
    for role, files in sides.items():
        paths[role] = name = files[0].name
        if len(files) > 1:
            paths[role] = role
            advice.append(f"# The folder {role!r} holds its {len(files)} files, and no others.")
        elif files[0].encoding:  # the text of a box
            advice.append(f"# {name!r} holds the text of its box, in UTF-8.")
        elif name.startswith(f"{role}/"):
            advice.append(f"# Files share a name, so save this one as {name!r}.")
    return paths, advice
