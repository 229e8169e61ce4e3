"""Read one field at a time from many rows. A field that is None counts as missing."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import repeat
from operator import countOf, is_not, itemgetter
from types import NoneType
from typing import Any

import numpy as np

from ..arrays import Array
from .arrow import Structs

Column = list[Any]
_OWN_TYPES = frozenset((list, dict, tuple, str, int, float, NoneType))


@dataclass(eq=False)
class Fields:
    """Rows, however they are held, as columns."""

    names: Set[Any]  # of the fields that any row has
    column: Callable[[Any], Column]  # by one of the names; None where a row lacks it
    dicts: Sequence[dict[Any, Any]] | None = None  # the rows, if they are dicts

    def cells(self, name: str) -> Callable[[int], Any]:
        """A function from a row to its value, for when only a few are wanted."""
        dicts = self.dicts
        return self.column(name).__getitem__ if dicts is None else lambda row: dicts[row].get(name)

    def get(self, *names: str) -> Column | None:
        """Read a field that goes by several names. None means that no row has it."""
        values = None
        for name in names:
            if name in self.names:
                found = self.column(name)
                values = found if values is None else fill_gaps(values, found)
        return values


NO_FIELDS = Fields(frozenset(), list)


def dict_fields(rows: Sequence[dict[Any, Any]]) -> Fields:
    """The fields of dicts."""
    names = set().union(*rows)
    # A dict finds the very string that it holds faster than an equal one.
    own_keys = dict(zip(names, names))

    def column(name: Any) -> Column:
        try:
            return list(map(itemgetter(own_keys[name]), rows))
        except KeyError:
            return [row.get(name) for row in rows]

    return Fields(names, column, rows)


def struct_fields(structs: Structs) -> Fields:
    """The fields of Arrow's structs."""
    return Fields(structs.columns.keys(), lambda name: list(structs.columns[name]))


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def is_gap(value: Any) -> bool:
    """Whether this is None, or what pandas puts in its place."""
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (type(value) is float and value != value)
    )


def has_gaps(values: Column) -> bool:
    return NoneType in map(type, values)


def fill_gaps(values: Column | None, others: Column | None) -> Column | None:
    """The values, with the others where a value is None."""
    if values is None or others is None:
        return others if values is None else values
    return [other if value is None else value for value, other in zip(values, others)]


def joined(groups: Iterable[Any]) -> Column:
    rows: Column = []
    for group in groups:
        rows += group
    return rows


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


def are_given(values: Column) -> Array:
    """Mark the values that are not None."""
    return np.fromiter(map(is_not, values, repeat(None)), bool, len(values))
