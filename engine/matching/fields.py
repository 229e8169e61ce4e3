"""The field matcher: compare two JSON values leaf by leaf, pairing the rows of their lists."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, objects
from ..options import Options

MAX_ROW_PAIRS = 50_000_000
MAX_NESTED_PAIRS = 250_000
# One more correct field outweighs any number of fields that merely line up.
_CORRECT_WEIGHT = 2**26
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


class Outcome:
    __slots__ = ("correct", "missed", "spurious", "wrong_value")

    def __init__(self) -> None:
        self.correct: list[Field] = []
        self.wrong_value: list[tuple[str, Any, Any]] = []  # path, predicted, gold
        self.spurious: list[Field] = []
        self.missed: list[Field] = []

    def extend(self, other: "Outcome") -> None:
        self.correct += other.correct
        self.wrong_value += other.wrong_value
        self.spurious += other.spurious
        self.missed += other.missed

    def by_kind(self) -> dict[str, list[Any]]:
        return {kind: getattr(self, kind) for kind in self.__slots__}

    def shown_values(self) -> dict[str, dict[str, Array]]:
        """For each kind and each side that it has, the values as JSON text."""

        def texts(values: Iterable[Any]) -> Array:
            return objects(list(map(shown_value, values)))

        right = texts(value for _, value, _ in self.correct)
        return {
            "correct": {"predicted": right, "gold": right},
            "wrong_value": {
                "predicted": texts(ours for _, ours, _ in self.wrong_value),
                "gold": texts(theirs for _, _, theirs in self.wrong_value),
            },
            "spurious": {"predicted": texts(value for _, value, _ in self.spurious)},
            "missed": {"gold": texts(value for _, value, _ in self.missed)},
        }


class TooManyRows(Exception):
    pass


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
    return _BOOLEANS[value] if type(value) is bool else value


class Comparison:
    """Compares one prediction with its reference."""

    def __init__(self) -> None:
        self._lists: dict[tuple[frozenset[Field], frozenset[Field]], Outcome] = {}
        self._nested_pairs = 0

    def compare(self, predicted: Node, gold: Node, outcome: Outcome) -> None:
        outcome.correct += predicted.fields & gold.fields
        for path, ours, theirs in _differences(predicted.fields, gold.fields):
            if len(ours) > 1 or len(theirs) > 1:
                ours, theirs = sorted(ours, key=repr), sorted(theirs, key=repr)
            outcome.wrong_value += [(path, *values) for values in zip(ours, theirs)]
            outcome.spurious += [(path, value, 0) for value in ours[len(theirs) :]]
            outcome.missed += [(path, value, 0) for value in theirs[len(ours) :]]
        if predicted.children or gold.children:
            outcome.extend(self._compare_lists(predicted.children, gold.children))

    def _compare_lists(self, predicted: frozenset[Field], gold: frozenset[Field]) -> Outcome:
        if (predicted, gold) in self._lists:
            return self._lists[predicted, gold]
        outcome = self._lists[predicted, gold] = Outcome()
        # No pairing gains by splitting two identical rows, so only the rest need the solver.
        for _, row, _ in predicted & gold:
            _all_fields(row, outcome.correct)
        for path, ours, theirs in _differences(predicted, gold):
            rows: Sequence[int] = range(min(len(ours), len(theirs)))
            partners = rows
            if len(ours) * len(theirs) > 1:
                from scipy.optimize import linear_sum_assignment

                self._check_size(path, ours, theirs)
                # Sorted, so that ties fall the same way in whatever order the rows came.
                ours, theirs = sorted(ours, key=_canonical), sorted(theirs, key=_canonical)
                best = linear_sum_assignment(self._costs(ours, theirs))
                rows, partners = best[0].tolist(), best[1].tolist()
            for row, partner in zip(rows, partners):
                self.compare(ours[row], theirs[partner], outcome)
            for row in set(range(len(ours))).difference(rows):
                _all_fields(ours[row], outcome.spurious)
            for row in set(range(len(theirs))).difference(partners):
                _all_fields(theirs[row], outcome.missed)
        return outcome

    def _check_size(self, path: str, ours: list[Node], theirs: list[Node]) -> None:
        nested = [sum(1 for row in rows if row.children) for rows in (ours, theirs)]
        self._nested_pairs += nested[0] * nested[1]
        if len(ours) * len(theirs) > MAX_ROW_PAIRS:
            limit = f"{MAX_ROW_PAIRS:,} pairs of differing rows in a list"
        elif self._nested_pairs > MAX_NESTED_PAIRS:
            limit = f"{MAX_NESTED_PAIRS:,} pairs of differing rows that hold rows of their own"
        else:
            return
        raise TooManyRows(
            f"{len(ours):,} predicted and {len(theirs):,} gold rows differ in {path_label(path)}, "
            f"which passes the limit of {limit}. Split the record, or pass ordered_lists=True."
        )

    def _costs(self, ours: list[Node], theirs: list[Node]) -> Array:
        """For every two rows, minus their correct fields, and then minus those that line up."""
        costs = _shared_members([row.fields for row in ours], [row.fields for row in theirs])
        costs *= -_CORRECT_WEIGHT
        costs -= _shared_members(list(map(_slots, ours)), list(map(_slots, theirs)))
        nested = [(column, row) for column, row in enumerate(theirs) if row.children]
        for index, row in enumerate(ours):
            for column, other in nested if row.children else ():
                lists = self._compare_lists(row.children, other.children)
                costs[index, column] -= len(lists.correct) * (_CORRECT_WEIGHT + 1) + len(
                    lists.wrong_value
                )
        return costs


def _differences(
    predicted: frozenset[Field], gold: frozenset[Field]
) -> list[tuple[str, list[Any], list[Any]]]:
    """For each path, the values that only the prediction has and those that only gold has."""
    by_path: dict[str, tuple[str, list[Any], list[Any]]] = {}
    for path, value, _ in predicted - gold:
        by_path.setdefault(path, (path, [], []))[1].append(value)
    for path, value, _ in gold - predicted:
        by_path.setdefault(path, (path, [], []))[2].append(value)
    return list(by_path.values())


def _all_fields(row: Node, found: list[Field]) -> None:
    found += row.fields
    for _, child, _ in row.children:
        _all_fields(child, found)


def _canonical(row: Node) -> tuple[list[str], list[Any]]:
    children = sorted(_canonical(child) for _, child, _ in row.children) if row.children else []
    return sorted(map(repr, row.fields)), children


def _slots(row: Node) -> Iterable[Any]:
    """The places that a row fills, whatever their values."""
    paths = {field[0] for field in row.fields}
    if len(paths) == len(row.fields):
        return paths
    counts = Counter(field[0] for field in row.fields)
    return [*paths, *((path, nth) for path in paths for nth in range(1, counts[path]))]


def _shared_members(ours: Sequence[Iterable[Any]], theirs: Sequence[Iterable[Any]]) -> Array:
    """Count the members that every two sets share, visiting only those that they do share."""
    holders: dict[Any, array[int]] = defaultdict(lambda: array("q"))
    for column, members in enumerate(theirs):
        for member in members:
            holders[member].append(column)
    shared = np.empty((len(ours), len(theirs)))
    for row, members in enumerate(ours):
        columns = b"".join([holders[member] for member in members if member in holders])
        shared[row] = np.bincount(np.frombuffer(columns, np.int64), minlength=len(theirs))
    return shared
