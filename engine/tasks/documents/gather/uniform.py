"""Gather a run of examples that share one plan and need no mending, without a `Document` for each.

The plans and the checks of items are those of `read`, applied to the whole run. Nothing is refused
here. A run with anything unusual in it gives None, and is read example by example.
"""

from itertools import accumulate, count, pairwise
from typing import Any

from ....errors import Unreadable
from ....reading.values import all_of, joined, rows_of_columns
from ..read.as_written import mention_columns, says_more, values_under
from ..read.document import Document, Note
from ..read.groups import WORD_TAG, holds_items, is_items_by_columns, role_of_item
from ..read.item_plans import ABSENT
from ..read.items import AS_LIST, HAS_ROLE, HAS_TOKENS, RowContext
from ..read.probes import PROBED, probe_offsets, shown_sign
from ..read.recounting import respace
from ..read.shapes import SideReader
from ..read.tags import PADDING, checked_tags
from ..tools.layout import PLAIN
from .side_lists import ItemLists, SideLists


class _Unusual(Exception):
    """The run must be read example by example."""


def uniform_lists(
    sides: tuple[Any, Any],
    readers: tuple[SideReader, SideReader],
    contexts: tuple[RowContext, RowContext],
) -> tuple[SideLists, SideLists] | None:
    """`sides` are the predictions and the references."""
    try:
        theirs = _Run(sides[1], readers[1], contexts[1])
        ours = _Run(sides[0], readers[0], contexts[0])
    except _Unusual, Unreadable:
        return None
    if ours.tags or theirs.tags:
        return (ours.lists, theirs.lists) if _settle_tags(ours, theirs) else None
    if ours.tokens or theirs.tokens:  # so offsets may count either
        return None
    for run, other in ((ours, theirs), (theirs, ours)):
        if run.texts or other.texts:
            run.lists.parts["source"] = _first_given(run.texts, other.texts)
    for run in (ours, theirs):
        run.probe()
    if ours.texts and theirs.texts and ours.has_spans and not readers[0].options.match:
        _respace(ours, theirs)
    return ours.lists, theirs.lists


