"""What a format provides, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...engine.errors import FileError
from ...engine.reading.rows import Rows
from ..settings import ReadSettings
from ..storage import File

_LARGE_FILE = 10_000_000
_BEGINNING = 100_000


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

    @property
    def is_large(self) -> bool:
        """Whether this is UTF-8 text of which no second copy should be held."""
        is_plain = (self.file.encoding or self.settings.encoding).lower() in ("utf-8", "utf8")
        return is_plain and len(self.file.content) > _LARGE_FILE and not self.settings.is_held

    @cached_property
    def beginning(self) -> str:
        """Enough of the text to recognise it by."""
        if not self.is_large:
            return self.text
        return self.file.content[:_BEGINNING].decode("utf-8-sig", errors="replace")

    def parsed[ParsedT](self, parse: Callable[[Source], ParsedT]) -> ParsedT:
        """`parse(self)`, done once however many formats and sides ask for it."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def error(
        self,
        place: int | str | None,
        problem: str,
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> FileError:
        return FileError(self.file.name, place, problem, choices)

    def was_parsed[ParsedT](self, parse: Callable[[Source], ParsedT]) -> ParsedT | None:
        return self._parsed.get(parse)

    def rows(
        self,
        values: Any,
        description: str,
        place_of: Callable[[int], int | str | None],
        **more: Any,
    ) -> Rows:
        """`place_of` says where a row stands in this file."""
        name = self.file.name
        return Rows(
            values,
            description,
            locate=lambda n: (name, place_of(n) if n < len(values) else None),
            **more,
        )


@dataclass(frozen=True)
class Request:
    """Which side of a file is wanted."""

    side: str  # GOLD or PREDICTIONS
    # Given with the predictions, in which a column that is a copy of the gold gives way:
    gold: Rows | None = None
    gold_source: Source | None = None


@dataclass(frozen=True)
class Format:
    name: str  # for --format
    configs: tuple[str, ...]  # the tasks that it serves
    recognises: Callable[[Source], bool]
    decode: Callable[[Source, Request], Rows]
    has_columns: bool = False  # whether --column applies
    suffixes: tuple[str, ...] = ()  # where a folder has such files, its other files are skipped
    # But for these. `decode` is then called once, and finds all files in `Source.neighbours`.
    companions: tuple[str, ...] = ()
