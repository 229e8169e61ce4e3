"""Gold that accepts any one of several mentions: {"$one_of": [...]}, or in Python a set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, first_rows, integers, owners
from .adapters.adapter import Document, without
from .items import ENTITY, Items, row_items
from .mentions import Listed, read_mentions
from .names import MENTION_TEXT
from .reading import Reading
from .rows import plain

ONE_OF = "$one_of"


def choices_in(value: Any) -> list[Any] | None:
    """The alternatives that a value stands for, or None if it stands for itself."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Mapping) and isinstance(plain(value.get(ONE_OF)), (list, tuple)):
        return list(plain(value[ONE_OF]))
    return None


def split_choices(items: Items) -> tuple[Items, Items, Array] | None:
    """Each mention's first alternative, all further ones, and the row that each of those is of."""
    firsts, others, rows = [], [], []
    given = items.as_given(range(items.size))
    for row, item in enumerate(given):
        first, *rest = _alternatives(item) or [item]
        firsts.append(first)
        others += rest
        rows += [row] * len(rest)
    if not others and firsts == given:
        return None
    counts = np.bincount(owners(items.counts)[rows], minlength=len(items.counts))
    return (
        row_items(items.counts, firsts, ENTITY, items.keys),
        row_items(counts, others, ENTITY),
        integers(rows),
    )


def _alternatives(item: Any) -> list[Any] | None:
    if isinstance(item, (tuple, list)) and len(item) == 2:
        item = {"text": item[0], "label": item[1]}
    shared = without(item, ONE_OF) if isinstance(item, Mapping) else {}
    found = choices_in(item)
    for name in MENTION_TEXT if found is None else ():
        if texts := choices_in(shared.get(name)):
            return [shared | {name: text} for text in texts]
    return found and [_completed(choice, shared) for choice in found]


def _completed(choice: Any, shared: Document) -> Any:
    """An alternative, with the fields that stand beside the list of them."""
    if isinstance(choice, str):
        return shared | {"text": choice}
    if isinstance(choice, (tuple, list)) and len(choice) in (2, 3):
        return shared | dict(
            zip(("text", "label") if isinstance(choice[0], str) else ENTITY.positions, choice)
        )
    if isinstance(choice, Mapping):
        return shared | {name: value for name, value in choice.items() if value is not None}
    return choice


def read_listed(items: Items, reading: Reading, need_labels: bool = True) -> Listed:
    """Read mentions, with the alternatives of those in gold that have some."""
    earlier_faults = dict(items.faults)
    mentions = read_mentions(items, reading, need_labels)
    # A mention with alternatives cannot be read as a plain one, so only then is there a search.
    if reading.predicted or not items.faults or not (split := split_choices(items)):
        return Listed(items, mentions)
    firsts, others, rows = split
    firsts.faults |= {row: fault for row, fault in earlier_faults.items() if fault.is_in_offsets}
    listed = Listed(firsts, read_mentions(firsts, reading, need_labels))
    if not others.size:
        return listed
    variants = read_mentions(others, reading, need_labels)
    variants.variant_of = rows - first_rows(items.counts).repeat(others.counts)
    for row, fault in others.faults.items():
        firsts.reject(rows[row], f"in {ONE_OF}, {fault.problem}")
    return replace(listed, variants=Listed(others, variants))