class _Run:
    """One side of the run."""

    def __init__(self, rows: Any, reader: SideReader, context: RowContext) -> None:
        if type(reader) is not SideReader or not reader.is_as_usual or type(rows) is not list:
            raise _Unusual
        self._reader, self._size = reader, len(rows)
        self._entity_reader, self._relation_reader = reader.readers_for(PLAIN)
        self.lists = SideLists(ItemLists([0] * len(rows), []), ItemLists([0] * len(rows), []))
        self.texts = self.tokens = self.tags = None
        self.has_spans = False
        if all_of(rows, dict):
            self._read_rows(rows, context)
        elif all_of(rows, list):
            self._read_lists(rows, context)
        else:
            raise _Unusual

    def _note(self, note: Note, example: int = 0, size: int | None = None) -> None:
        self.lists.notes.append((note, self._size if size is None else size, example))

    def _read_rows(self, rows: list[dict[Any, Any]], context: RowContext) -> None:
        names = tuple(rows[0])
        plan = self._reader.plan_of(names)
        if not plan.is_plain or list(map(tuple, rows)).count(names) < len(rows):
            raise _Unusual
        if any(not layout.fits or any(map(layout.fits, rows)) for layout in plan.layouts):
            raise _Unusual
        entities, relations, tags, texts, tokens = (
            None if key is ABSENT else values_under(rows, key) for key in plan.keys
        )
        if (texts and not all_of(texts, str)) or (tokens and not all_of(tokens, list)):
            raise _Unusual
        self.texts, self.tokens = texts, tokens
        self._note(plan.note)
        for name, note in plan.listed if not relations or not (entities or tags) else ():
            if any(holding := [holds_items(row[name]) for row in rows]):
                self._note(note, holding.index(True), sum(holding))
        ids = self._read_entities(entities) if entities else None
        if relations:
            self._read_relations(relations, ids)
            self.lists.parts["lists_relations"] = [True] * len(rows)
        if tags:
            self._read_tags(tags, context)

    def _read_lists(self, groups: list[list[Any]], context: RowContext) -> None:
        """A list's role shows in its first item."""
        firsts = [group[0] for group in groups if group]
        if not firsts:
            return
        role = role_of_item(firsts[0], {})
        if role == "entities":
            self._read_entities(groups)
            if not self.has_spans:  # these may be words with their tags
                raise _Unusual
        elif role == "relations" and type(firsts[0]) is not dict:
            self._read_relations(groups, None)
            _, _, labels, _ = self.lists.relations.columns
            are_tagged = any(map(WORD_TAG.fullmatch, {first[2] for first in firsts}))
            if are_tagged or any(map(str.isdigit, set(labels))):  # or offsets that are text
                raise _Unusual
            self.lists.parts["lists_relations"] = list(map(bool, groups))
        elif (
            len(firsts) == len(groups)
            and all_of(firsts, type(firsts[0]))
            and type(firsts[0]) in (str, int)
        ):
            self._read_tags(groups, context)
        else:
            raise _Unusual
        self._note(AS_LIST[role or "tags"], size=len(firsts))

    def _read_entities(self, groups: list[Any]) -> list[Any] | None:
        """Return each example's ids, if the entities have any."""
        self._note(HAS_ROLE["entities"])
        counts, items, are_keyed = _flattened(groups)
        if not items:
            return None
        reader = self._entity_reader
        if not (found := mention_columns(items, reader.plans, reader.is_inclusive)) or says_more(
            found[1]
        ):
            raise _Unusual
        columns, plan = found
        self.lists.entities, self.has_spans = ItemLists(counts, columns), columns[0][0] is not None
        if plan:
            self._note(plan.note, counts.index(next(filter(None, counts))))
        if are_keyed or not plan or plan.key_of["id"] is ABSENT:
            return groups if are_keyed else None
        ids = values_under(items, plan.key_of["id"])
        if None in ids:
            raise _Unusual
        return [ids[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]

    def _read_relations(self, groups: list[Any], entity_ids: list[Any] | None) -> None:
        self._note(HAS_ROLE["relations"])
        counts, items, are_keyed = _flattened(groups)
        if not items:
            return
        reader, targets = self._relation_reader, self.lists.entities.counts
        if entity_ids:
            try:
                targets = [dict(zip(ids, count())) for ids in entity_ids]
            except TypeError:
                raise _Unusual from None
            if list(map(len, targets)) != self.lists.entities.counts:  # an id repeats
                raise _Unusual
        has_names = bool(entity_ids or are_keyed or self.has_spans)
        notes: list[Note] = []
        if not (columns := reader.as_written(items, counts, targets, has_names, notes)):
            raise _Unusual
        if type(columns[0][0]) is tuple and not self.has_spans:  # only the arguments have offsets
            raise _Unusual
        self.lists.relations = ItemLists(counts, columns)
        for note in notes:
            self._note(note, counts.index(next(filter(None, counts))))

    def _read_tags(self, groups: list[Any], context: RowContext) -> None:
        if all_of(groups, list) and all_of(joined(groups), str):
            self.tags = list(map(list, groups))
        else:
            self.tags = [checked_tags(group, context.class_names) for group in groups]
            if PADDING in set(joined(self.tags)):
                raise _Unusual
        self.lists.parts["tags"] = self.tags
        self._note(HAS_ROLE["tags"])
        if self.tokens:
            if not all(self.tokens) or not all_of([tokens[0] for tokens in self.tokens], str):
                raise _Unusual
            self._note(HAS_TOKENS)

    def has_offsets(self, example: int) -> bool:
        relations = self.lists.relations
        is_placed = relations.counts[example] and type(relations.columns[0][0]) is tuple
        return bool(self.lists.entities.counts[example] or is_placed)

    def probe(self) -> None:
        """Only an example whose last entity shows a sign gets a closer look."""
        entities, sources = self.lists.entities, self.lists.parts.get("source")
        if not self.has_spans:
            return
        starts, ends, _, _, words, _ = entities.columns
        if not sources and words.count(None) == len(words):
            return
        probed, is_inclusive = 0, self._entity_reader.is_inclusive
        stops = accumulate(entities.counts)
        for example, size, stop, source in zip(
            count(), entities.counts, stops, self.lists.part("source")
        ):
            if not size or (source is None and words[stop - 1] is None):
                continue
            probed += 1
            last = stop - 1
            if shown_sign(
                (starts[last], ends[last], "", None, words[last], None), source, is_inclusive
            ):
                own = list(zip(*(column[stop - size : stop] for column in entities.columns)))
                probe_offsets(document := Document([], own, source=source), is_inclusive)
                self.lists.notes += [(n, 1, example) for n in document.notes if n is not PROBED]
        if probed:
            self._note(PROBED, size=probed)


def _flattened(groups: list[Any]) -> tuple[list[int], list[Any], bool]:
    """How many items each example has, all items, and whether they stand in mappings by id."""
    if all_of(groups, list):
        return list(map(len, groups)), joined(groups), False
    if all_of(groups, dict) and all_of(items := joined(map(dict.values, groups)), dict):
        return list(map(len, groups)), items, True
    if all_of(groups, dict) and all(is_items_by_columns(group) for group in groups if group):
        return _flattened(list(map(rows_of_columns, groups)))
    raise _Unusual


def _first_given(ours: list[Any] | None, theirs: list[Any] | None) -> list[Any]:
    if ours and theirs:
        return [own or other or None for own, other in zip(ours, theirs)]
    return [own or None for own in ours or theirs or ()]


def _settle_tags(ours: _Run, theirs: _Run) -> bool:
    """Whether both sides have a tag for each token."""
    if not (ours.tags and theirs.tags) or list(map(len, ours.tags)) != list(map(len, theirs.tags)):
        return False
    for run, other in ((ours, theirs), (theirs, ours)):
        if not all(run.tags or ()):
            return False
        if tokens := run.tokens or other.tokens:
            run.lists.parts["source"] = list(map(list, tokens))
    return True


def _respace(ours: _Run, theirs: _Run) -> None:
    bounds = ours.lists.parts["bounds"] = ours.lists.part("bounds")
    for example, own, gold in zip(count(), ours.texts or (), theirs.texts or ()):
        if own != gold and ours.has_offsets(example):
            document = Document([], text=own, source=own or gold)
            respace(document, Document([], text=gold))
            ours.lists.notes += [(note, 1, example) for note in document.notes]
            if document.bounds is not None:
                bounds[example] = document.bounds
                ours.lists.parts["source"][example] = document.source
