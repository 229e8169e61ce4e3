"""Join the entities or the relations of many examples, however each example lays them out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import countOf, itemgetter
from typing import Any, NamedTuple, SupportsInt

from ..arrays import Array, integers, owner
from ..errors import InputError, Place, shown
from .arrow import Groups
from .names import ITEM_NAMES
from .rows import (
    NO_FIELDS,
    Column,
    Fields,
    all_of,
    dict_fields,
    joined,
    library_of,
    plain,
    struct_fields,
)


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


class Fault(NamedTuple):
    """What is wrong with an item."""

    problem: str
    is_in_offsets: bool = False


@dataclass
class Items:
    """The items of a run of examples, end to end."""

    counts: Array  # per example
    rows: Column | None  # as they were given, unless they came as columns
    fields: Fields = NO_FIELDS
    keys: Column | None = None  # the ids, where items came keyed by id
    # By row. Reading goes on past a fault, since a model's mistake is only a wrong answer.
    faults: dict[int, Fault] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return int(self.counts.sum()) if self.rows is None else len(self.rows)

    def reject(self, row: SupportsInt, problem: str, is_in_offsets: bool = False) -> None:
        self.faults.setdefault(int(row), Fault(problem, is_in_offsets))

    def as_given(self, rows: Iterable[int]) -> Column:
        """Some of the items, for showing them."""
        if self.rows is not None:
            return [self.rows[row] for row in rows]
        columns = {name: self.fields.column(name) for name in self.fields.names}
        return [{k: v[row] for k, v in columns.items() if v[row] is not None} for row in rows]


def item_error(
    counts: Array, place: Place, noun: str, row: int, problem: str, keys: Column | None = None
) -> InputError:
    """An error that names an item's example, and its place or id there."""
    example = owner(counts, row)
    name = row - counts[:example].sum() if keys is None or keys[row] is None else shown(keys[row])
    return place.error(example, problem, f"{noun} {name}")


def row_items(counts: Array, rows: Column, layout: Layout, keys: Column | None = None) -> Items:
    """Items that are dicts, tuples or a mixture of them."""
    items = Items(counts, rows, keys=keys)
    if all_of(rows, dict):
        items.fields = dict_fields(rows)
    elif (all_of(rows, tuple) or all_of(rows, list)) and countOf(
        map(len, rows), len(layout.positions)
    ) == len(rows):
        getters = {name: itemgetter(index) for index, name in enumerate(layout.positions)}
        items.fields = Fields(getters.keys(), lambda name: list(map(getters[name], rows)))
    else:
        items.fields = dict_fields(
            [_as_dict(item, row, items, layout) for row, item in enumerate(rows)]
        )
    return items


def _as_dict(item: Any, row: int, items: Items, layout: Layout) -> dict[str, Any]:
    item = item.model_dump(by_alias=True) if hasattr(item, "model_dump") else plain(item)
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, (tuple, list)):
        named: dict[str, Any] = dict(zip(getattr(item, "_fields", ()), item))
        if len(item) == len(layout.positions):
            return dict(zip(layout.positions, item)) | named
        if named:
            return named
        if layout is ENTITY and len(item) == 2 and not isinstance(item[0], (int, float)):
            return {"text": item[0], "label": item[1]}
    if library_of(item) == "spacy" and hasattr(item, "start_char"):
        return {name: getattr(item, name) for name in ("start_char", "end_char", "text")} | {
            "label": getattr(item, "label_")  # noqa: B009
        }
    has_offsets = isinstance(item, (tuple, list)) and any(type(part) is int for part in item[:1])
    items.reject(row, f"cannot read {shown(item)}. {layout.cure}", has_offsets)
    return {}


