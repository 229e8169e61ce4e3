"""The texts of many mentions at once, and their offsets in another unit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np

from ...arrays import Array, filled, first_rows, integers, look_up, objects, owners
from ...reading.values import all_of, are_given, joined, plain
from .columns import NO_OFFSET, NO_TEXT, Mentions
from .read.document import surface


def phrase_codes(texts: list[Any], phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    if all_of(texts, str):
        return look_up(list(map(str.strip, texts)), phrases)
    codes = filled(len(texts), NO_TEXT)
    codes[are_given(texts)] = phrase_codes([_as_phrase(t) for t in texts if t is not None], phrases)
    return codes


def _as_phrase(value: Any) -> str:
    """Beside offsets, a list holds the text of each fragment."""
    value = plain(value)
    if isinstance(value, str):
        return str.__str__(value)
    return " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> list[Any]:
    """Slice each mention from its example's text or tokens."""
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    texts = list(map(surface, source_of, mentions.start.tolist(), mentions.end.tolist()))
    for row, pieces in enumerate(() if mentions.fragments is None else mentions.fragments):
        if pieces and texts[row] is not None:
            texts[row] = " ".join(surface(source_of[row], *piece) or "" for piece in pieces)
    return texts


def in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Mentions:
    """Turn token offsets into character offsets, in the examples that have bounds.

    With the bounds [(0, 3), (4, 8)], the tokens (1, 2) become (4, 8). What lies past the last
    token stays past it, so it can overlap a span but never be the same.
    """
    if all_of(bounds, NoneType):
        return mentions
    known = [found for found in bounds if found is not None]
    if mentions.fragments is not None:
        mentions = replace(mentions, fragments=_fragments_in_characters(mentions, bounds))
    sizes = integers([0 if found is None else len(found) for found in bounds])
    example = owners(mentions.counts)
    rows = ((sizes[example] > 0) & (mentions.start != NO_OFFSET)).nonzero()[0]
    first, size = first_rows(sizes)[example[rows]], sizes[example[rows]]
    starts, ends = np.concatenate(known).T
    beyond = ends[first + size - 1] + 1 - size

    def moved(offsets: Array, token: Array, edges: Array) -> Array:
        offsets = offsets.astype(np.int64)
        inside = edges[first + np.minimum(token, size - 1)]
        offsets[rows] = np.where(token < size, inside, beyond + offsets[rows])
        return offsets

    start = moved(mentions.start, mentions.start[rows], starts)
    return replace(mentions, start=start, end=moved(mentions.end, mentions.end[rows] - 1, ends))


def _fragments_in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Array:
    pieces, rows, sizes = one_row_each(mentions)
    pieces = in_characters(pieces, bounds)
    moved = zip(pieces.start.tolist(), pieces.end.tolist())
    fragments = np.full(len(mentions.start), None)
    fragments[rows] = objects([tuple(islice(moved, size)) for size in sizes.tolist()])
    return fragments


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
