"""Decide whose fault a broken item is. A model's is a wrong answer, and a user's is an error."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..arrays import Array, owners
from ..errors import InputError, shown
from .items import ENTITY, RELATION, Items, item_error
from .names import ITEM_NAMES, START
from .sources import SideInput


def refuse_faults(ours: SideInput, theirs: SideInput) -> None:
    """Broken gold is refused. So is a broken prediction in a ready-made example with offsets.

    Offsets come from the user's code, whereas mentions and triples are what a model wrote.
    """
    for items, noun in _items_of(theirs):
        if items.faults:
            raise _fault_error(items, noun, min(items.faults), theirs)
    for items, noun in _items_of(ours):
        ours.found.has_sound_items |= len(items.faults) < items.size
        if not items.faults:
            continue
        has_offsets = (_examples_with_offsets(ours) | _examples_with_offsets(theirs)).repeat(
            items.counts
        )
        is_generated = ours.reading.generated_rows(items)
        rows = [row for row in sorted(items.faults) if not is_generated[row]]
        for row in rows:
            if items.faults[row].is_in_offsets or has_offsets[row]:
                raise _fault_error(items, noun, row, ours)
        _note_foreign_item(items, noun, rows, ours)


def _items_of(side: SideInput) -> Iterator[tuple[Items, str]]:
    if side.entities:
        yield side.entities.items, ENTITY.noun
    if side.relation_items:
        yield side.relation_items, RELATION.noun


def _fault_error(items: Items, noun: str, row: int, side: SideInput) -> InputError:
    problem = items.faults[row].problem
    return item_error(items.counts, side.reading.place, noun, row, problem, items.keys)


def _examples_with_offsets(side: SideInput) -> Array:
    size = len(side.reading.place.ids)
    found = side.tags.counts > 0 if side.tags else np.zeros(size, bool)
    for items in (listed.items for listed in side.listed()):
        starts = items.fields.get(*START, "spans") or ()
        rows = [row for row, start in enumerate(starts) if start is not None]
        found[owners(items.counts)[rows]] = True
    return found


def _note_foreign_item(items: Items, noun: str, rows: list[int], side: SideInput) -> None:
    """If no prediction can be read, and they have fields of other names, the names are at fault."""
    for row, item in zip(rows, items.as_given(rows)):
        if isinstance(item, Mapping) and not side.found.first_foreign_item:
            unknown = [k for k, v in item.items() if v is not None and k not in (*ITEM_NAMES, "id")]
            if unknown:
                error = _fault_error(items, noun, row, side)
                side.found.first_foreign_item = (
                    f"{error} Its field {shown(unknown[0])} is not read."
                )
