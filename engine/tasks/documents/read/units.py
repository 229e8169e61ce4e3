"""Settle whether one example's offsets count characters or tokens, and align the two."""

import re
import unicodedata
from dataclasses import dataclass

from ....arrays import Array, integers
from .document import Document, Mention, Seen, noted, surface

CHARACTERS, TOKENS = "characters", "tokens"
_TOKENIZER_MARKS = re.compile(r"##|[\s▁\u0300-\u036f]")
_ASSUMED, _UNPROVED = noted(Seen.UNIT_ASSUMED), noted(Seen.UNIT_UNPROVED)


@dataclass
class _Counting:
    """What one side's offsets count."""

    document: Document
    spans: list[Mention]
    unit: str | None = None
    is_assumed: bool = False
    belied_by: str = ""  # why the spans do not look like the unit that one would assume
    is_recognised: bool = False  # they lie past the tokens, and exactly on them in the text


def settle_units(predicted: Document, gold: Document) -> str | None:
    """Give each side the source that it indexes. If they differ, return the text to align them in.

    A side's unit is what is stated or shown, else what its document or the other side has.
    """
    text, tokens = gold.text or predicted.text, gold.tokens or predicted.tokens
    if predicted.unit == gold.unit == TOKENS:
        predicted.source, gold.source = predicted.tokens or tokens, tokens
        return None
    ours, theirs = sides = [_Counting(d, list(d.spans())) for d in (predicted, gold)]
    for side in sides:
        own = side.document
        side.unit = _shown_unit(side, own.text or text, own.tokens or tokens)
        side.is_assumed = side.unit is None and bool(side.spans)
        if side.is_assumed and (own.text is None) != (own.tokens is None):
            side.unit = CHARACTERS if own.text else TOKENS
    for side, other in (sides, sides[::-1]):
        if side.is_assumed and side.unit is None:
            side.unit = other.unit
    _weigh_assumptions(ours, theirs, text, tokens)

    for side in sides:
        own = side.document
        if side.unit:
            own.source = own.tokens or tokens if side.unit == TOKENS else own.text or text
        own.is_source_guessed = bool(not side.unit and side.spans and text and tokens)
        if side.is_assumed and not own.answer:  # a model says nothing of the user's conventions
            own.notes += [_ASSUMED] if side.is_recognised else [_ASSUMED, _UNPROVED]
            if side.belied_by:
                own.notes.append(noted(Seen.UNIT_BELIED, remark=side.belied_by))
    if {ours.unit, theirs.unit} != {CHARACTERS, TOKENS}:
        return None
    return _aligned(*(sides if ours.unit == CHARACTERS else sides[::-1]))


def _shown_unit(side: _Counting, text: str | None, tokens: list[str] | None) -> str | None:
    if side.document.tags:
        return TOKENS
    if not side.spans:
        return None
    if side.document.unit:
        return side.document.unit
    worded = [span for span in side.spans if span[4] is not None]
    if not worded or not tokens:
        return None
    sources = [text] if text else _joinings(tokens)
    for shift in (0, 1):  # with 1, ends that are inclusive show their unit, and are then refused
        as_tokens, *as_characters = (
            sum(_says(span, source, shift) for span in worded) for source in (tokens, *sources)
        )
        if as_tokens != max(as_characters):
            return TOKENS if as_tokens > max(as_characters) else CHARACTERS
        if as_tokens:
            break
    return None


def _says(span: Mention, source: str | list[str], shift: int = 0) -> bool:
    start, end, _, _, word, _ = span
    return stands_at(str(word), source, start, end + shift)


def stands_at(word: str, source: str | list[str], start: int, end: int) -> bool:
    """Whether a word stands at these offsets, but for what a tokenizer changes."""
    found = surface(source, start, end)
    return found is not None and (found == word or _untokenized(found) == _untokenized(word))


def _untokenized(word: str) -> str:
    return _TOKENIZER_MARKS.sub("", unicodedata.normalize("NFD", word.replace("Ġ", ""))).casefold()


def _joinings(tokens: list[str]) -> list[str]:
    return [gap.join(map(str, tokens)) for gap in (" ", "")]


def _weigh_assumptions(
    ours: _Counting, theirs: _Counting, text: str | None, tokens: list[str] | None
) -> None:
    size = len(tokens or theirs.document.tags or ours.document.tags or ())
    is_past = [bool(size) and any(s[1] > size for s in side.spans) for side in (ours, theirs)]
    are_alike = ours.is_assumed and theirs.is_assumed and ours.unit == theirs.unit
    if are_alike and not ours.unit and text and tokens:
        past, within = (ours, theirs) if is_past[0] else (theirs, ours)
        on_words = _lie_on_tokens(past.spans, text, tokens) if is_past[0] != is_past[1] else []
        if on_words and all(on_words) and not any(_lie_on_tokens(within.spans, text, tokens)):
            within.belied_by = (
                "every span cuts a word of the text, as if it counted tokens, while the other "
                "side's count characters"
            )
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


def _lie_on_tokens(spans: list[Mention], text: str | None, tokens: list[str] | None) -> list[bool]:
    bounds = _token_bounds(text, tokens) if text and tokens else None
    if bounds is None:
        return []
    starts, ends = map(set, bounds.T.tolist())
    return [span[0] in starts and span[1] in ends for span in spans]


def _aligned(of_characters: _Counting, of_tokens: _Counting) -> str | None:
    """Find the text that the one side indexes, and where the other side's tokens stand in it."""
    own, other = of_characters.document, of_tokens.document
    text, tokens, problem = own.text or other.text, other.tokens or own.tokens, ""
    if not tokens or len(other.tags or tokens) != len(tokens):
        problem = "the other side needs its 'tokens', one for each tag"
    elif text is None and (text := _joined_text(of_characters, tokens)) is None:
        problem = "the spans' words do not fit the joined tokens, so the example needs its 'text'"
    elif (bounds := _token_bounds(text, tokens)) is None:
        problem = "the 'tokens' do not spell the 'text'"
    else:
        own.source, other.bounds = text, bounds
        return text
    if not own.answer:
        own.notes.append(noted(Seen.UNALIGNED, remark=problem))
    return None


def _joined_text(side: _Counting, tokens: list[str]) -> str | None:
    """The tokens joined by spaces or by nothing, if the spans' own words or the user confirm it."""
    spans = [span for span in side.spans if "[UNK]" not in str(span[4])]
    for text in _joinings(tokens):
        if all(_says(span, text) or (span[4] is None and side.document.unit) for span in spans):
            return text
    return None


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
