"""Settle whether one example's offsets count characters or tokens, and align the two."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, first_rows, integers, objects, owners
from ..tasks.documents.columns import NO_OFFSET, Mentions
from .fragments import one_row_each
from .mentions import surface
from .rows import all_of

CHARACTERS, TOKENS = "characters", "tokens"
_TOKENIZER_MARKS = re.compile(r"##|[\s▁\u0300-\u036f]")


@cache
def unit_option(side: str) -> str:
    """The option that says what a side's offsets count."""
    return f"{side.removesuffix('s')}_offsets"


class Offsets(NamedTuple):
    start: int
    end: int
    word: Any  # its own text, or None
    names_characters: bool  # it came from a pipeline, or has `start_char`
    has_both_units: bool  # it has another `start` beside its `start_char`


@dataclass
class ExampleSide:
    """One side of one example. The last four fields are settled here."""

    spans: list[Offsets]
    tags: int | None  # how many, if the side is tags
    text: str | None
    tokens: list[str] | None
    stated: str | None  # the unit that an option gives
    unit: str | None = None
    is_assumed: bool = False
    belied_by: str = ""  # why the spans do not look like the unit that one would assume
    is_recognised: bool = False  # they lie past the tokens, and exactly on them in the text


@dataclass
class CommonText:
    text: str | None  # what character offsets index
    tokens: list[str] | None
    bounds: Array | None = None  # each token's (start, end) in the text, if the units differ
    problem: str = ""  # why they cannot be aligned


def settle_units(ours: ExampleSide, theirs: ExampleSide) -> CommonText:
    """Find each side's unit: what is stated or shown, else what its document or the other has."""
    sides = (ours, theirs)
    text, tokens = theirs.text or ours.text, theirs.tokens or ours.tokens
    for side in sides:
        side.unit = _shown_unit(side, side.text or text, side.tokens or tokens)
        side.is_assumed = side.unit is None and bool(side.spans)
        if side.is_assumed and (side.text is None) != (side.tokens is None):
            side.unit = CHARACTERS if side.text else TOKENS
    for side, other in (sides, sides[::-1]):
        if other.is_assumed and not other.unit and any(s.has_both_units for s in side.spans):
            problem = "the spans have 'start' and 'start_char', and the other side could be either"
            return CommonText(text, tokens, problem=problem)
    for side, other in (sides, sides[::-1]):
        if side.is_assumed and side.unit is None:
            side.unit = other.unit
    _weigh_assumptions(ours, theirs, text, tokens)

    by_unit = {side.unit: side for side in sides}
    if CHARACTERS not in by_unit or TOKENS not in by_unit:
        return CommonText(text, tokens)
    of_characters, of_tokens = by_unit[CHARACTERS], by_unit[TOKENS]
    return _common_text(
        of_characters, of_tokens.tags, of_characters.text or text, of_tokens.tokens or tokens
    )


def _shown_unit(side: ExampleSide, text: str | None, tokens: list[str] | None) -> str | None:
    if side.tags is not None:
        return TOKENS
    if not side.spans:
        return None
    if side.stated:
        return side.stated
    if any(span.names_characters for span in side.spans):
        return CHARACTERS
    worded = [span for span in side.spans if span.word is not None]
    if not worded or not tokens:
        return None
    as_tokens = sum(_says(span, tokens) for span in worded)
    sources = [text] if text else _joinings(tokens)
    as_characters = max(sum(_says(span, source) for span in worded) for source in sources)
    if as_tokens == as_characters:
        return None
    return TOKENS if as_tokens > as_characters else CHARACTERS


def _says(span: Offsets, source: str | list[str]) -> bool:
    return stands_at(str(span.word), source, span.start, span.end)


def stands_at(word: str, source: str | list[str], start: int, end: int) -> bool:
    """Whether a word stands at these offsets, but for what a tokenizer changes."""
    found = surface(source, start, end)
    return found is not None and (found == word or _untokenized(found) == _untokenized(word))


def _untokenized(word: str) -> str:
    return _TOKENIZER_MARKS.sub("", unicodedata.normalize("NFD", word.replace("Ġ", ""))).casefold()


def _joinings(tokens: list[str]) -> list[str]:
    return [gap.join(map(str, tokens)) for gap in (" ", "")]


