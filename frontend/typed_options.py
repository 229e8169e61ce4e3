"""Options as people type them on the command line or in the Space, by their declared form."""

import re

from ..engine.options import DECLARATIONS, Form
from .formats.json_text import read_json_value


def lower(text: str) -> str:
    return text.lower()


def compact(text: str) -> str:
    return "".join(text.lower().replace("_", " ").split())


_SEPARATOR = re.compile(r",(?!\s*e[12]\))")  # but not the comma of Cause-Effect(e1,e2)
NORMALIZERS = {"lower": lower, "compact": compact}


def choices_of(name: str) -> tuple[str, ...]:
    """The words that may be typed for an option, or none if it takes free text."""
    declared = DECLARATIONS[name]
    return tuple(NORMALIZERS) if declared.form is Form.FUNCTION else declared.choices


def typed_list(text: str) -> list[str]:
    return [name.strip() for name in _SEPARATOR.split(text) if name.strip()]


def _typed_pairs(text: str, origin: str) -> dict[str, str | None]:
    renamed: dict[str, str | None] = {}
    for pair in typed_list(text):
        old, sign, new = map(str.strip, pair.partition("="))
        if not sign:
            raise ValueError(f"{origin} must be pairs such as person=PER, not {text!r}.")
        if renamed.setdefault(old, new or None) != (new or None):
            raise ValueError(f"{origin} renames {old!r} twice. Remove one.")
    return renamed


def typed_value(name: str, text: str, origin: str) -> object:
    """The value that text stands for. `origin` names the file or box that it came from."""
    match DECLARATIONS[name].form:
        case Form.LIST:
            return typed_list(text)
        case Form.PAIRS:
            return _typed_pairs(text, origin)
        case Form.FUNCTION:
            return NORMALIZERS[text]
        case Form.JSON:
            return read_json_value(origin, text)
        case Form.NUMBER:
            try:
                return float(text)
            except ValueError:
                raise ValueError(f"{origin} must be a number such as 0.5, not {text!r}.") from None
        case _:
            return text
