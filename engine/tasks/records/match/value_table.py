"""Many JSON values as one table, with a row for each of them and for everything inside them."""

from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from ....arrays import Array, integers, objects
from ....reading.spellings import ONE_OF

JSON_LEAF, JSON_NULL, JSON_OBJECT, JSON_LIST, JSON_CHOICE = range(5)
_JSON_KINDS = {type(None): JSON_NULL, dict: JSON_OBJECT, list: JSON_LIST}


@dataclass
class ValueTable:
    """The given values come first, then their children, then those children's, and so on.

    [{"a": [7, 8]}, "x"] has the rows: the object, "x", the list (with the key "a"), 7 and 8.
    """

    value: Array
    kind: Array
    key: list[str | None]  # under which the value stands in an object
    parent: Array  # its row, or -1 for the given values
    first_child: Array  # a row's children follow one another
    child_count: Array
    leaf_count: Array  # nulls included; for a choice, that of its largest alternative
    root: Array  # which of the given values it is in


def value_table(roots: list[Any], has_choices: bool) -> ValueTable:
    """With `has_choices`, the children of a {"$one_of": [...]} are its alternatives."""
    values: list[Any] = []
    keys: list[str | None] = [None] * len(roots)
    kinds, counts, level = [], [], roots
    while level:
        kind = np.fromiter(map(_JSON_KINDS.get, map(type, level), repeat(JSON_LEAF)), np.int8)
        rows = np.flatnonzero(kind >= JSON_OBJECT)
        children: list[Any] = []
        for row in rows.tolist():
            value = level[row]
            if type(value) is dict and not (ONE_OF in value and has_choices and _is_choice(value)):
                keys += value
                children.append(value.values())
                continue
            if type(value) is dict:
                kind[row], value = JSON_CHOICE, value[ONE_OF]
            keys += [None] * len(value)
            children.append(value)
        count = np.zeros(len(level), np.int64)
        count[rows] = list(map(len, children))
        values += level
        kinds.append(kind)
        counts.append(count)
        level = list(chain.from_iterable(children))

    kind, count = np.concatenate(kinds), np.concatenate(counts)
    parent = np.append(np.full(len(roots), -1), np.arange(len(values)).repeat(count))
    first_child = len(roots) + count.cumsum() - count
    ends = integers(list(map(len, kinds))).cumsum()
    inner_levels = list(map(np.arange, ends[:-1], ends[1:]))
    root, leaf_count = np.arange(len(values)), (kind < JSON_OBJECT).astype(np.int64)
    for rows in inner_levels:
        root[rows] = root[parent[rows]]
    for rows in reversed(inner_levels):
        is_alternative = kind[parent[rows]] == JSON_CHOICE
        for gather, some in ((np.maximum, rows[is_alternative]), (np.add, rows[~is_alternative])):
            gather.at(leaf_count, parent[some], leaf_count[some])
    return ValueTable(objects(values), kind, keys, parent, first_child, count, leaf_count, root)


def _is_choice(value: dict[str, Any]) -> bool:
    return type(value[ONE_OF]) is list and bool(value[ONE_OF])
