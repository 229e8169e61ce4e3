"""Turn offsets that count something else into those of a text's characters."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from ....arrays import Array
from .document import Document, Mention, Seen, noted, surface

ENCODINGS = {"utf-16": ("utf-16-le", 2), "bytes": ("utf-8", 1)}  # with the bytes of one unit
_SPACE_BYTES = b" \t\r\n"


def decoding(text: str, unit: str) -> Callable[[int], int] | None:
    """What turns offsets in UTF-16 units or bytes into Python's, or None if the two agree.

    In "😀 Ann", the emoji takes the units 0 and 1, so the name starts at unit 3 and character 2.
    """
    encoding, width = ENCODINGS[unit]
    size = 0 if text.isascii() else len(text.encode(encoding, "surrogatepass")) // width
    if size in (0, len(text)):
        return None
    ends = list(accumulate(len(sign.encode(encoding, "surrogatepass")) // width for sign in text))
    return lambda offset: bisect_right(ends, offset) + max(offset - size, 0)


def fitting(document: Document, text: str, moved: Callable[[int], int] | None) -> int:
    """How many entities have their own text at their offsets, once those are moved."""
    moved, found = moved or int, 0
    for start, end, _, _, own, pieces in document.entities:
        if start is not None:
            slices = (text[moved(first) : moved(last)] for first, last in pieces or [(start, end)])
            found += " ".join(slices).rstrip() == own
    return found


def without_edge_spaces(mention: Mention, source: str | list[str] | None) -> Mention:
    """Some tokenizers count the space before a word as part of it, and all rewrite its spelling."""
    start, end, label, score, word, pieces = mention
    if type(word) is not str or pieces:
        return mention
    text = surface(source, start, end) if isinstance(source, str) else word
    if text and len(text) == end - start and text.strip():
        start, end = start + len(text) - len(text.lstrip()), end - len(text) + len(text.rstrip())
    return start, end, label, score, word, pieces


def respace(ours: Document, theirs: Document) -> None:
    """Text that was made of tokens has "York ." where the original has "York."."""
    own, gold = ours.text, theirs.text
    if not own or not gold or not _may_be_shifted(own, gold):
        return
    if _unspaced(own) == _unspaced(gold):
        ours.bounds, ours.source = _character_bounds(own, gold), gold
    else:
        ours.notes.append(noted(Seen.UNLIKE_TEXT))


def _may_be_shifted(own: str, gold: str) -> bool:
    """Not if one was cut for the model, or if only some characters stand in for others."""
    if len(own) != len(gold):
        return not own.startswith(gold) and not gold.startswith(own)
    return own.replace("\n", " ") != gold.replace("\n", " ") and _unspaced(own) == _unspaced(gold)


def _unspaced(text: str) -> bytes:
    """Bytes drop characters several times faster than strings do."""
    return text.removeprefix("\ufeff").encode(errors="surrogatepass").translate(None, _SPACE_BYTES)


def _character_bounds(own: str, gold: str) -> Array:
    """For each character of `own`, where a span that starts or ends with it does so in `gold`.

    From "a b" to "ab" they are (0, 1), (1, 1) and (1, 2).
    """
    letters = np.flatnonzero(_are_letters(gold))
    starts, ends = np.append(letters, len(gold)), np.append(0, letters + 1)
    is_letter = _are_letters(own)
    passed = is_letter.cumsum()  # how many letters there are up to each character, with its own
    return np.column_stack((starts[passed - is_letter], ends[passed]))


def _are_letters(text: str) -> Array:
    """Mark the characters that are no spacing, nor a byte-order mark."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    is_letter = np.logical_and.reduce([code_points != space for space in _SPACE_BYTES])
    is_letter[0] &= text[0] != "\ufeff"
    return is_letter
