"""Look in the examples' own texts for signs of inclusive ends, or of another order."""

import hashlib
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from ..errors import Place, shown
from ..texts import squeezed
from .columns import NO_OFFSET
from .mentions import Listed, surface
from .reading import Reading
from .rows import Column, fill_gaps, has_gaps
from .shapes import Shapes
from .survey import SideSurvey, Survey


def probe_ends(listed: Listed, sources: Column, reading: Reading, found: SideSurvey) -> None:
    """Count the examples in which most entities' `text` would fit if they ended one further."""
    items, mentions = listed.items, listed.mentions
    if "text" not in items.fields.names:
        return
    shift, starts, ends = (
        -1 if reading.inclusive_ends else 1,
        mentions.start.item,
        mentions.end.item,
    )
    texts = items.fields.cells("text")

    def is_off(row: int, source: Any) -> bool:
        text, start, end = texts(row), starts(row), ends(row)
        if type(text) is not str or start == NO_OFFSET:
            return False
        if source is None:
            return len(text) == end + shift - start
        return text == surface(source, start, end + shift) != surface(source, start, end)

    stop = 0
    for example, (count, source) in enumerate(zip(mentions.counts.tolist(), sources)):
        first, stop = stop, stop + count
        text = texts(first) if count else None
        if type(text) is not str or (reading.answers and reading.answers[example]):
            continue
        # Only if the first entity may be off are the others worth a look.
        may_be_off = type(source) is list or len(text) == ends(first) + shift - starts(first)
        if not may_be_off or 2 * sum(is_off(row, source) for row in range(first, stop)) <= count:
            found.ends_probed += 1
            continue
        weight = 1 if source else min(count, 3)  # without a source, it takes three entities
        found.ends_probed += weight
        found.ends_off += weight
        found.ends_off_in_text += bool(source)
        if not found.first_end_off:
            found.first_end_off = (
                f"{shown(text)} is given as {starts(first)} to "
                f"{ends(first) - reading.inclusive_ends} in {reading.place.name(example)}"
            )


def compare_texts(shapes: Sequence[Shapes], places: Sequence[Place], survey: Survey) -> None:
    """Note the pairs without ids whose texts differ in more than case and spacing."""
    ours, theirs = (fill_gaps(side.texts, side.tokens) for side in shapes)
    if ours is None or theirs is None:
        return
    survey.predicted.texts_compared = len(ours)
    if all(side.ids and not has_gaps(side.ids) for side in shapes) or ours == theirs:
        return
    ids = [side.ids or repeat(None) for side in shapes]
    for example, (our_id, their_id, *texts) in enumerate(zip(*ids, ours, theirs)):
        if (our_id is None or their_id is None) and all(texts) and texts[0] != texts[1]:
            digests = list(map(_text_digest, texts))
            if digests[0] != digests[1]:
                for side, digest, place in zip(survey.sides().values(), digests, places):
                    side.differing_texts.setdefault(digest, place.name(example))


def _text_digest(text: str | list[Any]) -> str:
    letters = squeezed(text if isinstance(text, str) else "".join(map(str, text))).casefold()
    return hashlib.sha256(letters.encode(errors="replace")).hexdigest()[:16]
