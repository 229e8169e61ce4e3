"""What the matchers counted, by label. Counts add up over batches and over processes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, integers
from .options import Options
from .places import InputError

SIDES = ("predictions", "references")


class Tally(NamedTuple):
    """The items that add to one count."""

    example: Array
    label: Array
    weight: Array | None = None

    @staticmethod
    def per_example(weight: Array) -> "Tally":
        """A count that has no labels stands under the first label."""
        return Tally(np.arange(len(weight)), np.zeros(len(weight), np.int64), weight)


@dataclass
class Counts:
    labels: list[str]
    totals: dict[str, Array]  # the last axis is the label; one before it is a resample or a group
    seen: dict[str, str]  # the kinds of input met, each with the place where it first showed

    def __getitem__(self, name: str) -> Array:
        if name in self.totals:
            return self.totals[name]
        return np.zeros_like(next(iter(self.totals.values()), np.zeros(len(self.labels), np.int64)))

    def either(self, kind: str) -> bool:
        return any(f"{side} {kind}" in self.seen for side in SIDES)


def total(labels: list[str], tallies: Iterable[dict[str, Tally]], seen: dict[str, str]) -> Counts:
    totals: dict[str, Array] = {}
    for batch in tallies:
        for name, tally in batch.items():
            found = np.bincount(tally.label, tally.weight, len(labels)).astype(np.int64)
            totals[name] = totals.get(name, 0) + found
    return Counts(labels, totals, seen)


def combine(parts: Sequence[Counts]) -> Counts:
    if len(parts) == 1:
        return parts[0]
    labels = sorted({label for part in parts for label in part.labels})
    codes = {label: code for code, label in enumerate(labels)}
    combined = Counts(labels, {}, {})
    for part in parts:
        columns = integers([codes[label] for label in part.labels])
        for name, values in part.totals.items():
            combined.totals.setdefault(name, np.zeros(len(labels), np.int64))[columns] += values
        combined.seen = part.seen | combined.seen
    return combined


def is_by_text(seen: dict[str, str], options: Options) -> bool:
    """Whether mentions are compared by their text, and not by their offsets."""
    return options.match == "text" or any(f"{side} text" in seen for side in SIDES)


def check_kinds(seen: dict[str, str], by_text: bool, across_sides: bool = True) -> None:
    """Refuse kinds of input that cannot be scored together."""
    for side in SIDES:
        if f"{side} blank" in seen and f"{side} tags" in seen:
            raise InputError(seen[f"{side} blank"], side)
        for other in SIDES if across_sides else (side,):
            if not by_text and f"{side} text" in seen and f"{other} offsets" in seen:
                raise InputError(
                    f"{seen[f'{side} text']} has a mention without offsets, or a relation that "
                    f"points at no entity, but {seen[f'{other} offsets']} has offsets. Give "
                    'offsets throughout, or pass match="text" to compare by surface text.',
                    side,
                )
