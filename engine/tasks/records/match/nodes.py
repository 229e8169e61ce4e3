"""A JSON value as the field matcher takes it: sets of leaves by path, and the rows of lists."""

import re
from typing import Any, NamedTuple

POSITION_MARK = "\0"  # marks an index inside a path; a key that holds it is quoted

# A path, a key, and which repeat it is: with repeats numbered, a multiset is a plain set.
type Field = tuple[str, Any, int]


class Node(NamedTuple):
    """A record or an item of a list. Nested objects are flattened into its fields."""

    fields: frozenset[Field]
    children: frozenset[Field]  # in place of a key, each has the node of an item of a list
    choices: tuple[tuple[Node, ...], ...] = ()  # in gold: of each, one node is part of this one
    is_row: bool = False  # an object in a list
    is_loose: bool = False  # gold that has choices or `Accepted` keys, at any depth
    row_count: int = 0  # how many rows it is and holds, apart from those in choices


EMPTY_NODE = Node(frozenset(), frozenset())


def path_label(path: str) -> str:
    """The name of a field's line: `menu[].price` for every row of the menu."""
    if POSITION_MARK in path:
        path = re.sub(POSITION_MARK + r"\d+", "", path)
    return path.removeprefix(".") or "(root)"


def all_fields(row: Node) -> list[Field]:
    """The fields of a row and of the rows within it, at any depth and in every alternative."""
    found = list(row.fields)
    for _, child, _ in row.children:
        found += all_fields(child)
    for choice in row.choices:
        for alternative in choice:
            found += all_fields(alternative)
    return found


def fewest_fields(row: Node) -> int:
    """How many fields a row has with the smallest of its alternatives."""
    if not (row.children or row.choices):
        return len(row.fields)
    inner = sum(fewest_fields(child) for _, child, _ in row.children)
    return len(row.fields) + inner + sum(min(map(fewest_fields, choice)) for choice in row.choices)


def count_parts(node: Node) -> int:
    """How many rows, inner lists and alternatives a node holds, at any depth."""
    parts = [child for _, child, _ in node.children]
    parts += [alternative for choice in node.choices for alternative in choice]
    return len(parts) + sum(map(count_parts, parts))


def sorting_key(row: Node) -> tuple[list[str], list[Any], list[Any]]:
    """The same for equal rows, in whatever order their keys and items came."""
    children = sorted(sorting_key(child) for _, child, _ in row.children) if row.children else []
    choices = [list(map(sorting_key, choice)) for choice in row.choices] if row.choices else []
    return sorted(map(repr, row.fields)), children, choices
