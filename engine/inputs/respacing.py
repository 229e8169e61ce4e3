"""Move a prediction's offsets into the gold's text, where the two texts differ in spacing."""

import numpy as np

from ..arrays import Array, owners
from .columns import NO_OFFSET
from .mentions import Listed
from .sources import SideInput
from .units import in_characters


def respace(ours: SideInput, theirs: SideInput) -> None:
    """Text that was made of tokens has "York ." where the original has "York."."""
    own_texts, gold_texts = ours.shapes.texts, theirs.shapes.texts
    if not own_texts or not gold_texts or own_texts == gold_texts or not (listed := ours.listed()):
        return
    bounds: list[Array | None] = [None] * len(ours.sources)
    has_spans = _have_offsets(listed, len(bounds))
    for example, (own, gold) in enumerate(zip(own_texts, gold_texts)):
        if not (own and gold and has_spans[example] and _count_characters(example, ours, theirs)):
            continue
        if own.startswith(gold) or gold.startswith(own):
            continue  # such as a text that was cut for the model
        if "".join(own.split()) == "".join(gold.split()):
            bounds[example], ours.sources[example] = _character_bounds(own, gold), gold
        elif len(own) != len(gold) and not ours.found.first_other_text:
            ours.found.first_other_text = ours.reading.place.name(example)
    for part in listed:
        part.mentions = in_characters(part.mentions, bounds)


def _have_offsets(listed: list[Listed], size: int) -> Array:
    found = np.zeros(size, bool)
    for part in listed:
        found[owners(part.mentions.counts)[part.mentions.start != NO_OFFSET]] = True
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
    letters = [place for place, character in enumerate(gold) if not character.isspace()]
    starts, ends = [*letters, len(gold)], [0, *(place + 1 for place in letters)]
    bounds, passed = [], 0
    for character in own:
        start = starts[passed]
        passed += not character.isspace()
        bounds.append((start, ends[passed]))
    return np.array(bounds)
