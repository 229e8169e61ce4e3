"""What a format provides, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..examples import Examples
from ..settings import GOLD, PREDICTIONS, ReadSettings
from ..storage import File, FileError


@dataclass
class Source:
    """A file that is being read."""

    file: File
    settings: ReadSettings
    neighbours: Mapping[str, File]  # all files of its side, by name
    sides: tuple[str, ...]  # which it holds: both, if no predictions file was given
    _parsed: dict[object, Any] = field(default_factory=dict)

    @property
    def has_both_sides(self) -> bool:
        return len(self.sides) == 2

    @cached_property
    def text(self) -> str:
        return self.file.text(self.settings.encoding)

    def parsed[ParsedT](self, parse: Callable[[Source], ParsedT]) -> ParsedT:
        """`parse(self)`, done once however many formats and sides ask for it."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def error(self, place: int | str | None, problem: str) -> FileError:
        return FileError(self.file.name, place, problem)

    def check_sides_differ(self) -> None:
        """For formats in which only the user can say which field holds the predictions."""
        gold, predicted = (self.settings.fields(side) for side in (GOLD, PREDICTIONS))
        if self.has_both_sides and gold == predicted:
            raise self.error(
                None,
                "this file holds only one side. Give a predictions file too, or name the field "
                "of each side with --reference-field and --prediction-field.",
            )


@dataclass(frozen=True)
class Request:
    """Which side of a file is wanted."""

    side: str  # GOLD or PREDICTIONS
    gold: Examples | None = None  # given with the predictions, whose layout it may settle


@dataclass(frozen=True)
class Format:
    name: str  # for --format
    configs: tuple[str, ...]  # the tasks that it serves
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Request], Examples]
    has_columns: bool = False  # whether --column applies
    suffixes: tuple[str, ...] = ()  # where a folder has such files, its other files are skipped
    # But for these. `read` is then called once, and finds all files in `Source.neighbours`.
    companions: tuple[str, ...] = ()
