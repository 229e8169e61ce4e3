"""What it costs to pair each predicted row with each gold row. The better a pair, the lower."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array, encode
from ....pairing.assignment import cheapest_total
from .nodes import Field, Node, all_fields

# One more correct field outweighs any number of fields that merely line up.
_CORRECT_WEIGHT = 2**26
_STRIP_CELLS = 2_000_000  # bounds the memory that the costs of inner rows take
# A mark is common if more gold rows than this have it, and over a sixteenth of them.
_COMMON_HOLDERS = 64
_ROWS_AT_ONCE = 16  # few NumPy calls for a short list, and little memory for a long one


class InnerLists(NamedTuple):
    """The lists that one side's rows hold at one path."""

    lists: list[list[Node]]  # each distinct one once; a row without one has an empty one
    codes: Array  # for each outer row, the index of its list

    def rows(self) -> list[Node]:
        return [row for rows in self.lists for row in rows]


def pair_cost(correct: int, lined_up: int) -> int:
    """The cost of two rows. The fields that line up include the correct ones."""
    return -correct * _CORRECT_WEIGHT - lined_up


def pair_counts(costs: Array) -> tuple[Array, Array]:
    """The numbers of correct and of lined-up fields that costs were made of."""
    return np.divmod(-costs, _CORRECT_WEIGHT)


def hopeful_costs(ours: list[Node], theirs: list[Node]) -> Array:
    """The costs if inner rows could trade their fields freely. None is above the true cost."""
    return field_costs(list(map(all_fields, ours)), list(map(all_fields, theirs)))


def exact_costs(ours: list[Node], theirs: list[Node]) -> Array:
    """The costs with the rows of every two inner lists paired at their best."""
    costs = field_costs([row.fields for row in ours], [row.fields for row in theirs])
    for our_lists, their_lists in _inner_lists(ours, theirs):
        list_costs = _list_costs(our_lists, their_lists)
        for row, code in enumerate(our_lists.codes):
            costs[row] += list_costs[code, their_lists.codes]
    return costs


def exact_work(ours: list[Node], theirs: list[Node]) -> tuple[int, int]:
    """How many pairs of inner rows, and of inner lists, `exact_costs` would compare."""
    row_pairs = list_pairs = 0
    for our_lists, their_lists in _inner_lists(ours, theirs):
        our_rows, their_rows = our_lists.rows(), their_lists.rows()
        deeper_rows, deeper_lists = exact_work(our_rows, their_rows)
        row_pairs += len(our_rows) * len(their_rows) + deeper_rows
        list_pairs += len(our_lists.lists) * len(their_lists.lists) + deeper_lists
    return row_pairs, list_pairs


def _inner_lists(ours: list[Node], theirs: list[Node]) -> Iterator[tuple[InnerLists, InnerLists]]:
    """Both sides' lists, for each path at which both have some."""
    our_paths, their_paths = _children_by_path(ours), _children_by_path(theirs)
    for path in our_paths.keys() & their_paths.keys():
        yield (
            _distinct_lists(our_paths[path], len(ours)),
            _distinct_lists(their_paths[path], len(theirs)),
        )


def _children_by_path(rows: list[Node]) -> dict[str, dict[int, list[Field]]]:
    found: dict[str, dict[int, list[Field]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        for child in row.children:
            found[child[0]][index].append(child)
    return found


def _distinct_lists(children: dict[int, list[Field]], size: int) -> InnerLists:
    codes, lists = encode([frozenset(children.get(index, ())) for index in range(size)])
    return InnerLists([[row for _, row, _ in items] for items in lists], codes)


def _list_costs(ours: InnerLists, theirs: InnerLists) -> Array:
    """For every two lists, the cost of the best pairing of their rows."""
    their_rows, their_slices = theirs.rows(), _list_slices(theirs.lists)
    step = max(1, _STRIP_CELLS // (len(their_rows) * max(map(len, ours.lists))))
    found = []
    for first in range(0, len(ours.lists), step):
        lists = ours.lists[first : first + step]
        costs = exact_costs([row for rows in lists for row in rows], their_rows)
        for rows in _list_slices(lists):
            found.append([cheapest_total(costs[rows, columns]) for columns in their_slices])
    return np.array(found)


def _list_slices(lists: list[list[Node]]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *accumulate(map(len, lists))])]


type Marks = tuple[Collection[Hashable], Collection[Hashable]]


def _marks(fields: Collection[Field]) -> Marks:
    """A row's values, and the places that it fills. Repeats are numbered, so each is distinct."""
    paths = {field[0] for field in fields}
    if len(paths) == len(fields):
        return fields, paths
    repeats: dict[Any, int] = {}
    values: list[Hashable] = []
    places: list[Hashable] = []
    for path, value, _ in fields:
        repeats[path, value] = nth = repeats.get((path, value), -1) + 1
        values.append((path, value, nth))
        repeats[path] = nth = repeats.get(path, -1) + 1
        places.append((path, nth) if nth else path)
    return values, places


def field_costs(ours: Sequence[Collection[Field]], theirs: Sequence[Collection[Field]]) -> Array:
    """The cost of every two sets of fields, from the marks that they share.

    {a: 1, b: 2} and {a: 1, b: 3} share one value and two places, so they cost pair_cost(1, 2).
    A rare mark is counted by visiting its holders, and the common ones by one matrix product.
    """
    our_marks = list(map(_marks, ours))
    holders: dict[Hashable, array[int]] = defaultdict(array("q").__copy__)
    for column, (values, places) in enumerate(map(_marks, theirs)):
        for mark in (*values, *places):
            holders[mark].append(column)
    costs = np.zeros((len(ours), len(theirs)))
    if len(theirs) > _COMMON_HOLDERS:
        _take_common_marks(our_marks, holders, costs)
    for first in range(0, len(ours), _ROWS_AT_ONCE):
        strip = slice(first, first + _ROWS_AT_ONCE)
        _add_rare_marks(our_marks[strip], holders, costs[strip])
    return costs


def _take_common_marks(ours: list[Marks], holders: dict[Hashable, Any], costs: Array) -> None:
    """Write the costs of the common marks, and remove those marks from `holders`."""
    many = max(_COMMON_HOLDERS, costs.shape[1] // 16)
    common = [mark for mark, columns in holders.items() if len(columns) > many]
    codes = {mark: code for code, mark in enumerate(common)}
    held, worth = np.zeros((len(common), costs.shape[1])), np.zeros((len(ours), len(common)))
    for mark, code in codes.items():
        held[code, holders.pop(mark)] = 1
    for row, kinds in enumerate(ours):
        for marks, cost in zip(kinds, (pair_cost(1, 0), pair_cost(0, 1))):
            worth[row, [codes[mark] for mark in marks if mark in codes]] = cost
    np.matmul(worth, held, out=costs)


def _add_rare_marks(ours: list[Marks], holders: dict[Hashable, Any], costs: Array) -> None:
    """List each row's holders of its values, then of its places, and count them all at once."""
    found = [b"".join(filter(None, map(holders.get, marks))) for kinds in ours for marks in kinds]
    width = costs.shape[1]
    starts = np.arange(0, len(found) * width, width).repeat([len(run) // 8 for run in found])
    cells = starts + np.frombuffer(b"".join(found), np.int64)
    shared = np.bincount(cells, minlength=len(found) * width).reshape(-1, width)
    costs -= shared[::2] * _CORRECT_WEIGHT + shared[1::2]
