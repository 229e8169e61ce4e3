"""Read Arrow arrays by columns. Making a dict of each item would take longer than the scoring."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ..arrays import Array


@dataclass
class Structs:
    """Dicts, held as one column for each key."""

    columns: dict[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row)) for row in zip(*self.columns.values()))


@dataclass
class Groups:
    """Lists of dicts, held as the lists' lengths and all the dicts end to end."""

    counts: Array
    items: Structs

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(_split(list(self.items), self.counts))


def from_arrow(array: Any) -> list[Any] | Structs | Groups:
    from pyarrow import types

    array = array.combine_chunks() if hasattr(array, "chunks") else array
    kind = array.type
    if types.is_string(kind) or (types.is_primitive(kind) and not array.null_count):
        return array.to_numpy(zero_copy_only=False).tolist()
    if types.is_struct(kind) and kind.num_fields:
        values = Structs({f.name: from_arrow(column) for f, column in zip(kind, array.flatten())})
    elif types.is_list(kind) or types.is_large_list(kind):
        counts = array.value_lengths().fill_null(0).to_numpy().astype("int64")
        items = from_arrow(array.flatten())
        values = Groups(counts, items) if isinstance(items, Structs) else _split([*items], counts)
    else:
        return array.to_pylist()
    if array.null_count:
        return [v if valid else None for v, valid in zip(values, array.is_valid().to_pylist())]
    return values


def _split(items: Sequence[Any], counts: Array) -> list[Any]:
    return [items[start:stop] for start, stop in pairwise([0, *counts.cumsum().tolist()])]
