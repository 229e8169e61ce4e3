"""The one columnar form that every shape of document is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import numpy as np

from ...arrays import Array, owner, owners, sort_order, vocabulary
from ...errors import InputError, Place
from ...reading.findings import Survey, merge_surveys
from ...reading.values import joined

UNTYPED = 0  # the entity label code of an argument that has no label
NO_OFFSET = -1
MAX_OFFSET = 2**62 - 1
NOWHERE = 2**62  # among spans, a mention without offsets starts here or later
NO_TEXT = -1
IN_PLACE = -1


@dataclass
class Mentions:
    """Entities, or arguments written in place, of a run of examples, end to end.

    Two examples with [(0, 3, "PER"), (9, 13, "LOC")] and [(4, 7, "PER")] are
    counts [2, 1], start [0, 9, 4], end [3, 13, 7] and label [1, 2, 1].
    """

    counts: Array  # per example; every other column is per mention
    start: Array  # NO_OFFSET for a mention that is only text
    end: Array  # exclusive
    label: Array  # a code in `Vocabularies.entity`
    score: Array  # infinite where none was given, so no threshold drops it; NaN if not a number
    text: Array | None  # the code of a phrase, or NO_TEXT; None when it was not needed
    # The (start, end) pairs of a discontinuous mention, else None. `start` and `end` enclose them.
    fragments: Array | None = None
    # Only among `Side.variants`: an entity's index in its example, or ~ that of one in place.
    variant_of: Array | None = None
    link: Array | None = None  # a code in `LinkTable`. Only once the labels are settled

    def texts(self) -> Array:
        return np.full(len(self.label), NO_TEXT) if self.text is None else self.text


@dataclass
class Relations:
    counts: Array  # per example; every other column is per relation
    arguments: Array  # (head, tail): an entity's index in its example, or IN_PLACE
    label: Array  # a code in `Vocabularies.relation`
    score: Array


@dataclass
class Tags:
    counts: Array  # per example
    code: Array  # per token: a class id, or the complement (~) of a string's code


@dataclass
class Side:
    """The predictions or the gold of a batch. A table is None if no example has such items."""

    entities: Mentions | None
    relations: Relations | None
    in_place: Mentions | None  # one row per IN_PLACE argument, in their order
    variants: Mentions | None  # what gold accepts besides the mentions above
    tags: Tags | None
    sources: list[Any]  # per example: its text or tokens where they are still needed, else None
    bounds: list[
        Any
    ]  # per example: where its tokens stand in its text, if tags must be moved there
    answers: list[Any]  # per example: an `Answer` if it is what a model wrote, else None
    is_given: list[bool]  # per example: whether it, or its chosen field, is anything but None
    lists_relations: list[bool]  # per example: whether it has that field, even if it is empty


@dataclass
class Batch:
    """A run of examples, read and checked."""

    first: int  # the position of the first example among all that were added
    ids: list[Any]  # None for an example that has none
    predicted: Side
    gold: Side
    survey: Survey

    def __len__(self) -> int:
        return len(self.ids)

    def sides(self) -> list[tuple[Side, Place]]:
        return [
            (self.predicted, Place("predictions", self.first, self.ids)),
            (self.gold, Place("references", self.first, self.ids)),
        ]

    def _item_tables(self) -> list[Mentions | Relations]:
        sides = (self.predicted, self.gold)
        return [t for side in sides for t in (side.entities, side.relations, side.in_place) if t]

    def shrink(self) -> None:
        """Halve the memory of a batch that has to wait for `compute`."""
        for table in self._item_tables():
            if (table.score == np.inf).all():
                table.score = np.broadcast_to(np.inf, len(table.score))
            for name, column in row_columns(table).items():
                if column.dtype == np.int64 and column.max() < 2**30:
                    setattr(table, name, column.astype(np.int32))

    def cut(self, start: int, stop: int) -> Batch:
        predicted, gold = (
            Side(
                **{name: _cut(getattr(side, name), start, stop) for name in _TABLES},
                **{name: getattr(side, name)[start:stop] for name in _PER_EXAMPLE},
            )
            for side in (self.predicted, self.gold)
        )
        return Batch(self.first + start, self.ids[start:stop], predicted, gold, self.survey)


@dataclass(eq=False)
class Vocabularies:
    """The codes of the strings that were read. They only grow."""

    entity: dict[str, int] = field(default_factory=lambda: vocabulary(""))
    relation: dict[str, int] = field(default_factory=vocabulary)
    tag: dict[str, int] = field(default_factory=vocabulary)
    phrase: dict[str, int] = field(default_factory=vocabulary)

    def sizes(self) -> tuple[int, ...]:
        return len(self.entity), len(self.relation), len(self.tag), len(self.phrase)

    def cut(self, sizes: tuple[int, ...]) -> Vocabularies:
        """These vocabularies as they were when they had those sizes."""
        return _vocabularies(
            {name: list(known)[:n] for (name, known), n in zip(vars(self).items(), sizes)}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are built anew, so that each counts its own strings."""
        return _vocabularies, ({name: list(known) for name, known in vars(self).items()},)


