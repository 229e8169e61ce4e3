"""Check entities and read them into columns."""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array, encode_unchecked, filled, integers, look_up, objects, owners
from ..errors import Place, shown
from .columns import NO_OFFSET, NO_TEXT, Mentions, Vocabularies, known_scores
from .items import Items
from .names import CONFIDENCE, END, ENTITY_LABEL, MENTION_TEXT, START
from .rows import Column, all_of, are_given, fill_gaps, plain

MAX_OFFSET = 2**62 - 1
MALFORMED = "(malformed)"  # the label of a predicted item that could not be read


@dataclass
class Reading:
    """What the readers of one side need besides the items."""

    place: Place
    vocabularies: Vocabularies
    texts: bool  # whether mentions with offsets need their text too
    inclusive_ends: bool
    counts_tokens: bool  # whether the user said so, which picks `start` over `start_char`
    answers: Column | None  # per example: an `Answer` if it is what a model wrote

    @property
    def predicted(self) -> bool:
        return self.place.side == "predictions"

    def generated_rows(self, items: Items) -> Array:
        """Mark the items that a model wrote as text."""
        return are_given(self.answers or [None] * len(items.counts)).repeat(items.counts)


@dataclass
class Listed:
    """Mentions, with the items that they were read from."""

    items: Items
    mentions: Mentions
    variants: "Listed | None" = None  # the further alternatives of those that have some


def read_mentions(items: Items, reading: Reading, need_labels: bool = True) -> Mentions:
    """An item with a fault becomes a mention that nothing can match."""
    order = -1 if reading.counts_tokens else 1
    start, end = _offsets(items, START[::order], "start"), _offsets(items, END[::order], "end")
    if reading.inclusive_ends:
        end = end + (end != NO_OFFSET)
    unplaced = _unplaced_rows(items, start, end, reading)
    if items.faults and reading.answers:
        start, end, unplaced = _without_broken_offsets(items, start, end, reading)
    labels = items.fields.get(*ENTITY_LABEL)
    if labels or need_labels:
        labels = labels if need_labels else fill_gaps(labels, [""] * len(start))
        label = read_labels(items, labels, reading.vocabularies.entity)
    else:
        label = np.zeros(len(start), np.int64)
    mentions = Mentions(items.counts, start, end, label, read_scores(items, reading), None)
    if len(unplaced) or reading.texts:
        mentions.text = _own_texts(items, unplaced, reading.vocabularies.phrase)
    if items.faults:
        mentions = _with_faults_unmatched(mentions, items, reading.vocabularies)
    return mentions


def _offsets(items: Items, names: tuple[str, ...], name: str) -> Array:
    values = items.fields.get(*names)
    if values is None:
        return filled(items.size, NO_OFFSET)
    try:
        offsets = integers(values)
    except (struct.error, TypeError):
        return integers([_offset(items, row, name, value) for row, value in enumerate(values)])
    # Subtracting 2 wraps round, so one comparison finds negatives, booleans and huge numbers.
    for row in ((offsets - 2).view(np.uint64) > MAX_OFFSET - 2).nonzero()[0].tolist():
        if type(values[row]) is not int or not 0 <= values[row] <= 1:
            _offset(items, row, name, values[row])
    return offsets


def _offset(items: Items, row: int, name: str, value: Any) -> int:
    if value is None:
        return NO_OFFSET
    value = plain(value)
    if type(value) not in (int, float) or value % 1 != 0:
        problem = f"{name} is {shown(value)}. Offsets must be whole numbers."
    elif not 0 <= value <= MAX_OFFSET:
        problem = f"{name} is {'negative' if value < 0 else 'too large'}. Offsets count from 0."
    else:
        return int(value)
    items.reject(row, problem, is_in_offsets=True)
    return NO_OFFSET


def _unplaced_rows(items: Items, start: Array, end: Array, reading: Reading) -> Array:
    """Reject broken spans, and return the rows that have no offsets at all."""
    suspect = ((end <= start) | (start == NO_OFFSET)).nonzero()[0]
    if not len(suspect):
        return suspect
    is_broken = (start[suspect] != NO_OFFSET) | (end[suspect] != NO_OFFSET)
    for row in suspect[is_broken].tolist():
        if NO_OFFSET in (start[row], end[row]):
            missing = "start" if start[row] == NO_OFFSET else "end"
            problem = f"{missing!r} is missing. Give both 'start' and 'end'."
        elif reading.inclusive_ends:
            problem = f"end ({end[row] - 1}) lies before start ({start[row]})."
        else:
            problem = (
                f"end ({end[row]}) must be greater than start ({start[row]}). Ends are exclusive: "
                f'add 1 to an inclusive end, or pass inclusive_ends="{reading.place.side}".'
            )
        items.reject(row, problem, is_in_offsets=True)
    return suspect[~is_broken]


