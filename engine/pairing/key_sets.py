"""The matcher of scores that compare sets of keys within each example."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, distinct, mask, pack
from ..counts import Tallies, Tally
from ..schemes import Scheme
from .pairs import Pairs, pair_equal


@dataclass
class KeyedItems:
    """Both sides' items of one kind, end to end. A scheme's key is some of their `parts`."""

    example: Array
    is_gold: Array
    parts: Mapping[str, Array]  # whole numbers from 0

    def key(self, names: Iterable[str]) -> Array:
        return pack(self.example, *(self.parts[name] for name in names))

    def where(self, is_kept: Array) -> KeyedItems:
        rows = is_kept.nonzero()[0]
        parts = {name: part[rows] for name, part in self.parts.items()}
        return KeyedItems(self.example[rows], self.is_gold[rows], parts)


def key_set_tallies(scheme: Scheme, items: KeyedItems, first: int) -> Tallies:
    """Count each side's distinct keys, and those that both have. `first` numbers the examples."""
    unit, rows = distinct(items.key(scheme.parts))
    has = {
        "predicted": mask(len(rows), unit[~items.is_gold]),
        "gold": mask(len(rows), unit[items.is_gold]),
    }
    has["correct"] = has["predicted"] & has["gold"]
    example = items.example[rows] + first
    label = (
        items.parts[scheme.label_part][rows]
        if scheme.uses_labels
        else np.zeros(len(rows), np.int64)
    )
    return {
        f"{scheme.subject}_{name}": Tally(example[own], label[own]) for name, own in has.items()
    }


def pair_by_keys(
    items: KeyedItems, kinds: Mapping[str, Iterable[str]]
) -> tuple[dict[str, Pairs], Pairs]:
    """Pair rows by one key after another. Return the pairs of each kind, and the rows left over.

    The first key also says which rows of one side are repeats, which count once.
    """
    keys = {kind: items.key(names) for kind, names in kinds.items()}
    whole = next(iter(keys.values()))
    rows = distinct(pack(whole, items.is_gold.astype(np.int64)))[1]
    left, found = Pairs(rows[~items.is_gold[rows]], rows[items.is_gold[rows]]), {}
    for kind, key in keys.items():
        found[kind] = pairs = pair_equal(*left, key)
        is_used = mask(len(whole), np.concatenate(pairs))
        left = Pairs(*(own[~is_used[own]] for own in left))
    return found, left
