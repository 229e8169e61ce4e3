"""Move a prediction's offsets into the gold's text, where the two texts differ in spacing."""

import numpy as np

from ..arrays import Array, owners
from ..tasks.documents.columns import NO_OFFSET
from .sources import SideInput
from .units import in_characters

_SPACE_BYTES = b" \t\r\n"


def respace(ours: SideInput, theirs: SideInput) -> None:
    """Text that was made of tokens has "York ." where the original has "York."."""
    own_texts, gold_texts = ours.shapes.texts, theirs.shapes.texts
    if not own_texts or not gold_texts:
        return
    shifted = [
        example
        for example, (own, gold) in enumerate(zip(own_texts, gold_texts))
        if own != gold and own and gold and _may_be_shifted(own, gold)
    ]
    if not shifted:
        return
    bounds: list[Array | None] = [None] * len(own_texts)
    has_offsets = _have_offsets(ours)
    for example in shifted:
        if not has_offsets[example] or not _count_characters(example, ours, theirs):
            continue
        own, gold = own_texts[example], gold_texts[example]
        if _unspaced(own) == _unspaced(gold):
            bounds[example], ours.sources[example] = _character_bounds(own, gold), gold
        elif not ours.found.first_other_text:
            ours.found.first_other_text = ours.reading.place.name(example)
    for listed in ours.listed():
        listed.mentions = in_characters(listed.mentions, bounds)


def _may_be_shifted(own: str, gold: str) -> bool:
    """Not if one was cut for the model, or if only some characters stand in for others."""
    if len(own) != len(gold):
        return not own.startswith(gold) and not gold.startswith(own)
    return own.replace("\n", " ") != gold.replace("\n", " ") and _unspaced(own) == _unspaced(gold)


def _unspaced(text: str) -> bytes:
    """Bytes drop characters several times faster than strings do."""
    return text.encode(errors="surrogatepass").translate(None, _SPACE_BYTES)


def _have_offsets(side: SideInput) -> Array:
    found = np.zeros(len(side.sources), bool)
    for listed in side.listed():
        found[owners(listed.mentions.counts)[listed.mentions.start != NO_OFFSET]] = True
    return found


def _count_characters(example: int, *sides: SideInput) -> bool:
    """Whether both sides' offsets index their own texts, and have not been aligned yet."""
    return all(
        side.bounds[example] is None
        and isinstance(side.sources[example], str)
        and not (side.shapes.tokens and side.shapes.tokens[example])
        for side in sides
    )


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
    """Mark the characters that are no spacing."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.logical_and.reduce([code_points != space for space in _SPACE_BYTES])
