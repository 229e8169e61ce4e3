"""The one columnar form that every shape of document is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, vocabulary
from .places import Place

UNTYPED = 0  # the entity label code of an argument that has no label
NO_OFFSET = -1
NO_TEXT = -1
IN_PLACE = -1


@dataclass
class Mentions:
    counts: Array  # per example; every other column is per mention
    start: Array
    end: Array
    label: Array
    score: Array  # infinite where none was given, so that no threshold drops it
    text: Array | None  # the code of a phrase, or NO_TEXT; None when it was not needed

    def texts(self) -> Array:
        return np.full(len(self.label), NO_TEXT) if self.text is None else self.text


@dataclass
class Relations:
    counts: Array
    arguments: Array  # (head, tail): an entity's index in its example, or IN_PLACE
    label: Array
    score: Array


@dataclass
class Tags:
    counts: Array
    code: Array  # a class id, or the complement (~) of a string's code


@dataclass
class Side:
    """A table is None when none of the examples has such items."""

    entities: Mentions | None
    relations: Relations | None
    in_place: Mentions | None  # one row per IN_PLACE argument, in their order
    tags: Tags | None
    sources: list[Any]  # per example: its text or tokens where they are still needed, else None


@dataclass
class Batch:
    first: int  # the position of the first example among all that were added
    ids: list[Any]
    predicted: Side
    gold: Side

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

    def items(self) -> int:
        return sum(len(table.label) for table in self._item_tables())

    def shrink(self) -> None:
        """Halve the memory of a batch that has to wait for `compute`."""
        for table in self._item_tables():
            if (table.score == np.inf).all():
                table.score = np.broadcast_to(np.inf, len(table.score))
            for name, column in vars(table).items():
                if name not in ("counts", "score") and column is not None and column.max() < 2**30:
                    setattr(table, name, column.astype(np.int32))

    def cut(self, start: int, stop: int) -> "Batch":
        predicted, gold = (
            Side(
                **{name: _cut(getattr(side, name), start, stop) for name in _TABLES},
                sources=side.sources[start:stop],
            )
            for side in (self.predicted, self.gold)
        )
        return Batch(self.first + start, self.ids[start:stop], predicted, gold)


@dataclass(eq=False)
class Vocabularies:
    """The codes of the strings that were read. They only grow."""

    entity: dict[str, int] = field(default_factory=lambda: vocabulary(""))
    relation: dict[str, int] = field(default_factory=vocabulary)
    tag: dict[str, int] = field(default_factory=vocabulary)
    phrase: dict[str, int] = field(default_factory=vocabulary)

    def sizes(self) -> list[int]:
        return list(map(len, vars(self).values()))

    def cut(self, sizes: list[int]) -> "Vocabularies":
        """These vocabularies as they were when they had those sizes."""
        return _vocabularies(*(list(known)[:n] for known, n in zip(vars(self).values(), sizes)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are built anew, so that each counts its own strings."""
        return _vocabularies, tuple(map(list, vars(self).values()))


def _vocabularies(*known: list[str]) -> Vocabularies:
    return Vocabularies(*(vocabulary(*strings) for strings in known))


Table = TypeVar("Table", Mentions, Relations, Tags)
_TABLES = ("entities", "relations", "in_place", "tags")


def merge(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    sizes = list(map(len, batches))
    predicted, gold = (
        Side(
            **{name: _stack([getattr(side, name) for side in sides], sizes) for name in _TABLES},
            sources=[source for side in sides for source in side.sources],
        )
        for sides in ([batch.predicted for batch in batches], [batch.gold for batch in batches])
    )
    return Batch(batches[0].first, [key for batch in batches for key in batch.ids], predicted, gold)


def _columns(table: Mentions | Relations | Tags) -> list[Any]:
    return list(vars(table).values())[1:]


def _stack(tables: Sequence[Table | None], sizes: Sequence[int]) -> Table | None:
    present: list[Any] = [table for table in tables if table]
    if not present:
        return None
    counts = [t.counts if t else np.zeros(size, np.int64) for t, size in zip(tables, sizes)]
    if any(getattr(table, "text", None) is not None for table in present):
        present = [replace(table, text=table.texts()) for table in present]
    columns: list[Any] = [
        None if parts[0] is None else np.concatenate(parts)
        for parts in zip(*map(_columns, present))
    ]
    return type(present[0])(np.concatenate(counts), *columns)


def _cut(table: Table | None, start: int, stop: int) -> Table | None:
    if table is None:
        return None
    rows = slice(table.counts[:start].sum(), table.counts[:stop].sum())
    columns: list[Any] = [None if column is None else column[rows] for column in _columns(table)]
    return type(table)(table.counts[start:stop], *columns)
