"""JSON and JSON Lines: find the examples in a file, and the line on which each begins."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from ...engine.errors import shown
from ...engine.inputs.names import ANNOTATION_FIELDS, ANNOTATION_NAMES, TAG
from ..entries import Entry
from ..storage import FileError

_SPACE = re.compile(r"\s*")
_PUNCTUATION = re.compile(r"[\s,:]*")
_DOCUMENT_FIELDS = (*ANNOTATION_NAMES, "sentences", "predicted_ner")


class _Value(NamedTuple):
    offset: int
    value: Any
    key: str | None = None


class _Repeated(dict[str, Any]):
    """An object in which a key stands twice."""

    key: str


def read_json(name: str, text: str, format: str | None, records: bool) -> list[Entry]:
    repeats: list[_Repeated] = []

    def to_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) == len(pairs):
            return found
        repeats.append(repeated := _Repeated(found))
        repeated.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        return repeated

    decoder = json.JSONDecoder(object_pairs_hook=to_dict)
    values: list[_Value] = []
    offset = _skip(_SPACE, text, 0)
    while offset < len(text):
        value, end = _decode(decoder, name, text, offset, records)
        values.append(_Value(offset, value))
        offset = _skip(_SPACE, text, end)
    if (
        len(values) == 1
        and format != "jsonl"
        and _holds_examples(name, values[0].value, format, records)
    ):
        values = _members(text, values[0])

    entries, line, counted = [], 1, 0
    for offset, value, key in values:
        line, counted = line + text.count("\n", counted, offset), offset
        entries.append(Entry(name, line, value, key))
        if repeats and not records and (repeated := _find_repeat(value)):
            raise entries[-1].error(f"the key {shown(repeated.key)} stands twice in one object.")
        _identify(entries[-1], records)
    if not entries:
        raise FileError(name, 1, "the file holds no examples.")
    return entries


def read_json_value(name: str, text: str) -> Any:
    """The one value of a file, such as a schema."""
    value, end = _decode(json.JSONDecoder(), name, text, _skip(_SPACE, text, 0), False)
    if text[end:].strip():
        raise FileError(name, text.count("\n", 0, end) + 1, "there is more text after the JSON.")
    return value


def _decode(
    decoder: json.JSONDecoder, name: str, text: str, offset: int, records: bool
) -> tuple[Any, int]:
    try:
        return decoder.raw_decode(text, offset)
    except json.JSONDecodeError as error:
        line, problem = error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}"
        is_cut = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
        first_line = text.count("\n", 0, offset) + 1
        if error.colno == 1 and line == first_line + 1:  # in JSON Lines, the line before is short
            line, problem, is_cut = first_line, "the line ends too early", True
        cure = " The file may be cut off." if is_cut else ""
        if records:
            cure += " To score a model's raw text, store it as a JSON string."
        raise FileError(name, line, f"this is not valid JSON: {problem}.{cure}") from None
    except (RecursionError, ValueError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        line = text.count("\n", 0, offset) + 1
        raise FileError(name, line, f"this JSON cannot be read: {problem}.") from None


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def _members(text: str, container: _Value) -> list[_Value]:
    """Walk a list or an object that is known to be valid, for its members' offsets."""
    decode, whole = json.JSONDecoder().raw_decode, container.value
    members: list[_Value] = []
    offset = _skip(_SPACE, text, container.offset + 1)
    while text[offset] not in "]}":
        first, end = decode(text, offset)
        if isinstance(whole, dict):
            end = decode(text, _skip(_PUNCTUATION, text, end))[1]
            members.append(_Value(offset, whole[first], first))
        else:
            members.append(_Value(offset, whole[len(members)]))
        offset = _skip(_PUNCTUATION, text, end)
    return members


def _holds_examples(name: str, value: Any, format: str | None, records: bool) -> bool:
    """Whether a file's only value is a collection of examples, and not one example."""
    if not isinstance(value, (dict, list)) or format == "json" or not value:
        return isinstance(value, (dict, list))
    if isinstance(value, dict):
        if not records:
            is_nested = all(isinstance(member, (dict, list)) for member in value.values())
            return is_nested and not any(field in value for field in _DOCUMENT_FIELDS)
        if not all(isinstance(member, dict) for member in value.values()):
            return False
        readings = "one record", "records by id"
    else:
        first = value[0]
        if records or not first:
            return True
        if isinstance(first, dict):
            is_item = any(key in first for key in ("start", "head", "subject", "sub", "label"))
            return not is_item or any(
                field in first for field in (*ANNOTATION_FIELDS["entities"], "relations")
            )
        if not isinstance(first, list):
            return False
        if not all(isinstance(item, list) and len(item) == 3 for item in value):
            return True
        if not isinstance(first[2], str):
            return True
        if not isinstance(first[0], str):
            return False
        if all(TAG.fullmatch(str(part)) for item in value for part in item):
            return True
        readings = "the triples of one example", "several lists of tags"
    raise FileError(
        name,
        1,
        f"this could be {readings[0]} or {readings[1]}. "
        "Choose the format jsonl for the first, or json for the second.",
    )


def _find_repeat(value: Any) -> _Repeated | None:
    waiting = [value]
    while waiting:
        if isinstance(value := waiting.pop(), _Repeated):
            return value
        waiting += (
            value.values() if isinstance(value, dict) else value if type(value) is list else ()
        )
    return None


def _identify(entry: Entry, records: bool) -> None:
    example = entry.example
    if not isinstance(example, dict):
        return
    if records:
        if entry.id is None and "id" in example and "record" in example:
            entry.id, entry.example = str(example["id"]), example["record"]
        return
    if example.get("id") is not None:
        example["id"] = str(example["id"])  # as a key, the same id can only be a string
    own = example.get("id", example.get("doc_key"))
    if entry.id is None and own is not None:
        entry.id = str(own)
