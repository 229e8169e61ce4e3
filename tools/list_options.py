"""Write docs/options.md from where the options are declared."""

from pathlib import Path

from symlink_metric.engine.options import DECLARATIONS, Options
from symlink_metric.engine.tasks.table import TASKS

PAGE = Path(__file__).parent.parent / "docs" / "options.md"
OPENING = """\
# Options

<!-- Written by tools/list_options.py from engine/options.py. -->

Give an option to `evaluate.load` or to `compute`, as in `ignore_labels=["MISC"]`. If both have it,
that of `compute` holds, and `None` restores the default. On the command line it is a flag, as in
`--ignore-labels MISC`, and in the Space a box. Each task's page has the details.

| Option | Meaning | Default | Tasks |
|---|---|---|---|
"""


def in_code(values: tuple[object, ...]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def line_of(name: str) -> str:
    declared, default = DECLARATIONS[name], getattr(Options, name)
    meaning = declared.help + (f": {in_code(declared.choices)}" if declared.choices else "")
    defaults = () if default is None else default if isinstance(default, tuple) else (default,)
    tasks = [config for config, task in TASKS.items() if name in task.option_names]
    named = "all" if len(tasks) == len(TASKS) else ", ".join(tasks)
    return f"| `{name}` | {meaning} | {in_code(defaults)} | {named} |\n"


def page() -> str:
    return OPENING + "".join(map(line_of, DECLARATIONS))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
