"""Find the entity that each argument of a relation names, by its id or by its index."""

from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from itertools import count, repeat
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import shown
from .columns import IN_PLACE, NO_OFFSET
from .items import Items
from .mentions import Listed
from .rows import Column, fill_gaps, has_gaps, plain

_SCALARS = (int, str, float, np.generic)


def entity_ids(entities: Items) -> Column | None:
    keys = entities.keys
    return keys if keys and not has_gaps(keys) else fill_gaps(keys, entities.fields.get("id"))


def find_entities(pointers: Column, counts: Array, ids: Column | None, entities: Listed) -> Column:
    """The index in its example of the entity that each pointer names, or IN_PLACE.

    `pointers` has two for each relation, and `counts` says how many relations each example has.
    """
    with suppress(TypeError):  # a span written in place cannot be looked up
        if IN_PLACE not in (targets := _look_up_pointers(pointers, counts, ids, entities)):
            return targets
    return _look_up_pointers(
        _hashable_names(pointers), counts, ids and _hashable_names(ids), entities
    )


def _look_up_pointers(
    pointers: Column, counts: Array, ids: Column | None, entities: Listed
) -> Column:
    targets: Column = []
    in_place, first_entity, first_pointer = repeat(IN_PLACE), 0, 0
    for relations, size in zip(counts.tolist(), entities.mentions.counts.tolist()):
        if relations:
            index = dict(zip(ids[first_entity : first_entity + size], count())) if ids else {}
            if ids and (len(index) < size or None in index):
                index = _settled_ids(range(first_entity, first_entity + size), ids, entities)
            own = pointers[first_pointer : first_pointer + 2 * relations]
            targets += map((index or _own_indexes(size)).get, own, in_place)
        first_entity, first_pointer = first_entity + size, first_pointer + 2 * relations
    return targets


@lru_cache(maxsize=128)
def _own_indexes(size: int) -> dict[int, int]:
    return dict(enumerate(range(size)))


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
