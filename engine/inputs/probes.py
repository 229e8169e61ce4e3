"""Look in each example's text for signs that a side's offsets follow another convention."""

from enum import Enum, auto
from typing import Any

from ..errors import shown
from ..tasks.documents.columns import NO_OFFSET
from .mentions import Listed, surface
from .reading import Reading
from .rows import Column
from .survey import SideSurvey
from .units import stands_at

PROOF = 6  # the weight of evidence that it takes to refuse a side


class Sign(Enum):
    ENDS = auto()  # the spans would fit if they ended one further, or one sooner
    ENCODED = auto()  # their words would fit if they counted UTF-16 units or bytes
    MISPLACED = auto()  # their words stand elsewhere, or they seem to count the text's words


def probe_offsets(listed: Listed, sources: Column, reading: Reading, found: SideSurvey) -> None:
    """Count the examples by their signs. Only if the last entity has one are all looked at."""
    fields, mentions = listed.items.fields, listed.mentions
    name = next((name for name in ("text", "word") if name in fields.names), None)
    if name is None and not any(sources):
        return
    word_at = fields.cells(name) if name else lambda row: None
    start_at, end_at = mentions.start.item, mentions.end.item
    shift = -1 if reading.inclusive_ends else 1

    def sign_at(row: int, source: Any) -> Sign | None:
        is_split = mentions.fragments is not None and mentions.fragments[row]
        if is_split or (start := start_at(row)) == NO_OFFSET:
            return None
        if type(word := word_at(row)) is str:
            return _sign_of_word(word, source, start, end_at(row), shift)
        return _sign_of_cut(source, start, end_at(row), shift)

    stop = 0
    for example, (count, source) in enumerate(zip(mentions.counts.tolist(), sources)):
        stop += count
        if not count or (reading.answers and reading.answers[example]):
            continue
        word, last = word_at(stop - 1), stop - 1
        if source is None and word is None:
            continue
        found.spans_probed += 1
        if source and word == source[start_at(last) : end_at(last)]:
            continue
        if not (sign := sign_at(last, source)):
            continue
        alike = sum(sign_at(row, source) is sign for row in range(stop - count, stop))
        if 2 * alike > count or sign is Sign.ENCODED:
            # A word that its text belies is proof. Lengths and cuts can agree by chance.
            weight = PROOF if source and word else alike * (3 if source else 2)
            span = f"{start_at(last)} to {end_at(last) - reading.inclusive_ends}"
            said = (
                shown(word) + " is given as"
                if word
                else f"{shown(surface(source, start_at(last), end_at(last)))} is cut from a word at"
            )
            found.signs[sign.name] = found.signs.get(sign.name, 0) + 1
            found.evidence[sign.name] = found.evidence.get(sign.name, 0) + weight
            found.first_signs.setdefault(
                sign.name, f"{said} {span} in {reading.place.name(example)}"
            )


def _sign_of_word(word: str, source: Any, start: int, end: int, shift: int) -> Sign | None:
    if source is None:
        return Sign.ENDS if len(word) == end + shift - start else None
    if word == surface(source, start, end + shift) != surface(source, start, end):
        return Sign.ENDS
    if stands_at(word, source, start, end) or "[UNK]" in word:
        return None
    if isinstance(source, str) and not source.isascii():
        for encoding, width in (("utf-16-le", 2), ("utf-8", 1)):
            units = source[:end].encode(encoding, "replace")[start * width : end * width]
            if units == word.encode(encoding, "replace"):
                return Sign.ENCODED
    return Sign.MISPLACED


def _sign_of_cut(source: Any, start: int, end: int, shift: int) -> Sign | None:
    """Without its own words, a span shows something only by cutting a word of the text."""
    if not isinstance(source, str):
        return None
    if not (_cuts(source, start) or _cuts(source, end) or source[start:end].isspace()):
        return None
    if shift > 0 and _cuts(source, end) and not _cuts(source, start) and not _cuts(source, end + 1):
        return Sign.ENDS
    return Sign.MISPLACED if end <= source.count(" ") + 1 and " " in source else None


def _cuts(text: str, offset: int) -> bool:
    around = text[max(offset - 1, 0) : offset + 1]
    return len(around) == 2 and around.isalpha() and around.isascii()
