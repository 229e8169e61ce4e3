"""JSON Lines, decoded a line at a time: a large file, or a model's run with a broken line."""

import io
from array import array
from collections.abc import Callable
from typing import Any

from ...engine.errors import FileError
from ...engine.notices import notify
from ...engine.reading.answers.envelopes import unwrapped
from ...engine.reading.answers.repeated_keys import PairKeepingDecoder, find_repeating
from ...engine.reading.rows import BrokenLine, LazyRows, Rows
from ...engine.tasks.table import TASKS
from ..settings import PREDICTIONS
from .format import Request, Source
from .json_text import parse_json

RAW_TEXT_CURE = " To score a model's raw text, store it as a JSON string."
_FIRST_LINES = 10  # most of so many must be whole, or the file is of another kind


def check_repeats(source: Source, value: Any, place: Callable[[], int | str]) -> None:
    if not TASKS[source.settings.config].takes_repeated_keys and (found := find_repeating(value)):
        raise source.error(place(), found.problem())


class JsonLines:
    """Holds only the places of the lines."""

    def __init__(self, source: Source, request: Request) -> None:
        self._source, self._decoder = source, PairKeepingDecoder()
        self._content = (
            source.file.content if source.is_large else source.text.encode(errors="replace")
        )
        self._starts, self._numbers, offset = array("q"), array("q"), 0
        for number, line in enumerate(io.BytesIO(self._content), 1):
            if not line.isspace():
                self._starts.append(offset)
                self._numbers.append(number)
            offset += len(line)
        self._starts.append(offset)
        size = min(len(self._numbers), _FIRST_LINES)
        whole = [value for n in range(size) for value in self._whole_value(n)]
        self.has_one_value_each = size > 1 and 2 * len(whole) >= size
        is_run = request.side == PREDICTIONS and not source.has_both_sides
        self.holds_answers = is_run and self.has_one_value_each and all(map(self._is_answer, whole))

    def _whole_value(self, position: int) -> list[Any]:
        """The line's value in a list, or nothing. JSON that spans lines has its parts indented."""
        if self._content[self._starts[position] : self._starts[position] + 1].isspace():
            return []
        try:
            return [self._value(position)]
        except FileError:
            return []

    def _is_answer(self, value: Any) -> bool:
        """Whether a language model wrote it, and no program."""
        settings = self._source.settings
        if settings.config == "records" or isinstance(value, str) or unwrapped(value) is not value:
            return True
        chosen = settings.options.prediction_field
        return isinstance(value, dict) and any(isinstance(value.get(name), str) for name in chosen)

    def rows(self, is_lazy: bool) -> Rows:
        values = LazyRows(len(self._numbers), self._row)
        return self._source.rows(
            values if is_lazy else list(values), "JSON Lines", self._numbers.__getitem__
        )

    def _row(self, position: int) -> Any:
        try:
            return self._value(position)
        except FileError as error:
            if not self.holds_answers:
                raise
            notify(f"{error} The line counts as no answer.")
            return BrokenLine()

    def _value(self, position: int) -> Any:
        source, number = self._source, self._numbers[position]
        try:
            line = self._content[self._starts[position] : self._starts[position + 1]].decode()
        except UnicodeDecodeError:
            raise source.error(
                number, f"this is not UTF-8 text. {source.file.encoding_cure}"
            ) from None
        text = line.removeprefix("\ufeff")
        parsed = parse_json(source.file.name, text, RAW_TEXT_CURE, number, self._decoder)
        if len(parsed.values) != 1:
            raise source.error(number, "the line has several values. Give each its own line.")
        if parsed.has_repeats:
            check_repeats(source, parsed.values, lambda: number)
        return parsed.values[0]
