"""Array operations that the readers and matchers share."""

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def integers(values: Sequence[int]) -> Array:
    # struct converts Python integers four times as fast as np.array does.
    return np.frombuffer(_packer(len(values))(*values), np.int64)


@lru_cache(maxsize=512)
def _packer(size: int) -> Callable[..., bytes]:
    return struct.Struct(f"{size}q").pack


def objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def filled(size: int, value: float) -> Array:
    """np.full, with less overhead: `add` reads one example at a time."""
    values = np.empty(size, type(value))
    values.fill(value)
    return values


def vocabulary(*known: Any) -> dict[Any, int]:
    """A dict that gives each new key the next code when it is looked up."""
    return defaultdict(count(len(known)).__next__, zip(known, count()))


def encode(values: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Return a code for each value, and the distinct values that the codes index."""
    codes = vocabulary()
    return look_up(values, codes), list(codes)


def encode_unchecked(values: list[Any]) -> tuple[Array, list[Any]]:
    """`encode`, but if a value is unhashable, each stands alone for the caller to refuse."""
    try:
        return encode(values)
    except TypeError:
        return np.arange(len(values)), values


def look_up(values: Sequence[Any], codes: dict[Any, int]) -> Array:
    # itemgetter returns a tuple only when it has several keys.
    return integers(itemgetter(*values)(codes) if len(values) > 1 else [codes[v] for v in values])


def owners(counts: Array) -> Array:
    """Expand group sizes into the group of each row: [2, 0, 1] gives [0, 0, 2]."""
    return np.arange(len(counts)).repeat(counts)


def owner(counts: Array, row: SupportsInt) -> int:
    """The group of one row."""
    return 0 if len(counts) == 1 else int(counts.cumsum().searchsorted(int(row), "right"))


def first_rows(counts: Array) -> Array:
    """Where each group begins: [2, 0, 1] gives [0, 2, 2]."""
    return counts.cumsum() - counts


def ranges(starts: Array, counts: Array) -> Array:
    """Join ranges by their starts and lengths: [5, 1] and [2, 3] give [5, 6, 1, 2, 3]."""
    return np.arange(counts.sum()) + (starts - first_rows(counts)).repeat(counts)


def mask(size: int, rows: Array) -> Array:
    """Mark the rows: 3 and [2] give [False, False, True]."""
    marked = np.zeros(size, bool)
    marked[rows] = True
    return marked


def run_starts(values: Array) -> Array:
    """Mark each value that differs from the one before it: [7, 7, 9] gives [True, False, True]."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def pack(key: Array, *columns: Array) -> Array:
    """Fold non-negative columns into one integer key that sorts as their tuples would.

    [1, 1, 2] and [0, 3, 1] give [4, 7, 9]: the second column takes the two lowest bits. If the
    bits run out, values are first replaced by their ranks.
    """
    for column in columns:
        width = _bits(column)
        if _bits(key) + width > 62:
            key = np.unique(key, return_inverse=True)[1]
            if _bits(key) + width > 62:
                column = np.unique(column, return_inverse=True)[1]
                width = _bits(column)
        key = (key << width) | column
    return key


def sort_order(key: Array) -> Array:
    """A stable argsort. Sorting keys with their row in the low bits is several times faster."""
    rows = np.arange(len(key))
    return np.sort(pack(key, rows)) & ((1 << _bits(rows)) - 1)


def distinct(key: Array) -> tuple[Array, Array]:
    """Number the distinct keys in order. Return each row's number and each number's first row.

    [9, 4, 9] gives the numbers [1, 0, 1] and the rows [1, 0].
    """
    order = sort_order(key)
    starts = run_starts(key[order])
    numbers = np.empty(len(key), np.int64)
    numbers[order] = starts.cumsum() - 1
    return numbers, order.compress(starts)


def _bits(column: Array) -> int:
    return int(column[column.argmax()]).bit_length() if len(column) else 0  # quicker than max()
