"""Check entities and read them into columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array, filled, look_up, objects, owners
from ..errors import shown
from ..tasks.documents.columns import (
    NO_OFFSET,
    NO_TEXT,
    Mentions,
    Vocabularies,
    known_scores,
    string_codes,
)
from .items import Items
from .names import CONFIDENCE, ENTITY_LABEL, MENTION_TEXT
from .offsets import read_offsets
from .reading import Reading
from .rows import Column, are_given, fill_gaps, plain

MALFORMED = "(malformed)"  # the label of a predicted item that could not be read


@dataclass
class Listed:
    """Mentions, with the items that they were read from."""

    items: Items
    mentions: Mentions
    variants: Listed | None = None  # the further alternatives of those that have some


def read_mentions(items: Items, reading: Reading, need_labels: bool = True) -> Mentions:
    """An item with a fault becomes a mention that nothing can match."""
    start, end, fragments, unplaced = read_offsets(items, reading)
    labels = items.fields.get(*ENTITY_LABEL)
    if labels or need_labels:
        labels = labels if need_labels else fill_gaps(labels, [""] * len(start))
        label = read_labels(items, labels, reading.vocabularies.entity)
    else:
        label = np.zeros(len(start), np.int64)
    mentions = Mentions(
        items.counts, start, end, label, read_scores(items, reading), None, fragments
    )
    if len(unplaced) or reading.texts:
        mentions.text = _own_texts(items, unplaced, reading.vocabularies.phrase)
    if items.faults and reading.predicted:  # faults in gold are refused, or turn out to be choices
        mentions = _with_faults_unmatched(mentions, items, reading.vocabularies)
    return mentions


def read_labels(items: Items, labels: Column | None, vocabulary: dict[str, int]) -> Array:
    """The code of each item's label."""
    labels = labels or [None] * items.size
    if (codes := string_codes(labels, vocabulary)) is not None:
        return codes
    return look_up([_label(label, row, items) for row, label in enumerate(labels)], vocabulary)


def _label(label: Any, row: int, items: Items) -> str:
    label = label if type(label) in (str, int) else plain(label)
    if isinstance(label, str):
        return str.__str__(label)  # str() of a string enum is its qualified name
    if isinstance(label, int) and not isinstance(label, bool):
        return str(int(label))
    items.reject(row, _label_problem(label, items))
    return MALFORMED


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
    if type(value) is np.float16:
        return float(str(value))  # so that 0.9, which is held as 0.8999, reaches a threshold of 0.9
    try:
        return np.inf if value is None else float(plain(value) + 0)
    except TypeError, OverflowError:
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
            if isinstance(plain(texts[row]), (list, tuple, set, frozenset, Mapping)):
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
    if mentions.fragments is not None:
        mentions.fragments[rows] = None
    return replace(mentions, start=start, end=end, label=label, text=text)


def add_surfaces(listed: Listed, sources: Sequence[Any], phrases: dict[str, int]) -> None:
    """A mention without its own text gets its slice of the document, else a pipeline's `word`."""
    mentions = listed.mentions
    if mentions.text is not None and not np.count_nonzero(mentions.text == NO_TEXT):
        return
    texts = surfaces(mentions, sources) if any(sources) else None
    if texts := fill_gaps(texts, listed.items.fields.get("word")):
        own = mentions.texts()
        mentions.text = np.where(own == NO_TEXT, phrase_codes(texts, phrases), own)


def phrase_codes(texts: Column, phrases: dict[str, int]) -> Array:
    """Generated text often has a year or an amount as a number, so any value is read as text."""
    given = [text if type(text) is str else _as_phrase(text) for text in texts if text is not None]
    codes = filled(len(texts), NO_TEXT)
    codes[are_given(texts)] = _stripped_codes(given, phrases)
    return codes


def _as_phrase(value: Any) -> str:
    """Beside offsets, a list holds the text of each fragment."""
    value = plain(value)
    return " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def _stripped_codes(strings: Column, phrases: dict[str, int]) -> Array:
    return look_up(list(map(str.strip, strings)), phrases)


def surfaces(mentions: Mentions, sources: Sequence[Any]) -> Column:
    """Slice each mention from its example's text or tokens."""
    source_of = objects(sources)[owners(mentions.counts)].tolist()
    texts = list(map(surface, source_of, mentions.start.tolist(), mentions.end.tolist()))
    for row, pieces in enumerate(() if mentions.fragments is None else mentions.fragments):
        if pieces and texts[row] is not None:
            texts[row] = " ".join(surface(source_of[row], *piece) or "" for piece in pieces)
    return texts


def surface(source: str | list[str] | None, start: int, end: int) -> str | None:
    if source is None or start == NO_OFFSET or end > len(source):
        return None
    return source[start:end] if isinstance(source, str) else " ".join(map(str, source[start:end]))
