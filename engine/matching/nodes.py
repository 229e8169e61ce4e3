"""A JSON value as the field matcher takes it: sets of leaves by path, and the rows of lists."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..inputs.json_values import as_whole
from ..options import Options

# Python has True == 1, which JSON does not.
_BOOLEANS = {True: b"true", False: b"false"}
_POSITION = "\0"  # marks an index inside a path; a key that holds it is quoted

# A path, a value, and which repeat it is: with repeats numbered, a multiset is a plain set.
Field = tuple[str, Any, int]


class Node(NamedTuple):
    """A record or an item of a list. Nested objects are flattened into its fields."""

    fields: frozenset[Field]
    children: frozenset[Field]  # their values are the rows of this row's lists


EMPTY_NODE = Node(frozenset(), frozenset())


def path_label(path: str) -> str:
    """The name of a field's line: `menu[].price` for every row of the menu."""
    return re.sub(_POSITION + r"\d+", "", path).removeprefix(".") or "(root)"


def shown_value(value: Any) -> str:
    return value.decode() if type(value) is bytes else json.dumps(value, ensure_ascii=False)


@lru_cache(maxsize=2**14)
def _child_path(path: str, key: str) -> str:
    if key and key.isprintable() and not re.search(r'[.\[\]"()]', key):
        return f"{path}.{key}"
    return f"{path}[{json.dumps(key, ensure_ascii=False)}]"


def flatten(value: Any, options: Options, path: str = "") -> Node:
    fields: list[Field] = []
    children: list[Field] = []
    _collect(value, path, fields, children, options)
    return Node(frozenset(fields), frozenset(children))


def _collect(
    value: Any, path: str, fields: list[Field], children: list[Field], options: Options
) -> None:
    if type(value) is dict:
        for key, item in value.items():
            _collect(item, _child_path(path, key), fields, children, options)
    elif type(value) is not list:
        if value is not None:
            fields.append((path, _leaf(value, options), 0))
    elif options.ordered_lists:
        for position, item in enumerate(value):
            _collect(item, f"{path}[{_POSITION}{position}]", fields, children, options)
    else:
        path += "[]"
        repeats: dict[Any, int] = {}
        for item in value:
            is_row = type(item) in (dict, list)
            item = flatten(item, options, path) if is_row else _leaf(item, options)
            if item is not None and item != EMPTY_NODE:
                repeats[item] = repeat = repeats.get(item, -1) + 1
                (children if is_row else fields).append((path, item, repeat))


def _leaf(value: Any, options: Options) -> Any:
    if type(value) is str:
        return options.normalized(value) if options.normalize else value
    if type(value) is float:
        return as_whole(value)
    return _BOOLEANS[value] if type(value) is bool else value


def all_fields(row: Node) -> list[Field]:
    """The fields of a row and of the rows within it, at any depth."""
    found = list(row.fields)
    for _, child, _ in row.children:
        found += all_fields(child)
    return found


def sorting_key(row: Node) -> tuple[list[str], list[Any]]:
    """The same for equal rows, in whatever order their keys and items came."""
    children = sorted(sorting_key(child) for _, child, _ in row.children) if row.children else []
    return sorted(map(repr, row.fields)), children
