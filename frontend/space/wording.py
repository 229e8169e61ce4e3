"""Put the metric's messages in the page's words: boxes, not Python arguments or flags."""

import re
from collections.abc import Iterable

from ...engine.tasks.table import TASKS
from ..formats.table import FORMATS
from .boxes import BOXES
from .sides import TOO_LARGE

_NAME = "|".join(sorted(BOXES.keys() - {"task"}, key=len, reverse=True))
_FLAG = _NAME.replace("_", "-")
_COMPOUND_NAME = "|".join(name for name in BOXES if "_" in name)
_CONFIG = "|".join(TASKS)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = rf"{_QUOTED}|True|False|\[(?:{_QUOTED}|[, ])*\]|\{{(?:{_QUOTED}|None|[:, ])*\}}"
_VERB = r"(?P<verb>\b(?:[Pp]ass|[Uu]se|[Gg]ive) )?"
# The flag in `inclusive_ends="both" (--inclusive-ends both)` says the same again.
_REPEATED_FLAG = rf"(?: \(--(?:{_FLAG})[^)]*\))?"
_TASK = rf"""(?:evaluate\.load\(path, "(?:{_CONFIG})"\) or )?--(?P<config>{_CONFIG})(?![\w-])"""
_ABOUT_AN_OPTION = r" (?:must|cannot|had|has|names|needs)\b|\["
_MENTIONS = (
    _TASK,
    rf"\b(?P<keyword>{_NAME})=(?P<value>{_VALUE})?{_REPEATED_FLAG}",
    rf"--format (?P<format>{'|'.join(FORMATS)})\b",
    rf"--(?P<flag>{_FLAG})(?![\w-])",
    # A name that is also a plain word counts only where it opens a sentence about the option.
    rf"(?P<name>\b(?:{_COMPOUND_NAME})\b|^(?:{_NAME})(?={_ABOUT_AN_OPTION}))",
)
_PYTHON_ONLY = {
    ", or that of both sides with --encoding": "",
    "Stream larger data through add_batch in Python.": TOO_LARGE,
    " as a dict, or a Pydantic model class": "",
    ", or a function of (predicted, gold)": "",
    " If pandas read the label NA as a gap, pass it keep_default_na=False.": "",
    "must be a dict": "must be a JSON object",
    '"ignore", a dict': '"ignore", or a JSON object',
}


def in_page_words(message: str, file_names: Iterable[str] = ()) -> str:
    """Translate a message. The names of files, and what it quotes from them, stay as they are.

    'Add 1, or pass inclusive_ends="both".' becomes 'Add 1, or set “Inclusive ends” to both.'
    """
    return _mentions(file_names).sub(_translated, _without_python(message))


def named_settings(message: str, file_names: Iterable[str] = ()) -> list[tuple[str, str]]:
    """The boxes that a message names, each with the value that it advises, if it does."""
    mentions = _mentions(file_names).finditer(_without_python(message))
    return [_setting(found) for found in mentions if not found["kept"]]


def _without_python(message: str) -> str:
    for advice, instead in _PYTHON_ONLY.items():
        message = message.replace(advice, instead)
    return message


def _mentions(file_names: Iterable[str]) -> re.Pattern[str]:
    kept = [rf"(?<!\w){_QUOTED}", *(rf"{re.escape(name)}(?=[,:])" for name in file_names)]
    return re.compile(rf"(?P<kept>{'|'.join(kept)})|{_VERB}(?:{'|'.join(_MENTIONS)})")


def _setting(found: re.Match[str]) -> tuple[str, str]:
    if found["config"]:
        return "task", found["config"]
    if found["format"]:
        return "format", found["format"]
    name = (found["keyword"] or found["flag"] or found["name"]).replace("-", "_")
    return name, _as_typed(found["value"] or "")


def _translated(found: re.Match[str]) -> str:
    if found["kept"]:
        return found["kept"]
    name, value = _setting(found)
    value = BOXES[name].choices.get(value, value) if value else ""
    box, verb = f"“{BOXES[name].title}”", found["verb"] or ""
    if not value:
        return verb + box
    if not verb:
        return f"{box} set to {value}"
    return f"{'Set' if verb.istitle() else 'set'} {box} to {value}"


def _as_typed(literal: str) -> str:
    """A Python value as it is typed in its box: {'person': 'PER'} is person=PER."""
    if literal in ("True", "False"):
        return "on" if literal == "True" else "off"
    words = [
        "" if word == "None" else word[1:-1] for word in re.findall(f"{_QUOTED}|None", literal)
    ]
    if literal.startswith("{"):
        words = [f"{old}={new}" for old, new in zip(words[::2], words[1::2])]
    return ", ".join(words)
