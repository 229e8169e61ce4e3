"""Read one field at a time from many entities or relations, however they are laid out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import contains, countOf, itemgetter
from types import NoneType
from typing import Any

from ..arrays import Array, integers
from ..errors import InputError, Place, shown
from .arrow import Groups, Structs

Column = list[Any]
Reader = Callable[[str], Column | None]
Locate = Callable[[int, str], InputError]


@dataclass(frozen=True)
class Layout:
    noun: str
    positions: tuple[str, ...]  # the names of a tuple's parts
    cure: str


ENTITY = Layout(
    "entity", ("start", "end", "label"), 'Write {"start", "end", "label"} or (start, end, label).'
)
RELATION = Layout(
    "relation",
    ("subject", "predicate", "object"),
    'Write {"head", "tail", "label"} or (subject, predicate, object).',
)


@dataclass
class Items:
    """The items of a run of examples, end to end."""

    counts: Array  # per example
    size: int
    read: Reader
    error: Locate  # names an item's place, given its row
    keys: Column | None = field(default=None)  # the ids, where items came keyed by id

    def field(self, *names: str) -> Column | None:
        return first_present(self.read, names) if self.size else None


class _Partial(list[Any]):
    """A column of a field that some rows lack. Knowing this saves a search of the others."""


def first_present(read: Reader, names: Sequence[str]) -> Column | None:
    """Read a field that goes by several names. None means that no row has it."""
    values = None
    for name in names:
        found = read(name)
        values = fill_gaps(values, found)
        if type(found) is list:
            break
    return values


def all_of(values: Sequence[Any], kind: type) -> bool:
    return not values or (
        type(values[0]) is kind and countOf(map(type, values), kind) == len(values)
    )


def has_gaps(values: Column) -> bool:
    return NoneType in map(type, values)


def fill_gaps(values: Column | None, others: Column | None) -> Column | None:
    if values is None or others is None:
        return others if values is None else values
    return [other if value is None else value for value, other in zip(values, others)]


def dict_reader(rows: Sequence[dict[str, Any]]) -> Reader:
    # A dict finds the very string that it holds faster than an equal one.
    keys = {key: key for key in rows[0]} if rows else {}

    def read(name: str) -> Column | None:
        if name in keys:
            try:
                return list(map(itemgetter(keys[name]), rows))
            except KeyError:
                pass
        elif not any(map(contains, rows, repeat(name))):
            return None
        return _Partial([row.get(name) for row in rows])

    return read


def column_reader(structs: Structs) -> Reader:
    def read(name: str) -> Column | None:
        values = structs.columns.get(name)
        return None if values is None else _marked(list(values))

    return read


def _marked(values: Column) -> Column:
    return _Partial(values) if has_gaps(values) else values


def row_reader(rows: Column, layout: Layout, error: Locate) -> Reader:
    """Read from dicts, tuples or a mixture of them."""
    if all_of(rows, dict):
        return dict_reader(rows)
    are_tuples = all_of(rows, tuple) or all_of(rows, list)
    if are_tuples and countOf(map(len, rows), len(layout.positions)) == len(rows):
        getters = {name: itemgetter(index) for index, name in enumerate(layout.positions)}
        return lambda name: list(map(getters[name], rows)) if name in getters else None
    return dict_reader([_as_dict(row, item, layout, error) for row, item in enumerate(rows)])


def _as_dict(row: int, item: Any, layout: Layout, error: Locate) -> dict[str, Any]:
    item = plain(item)
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, (tuple, list)):
        named: dict[str, Any] = dict(zip(getattr(item, "_fields", ()), item))
        if len(item) == len(layout.positions):
            return dict(zip(layout.positions, item)) | named
        if named:
            return named
    raise error(row, f"cannot read {shown(item)}. {layout.cure}")


def plain(value: Any) -> Any:
    """Turn a NumPy, torch or Arrow value into Python's own types."""
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "tolist") else value