def gather_items(groups: Column | Groups, layout: Layout, place: Place) -> Items:
    """Join each example's items: a list, a mapping from id to item, or a dict of lists."""
    if isinstance(groups, Groups):
        return Items(groups.counts, None, struct_fields(groups.items))
    if all_of(groups, list):
        return row_items(integers(list(map(len, groups))), joined(groups), layout)
    if not all_of(groups, dict):
        groups = [_checked_group(n, group, layout, place) for n, group in enumerate(groups)]
    elif all_of(rows := joined(map(dict.values, groups)), dict):
        return Items(integers(list(map(len, groups))), rows, dict_fields(rows), joined(groups))
    if all(_is_columns(group) or not group for group in groups):
        return _column_items([group or {} for group in groups], layout, place)
    keyed = [_keyed_rows(group, n, layout, place) for n, group in enumerate(groups)]
    keys, rows = (joined(parts) for parts in zip(*keyed))
    return row_items(integers([len(keys) for keys, _ in keyed]), rows, layout, keys)


def _checked_group(example: int, group: Any, layout: Layout, place: Place) -> Any:
    if type(group) in (dict, list):
        return group
    group = plain(group)
    if isinstance(group, Mapping):
        return dict(group)
    if group is None or (isinstance(group, Iterable) and not isinstance(group, (str, bytes))):
        return list(group or ())
    problem = f"expected a list, not {shown(group)}."
    if isinstance(group, str) and place.side == "predictions":
        problem += " To score a model's text, name its field with prediction_field."
    raise place.error(example, problem, f"{layout.noun} field")


def _keyed_rows(group: Any, example: int, layout: Layout, place: Place) -> tuple[Column, Column]:
    """An example's ids, which are None unless it is keyed by id, and its items."""
    if _is_columns(group):
        size = _column_length(group, example, layout, place)
        present = {name: values for name, values in group.items() if values is not None}
        group = [{name: values[row] for name, values in present.items()} for row in range(size)]
    elif layout is ENTITY and is_mentions_by_label(group):
        group = mentions_by_label(group)
    if type(group) is list:
        return [None] * len(group), group
    # `datasets` pads keyed items with None so that all examples have the same keys.
    keys = [key for key, item in group.items() if item is not None]
    return keys, [group[key] for key in keys]


def is_mentions_by_label(group: Any) -> bool:
    """Whether this is like {"PER": ["Ann", "Bo"], "LOC": []}."""
    if type(group) is not dict:
        return False
    lists = [plain(texts) for texts in group.values() if texts is not None]
    return all(type(texts) is list and all_of(texts[:1], str) for texts in lists)


def mentions_by_label(group: dict[Any, Any]) -> Column:
    return [
        {"text": text, "label": label}
        for label, texts in group.items()
        for text in plain(texts) or ()
    ]


def _is_columns(group: Any) -> bool:
    """A label such as `name` may be called like a field, but columns have the label as one."""
    if type(group) is not dict or ITEM_NAMES.isdisjoint(group):
        return False
    given = [name for name, value in group.items() if value is not None]
    if not given or isinstance(group[given[0]], Mapping):
        return False
    return len(ITEM_NAMES.intersection(given)) > 1


def _column_items(groups: list[dict[str, Any]], layout: Layout, place: Place) -> Items:
    sizes = [_column_length(group, example, layout, place) for example, group in enumerate(groups)]
    by_example = dict_fields(groups)

    def column(name: str) -> Column:
        parts = by_example.column(name)
        if not all_of(parts, list):
            parts = [[None] * n if part is None else plain(part) for part, n in zip(parts, sizes)]
        return joined(parts)

    return Items(integers(sizes), None, Fields(by_example.names, column))


def _column_length(group: dict[str, Any], example: int, layout: Layout, place: Place) -> int:
    lengths = {
        len(value) if type(value) is list or _is_column(value) else -1
        for value in group.values()
        if value is not None
    }
    if len(lengths) > 1 or -1 in lengths:
        problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
        raise place.error(example, problem, f"{layout.noun} field")
    return max(lengths, default=0)


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)