def _vocabularies(known: dict[str, list[str]]) -> Vocabularies:
    return Vocabularies(**{name: vocabulary(*strings) for name, strings in known.items()})


_TABLES = ("entities", "relations", "in_place", "variants", "tags")
_PER_EXAMPLE = ("sources", "bounds", "answers", "is_given", "lists_relations")
_WHERE_MISSING = {"text": NO_TEXT, "fragments": None, "link": 0}


def merge_batches(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    sizes = list(map(len, batches))
    predicted = _merged_side([batch.predicted for batch in batches], sizes)
    gold = _merged_side([batch.gold for batch in batches], sizes)
    ids = [key for batch in batches for key in batch.ids]
    survey = merge_surveys([batch.survey for batch in batches])
    return Batch(batches[0].first, ids, predicted, gold, survey)


def _merged_side(sides: Sequence[Side], sizes: Sequence[int]) -> Side:
    parts: dict[str, Any] = {name: joined(map(attrgetter(name), sides)) for name in _PER_EXAMPLE}
    parts |= {name: _stack(list(map(attrgetter(name), sides)), sizes) for name in _TABLES}
    return Side(**parts)


def known_scores(scores: Array) -> Array:
    """A score that is not a number counts as none."""
    return np.fmin(scores, np.inf)


def no_mentions(examples: int) -> Mentions:
    none = np.zeros(0, np.int64)
    return Mentions(np.zeros(examples, np.int64), none, none, none, np.zeros(0), None)


def no_relations(examples: int) -> Relations:
    none = np.zeros(0, np.int64)
    return Relations(np.zeros(examples, np.int64), none.reshape(0, 2), none, np.zeros(0))


def row_columns(table: Mentions | Relations | Tags) -> dict[str, Array]:
    """By name, the columns that have a value for each item."""
    return {k: column for k, column in vars(table).items() if k != "counts" and column is not None}


def take_rows[ItemTable: (Mentions, Relations, Tags)](
    table: ItemTable, rows: Array | slice, counts: Array
) -> ItemTable:
    """Some of the rows, with how many of them each example has."""
    taken = {name: column[rows] for name, column in row_columns(table).items()}
    return replace(table, counts=counts, **taken)


def interleave(first: Mentions, second: Mentions) -> Mentions:
    """Join two tables of the same examples. In each example, the first one's rows come first."""
    order = sort_order(np.concatenate([owners(first.counts), owners(second.counts)]))
    counts = first.counts + second.counts
    return take_rows(_end_to_end([first, second], counts), order, counts)


def _stack[ItemTable: (Mentions, Relations, Tags)](
    tables: Sequence[ItemTable | None], sizes: Sequence[int]
) -> ItemTable | None:
    present = [table for table in tables if table]
    if not present:
        return None
    counts = [t.counts if t else np.zeros(size, np.int64) for t, size in zip(tables, sizes)]
    return _end_to_end(present, np.concatenate(counts))


def _end_to_end[ItemTable: (Mentions, Relations, Tags)](
    tables: Sequence[ItemTable], counts: Array
) -> ItemTable:
    columns = {}
    for name in vars(tables[0]).keys() - {"counts"}:
        parts = list(map(attrgetter(name), tables))
        if name in _WHERE_MISSING and any(part is not None for part in parts):
            sizes = (table.counts.sum() for table in tables)
            parts = [
                np.full(n, _WHERE_MISSING[name]) if p is None else p for p, n in zip(parts, sizes)
            ]
        columns[name] = None if parts[0] is None else np.concatenate(parts)
    return replace(tables[0], counts=counts, **columns)


def _cut[ItemTable: (Mentions, Relations, Tags)](
    table: ItemTable | None, start: int, stop: int
) -> ItemTable | None:
    if table is None:
        return None
    rows = slice(table.counts[:start].sum(), table.counts[:stop].sum())
    return take_rows(table, rows, table.counts[start:stop])


def item_error(counts: Array, place: Place, noun: str, row: int, problem: str) -> InputError:
    """An error that names an item's example, and its place there."""
    example = owner(counts, row)
    return place.error(example, problem, f"{noun} {row - counts[:example].sum()}")
