"""One side's examples, and what their container says about them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import FileError, InputError

type Locator = Callable[[int], tuple[str, int | str | None]]

NAME_OF_FILE = "the file's name"  # what `Rows.key_name` is if the keys are such names


class Cells(dict[str, Any]):
    """A row of CSV or Excel. Each cell is text or None, so 12 and "12" look alike."""

    is_untyped = True


class BrokenLine(str):
    """Stands for a line of a model's answers that is no JSON. It is empty, and has no id."""

    is_broken_line = True


class LazyRows(Sequence[Any]):
    """Rows that are decoded when they are asked for, so that a large file is never held parsed."""

    def __init__(self, size: int, row_at: Callable[[int], Any]) -> None:
        self._size, self._row_at = size, row_at

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        positions = range(self._size)[index]
        if isinstance(positions, range):
            return list(map(self._row_at, positions))
        return self._row_at(positions)

    def __iter__(self) -> Iterator[Any]:
        return map(self._row_at, range(self._size))


@dataclass
class Rows:
    """`keys`, `index` and `files` have a value for each row."""

    values: Any  # a list, `LazyRows`, or a NumPy matrix of class ids or logits
    description: str = "a list"  # such as "CoNLL, column 3 of 4"
    noun: str = "example"  # what one of them is called
    keys: list[Any] | None = None  # the ids that the container gives
    key_name: str = "the mapping's key"
    index: list[Any] | None = None  # of pandas
    index_names: list[Any] | None = None  # of its levels, if they have any
    header: list[Any] | None = None  # the columns, if this is a table
    class_names: Mapping[str, list[str]] | None = None  # by column; "" for a lone column
    omits_empty: bool = False  # a table of items has no row for a document without any
    may_have_unknown_ids: bool = False  # predictions that gold lacks are false, and no error
    id_field: str | None = None  # a field that is an id in this format alone

    # Only of files:
    locate: Locator | None = None  # a row's file and line. Only errors call it, so it may be slow
    files: list[str] | None = None  # each row's file, if there are several
    column: str | None = None  # of a table: the one that --column named
    blank_rows: tuple[Any, int] = (None, 0)  # an empty row, and how many of them end the file
    holds_both_sides: bool = False
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def located(self, problem: str, position: int | None = None) -> ValueError:
        """An error, with the file and the line in front if there are any."""
        if not self.locate:
            return InputError(problem)
        if position is None or position >= len(self):
            return FileError(self.locate(0)[0], None, problem)
        return FileError(*self.locate(position), problem)

    def take(self, positions: Sequence[int | None], filler: Any = None) -> Rows:
        """Some of the rows, in this order. None stands for a row that is missing."""
        values, locate = self.values, self.locate

        def taken(column: Any, missing: Any = None) -> Any:
            return column and [missing if n is None else column[n] for n in positions]

        def row_at(position: int) -> Any:
            return filler if (n := positions[position]) is None else values[n]

        def locate_taken(position: int) -> tuple[str, int | str | None]:
            assert locate
            n = positions[position] if positions else None
            return (locate(0)[0], None) if n is None else locate(n)

        size = len(positions)
        return replace(
            self,
            values=LazyRows(size, row_at) if is_lazy(values) else list(map(row_at, range(size))),
            keys=taken(self.keys),
            index=taken(self.index),
            files=taken(self.files, ""),
            locate=locate and locate_taken,
        )


def is_lazy(values: object) -> bool:
    return type(values).__name__ == LazyRows.__name__


def is_untyped(row: object) -> bool:
    return hasattr(row, "is_untyped")


def grouped_rows(
    items: Rows, documents: Mapping[Any, Any], firsts: list[int], key_name: str
) -> Rows:
    """The documents that rows of items make up. `firsts` has the first row of each."""
    return replace(
        items.take(firsts),
        values=list(documents.values()),
        keys=list(documents),
        key_name=key_name,
        noun="document",
        index=None,
        header=None,
        files=None,
        omits_empty=True,
    )
