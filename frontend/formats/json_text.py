"""Parse JSON text once, and find a member's line only when an error needs it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ...engine.errors import FileError
from ...engine.reading.answers.repeated_keys import PairKeepingDecoder, find_repeating

_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# An escaped backslash, or a whole pair, is kept. Any other surrogate is half a character.
_WHOLE_OR_HALF = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}")
_PUNCTUATION = re.compile(r"[\s,:]*")


@dataclass
class JsonText:
    """The values that follow one another in a text."""

    text: str
    values: list[Any]
    offsets: list[int]  # where each begins
    has_repeats: bool  # whether any object is a `RepeatingObject`

    def line_of_value(self, number: int) -> int:
        return _line_at(self.text, self.offsets[number])

    def line_of_member(self, number: int) -> int:
        """The line of a member of the first value, which is a list or an object."""
        decode, text = json.JSONDecoder().raw_decode, self.text
        steps = 2 * number if isinstance(self.values[0], dict) else number  # a key, then a value
        offset = _skip(_SPACE, text, self.offsets[0] + 1)
        for _ in range(steps):
            offset = _skip(_PUNCTUATION, text, decode(text, offset)[1])
        return _line_at(text, offset)


def parse_json(
    name: str, text: str, cure: str = "", line: int = 1, decoder: PairKeepingDecoder | None = None
) -> JsonText:
    """`cure` is added to the message for text that is not JSON. `line` is the text's first."""
    if _SURROGATE.search(text):  # as where a generation was cut inside an emoji
        text = _WHOLE_OR_HALF.sub(lambda found: found[1] or r"\ufffd", text)
    values, offsets, decoder = [], [], decoder or PairKeepingDecoder()
    offset = _skip(_SPACE, text, 0)
    try:
        while offset < len(text):
            value, end = decoder.raw_decode(text, offset)
            values.append(value)
            offsets.append(offset)
            offset = _skip(_SPACE, text, end)
    except json.JSONDecodeError as error:
        raise _syntax_error(name, error, _line_at(text, offset), cure, line) from None
    except (RecursionError, ValueError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        problem = f"this JSON cannot be read: {reason}."
        raise FileError(name, line - 1 + _line_at(text, offset), problem) from None
    return JsonText(text, values, offsets, decoder.has_repeats)


def read_json_value(name: str, text: str) -> Any:
    """The one value of a file, such as a schema."""
    parsed = parse_json(name, text)
    if len(parsed.values) > 1:
        raise FileError(name, parsed.line_of_value(1), "there is more text after the JSON.")
    if not parsed.values:
        raise FileError(name, 1, "there is no JSON.")
    if parsed.has_repeats and (repeating := find_repeating(parsed.values)):
        raise FileError(name, None, repeating.problem())
    return parsed.values[0]


def _syntax_error(
    name: str, error: json.JSONDecodeError, first_line: int, cure: str, top: int
) -> FileError:
    line, problem = error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}"
    is_cut = not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated")
    if error.colno == 1 and line == first_line + 1:  # in JSON Lines, the line before is short
        line, problem, is_cut = first_line, "the line ends too early", True
    if is_cut:
        cure = f" The file may be cut off.{cure}"
    return FileError(name, top - 1 + line, f"this is not valid JSON: {problem}.{cure}")


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset
