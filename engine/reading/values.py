"""Look at a user's values, whichever library they come from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import chain, repeat
from operator import countOf, is_not
from types import NoneType
from typing import Any

import numpy as np

from ..arrays import Array

_OWN_TYPES = frozenset((list, dict, tuple, str, int, float, bool, NoneType))


def plain(value: Any) -> Any:
    """Turn a NumPy, torch or Arrow value into Python's own types."""
    if type(value) in _OWN_TYPES:
        return value
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "tolist") else value


def library_of(value: object) -> str:
    """The package that defines a value's type. This recognises it without an import."""
    return type(value).__module__.partition(".")[0]


def is_gap(value: Any) -> bool:
    """Whether this is None, or what pandas puts in its place."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return type(value) is float and value != value


def id_text(key: Any) -> str:
    """An id as text, since a table may hold 7 as "7" or as 7.0."""
    if type(key) is str:
        return key
    key = plain(key)
    return str(int(key)) if isinstance(key, float) and key.is_integer() else str(key)


def attributes_of(value: Any) -> dict[Any, Any] | None:
    """A mapping's items or an object's fields, or None if the value is neither."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, warnings=False)
    if hasattr(value, "_asdict"):
        return value._asdict()
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, (str, bytes, int, float, Iterable, NoneType)):
        return None
    names = chain(
        getattr(value, "__dict__", ()), getattr(value, "__slots__", ()), vars(type(value))
    )
    found = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return {name: part for name, part in found.items() if not callable(part)} or None


def rows_of_columns(group: Any) -> list[dict[Any, Any]] | None:
    """The rows of a dict of equally long lists, as `datasets` makes, or None if it is not one."""
    if not isinstance(group, Mapping):
        return None
    columns = group
    if not all_of(list(group.values()), list):
        columns = {name: plain(cells) for name, cells in group.items() if cells is not None}
        if not all(isinstance(cells, (list, tuple)) for cells in columns.values()):
            return None
    if len(set(map(len, columns.values()))) > 1:
        return None
    return list(map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values()))))


def columns_of(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """The rows as columns, in the order in which their names first occur."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def first_given(row: Mapping[Any, Any], names: Iterable[Any]) -> Any:
    """Of several names for one thing, the value of the first that is not None."""
    for name in names:
        if (value := row.get(name)) is not None:
            return value
    return None


def without(row: Mapping[Any, Any], *names: Any) -> dict[Any, Any]:
    return {name: value for name, value in row.items() if name not in names}


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def joined(groups: Iterable[Any]) -> list[Any]:
    rows: list[Any] = []
    for group in groups:
        rows += group
    return rows


def are_given(values: Sequence[Any]) -> Array:
    """Mark the values that are not None."""
    return np.fromiter(map(is_not, values, repeat(None)), bool, len(values))


def is_structured(value: Any) -> bool:
    """Whether a value has parts, as an item does and a tag does not."""
    return not isinstance(plain(value), (str, int, float, NoneType))
