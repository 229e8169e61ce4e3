"""Turn records and generated text into plain JSON values."""

import datetime
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from ...errors import shown
from ...reading.answers.repeated_keys import (
    NotJson,
    has_repeated_keys,
    merged_keys,
)
from ...reading.answers.text import Answer, parse_answer_text, read_answer
from ...reading.spellings import ONE_OF
from ...reading.values import attributes_of, plain
from ...texts import canonical

MAX_DEPTH = 100


class Unparsed(Answer):
    """A prediction that is not just JSON. If prose surrounds it, it has a value all the same."""


def read_gold_record(record: Any) -> Any:
    """Return a private copy as JSON, in which a set is a `$one_of`. Raise if it is no record."""
    try:
        if record is None:
            raise NotJson("there is no record")
        value = _clean(_parse_json(record) if isinstance(record, (str, bytes)) else record, 0)
    except NotJson as failure:
        raise TypeError(f"this is not valid JSON: {failure}. Correct the reference.") from None
    if not isinstance(value, (dict, list)):
        raise TypeError(f"a record must be a JSON object, not {shown(value)}.")
    return value


def read_predicted_record(output: Any, gold: Any = None, extract: bool = True) -> Any:
    """Return a private copy as JSON, or `Unparsed`. Only what no model can write is an error."""
    answer = read_answer(output, extract, _gold_keys(gold))
    try:
        value = _clean(answer.value, 0)
    except NotJson as failure:
        return Unparsed(None, str(failure), answer.text)
    return Unparsed(value, answer.failure, answer.text) if answer.failure else value


def scored_value(predicted: Any) -> Any:
    """What there is to score of a predicted record, which may be `Unparsed`."""
    return predicted.value if isinstance(predicted, Unparsed) else predicted


def _gold_keys(gold: Any) -> set[str]:
    """The keys of a record, of its rows if it is a list, or of its alternatives."""
    if isinstance(gold, dict):
        return {*gold, *_gold_keys(gold.get(ONE_OF))}
    return set().union(*map(_gold_keys, gold)) if isinstance(gold, list) else set()


def row_of_fields(row: Any) -> Mapping[Any, Any]:
    """An example's keys or columns, if it has any, with their values still unread."""
    try:
        if isinstance(row, (str, bytes)):
            row = _clean(_parse_json(row), 0)
        elif not isinstance(row, Mapping):
            row = _built_in(row)
    except NotJson, TypeError:
        return {}
    return row if isinstance(row, Mapping) else {}


def _parse_json(text: str | bytes) -> Any:
    """Text that is JSON, with no prose around it."""
    try:
        value, failure = parse_answer_text(text if isinstance(text, str) else text.decode())
    except UnicodeDecodeError as error:
        raise NotJson(str(error)) from None
    if failure:
        raise NotJson(failure)
    return value


def _clean(value: Any, depth: int) -> Any:
    kind = type(value)
    if depth >= MAX_DEPTH and isinstance(value, (dict, list)):
        raise NotJson(f"it is nested more than {MAX_DEPTH} deep")
    if kind is dict:
        # ASCII text, which most keys and values are, is clean as it is.
        cleaned, has_clean_keys = value.copy(), True
        for key, item in value.items():
            if type(item) is not str or not item.isascii():
                cleaned[key] = _clean(item, depth + 1)
            if type(key) is not str or not key.isascii():
                has_clean_keys = False
        return cleaned if has_clean_keys else merged_keys(cleaned.items())
    if kind is list:
        return [_clean(item, depth + 1) for item in value]
    if kind is str:
        return canonical(value)
    if kind is float:
        if not math.isfinite(value):
            raise NotJson(f"it holds {value}, which JSON does not have; use null")
        return value
    if value is None or kind in (int, bool):
        return value
    if has_repeated_keys(value):
        return merged_keys([(key, _clean(item, depth + 1)) for key, item in value.pairs])
    return _clean(_built_in(value), depth)


def _built_in(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return _model_as_json(value)
    if isinstance(value, (set, frozenset)):
        return {ONE_OF: sorted(value, key=repr)}
    if isinstance(value, (np.ndarray, np.floating)) and value.dtype.kind == "f":
        # NumPy has only NaN for null. Through text, a float32 is the number that it prints as.
        return np.where(np.isnan(value), np.array(None), value.astype(str).astype(float)).tolist()
    value = plain(value)
    if isinstance(value, Decimal):
        return _decimal_as_number(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().removesuffix("T00:00:00")
    if is_dataclass(value):
        return attributes_of(value)
    if value is None or type(value) is bool:
        return value
    for kinds, convert in (
        (Mapping, dict),
        ((list, tuple), list),
        (str, str.__str__),
        (int, int),
        (float, float),
    ):
        if isinstance(value, kinds):
            return convert(value)  # pyright: ignore
    raise TypeError(f"{shown(value)} is not a JSON value. Convert it to a string or a number.")


def _model_as_json(model: Any) -> Any:
    written = model.model_dump(mode="json", by_alias=True)
    try:
        held = model.model_dump(by_alias=True, warnings=False)
    except TypeError:  # it has a set of models, which Pydantic can only write as JSON
        return written
    return _with_decimals(written, held)


def _with_decimals(written: Any, held: Any) -> Any:
    """Pydantic writes a Decimal as a string. Put back those that the model holds."""
    if isinstance(held, Decimal):
        return held if written == str(held) else written
    if isinstance(held, (set, frozenset)) and isinstance(written, list):
        decimals = {str(item): item for item in held if isinstance(item, Decimal)}
        return [decimals.get(str(item), item) for item in written]
    if isinstance(written, dict) and isinstance(held, dict) and len(written) == len(held):
        return dict(zip(written, map(_with_decimals, written.values(), held.values())))
    if isinstance(written, list) and isinstance(held, Sequence) and len(written) == len(held):
        return list(map(_with_decimals, written, held))
    return written


def _decimal_as_number(value: Decimal) -> int | float:
    """What its text would be as JSON: 12 is an integer, and 12.0 is a float."""
    number = math.nan if value.is_nan() else float(value)
    return int(value) if math.isfinite(number) and value.as_tuple().exponent == 0 else number
