"""What every format is read into: one side's examples, and where each stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .storage import FileError

type Locator = Callable[[int], tuple[str, int | str]]


@dataclass(frozen=True)
class Examples:
    """The examples of a file, or of all files of a side."""

    values: list[Any]  # as the metric takes them
    ids: Sequence[str | None] | None  # one for each value; None if the format has none
    locate: Locator  # from a position to its file and line. Only errors call it, so it may be slow
    description: str  # how they were read, such as "CoNLL, column 3 of 4"
    noun: str = "example"  # what one of them is called
    omits_empty: bool = False  # a table of items has no row for a document without any
    is_untyped: bool = False  # records whose values are cells, in which 12 and "12" look alike
    may_have_unknown_ids: bool = False  # predictions that gold lacks are false, and no error
    is_tool_export: bool = False  # of which each file may be one annotator's
    record_field: str | None = None  # the key under which each value holds its record, if any
    index: Sequence[Any] | None = None  # one for each value, if pandas saved them as a table
    files: Sequence[str] = ()  # the name of each value's file, if there are several

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        """The first file's name."""
        return self.locate(0)[0]

    def error(self, position: int, problem: str) -> FileError:
        return FileError(*self.locate(position), problem)

    def take(self, positions: Sequence[int]) -> Examples:
        """Some of the examples, in this order."""
        locate = self.locate
        return replace(
            self,
            values=[self.values[n] for n in positions],
            ids=self.ids and [self.ids[n] for n in positions],
            index=self.index and [self.index[n] for n in positions],
            files=self.files and [self.files[n] for n in positions],
            locate=lambda position: locate(positions[position]),
        )


def join_examples(parts: Sequence[Examples]) -> Examples:
    """Several files' examples, end to end."""
    if len(parts) == 1:
        return parts[0]

    def locate(position: int) -> tuple[str, int | str]:
        for part in parts[:-1]:
            if position < len(part):
                return part.locate(position)
            position -= len(part)
        return parts[-1].locate(position)

    descriptions = "; ".join(dict.fromkeys(part.description for part in parts))
    return Examples(
        [value for part in parts for value in part.values],
        [key for part in parts for key in part.ids or [None] * len(part)],
        locate,
        f"{len(parts):,} files of {descriptions}",
        parts[0].noun,
        all(part.omits_empty for part in parts),
        any(part.is_untyped for part in parts),
        all(part.may_have_unknown_ids for part in parts),
        any(part.is_tool_export for part in parts),
        parts[0].record_field,
        files=[name for part in parts if len(part) for name in [part.name] * len(part)],
    )