def _without_broken_offsets(
    items: Items, start: Array, end: Array, reading: Reading
) -> tuple[Array, Array, Array]:
    """Language models count badly. A mention that one wrote may still be right by its text."""
    texts, is_generated = items.fields.get(*MENTION_TEXT), reading.generated_rows(items)
    rows = [
        row
        for row, fault in items.faults.items()
        if fault.is_in_offsets and is_generated[row] and texts and texts[row] is not None
    ]
    for row in rows:
        del items.faults[row]
    start, end = start.copy(), end.copy()
    start[rows] = end[rows] = NO_OFFSET
    return start, end, (start == NO_OFFSET).nonzero()[0]


def read_labels(items: Items, labels: Column | None, vocabulary: dict[str, int]) -> Array:
    """The code of each item's label."""
    codes, names = encode_unchecked(labels or [None] * items.size)
    if not all_of(names, str):
        problems = {}
        for code, name in enumerate(names := list(map(plain, names))):
            if isinstance(name, str):
                names[code] = str.__str__(name)  # str() of a string enum is its qualified name
            elif isinstance(name, int) and not isinstance(name, bool):
                names[code] = str(int(name))
            else:
                names[code], problems[code] = MALFORMED, _label_problem(name, items)
        for row in np.isin(codes, list(problems)).nonzero()[0].tolist() if problems else ():
            items.reject(row, problems[codes[row]])
    return look_up(names, vocabulary)[codes]


def _label_problem(label: object, items: Items) -> str:
    if label is not None:
        return f"the label is {shown(label)}. A label must be a string or an integer."
    problem = "'label' is missing. Give every item a label."
    if "entity" in items.fields.names:
        problem += " A transformers pipeline needs aggregation_strategy= to give one."
    return problem


def read_scores(items: Items, reading: Reading) -> Array:
    """Each prediction's confidence: infinite if it has none, and NaN if it is not a number."""
    values = items.fields.get(*CONFIDENCE) if reading.predicted else None
    if values is None:
        return filled(items.size, np.inf)
    if not set(map(type, values)) <= {float, np.float32, np.float64}:
        values = list(map(_confidence, values))
    scores = np.array(values, np.float64)
    return (
        np.where(reading.generated_rows(items), known_scores(scores), scores)
        if reading.answers
        else scores
    )


def _confidence(value: Any) -> float:
    try:
        return np.inf if value is None else float(plain(value) + 0)
    except (TypeError, OverflowError):
        return np.nan


def _own_texts(items: Items, unplaced: Array, phrases: dict[str, int]) -> Array | None:
    """Beside offsets only `text` is trusted: a pipeline's `word` has been through a tokenizer."""
    texts = items.fields.get("text")
    if texts and type(texts[0]) is str:
        with suppress(TypeError):  # unless some are missing, or are numbers
            return _stripped_codes(texts, phrases)
    if len(unplaced):
        named = items.fields.get(*MENTION_TEXT) or [None] * items.size
        texts = [*texts] if texts else [None] * items.size
        for row in unplaced.tolist():
            texts[row] = named[row]
            if isinstance(texts[row], (set, frozenset, Mapping)):
                items.reject(row, f"{shown(texts[row])} is not text.")
            elif texts[row] is None:
                problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
                items.reject(row, problem)
    return phrase_codes(texts, phrases) if texts else None


def _with_faults_unmatched(mentions: Mentions, items: Items, known: Vocabularies) -> Mentions:
    rows = list(items.faults)
    start, end, label, text = map(
        np.array, (mentions.start, mentions.end, mentions.label, mentions.texts())
    )
    start[rows] = end[rows] = NO_OFFSET
    label[rows] = known.entity[MALFORMED]
    text[rows] = look_up([f"⚠ {shown(item)}" for item in items.as_given(rows)], known.phrase)
    return replace(mentions, start=start, end=end, label=label, text=text)


def add_surfaces(listed: Listed, sources: Sequence[Any], phrases: dict[str, int]) -> None:
    """A mention without its own text gets its slice of the document, else a pipeline's `word`."""
    mentions = listed.mentions
    if mentions.text is not None and mentions.text.min() != NO_TEXT:
        return
    texts = surfaces(mentions, sources) if any(sources) else None
    if texts := fill_gaps(texts, listed.items.fields.get("word")):
        own = mentions.texts()
        mentions.text = np.where(own == NO_TEXT, phrase_codes(texts, phrases), own)


def phrase_codes(texts: Column, phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    given = [text if type(text) is str else str(plain(text)) for text in texts if text is not None]
    codes = filled(len(texts), NO_TEXT)
    codes[are_given(texts)] = _stripped_codes(given, phrases)
    return codes


def _stripped_codes(strings: Column, phrases: dict[str, int]) -> Array:
    return look_up(list(map(str.strip, strings)), phrases)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> Column:
    """Slice each mention from its example's text or tokens."""
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    return list(map(surface, source_of, mentions.start.tolist(), mentions.end.tolist()))


def surface(source: str | list[str] | None, start: int, end: int) -> str | None:
    if source is None or start == NO_OFFSET or end > len(source):
        return None
    return source[start:end] if isinstance(source, str) else " ".join(map(str, source[start:end]))
