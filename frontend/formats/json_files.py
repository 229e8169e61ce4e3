"""JSON and JSON Lines: a list of examples, a mapping from id to example, or one after another."""

import re
from dataclasses import replace
from typing import Any

from ...engine.inputs.adapters.table import tool_of
from ...engine.inputs.clusters import has_both_sides
from ...engine.inputs.item_tables import columns_of, item_table_field
from ...engine.inputs.label_rows import LABEL_FIELDS
from ...engine.inputs.looks import looks_like_tags
from ...engine.inputs.names import (
    ANNOTATION_FIELDS,
    ANNOTATION_NAMES,
    ARGUMENT_NAMES,
    ENTITY_LABEL,
    RELATION_LABEL,
    START,
    TAG,
)
from ...engine.inputs.row_keys import DOCUMENT_ID
from ...engine.inputs.rows import all_of
from ...engine.reading.repeated_keys import RepeatingObject, find_repeating
from ..examples import Examples
from ..settings import GOLD, PREDICTIONS
from .format import Format, Request, Source
from .json_text import parse_json
from .keys import with_ids
from .rows import Rows, table_examples
from .tool_rows import tool_of_file, tool_side

_WRAPPED = re.compile(r'\s*(?:(?:```|//|#).*\n\s*){1,20}[\[{]\s*["\[{]')
_OPENING = re.compile(r"\s*([\[{][^\n]{0,200})")
_LONE_VALUE = re.compile(r'\s*(?:null|"(?:[^"\\\n]|\\.)*")[ \t]*(?:\n|$)')
_DOCUMENT_FIELDS = (
    *ANNOTATION_NAMES,
    "sentences",
    "predicted_ner",
    "clusters",
    "predicted_clusters",
    "tokens",
    "spans",
    "labels",
)


def is_json(source: Source) -> bool:
    """A bracket can also be the first token of a CoNLL file."""
    text = source.text
    if _WRAPPED.match(text):
        return True
    if not (opening := _OPENING.match(text)):
        return source.settings.config in ("records", "labels") and bool(_LONE_VALUE.match(text))
    columns = opening[1].split()
    return '"' in opening[1] or not any(map(TAG.fullmatch, columns[1:]))


def json_examples(source: Source) -> Examples:
    """A file's examples as they stand, with the keys of a mapping as their ids."""
    name, is_records = source.file.name, source.settings.config == "records"
    if _WRAPPED.match(source.text):
        raise source.error(1, "JSON cannot begin with a comment or a code fence. Remove it.")
    cure = " To score a model's raw text, store it as a JSON string." * is_records
    parsed = parse_json(name, source.text, cure)
    values, ids, line_of, title = parsed.values, None, parsed.line_of_value, "JSON Lines"
    whole: Any = values[0] if len(values) == 1 else None
    if _are_item_rows(source, whole) or _holds_examples(source, whole):
        values, line_of, title = whole, parsed.line_of_member, "JSON"
        if isinstance(whole, dict):
            pairs = whole.pairs if isinstance(whole, RepeatingObject) else whole.items()
            ids, values = [key for key, _ in pairs], [value for _, value in pairs]
    if not values:
        raise source.error(1, "the file holds no examples.")
    examples = Examples(values, ids, lambda position: (name, line_of(position)), title)
    if parsed.has_repeats and not is_records:
        for position, value in enumerate(values):
            if repeating := find_repeating(value):
                raise examples.error(position, repeating.problem())
    return examples


def _read(source: Source, request: Request) -> Examples:
    examples = source.parsed(json_examples)
    if source.settings.config == "default" and (tool := tool_of_file(examples)):
        return tool_side(source, examples, tool, request.side)
    if not examples.ids and _are_item_rows(source, examples.values):
        return table_examples(source, _as_table(examples), request)
    if not (source.settings.config == "coreference" and any(map(has_both_sides, examples.values))):
        source.check_sides_differ()
    if source.settings.config == "records":
        examples = replace(examples, noun="record")
    return with_ids(examples, source.settings, request.side)


def _are_item_rows(source: Source, rows: Any) -> bool:
    """Whether these are the rows of a table of items, as pandas writes one to JSON."""
    if source.settings.config != "default" or type(rows) is not list or not rows:
        return False
    if type(first := rows[0]) is not dict or first.keys().isdisjoint((*START, *ARGUMENT_NAMES)):
        return False
    # A plain `id` is more often an item's own.
    has_document_id = any(map(DOCUMENT_ID.fullmatch, first))
    has_label = not first.keys().isdisjoint((*ENTITY_LABEL, *RELATION_LABEL))
    is_item = has_label and item_table_field(first, source.settings.chosen_names())
    return has_document_id and bool(is_item) and all_of(rows, dict)


def _as_table(rows: Examples) -> Rows:
    columns = columns_of(rows.values)
    return Rows(list(columns), columns, rows.description, lambda n: rows.locate(n)[1])


def _holds_examples(source: Source, value: Any) -> bool:
    """Whether a file's only value is a collection of examples, and not one example."""
    settings = source.settings
    if settings.format == "jsonl" or not isinstance(value, (dict, list)):
        return False
    if settings.config == "records" and value == {}:  # a model's answer, in a file of its own
        return False
    if settings.format == "json" or not value:
        return True
    chosen = (*settings.fields(GOLD), *settings.fields(PREDICTIONS))
    if isinstance(value, list) and settings.config == "coreference":
        first = next(filter(None, value), None)  # of one example, that is a cluster of spans
        return not (
            type(first) is list and type(first[0]) is list and first[0] and type(first[0][0]) is int
        )
    if settings.config == "labels":
        return isinstance(value, list) or value.keys().isdisjoint((*LABEL_FIELDS, "id", *chosen))
    if isinstance(value, list):
        return settings.config == "records" or _is_list_of_examples(source, value, chosen)
    if any(field in value for field in chosen):
        return False
    if settings.config != "records":
        is_nested = all(isinstance(member, (dict, list)) for member in value.values())
        is_document = any(field in value for field in _DOCUMENT_FIELDS) or tool_of(value)
        return is_nested and not is_document
    if all(isinstance(member, dict) for member in value.values()):
        raise _two_readings(source, "one record", "records by id")
    return False


def _is_list_of_examples(source: Source, values: list[Any], chosen: tuple[str, ...]) -> bool:
    first = values[0]
    if not first:
        return True
    if isinstance(first, dict):
        is_item = any(key in first for key in ("start", "head", "subject", "sub", "label"))
        own = (*ANNOTATION_FIELDS["entities"], "relations", "tokens", *chosen)
        return not is_item or any(key in first for key in own) or type(first.get("label")) is list
    if not isinstance(first, list):
        return False
    if not all(isinstance(item, list) and len(item) == 3 for item in values):
        return True
    if not isinstance(first[2], str):
        return True
    if not isinstance(first[0], str):
        return False
    if all(map(looks_like_tags, values)):
        return True
    raise _two_readings(source, "the triples of one example", "several lists of tags")


def _two_readings(source: Source, one: str, several: str) -> ValueError:
    cure = "Choose the format jsonl for the first, or json for the second."
    return source.error(1, f"this could be {one} or {several}. {cure}")


JSON = Format(
    "json",
    ("default", "records", "labels", "coreference"),
    is_json,
    _read,
    suffixes=(".json", ".jsonl"),
)
JSON_LINES = replace(JSON, name="jsonl")
