"""Check entities and read them into columns."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array, encode_unchecked, filled, integers, look_up, objects, owners
from ..errors import Place, shown
from .columns import NO_OFFSET, NO_TEXT, Mentions, Vocabularies
from .items import Column, Items, all_of, fill_gaps, has_gaps, plain

START = ("start", "start_char", "start_offset")
END = ("end", "end_char", "end_offset")
ENTITY_LABEL = ("label", "type", "entity_group")
MAX_OFFSET = 2**62 - 1


@dataclass
class Reading:
    """What the readers of one side need besides the items."""

    place: Place
    vocabularies: Vocabularies
    scores: bool  # reading only what will be used saves a third of the time
    texts: bool
    sources: Sequence[Any]  # per example: its text, its tokens or None

    @property
    def predicted(self) -> bool:
        return self.place.side == "predictions"


def read_mentions(items: Items, reading: Reading, need_labels: bool = True) -> Mentions:
    start, end = _offsets(items, START), _offsets(items, END)
    unplaced = _check_spans(items, start, end)
    labels = items.field(*ENTITY_LABEL)
    if not need_labels:
        labels = fill_gaps(labels, [""] * items.size) if labels else None
    label = (
        read_labels(items, labels, reading.vocabularies.entity)
        if labels or need_labels
        else np.zeros(items.size, np.int64)
    )
    mentions = Mentions(items.counts, start, end, label, read_scores(items, reading), None)
    if unplaced or reading.texts:
        mentions.text = _texts(items, mentions, reading)
    return mentions


def _offsets(items: Items, names: tuple[str, ...]) -> Array:
    values = items.field(*names)
    if values is None:
        return filled(items.size, NO_OFFSET)
    try:
        offsets = integers(values)
    except (struct.error, TypeError):
        return integers([_offset(items, row, names[0], value) for row, value in enumerate(values)])
    # Subtracting 2 wraps round, so one comparison finds negatives, booleans and huge numbers.
    for row in ((offsets - 2).view(np.uint64) > MAX_OFFSET - 2).nonzero()[0].tolist():
        if type(values[row]) is not int or not 0 <= values[row] <= 1:
            _offset(items, row, names[0], values[row])
    return offsets


def _offset(items: Items, row: int, name: str, value: Any) -> int:
    if value is None:
        return NO_OFFSET
    value = plain(value)
    if type(value) not in (int, float) or value % 1 != 0:
        raise items.error(row, f"{name} is {shown(value)}. Offsets must be whole numbers.")
    if not 0 <= value <= MAX_OFFSET:
        problem = "negative" if value < 0 else "too large"
        raise items.error(row, f"{name} is {problem} ({value}). Offsets count from 0.")
    return int(value)


def _check_spans(items: Items, start: Array, end: Array) -> bool:
    """Refuse broken spans, and say whether any mention has no offsets at all."""
    suspect = (end <= start) | (start == NO_OFFSET)
    if not np.count_nonzero(suspect):
        return False
    broken = np.flatnonzero(suspect & ((start != NO_OFFSET) | (end != NO_OFFSET)))
    if not len(broken):
        return True
    row = broken[0]
    if NO_OFFSET in (start[row], end[row]):
        missing = "start" if start[row] == NO_OFFSET else "end"
        raise items.error(row, f"{missing!r} is missing. Give both 'start' and 'end'.")
    raise items.error(
        row,
        f"end ({end[row]}) must be greater than start ({start[row]}). "
        "Ends are exclusive: add 1 to an inclusive end.",
    )


def read_labels(items: Items, labels: Column | None, vocabulary: dict[str, int]) -> Array:
    codes, names = encode_unchecked(labels or [None])
    if not all_of(names, str):
        for code, name in enumerate(names := list(map(plain, names))):
            if name is None:
                problem = "'label' is missing. Give every item a label."
                if items.field("entity"):
                    problem += " A transformers pipeline needs aggregation_strategy= to give one."
            elif type(name) is bool or not isinstance(name, (str, int)):
                problem = f"the label is {shown(name)}. A label must be a string or an integer."
            else:
                # str() of a string enum is its qualified name, not its value.
                names[code] = str.__str__(name) if isinstance(name, str) else str(int(name))
                continue
            raise items.error(int((codes == code).argmax()), problem)
    return look_up(names, vocabulary)[codes]


def read_scores(items: Items, reading: Reading) -> Array:
    values = items.field("score") if reading.scores and reading.predicted else None
    if values is None:
        return filled(items.size, np.inf)
    if not set(map(type, values)) <= {float, int, np.float32, np.float64}:
        values = [np.inf if value is None else plain(value) for value in values]
        numbers = [value if isinstance(value, Real) else np.nan for value in values]
    else:
        numbers = values
    scores = np.array(numbers, np.float64)
    if np.isnan(scores).any():
        row = int(np.isnan(scores).argmax())
        raise items.error(row, f"the score is {shown(values[row])}. Give a number, or no score.")
    return scores


def _texts(items: Items, mentions: Mentions, reading: Reading) -> Array | None:
    """A mention's text is its own, else its slice of the document, else a pipeline's `word`."""
    phrases = reading.vocabularies.phrase
    texts = items.field("text")
    if texts and type(texts[0]) is str:
        with suppress(TypeError):  # unless some are missing, or are numbers
            return _stripped_codes(texts, phrases)
    if any(reading.sources):
        texts = fill_gaps(texts, surfaces(mentions, reading.sources))
    if texts is None or has_gaps(texts):
        texts = fill_gaps(texts, items.field("word"))
    text = phrase_codes(texts, phrases) if texts else None
    unplaced = (mentions.start == NO_OFFSET).nonzero()[0]
    nameless = unplaced if text is None else unplaced[text[unplaced] == NO_TEXT]
    if len(nameless):
        problem = "'start' and 'end' are missing. Give offsets, or 'text' to match by text."
        raise items.error(nameless[0], problem)
    return text


def phrase_codes(texts: Column, phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    given = [text if type(text) is str else str(plain(text)) for text in texts if text is not None]
    codes = filled(len(texts), NO_TEXT)
    codes[np.array([text is not None for text in texts], bool)] = _stripped_codes(given, phrases)
    return codes


def _stripped_codes(strings: Column, phrases: dict[str, int]) -> Array:
    return look_up(list(map(str.strip, strings)), phrases)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> Column:
    """Slice each mention from its example's text or tokens."""
    texts: Column = []
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    for source, start, end in zip(source_of, mentions.start.tolist(), mentions.end.tolist()):
        if source is None or start == NO_OFFSET or end > len(source):
            texts.append(None)
        elif type(source) is str:
            texts.append(source[start:end])
        else:
            texts.append(" ".join(map(str, source[start:end])))
    return texts