def locator(counts: Array, place: Place, noun: str, keys: Column | None = None) -> Locate:
    def error(row: int, problem: str) -> InputError:
        ends = counts.cumsum()
        example = int(ends.searchsorted(row, "right"))
        index = row - ends[example] + counts[example]
        name = index if keys is None or keys[row] is None else shown(keys[row])
        return place.error(example, problem, f"{noun} {name}")

    return error


def gather_items(groups: Column | Groups, layout: Layout, place: Place) -> Items:
    """Join each example's items: a list, a mapping from id to item, or a dict of lists."""
    if isinstance(groups, Groups):
        error = locator(groups.counts, place, layout.noun)
        return Items(groups.counts, len(groups.items), column_reader(groups.items), error)
    keys = None
    if not all_of(groups, list):
        groups = [
            _checked_group(example, group, layout, place) for example, group in enumerate(groups)
        ]
        by_column = list(map(_is_columns, groups))
        if any(by_column):
            if all(columns or not group for columns, group in zip(by_column, groups)):
                return _gather_columns([group or {} for group in groups], layout, place)
            groups = [
                _transposed(group, example, layout, place) if columns else group
                for example, (columns, group) in enumerate(zip(by_column, groups))
            ]
        if dict in map(type, groups):
            # `datasets` pads keyed items with None so that all examples have the same keys.
            groups = [_without_gaps(group) for group in groups]
            keys = [*chain.from_iterable(g if type(g) is dict else [None] * len(g) for g in groups)]
            groups = [group.values() if type(group) is dict else group for group in groups]
    counts = integers(list(map(len, groups)))
    rows = joined(groups)
    error = locator(counts, place, layout.noun, keys)
    return Items(counts, len(rows), row_reader(rows, layout, error), error, keys)


def joined(groups: Sequence[Any]) -> Column:
    rows: Column = []
    for group in groups:
        rows += group
    return rows


def _checked_group(example: int, group: Any, layout: Layout, place: Place) -> Any:
    if type(group) in (dict, list):
        return group
    group = plain(group)
    if isinstance(group, Mapping):
        return dict(group)
    if group is None or isinstance(group, (list, tuple, set, frozenset)):
        return list(group or ())
    raise place.error(example, f"expected a list, not {shown(group)}.", f"{layout.noun} field")


def _is_columns(group: Any) -> bool:
    if type(group) is dict:
        for value in group.values():
            if value is not None:
                return type(value) is not dict and not isinstance(value, Mapping)
    return False


def _without_gaps(group: Any) -> Any:
    if type(group) is dict and not all(group.values()):
        return {key: item for key, item in group.items() if item is not None}
    return group


def _gather_columns(groups: list[dict[str, Any]], layout: Layout, place: Place) -> Items:
    sizes = [_column_length(group, example, layout, place) for example, group in enumerate(groups)]
    column = dict_reader(groups)

    def read(name: str) -> Column | None:
        parts = column(name)
        if parts is None:
            return None
        if not all_of(parts, list):
            parts = [[None] * n if part is None else plain(part) for part, n in zip(parts, sizes)]
        return _marked(joined(parts))

    counts = integers(sizes)
    return Items(counts, sum(sizes), read, locator(counts, place, layout.noun))


def _column_length(group: dict[str, Any], example: int, layout: Layout, place: Place) -> int:
    lengths = {
        len(value) if hasattr(value, "__len__") and not isinstance(value, str) else -1
        for value in group.values()
        if value is not None
    }
    if len(lengths) > 1 or -1 in lengths:
        problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
        raise place.error(example, problem, f"{layout.noun} field")
    return max(lengths, default=0)


def _transposed(group: dict[str, Any], example: int, layout: Layout, place: Place) -> Column:
    size = _column_length(group, example, layout, place)
    present = {name: values for name, values in group.items() if values is not None}
    return [{name: values[row] for name, values in present.items()} for row in range(size)]
