"""What every format is read into."""

import re
from dataclasses import dataclass
from typing import Any

from .storage import FileError

# O, or a tag with a prefix or a suffix. Bare labels cannot be told from other words.
TAG = re.compile(r"O|[BIESLUM](?:[-_].+)?|.+-[BIESLU]")


@dataclass
class Entry:
    """An example, and where it stands."""

    file: str
    line: int
    example: Any
    id: str | None = None

    def error(self, problem: str) -> FileError:
        return FileError(self.file, self.line, problem)
