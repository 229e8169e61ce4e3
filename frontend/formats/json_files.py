"""JSON and JSON Lines: a list of examples, a mapping from id to example, or one after another."""

import re
from dataclasses import replace
from typing import Any

from ...engine.errors import FileError
from ...engine.reading.answers.repeated_keys import (
    has_repeated_keys,
)
from ...engine.reading.containers import inner_examples
from ...engine.reading.rows import Rows
from ...engine.reading.spellings import TAG
from ...engine.tasks.table import TASKS
from .format import Format, Request, Source
from .json_lines import RAW_TEXT_CURE, JsonLines, check_repeats
from .json_text import JsonText, parse_json

_WRAPPED = re.compile(r'\s*(?:(?:```|//|#).*\n\s*){1,20}[\[{]\s*["\[{]')
_OPENING = re.compile(r"\s*([\[{][^\n]{0,200})")
_LONE_VALUE = re.compile(r'\s*(?:null|"(?:[^"\\\n]|\\.)*")[ \t]*(?:\n|$)')


def is_json(source: Source) -> bool:
    """A bracket can also be the first token of a CoNLL file."""
    text = source.beginning
    if _WRAPPED.match(text):
        return True
    if not (opening := _OPENING.match(text)):
        return bool(_LONE_VALUE.match(text))
    columns = opening[1].split()
    return '"' in opening[1] or not any(map(TAG.fullmatch, columns[1:]))


def _decode(source: Source, request: Request) -> Rows:
    if _WRAPPED.match(source.beginning):
        raise source.error(1, "JSON cannot begin with a comment or a code fence. Remove it.")
    if source.is_large and (lines := JsonLines(source, request)).has_one_value_each:
        return lines.rows(is_lazy=True)
    try:
        parsed, keys = source.parsed(_parse), None
    except FileError:
        if not (lines := JsonLines(source, request)).holds_answers:
            raise
        return lines.rows(is_lazy=False)
    values, place_of, title = parsed.values, parsed.line_of_value, "JSON Lines"
    whole = values[0] if len(values) == 1 else None
    inner = inner_examples(whole, request.side, source.settings.options.keys_of(request.side))
    if inner is not whole or _holds_examples(source, whole):
        values, title = inner, "JSON"
        place_of = parsed.line_of_member if inner is whole else lambda n: f"example {n + 1}"
        if isinstance(inner, dict):
            pairs = inner.pairs if has_repeated_keys(inner) else inner.items()
            keys, values = [key for key, _ in pairs], [value for _, value in pairs]
    if not values:
        raise source.error(1, "the file holds no examples.")
    for position, value in enumerate(values) if parsed.has_repeats else ():
        check_repeats(source, value, lambda n=position: place_of(n))
    return source.rows(values, title, place_of, keys=keys)


def _parse(source: Source) -> JsonText:
    return parse_json(source.file.name, source.text, RAW_TEXT_CURE)


def _holds_examples(source: Source, value: Any) -> bool:
    """Whether a file's only value is a collection of examples, and not one example."""
    settings = source.settings
    if settings.format == "jsonl" or not isinstance(value, (dict, list)):
        return False
    if settings.format == "json" or value == []:
        return True
    verdict = TASKS[settings.config].holds_examples(value, settings.options)
    if isinstance(verdict, str):
        cure = "Choose the format jsonl for the first, or json for the second."
        raise source.error(1, f"this could be {verdict}. {cure}")
    return verdict


JSON = Format(
    "json",
    tuple(TASKS),
    is_json,
    _decode,
    suffixes=(".json", ".jsonl"),
)
JSON_LINES = replace(JSON, name="jsonl")
