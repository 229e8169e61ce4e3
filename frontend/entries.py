"""What every format is read into."""

from dataclasses import dataclass
from typing import Any

from .storage import FileError


@dataclass
class Entry:
    """An example, and where it stands."""

    file: str
    line: int
    example: Any
    id: str | None = None

    def error(self, problem: str) -> FileError:
        return FileError(self.file, self.line, problem)
