"""Look in an example's text for signs that its offsets follow another convention."""

from enum import StrEnum, auto
from typing import Any

from ....errors import shown
from .document import Document, Mention, Seen, noted, surface
from .recounting import ENCODINGS
from .units import stands_at

PROOF = 6  # the weight of evidence that it takes to refuse a side
PROBED = noted(Seen.PROBED)


class Sign(StrEnum):
    ENDS = auto()  # the spans would fit if they ended one further, or one sooner
    UTF_16 = "utf-16"  # their words would fit if they counted such units
    BYTES = auto()
    MISPLACED = auto()  # their words stand elsewhere, or they seem to count the text's words


def probe_offsets(document: Document, is_inclusive: bool) -> None:
    """Only if the last entity shows a sign are the others looked at."""
    last, source = document.entities[-1], document.source  # pyright: ignore[reportGeneralTypeIssues]
    start, end, _, _, word, _ = last
    if start is None or (source is None and word is None):
        return
    document.notes.append(PROBED)
    shift, sign = -1 if is_inclusive else 1, shown_sign(last, source, is_inclusive)
    if not sign or (document.answer and sign is Sign.MISPLACED):  # language models count badly
        return
    alike = sum(_sign_of(mention, source, shift) is sign for mention in document.entities)
    if 2 * alike > len(document.entities) or sign in ENCODINGS:
        # A word that its text belies is proof. Lengths and cuts can agree by chance.
        weight = PROOF if source and word else alike * (3 if source else 2)
        said = (
            f"{shown(word)} is given as"
            if word
            else f"{shown(surface(source, start, end))} is cut from a word at"
        )
        document.notes.append(noted(Seen.SIGN, sign, f"{said} {start} to {end - is_inclusive}"))
        document.notes.append(noted(Seen.EVIDENCE, sign, weight=weight))


def shown_sign(mention: Mention, source: Any, is_inclusive: bool) -> Sign | None:
    if source and mention[4] == source[mention[0] : mention[1]]:
        return None
    return _sign_of(mention, source, -1 if is_inclusive else 1)


def _sign_of(mention: Mention, source: Any, shift: int) -> Sign | None:
    start, end, _, _, word, pieces = mention
    if start is None or pieces:
        return None
    if type(word) is not str:
        return _sign_of_cut(source, start, end, shift)
    if source is None:
        return Sign.ENDS if len(word) == end + shift - start else None
    if word == surface(source, start, end + shift) != surface(source, start, end):
        return Sign.ENDS
    if stands_at(word, source, start, end) or "[UNK]" in word:
        return None
    if isinstance(source, str) and not source.isascii():
        for unit, (encoding, width) in ENCODINGS.items():
            units = source[:end].encode(encoding, "replace")[start * width : end * width]
            if units == word.encode(encoding, "replace"):
                return Sign(unit)
    return Sign.MISPLACED


def _sign_of_cut(source: Any, start: int, end: int, shift: int) -> Sign | None:
    """Without its own words, a span shows something only by cutting a word of the text."""
    if not isinstance(source, str):
        return None
    if not (cuts_word(source, start) or cuts_word(source, end) or source[start:end].isspace()):
        return None
    is_short = (
        cuts_word(source, end) and not cuts_word(source, start) and not cuts_word(source, end + 1)
    )
    if shift > 0 and is_short:
        return Sign.ENDS
    return Sign.MISPLACED if end <= source.count(" ") + 1 and " " in source else None


def cuts_word(text: str, offset: int) -> bool:
    around = text[max(offset - 1, 0) : offset + 1]
    return len(around) == 2 and around.isalpha() and around.isascii()
