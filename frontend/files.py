"""The one reader of users' files: recognise the format, then pair predictions with gold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.errors import InputError, shown
from ..engine.inputs.names import TAG
from ..engine.notices import notify
from ..engine.scorer import Scorer
from .entries import Entry
from .file_checks import check_annotated, check_exclusive_ends, source_of
from .formats.conll import read_conll
from .formats.dygie import convert_dygie, is_dygie
from .formats.json_files import read_json
from .storage import MAX_BYTES, File, FileError, open_path, unpack

if TYPE_CHECKING:
    from ..engine.analysis.tables import Analysis

FORMATS = ("json", "jsonl", "conll", "conlleval", "dygie")
_WRAPPED_JSON = re.compile(r'\s*(?:(?:```|//|#).*\n\s*){1,20}[\[{]\s*["\[{]')


@dataclass
class Paired:
    gold: list[Entry]
    predicted: list[Entry | None]  # in the order of the gold
    by_id: bool

    def inputs(self) -> dict[str, Any]:
        """The arguments of `compute`."""
        if not self.by_id:
            predictions = [entry.example for entry in self.predicted if entry]
            return {"predictions": predictions, "references": [e.example for e in self.gold]}
        return {
            "predictions": {g.id: p.example for g, p in zip(self.gold, self.predicted) if p},
            "references": {entry.id: entry.example for entry in self.gold},
        }

    def analyze(self, scorer: Scorer) -> "Analysis":
        from ..engine.analysis.tables import (
            Analysis,  # which imports pandas, and plain scores do without
        )

        with self.locating():
            return Analysis(**self.inputs(), scorer=scorer)

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Put the file and the line in front of an error about an example."""
        try:
            yield
        except InputError as error:
            entries = self.predicted if error.side == "predictions" else self.gold
            if error.position is None or not (entry := entries[error.position]):
                raise
            raise entry.error(str(error)) from None


def read_files(
    gold: str | Path,
    predictions: str | Path | None = None,
    *,
    format: str | None = None,
    records: bool = False,
) -> dict[str, Any]:
    """Read files, folders or zip archives for `metric.compute(**read_files(gold, predictions))`.

    Leave out `predictions` when one file holds both sides, as conlleval's and DyGIE++'s do.
    """
    predicted = None if predictions is None else open_path(predictions)
    return read_pair(open_path(gold), predicted, format, records).inputs()


def read_pair(
    gold: Sequence[File],
    predictions: Sequence[File] | None,
    format: str | None,
    records: bool,
    limit: int = MAX_BYTES,
) -> Paired:
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")
    alone = predictions is None
    ours = _read_side(unpack(gold, limit), "gold", format, records, alone)
    check_annotated(ours, records)
    theirs = _read_side(unpack(predictions or gold, limit), "predictions", format, records, alone)
    paired = _pair(ours, theirs, records)
    if not records:
        check_exclusive_ends((entry, entry) for entry in ours)
        references = {id(p): g for g, p in zip(paired.gold, paired.predicted)}
        check_exclusive_ends((entry, references[id(entry)]) for entry in theirs)
    return paired


def _read_side(
    files: Sequence[File], role: str, format: str | None, records: bool, alone: bool
) -> list[Entry]:
    entries = [e for file in files for e in _read_file(file, role, format, records, alone)]
    if all(entry.id is None for entry in entries):
        return entries
    by_id: dict[str, Entry] = {}
    replaced: dict[str, tuple[str, str]] = {}
    for entry in entries:
        if entry.id is None:
            raise entry.error("this example has no id, though others do. Give every one an id.")
        if earlier := by_id.pop(entry.id, None):
            if earlier.file == entry.file:
                raise entry.error(
                    f"the id {shown(entry.id)} is repeated from line {earlier.line}. "
                    "Remove one of the two, or give each its own id."
                )
            replaced[entry.id] = (earlier.file, entry.file)
        by_id[entry.id] = entry
    for (earlier, later), count in Counter(replaced.values()).items():
        notify(f"{count} id(s) stand in both {earlier} and {later}. The later file's are used.")
    return list(by_id.values())


