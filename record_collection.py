"""Collect checked records, call by call, and tally their fields."""

from copy import copy
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from .arrays import encode, integers, owners
from .collection import warn_of_missing
from .containers import Aligned, align
from .counts import Counts, Tally, total
from .options import Options
from .places import Place
from .record_fields import EMPTY, Comparison, Outcome, TooManyRows, flatten, path_label
from .record_values import Unparsed, read_record, schema_checker

KINDS = ("correct", "wrong_value", "spurious", "missed")


@dataclass
class Verdicts:
    labels: list[str]
    tallies: dict[str, Tally]  # the rows of each `field_<kind>` are those of `fields`
    fields: Outcome
    failures: list[tuple[int, str, str]]  # example, kind, reason


class Records:
    def __init__(self) -> None:
        self._predicted: list[Any] = []
        self.gold: list[Any] = []
        self.ids: list[Any] = []
        self.seen: dict[str, str] = {}

    @property
    def size(self) -> int:
        return len(self.ids)

    def copy(self) -> "Records":
        twin = copy(self)
        twin._predicted, twin.gold, twin.ids = [*self._predicted], [*self.gold], [*self.ids]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        """Add every example, or raise and add none."""
        aligned = align(predictions, references, records=True)
        ids = aligned.ids or [None] * len(aligned.references)
        sides = []
        for side in ("predictions", "references"):
            place = Place(side, self.size, ids, self.size)
            sides.append([read_record(r, n, place) for n, r in enumerate(getattr(aligned, side))])
        warn_of_missing(aligned)
        self._predicted += sides[0]
        self.gold += sides[1]
        self.ids += ids
        return aligned

    def judge(self, options: Options) -> Verdicts:
        check = None if options.schema is None else schema_checker(options.schema)
        fields, failures, ends = Outcome(), [], []
        lists = [getattr(fields, kind) for kind in KINDS]
        parsed, valid = np.ones((2, self.size), bool)
        for example, (predicted, gold) in enumerate(zip(self._predicted, self.gold)):
            if isinstance(predicted, Unparsed):
                parsed[example] = valid[example] = False
                quoted = "" if predicted.text is None else f", in: {predicted.text[:300]}"
                failures.append((example, "invalid_json", predicted.reason + quoted))
            elif check and (reason := check(predicted)):
                valid[example] = False
                failures.append((example, "invalid_schema", reason))
            row = flatten(predicted, options) if parsed[example] else EMPTY
            try:
                Comparison().compare(row, flatten(gold, options), fields)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids).error(example, str(problem)) from None
            ends += map(len, lists)

        sizes = np.diff(integers(ends).reshape(-1, len(KINDS)), axis=0, prepend=0)
        labels, tallies = _field_tallies(lists, sizes)
        perfect = valid & (sizes[:, 1:].sum(axis=1) == 0)
        per_record = {"records": np.ones(self.size), "parsed": parsed, "valid": valid}
        for name, weights in (per_record | {"perfect": perfect}).items():
            tallies[name] = Tally.per_example(weights.astype(np.int64))
        return Verdicts(labels, tallies, fields, failures)

    def count(self, options: Options) -> Counts:
        verdicts = self.judge(options)
        return total(verdicts.labels, [verdicts.tallies], self.seen)


def _field_tallies(lists: list[list[Any]], sizes: np.ndarray) -> tuple[list[str], dict[str, Tally]]:
    codes, paths = encode([path for fields in lists for path in map(itemgetter(0), fields)])
    names = list(map(path_label, paths))
    labels = sorted({"", *names})
    order = {label: code for code, label in enumerate(labels)}
    codes = integers([order[name] for name in names])[codes]
    by_kind = np.split(codes, sizes.sum(axis=0).cumsum()[:-1])
    found = {kind: (owners(n), label) for kind, n, label in zip(KINDS, sizes.T, by_kind)}
    for side, alone in (("predicted", "spurious"), ("gold", "missed")):
        parts = [found[kind] for kind in ("correct", "wrong_value", alone)]
        example, label = map(np.concatenate, zip(*parts))
        found[side] = (example, label)
    return labels, {f"field_{kind}": Tally(*columns) for kind, columns in found.items()}
