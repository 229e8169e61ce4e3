"""Take records out of their container, with every value as it was meant."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError, shown
from .containers import as_arrow, example_list
from .row_keys import PANDAS_INDEX
from .rows import all_of, library_of, plain

_COLUMN_NAME = re.compile(r"[^\W\d][^\d./]+")


def record_container(examples: Any, side: str, has_chosen_field: bool) -> Any:
    """Like `example_list`, but a float32 is the number that it prints as, and no column is lost."""
    examples = as_arrow(examples)
    _check_columns(examples, side, has_chosen_field)
    if library_of(examples) == "pandas":
        widened = _widened_series if examples.ndim == 1 else _widened_frame
        examples = widened(examples, side)
    elif library_of(examples) == "pyarrow":
        examples = widened_arrow(examples)
        if "map<" in str(getattr(examples, "schema", None) or examples.type):
            return examples.to_pylist(maps_as_pydicts="strict")
    return example_list(examples)


def _check_columns(examples: Any, side: str, has_chosen_field: bool) -> None:
    names = list(getattr(examples, "column_names", getattr(examples, "columns", ())))
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{side} has two columns named {shown(repeated)}. Rename one.", side)
    if not has_chosen_field and (
        index := next(filter(PANDAS_INDEX.fullmatch, map(str, names)), "")
    ):
        raise InputError(
            f"{side} has a frame's index in the column {index!r}, which would be scored as a "
            "field. Pass the frame itself, or convert it with preserve_index=False.",
            side,
        )
    if isinstance(examples, Mapping) and side == "references" and _are_columns(examples):
        raise InputError(
            f"{side} looks like a table's columns, as in dataset[:10], and may as well be records "
            "by id. Pass dataset.select(range(10)), or a list with one item per record.",
            side,
        )


def _are_columns(examples: Mapping[Any, Any]) -> bool:
    """Whether these are equally long lists of values, under words that are unlike ids."""
    if not any(type(key) is str and _COLUMN_NAME.fullmatch(key) for key in examples):
        return False
    columns = list(map(plain, examples.values()))
    if not all_of(columns, list) or len(set(map(len, columns))) != 1 or len(columns[0]) < 2:
        return False
    return any(not isinstance(column[0], (dict, list)) for column in columns)


def _widened_frame(frame: Any, side: str) -> Any:
    frame = frame.copy(deep=False)
    for name in frame.columns:
        frame[name] = _widened_series(frame[name], side)
    return frame


def _widened_series(series: Any, side: str) -> Any:
    # One gap turns a column of integers into floats, which are exact only below 2**53.
    if series.dtype == "float64" and series.hasnans and series.abs().between(2**53, 2**64).any():
        raise InputError(
            f"{side} has gaps in the column {shown(series.name)}, so pandas holds it as floats, "
            'which lose the last digits of its large integers. Build it with dtype="Int64".',
            side,
        )
    if str(series.dtype).lower() != "float32":
        return series
    return series.astype("float32").astype(str).astype(float)


def widened_arrow(values: Any) -> Any:
    """A table or a column in which each float32, at any depth, is the number that it prints as."""
    import pyarrow as pa

    def retyped(kind: Any, new: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([part.with_type(retyped(part.type, new)) for part in kind])
        if pa.types.is_map(kind):
            item = retyped(kind.item_type, new)
            return kind if item == kind.item_type else pa.map_(kind.key_type, item)
        is_list = isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))
        if is_list and (item := retyped(kind.value_type, new)) != kind.value_type:
            return pa.large_list(item)
        return new if kind == pa.float32() else kind

    def widened(column: Any) -> Any:
        as_text = retyped(column.type, pa.string())
        if as_text == column.type:
            return column
        return column.cast(as_text).cast(retyped(column.type, pa.float64()))

    if hasattr(values, "columns"):
        return pa.table(list(map(widened, values.columns)), names=values.column_names)
    return widened(values)
