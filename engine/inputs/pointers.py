"""Find the entity that each argument of a relation names, by its id or by its index."""

import struct
from collections.abc import Hashable
from contextlib import suppress
from itertools import count, repeat
from typing import Any

import numpy as np

from ..arrays import Array, integers
from ..errors import shown
from ..tasks.documents.columns import IN_PLACE, MAX_OFFSET, NO_OFFSET
from .items import Items
from .mentions import Listed
from .rows import Column, fill_gaps, has_gaps, plain

_SCALARS = (int, str, float, np.generic)


def entity_ids(entities: Items) -> Column | None:
    keys = entities.keys
    return keys if keys and not has_gaps(keys) else fill_gaps(keys, entities.fields.get("id"))


def find_entities(pointers: Column, counts: Array, ids: Column | None, entities: Listed) -> Array:
    """The index in its example of the entity that each pointer names, or IN_PLACE.

    `pointers` has two for each relation, and `counts` says how many relations each example has.
    """
    if ids:
        pointers = _ids_as_indexes(pointers, counts, ids, entities)
    try:
        index = integers(pointers)
    except struct.error, TypeError:
        index = integers(list(map(_as_index, pointers)))
    is_listed = index.view(np.uint64) < entities.mentions.counts.repeat(2 * counts).view(np.uint64)
    return np.where(is_listed, index, IN_PLACE)  # unsigned, a negative index is too large too


def _as_index(pointer: Any) -> int:
    pointer = plain(pointer)
    is_index = type(pointer) in (int, float) and 0 <= pointer <= MAX_OFFSET and pointer % 1 == 0
    return int(pointer) if is_index else IN_PLACE


def _ids_as_indexes(pointers: Column, counts: Array, ids: Column, entities: Listed) -> Column:
    if type(pointers[0]) in (str, int) and type(ids[0]) in (str, int):
        with suppress(TypeError):  # unless a later one is a list, or a span written in place
            return _look_up_ids(pointers, counts, ids, entities)
    return _look_up_ids(_hashable_names(pointers), counts, _hashable_names(ids), entities)


def _look_up_ids(pointers: Column, counts: Array, ids: Column, entities: Listed) -> Column:
    """In an example whose entities have no ids, the pointers are indexes already."""
    indexes: Column = []
    in_place, first_entity, first_pointer = repeat(IN_PLACE), 0, 0
    for relations, size in zip(counts.tolist(), entities.mentions.counts.tolist()):
        if relations:
            index = dict(zip(ids[first_entity : first_entity + size], count()))
            if len(index) < size or None in index:
                index = _settled_ids(range(first_entity, first_entity + size), ids, entities)
            own = pointers[first_pointer : first_pointer + 2 * relations]
            indexes += map(index.get, own, in_place) if index else own
            first_pointer += 2 * relations
        first_entity += size
    return indexes


def _hashable_names(names: Column) -> Column:
    return [None if type(name) is dict else _hashable(name) for name in names]


def _hashable(value: Any) -> Any:
    if type(value) is not list and type(value) is not tuple:
        value = plain(value)
    if isinstance(value, (list, tuple)):
        return tuple(value) if all(map(isinstance, value, repeat(_SCALARS))) else repr(list(value))
    return value if isinstance(value, Hashable) else None


def _settled_ids(rows: range, ids: Column, entities: Listed) -> dict[Any, int]:
    """Only exact repeats may share an id, which then names the one with the highest score."""
    mentions, best = entities.mentions, {}

    def identity(row: int) -> tuple[Any, ...]:
        is_text = mentions.start[row] == NO_OFFSET and mentions.text is not None
        columns = (mentions.start, mentions.end, mentions.label, mentions.fragments, mentions.text)
        return tuple(column[row] for column in columns[: 5 if is_text else 4] if column is not None)

    for row in rows:
        if ids[row] is None:
            continue
        earlier = best.setdefault(ids[row], row)
        if earlier != row and identity(earlier) != identity(row):
            problem = f"the id {shown(ids[row])} also names another entity. Give each its own id."
            entities.items.reject(row, problem)
        elif earlier != row and mentions.score[row] > mentions.score[earlier]:
            best[ids[row]] = row
    return {name: row - rows.start for name, row in best.items()}