def _weigh_assumptions(
    ours: ExampleSide, theirs: ExampleSide, text: str | None, tokens: list[str] | None
) -> None:
    size = len(tokens) if tokens else theirs.tags or ours.tags
    is_past = [bool(size) and any(s.end > size for s in side.spans) for side in (ours, theirs)]
    are_alike = ours.is_assumed and theirs.is_assumed and ours.unit == theirs.unit
    if are_alike and not ours.unit and text and tokens:
        if is_past[0] != is_past[1]:
            _weigh_unknown_units(*((ours, theirs) if is_past[0] else (theirs, ours)), text, tokens)
        return
    if not size or not (ours.unit and theirs.unit) or (are_alike and is_past[0] == is_past[1]):
        ours.is_assumed = theirs.is_assumed = False  # whatever they count, it changes no score
        return
    for side, other, lies_past in ((ours, theirs, is_past[0]), (theirs, ours, is_past[1])):
        if not side.is_assumed or lies_past != (side.unit == TOKENS):
            continue
        on_tokens = _lie_on_tokens(side.spans, text, tokens)
        if side.unit == TOKENS:
            side.belied_by = f"a span ends past the {size} tokens, as if it counted characters"
            if on_tokens and all(on_tokens) and not other.is_assumed:
                side.unit, side.is_recognised = CHARACTERS, True
        elif on_tokens and not any(on_tokens):
            side.belied_by = "every span cuts a word of the text, as if it counted tokens"


def _weigh_unknown_units(
    past: ExampleSide, within: ExampleSide, text: str, tokens: list[str]
) -> None:
    """Nothing says what either side counts, and only one has spans past the last token."""
    on_words = _lie_on_tokens(past.spans, text, tokens)
    if on_words and all(on_words) and not any(_lie_on_tokens(within.spans, text, tokens)):
        within.belied_by = (
            "every span cuts a word of the text, as if it counted tokens, while the other side's "
            "count characters"
        )


def _lie_on_tokens(spans: list[Offsets], text: str | None, tokens: list[str] | None) -> list[bool]:
    bounds = _token_bounds(text, tokens) if text and tokens else None
    if bounds is None:
        return []
    starts, ends = map(set, bounds.T.tolist())
    return [span.start in starts and span.end in ends for span in spans]


def _common_text(
    side: ExampleSide, tags: int | None, text: str | None, tokens: list[str] | None
) -> CommonText:
    if not tokens or tags not in (None, len(tokens)):
        return CommonText(
            text, tokens, problem="the other side needs its 'tokens', one for each tag"
        )
    if text is None:
        worded = [span for span in side.spans if "[UNK]" not in str(span.word)]
        confirmed = (
            source
            for source in _joinings(tokens)
            if all(_says(s, source) or (s.word is None and side.stated) for s in worded)
        )
        if (text := next(confirmed, None)) is None:
            problem = "the spans' own words do not fit the tokens joined by spaces"
            return CommonText(None, tokens, problem=f"{problem}, so the example needs its 'text'")
    if (bounds := _token_bounds(text, tokens)) is None:
        return CommonText(text, tokens, problem="the 'tokens' do not spell the 'text'")
    return CommonText(text, tokens, bounds)


def _token_bounds(text: str, tokens: list[str]) -> Array | None:
    """Where each token stands. Only whitespace may lie between them."""
    bounds, end = [], 0
    for token in map(str, tokens):
        start = text.find(token, end)
        for form in (
            () if token.isascii() else ("NFC", "NFD")
        ):  # the text may spell accents otherwise
            if start < 0 or text[end:start].strip():
                token = unicodedata.normalize(form, token)
                start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(token)
        bounds += (start, end)
    return integers(bounds).reshape(-1, 2)


def in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Mentions:
    """Turn token offsets into character offsets, in the examples that have bounds.

    With the bounds [(0, 3), (4, 8)], the tokens (1, 2) become (4, 8). What lies past the last
    token stays past it, so it can overlap a span but never be the same.
    """
    if all_of(bounds, NoneType):
        return mentions
    known = [found for found in bounds if found is not None]
    if mentions.fragments is not None:
        mentions = replace(mentions, fragments=_fragments_in_characters(mentions, bounds))
    sizes = integers([0 if found is None else len(found) for found in bounds])
    example = owners(mentions.counts)
    rows = ((sizes[example] > 0) & (mentions.start != NO_OFFSET)).nonzero()[0]
    first, size = first_rows(sizes)[example[rows]], sizes[example[rows]]
    starts, ends = np.concatenate(known).T
    beyond = ends[first + size - 1] + 1 - size

    def moved(offsets: Array, token: Array, edges: Array) -> Array:
        offsets = offsets.astype(np.int64)
        inside = edges[first + np.minimum(token, size - 1)]
        offsets[rows] = np.where(token < size, inside, beyond + offsets[rows])
        return offsets

    start = moved(mentions.start, mentions.start[rows], starts)
    return replace(mentions, start=start, end=moved(mentions.end, mentions.end[rows] - 1, ends))


def _fragments_in_characters(mentions: Mentions, bounds: Sequence[Array | None]) -> Array:
    pieces, rows, sizes = one_row_each(mentions)
    pieces = in_characters(pieces, bounds)
    moved = zip(pieces.start.tolist(), pieces.end.tolist())
    fragments = np.full(len(mentions.start), None)
    fragments[rows] = objects([tuple(islice(moved, size)) for size in sizes.tolist()])
    return fragments
