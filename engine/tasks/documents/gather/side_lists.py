"""One side of several examples in Python's lists, which cost little to make and to join."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from operator import attrgetter, itemgetter
from typing import Any

from ....reading.values import joined
from ..read.as_written import ItemColumns
from ..read.document import Document, Note, Seen, noted
from ..read.probes import PROBED, Sign

_BLANK = Document([])
_PARTS_OF_EXAMPLE = (
    *("tags", "source", "bounds", "variants", "answer"),
    *("is_given", "lists_relations", "has_words", "is_source_guessed"),
)


@dataclass(slots=True)
class ItemLists:
    counts: list[int]  # by example
    columns: ItemColumns  # empty if there are no items


@dataclass(slots=True)
class SideLists:
    entities: ItemLists
    relations: ItemLists
    notes: list[tuple[Note, int, int]] = field(default_factory=list)  # how often, and where first
    parts: dict[str, list[Any]] = field(default_factory=dict)  # of `Document`, by example

    def __len__(self) -> int:
        return len(self.entities.counts)

    def part(self, name: str) -> list[Any]:
        return self.parts.get(name) or [getattr(_BLANK, name)] * len(self)


def item_lists(groups: Sequence[Sequence[tuple[Any, ...]]]) -> ItemLists:
    """From each example's mentions or relations."""
    items = joined(groups)
    columns = [list(map(itemgetter(n), items)) for n in range(len(items[0]))] if items else []
    return ItemLists(list(map(len, groups)), columns)


def lists_of_documents(
    documents: Sequence[Document], files: Sequence[str] | None = None
) -> SideLists:
    """`files` has each example's file, if they come from several."""

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), documents))

    by_example = column("notes")
    notes = joined(by_example)
    examples = list(chain.from_iterable(map(repeat, count(), map(len, by_example))))
    first_example = dict(zip(reversed(notes), reversed(examples)))
    counted = [(note, size, first_example[note]) for note, size in Counter(notes).items()]
    for note, example in zip(notes, examples) if files else ():
        if files and (note is PROBED or note.found == ((Seen.SIGN, Sign.ENDS),)):
            kind = Seen.PROBED_IN_FILE if note is PROBED else Seen.ENDS_IN_FILE
            counted.append((noted(kind, files[example], note.remark), 1, example))
    parts = {name: column(name) for name in _PARTS_OF_EXAMPLE}
    return SideLists(
        item_lists(column("entities")), item_lists(column("relations")), counted, parts
    )


def joined_lists(runs: Sequence[SideLists]) -> SideLists:
    if len(runs) == 1:
        return runs[0]
    notes: dict[Note, tuple[Note, int, int]] = {}
    start = 0
    for run in runs:
        for note, size, example in run.notes:
            _, earlier, first = notes.get(note) or (note, 0, start + example)
            notes[note] = note, earlier + size, first
        start += len(run)
    names = {name for run in runs for name in run.parts}
    return SideLists(
        _joined_items([run.entities for run in runs]),
        _joined_items([run.relations for run in runs]),
        list(notes.values()),
        {name: joined(run.part(name) for run in runs) for name in names},
    )


def _joined_items(runs: list[ItemLists]) -> ItemLists:
    columns = zip(*(run.columns for run in runs if run.columns))
    return ItemLists(joined(run.counts for run in runs), list(map(joined, columns)))
