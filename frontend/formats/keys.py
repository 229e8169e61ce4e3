"""Find the id that each example of a file carries."""

from dataclasses import replace
from typing import Any

from ...engine.errors import shown
from ...engine.inputs.adapters.adapter import field_option
from ...engine.inputs.item_tables import id_text
from ...engine.options import flag_of
from ...engine.reading.repeated_keys import RepeatingObject
from ..examples import Examples
from ..settings import ReadSettings

_WRAPPER_FIELDS = {"id", "record", "text", "prompt", "input", "meta", "metadata"}


def with_ids(examples: Examples, settings: ReadSettings, side: str) -> Examples:
    """Add the examples' own ids."""
    if settings.config == "records" and not settings.fields(side):
        return examples if examples.ids else _unwrapped(examples, side)
    if settings.config == "records":
        for position in range(len(examples)):
            _check_outer_keys(examples, position)
        examples = replace(examples, record_field=settings.fields(side)[0])
    own = list(map(_own_id, examples.values))
    return replace(examples, ids=examples.ids or own)


def _check_outer_keys(examples: Examples, position: int) -> None:
    """A key that repeats in a record may be a model's mistake. In the row around it, it is not."""
    if isinstance(row := examples.values[position], RepeatingObject):
        raise examples.error(position, row.problem())


def _own_id(example: Any) -> str | None:
    if not isinstance(example, dict):
        return None
    if example.get("id") is not None:
        example["id"] = id_text(example["id"])  # as a key, the same id can only be a string
        return example["id"]
    return None if example.get("doc_key") is None else id_text(example["doc_key"])


def _unwrapped(examples: Examples, side: str) -> Examples:
    """Take each record out of its {"id": ..., "record": ...}, if it has one around it."""
    values = list(examples.values)
    keys: list[str | None] = [None] * len(values)
    for position, row in enumerate(examples.values):
        if isinstance(row, dict) and "id" in row and "record" in row:
            _check_outer_keys(examples, position)
            if others := sorted(row.keys() - _WRAPPER_FIELDS):
                raise examples.error(
                    position,
                    f"'record' may hold the record, or be one of its fields beside "
                    f"{shown(others[0])}. For the first, pass "
                    f"{flag_of(field_option(side))} record. For the second, put the "
                    'whole line inside {"id": ..., "record": ...}.',
                )
            keys[position], values[position] = id_text(row["id"]), row["record"]
    is_untyped = examples.is_untyped and not any(keys)  # a wrapped record is JSON text
    return replace(examples, values=values, ids=keys, is_untyped=is_untyped)
