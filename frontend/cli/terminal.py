"""Show the report's tables, notices and progress in a terminal."""

import sys
import time
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from ...engine.report.markup import one_line
from ...engine.report.score_tables import Table

_QUIET_SECONDS = 2


def print_tables(tables: Iterable[Table], footer: Iterable[str]) -> None:
    console = Console(highlight=False)
    for table in tables:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column, name in enumerate(table.header):
            is_text = column < table.text_columns
            grid.add_column(Text(one_line(name)), justify="left" if is_text else "right")
        for row in table.rows:
            grid.add_row(*(Text(one_line(cell)) for cell in row))
        console.print(Text(one_line(table.title), "bold"))
        if table.rows:
            # A table that is wider than the terminal wraps there. Cutting it would lose digits.
            needed = console.measure(grid, options=console.options.update_width(10_000)).maximum
            Console(highlight=False, width=needed).print(grid)
        if table.note:
            console.print(Text(table.note.strip(), "dim"), soft_wrap=True)
        console.print()
    for line in footer:
        console.print(Text(one_line(line), "dim"), soft_wrap=True)


def say_what_was_read(lines: Iterable[str]) -> None:
    """Beside output for a program. Only a person is told, so that a log holds only warnings."""
    if sys.stderr.isatty():
        print(*map(one_line, lines), sep="\n", file=sys.stderr)


def tell(kind: str, message: str) -> None:
    print(f"{kind}: {one_line(message)}", file=sys.stderr)


class Progress:
    """Names each step on standard error, once the work has turned out to be long."""

    def __init__(self, is_large: bool) -> None:
        self._start = time.monotonic()
        self._is_large = is_large

    def __call__(self, step: str) -> None:
        elapsed = time.monotonic() - self._start
        if self._is_large or elapsed > _QUIET_SECONDS:
            tell(f"{elapsed:5.1f} s", step)
