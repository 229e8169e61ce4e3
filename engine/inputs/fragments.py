"""Discontinuous entities: {"spans": [[0, 4], [9, 12]], "label": ...}."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array, integers, owners
from ..errors import shown
from ..tasks.documents.columns import MAX_OFFSET, NO_OFFSET, Mentions
from .items import Items
from .rows import are_given, joined, plain

Fragments = tuple[tuple[int, int], ...]  # distinct and in order


def read_fragments(
    items: Items, start: Array, end: Array, inclusive_ends: bool
) -> tuple[Array, Array, Array | None]:
    """Return starts and ends that enclose the fragments, and each row's if it has several."""
    starts, ends, found = start.copy(), end.copy(), np.full(len(start), None)
    for row, given in enumerate(items.fields.column("spans")):
        if given is None:
            continue
        pieces = _pieces(plain(given), inclusive_ends)
        if not pieces:
            problem = f"'spans' is {shown(given)}. Give [start, end] for each, with end > start."
            items.reject(row, problem, is_in_offsets=True)
            continue
        starts[row], ends[row] = pieces[0][0], max(stop for _, stop in pieces)
        if start[row] not in (NO_OFFSET, starts[row]) or end[row] not in (NO_OFFSET, ends[row]):
            problem = "'start' and 'end' are not the ends of its 'spans'. Remove one or the other."
            items.reject(row, problem, is_in_offsets=True)
        elif len(pieces) > 1:
            found[row] = pieces
    return starts, ends, found if any(found) else None


def _pieces(given: Any, inclusive_ends: bool) -> Fragments | None:
    if isinstance(given, Mapping):  # as `datasets` can hold a list of dicts
        starts, ends = plain(given.get("start")), plain(given.get("end"))
        is_columns = type(starts) is list and type(ends) is list and len(starts) == len(ends)
        given = list(zip(starts, ends)) if is_columns else None
    if not isinstance(given, (list, tuple, set, frozenset)):
        return None
    pieces = set()
    for piece in map(plain, given):
        piece = (piece.get("start"), piece.get("end")) if isinstance(piece, Mapping) else piece
        if not isinstance(piece, (list, tuple)) or len(piece) != 2:
            return None
        start, end = map(plain, piece)
        if any(type(offset) not in (int, float) or offset % 1 != 0 for offset in (start, end)):
            return None
        if not 0 <= start < end + inclusive_ends <= MAX_OFFSET:
            return None
        pieces.add((int(start), int(end) + inclusive_ends))
    return tuple(sorted(pieces))


def one_row_each(mentions: Mentions) -> tuple[Mentions, Array, Array]:
    """The fragments as mentions of their own, the rows that they are of, and how many each has."""
    assert mentions.fragments is not None
    rows = are_given(mentions.fragments.tolist()).nonzero()[0]
    sizes = integers(list(map(len, mentions.fragments[rows])))
    start, end = integers(joined(joined(mentions.fragments[rows]))).reshape(-1, 2).T
    counts = np.bincount(
        owners(mentions.counts)[rows].repeat(sizes), minlength=len(mentions.counts)
    )
    return Mentions(counts, start, end, start, start, None), rows, sizes