def _read_file(
    file: File, role: str, format: str | None, records: bool, alone: bool
) -> list[Entry]:
    text = file.text()
    if format not in ("conll", "conlleval") and _WRAPPED_JSON.match(text):
        raise FileError(
            file.name, 1, "JSON cannot begin with a comment or a code fence. Remove it."
        )
    if format in ("conll", "conlleval") or (format is None and not records and not _is_json(text)):
        return read_conll(file.name, text, role, format, alone)
    entries = read_json(file.name, text, format, records)
    if format == "dygie" or (not records and any(is_dygie(entry.example) for entry in entries)):
        return convert_dygie(entries, role, alone)
    if alone:
        raise entries[0].error("this file holds only one side. Give a predictions file too.")
    return entries


def _is_json(text: str) -> bool:
    """A bracket can also be the first token of a CoNLL file."""
    found = re.match(r"\s*([\[{][^\n]{0,200})", text)
    columns = found[1].split() if found else []
    is_token = len(columns) > 1 and TAG.fullmatch(columns[-1]) and '"' not in "".join(columns)
    return bool(found) and not is_token


def _pair(gold: list[Entry], predicted: list[Entry], records: bool) -> Paired:
    if records and gold[0].id is None and predicted[0].id is None:
        _adopt_record_ids(gold, predicted)
    if gold[0].id is None or predicted[0].id is None:
        _check_lengths(gold, predicted)
        return Paired(gold, [*(predicted if records else _in_gold_order(gold, predicted))], False)
    known = {entry.id for entry in gold}
    unknown = [entry for entry in predicted if entry.id not in known]
    if len(unknown) == len(predicted):
        raise unknown[0].error(
            f"the files share no id: this one has {shown(unknown[0].id)} and {gold[0].file} has "
            f"{shown(gold[0].id)}. Check that both come from the same split."
        )
    if unknown:
        raise unknown[0].error(
            f"the id {shown(unknown[0].id)} is not in the gold ({len(unknown)} such in all). "
            "Check that both come from the same split."
        )
    by_id = {entry.id: entry for entry in predicted}
    return Paired(gold, [by_id.get(entry.id) for entry in gold], True)


def _adopt_record_ids(gold: list[Entry], predicted: list[Entry]) -> None:
    """A record's own `id` may be a field that a model got wrong, so it pairs only if all fit."""
    sides = [
        [str(e.example["id"]) for e in side if isinstance(e.example, dict) and "id" in e.example]
        for side in (gold, predicted)
    ]
    are_unique = [len(set(ids)) for ids in sides] == [len(gold), len(predicted)]
    if are_unique and set(sides[1]) <= set(sides[0]):
        for entry, key in zip(gold + predicted, sides[0] + sides[1]):
            entry.id = key


def _check_lengths(gold: list[Entry], predicted: list[Entry]) -> None:
    if len(gold) != len(predicted):
        shorter, longer = sorted((gold, predicted), key=len)
        differing = (
            a for a, b in zip(shorter, longer) if source_of(a.example) != source_of(b.example)
        )
        raise next(differing, shorter[-1]).error(
            f"this side has {len(shorter)} examples but {longer[0].file} has {len(longer)}, and "
            "they have no ids to pair them by. One is missing from here on, or the file is cut off."
        )


def _in_gold_order(gold: list[Entry], predicted: list[Entry]) -> list[Entry]:
    """Without ids, the examples' own text shows whether their order is the same."""
    sources = [[source_of(entry.example) for entry in side] for side in (gold, predicted)]
    if sources[0] == sources[1] or not all(all(side) for side in sources):
        return predicted
    ours, theirs = (
        ["".join("".join(s or "").casefold().split()) for s in side] for side in sources
    )
    by_text: dict[str, list[Entry]] = defaultdict(list)
    for text, entry in zip(reversed(theirs), reversed(predicted)):
        by_text[text].append(entry)
    if Counter(ours) == Counter(theirs):
        return [by_text[text].pop() for text in ours]
    # Systems often rewrite some tokens. But a text that stands elsewhere in gold is out of place.
    known = set(ours)
    strays = [n for n, (a, b) in enumerate(zip(ours, theirs)) if a != b]
    misplaced = [n for n in strays if theirs[n] in known and ours[n] in by_text]
    if misplaced:
        here = gold[misplaced[0]]
        raise predicted[misplaced[0]].error(
            f"the text here is not that of {here.file}, line {here.line}. Put both sides in the "
            "same order, or give the examples ids."
        )
    if len(strays) > len(gold) / 2:
        notify(f"The text of {len(strays)} predictions differs from gold's. They pair by position.")
    return predicted
