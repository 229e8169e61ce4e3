"""Check where entities start and end."""

import struct
from typing import Any

import numpy as np

from ..arrays import Array, filled, integers
from ..errors import shown
from ..tasks.documents.columns import MAX_OFFSET, NO_OFFSET
from .fragments import read_fragments
from .items import Items
from .names import END, MENTION_TEXT, START
from .reading import Reading
from .rows import plain

_TWO, _LARGEST = np.array(2, np.uint64), np.array(MAX_OFFSET - 2, np.uint64)


def read_offsets(items: Items, reading: Reading) -> tuple[Array, Array, Array | None, Array]:
    """The starts, the exclusive ends, any fragments, and the rows that have no offsets."""
    order = -1 if reading.counts_tokens else 1
    start, end = _offsets(items, START[::order], "start"), _offsets(items, END[::order], "end")
    if reading.inclusive_ends:
        end = end + (end != NO_OFFSET)
    fragments = None
    if "spans" in items.fields.names:
        start, end, fragments = read_fragments(items, start, end, reading.inclusive_ends)
    unplaced = _unplaced_rows(items, start, end, reading)
    if items.faults and reading.answers:
        start, end, unplaced = _without_broken_offsets(items, start, end, reading)
    return start, end, fragments, unplaced


def _offsets(items: Items, names: tuple[str, ...], name: str) -> Array:
    values = items.fields.get(*names)
    if values is None:
        return filled(items.size, NO_OFFSET)
    try:
        offsets = integers(values)
    except struct.error, TypeError:
        return integers([_offset(items, row, name, value) for row, value in enumerate(values)])
    # Subtracting 2 wraps round, so one comparison finds negatives, booleans and huge numbers.
    for row in (offsets.view(np.uint64) - _TWO > _LARGEST).nonzero()[0].tolist():
        if type(values[row]) is not int or not 0 <= values[row] <= 1:
            _offset(items, row, name, values[row])
    return offsets


def _offset(items: Items, row: int, name: str, value: Any) -> int:
    if value is None:
        return NO_OFFSET
    value = plain(value)
    if type(value) not in (int, float) or value % 1 != 0:
        problem = f"{name} is {shown(value)}. Offsets must be whole numbers."
    elif not 0 <= value <= MAX_OFFSET:
        problem = f"{name} is {'negative' if value < 0 else 'too large'}. Offsets count from 0."
    else:
        return int(value)
    items.reject(row, problem, is_in_offsets=True)
    return NO_OFFSET


def _unplaced_rows(items: Items, start: Array, end: Array, reading: Reading) -> Array:
    """Reject broken spans, and return the rows that have no offsets at all."""
    suspect = ((end <= start) | (start == NO_OFFSET)).nonzero()[0]
    if not len(suspect):
        return suspect
    is_broken = (start[suspect] != NO_OFFSET) | (end[suspect] != NO_OFFSET)
    for row in suspect[is_broken].tolist():
        if NO_OFFSET in (start[row], end[row]):
            missing = "start" if start[row] == NO_OFFSET else "end"
            problem = f"{missing!r} is missing. Give both 'start' and 'end'."
        elif reading.inclusive_ends:
            problem = f"end ({end[row] - 1}) lies before start ({start[row]})."
        else:
            problem = (
                f"end ({end[row]}) must be greater than start ({start[row]}). Ends are exclusive: "
                f'add 1 to an inclusive end, or pass inclusive_ends="{reading.place.side}".'
            )
        items.reject(row, problem, is_in_offsets=True)
    return suspect[~is_broken]


def _without_broken_offsets(
    items: Items, start: Array, end: Array, reading: Reading
) -> tuple[Array, Array, Array]:
    """Language models count badly. A mention that one wrote may still be right by its text."""
    texts, is_generated = items.fields.get(*MENTION_TEXT), reading.generated_rows(items)
    rows = [
        row
        for row, fault in items.faults.items()
        if fault.is_in_offsets and is_generated[row] and texts and texts[row] is not None
    ]
    for row in rows:
        del items.faults[row]
    start, end = start.copy(), end.copy()
    start[rows] = end[rows] = NO_OFFSET
    return start, end, (start == NO_OFFSET).nonzero()[0]
