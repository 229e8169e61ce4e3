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
from .rows import Column, fill_gaps
from .shapes import Shapes
from .survey import SideSurvey, Survey


def probe_ends(listed: Listed, sources: Column, reading: Reading, found: SideSurvey) -> None:
    """Count the examples in which most entities' `text` would fit if they ended one further."""
    texts = listed.items.fields.get("text")
    if texts is None:
        return
    mentions, shift = listed.mentions, -1 if reading.inclusive_ends else 1

    def is_off(row: int, source: Any) -> bool:
        text, start, end = texts[row], mentions.start.item(row), mentions.end.item(row)
        if type(text) is not str or start == NO_OFFSET:
            return False
        if source is None:
            return len(text) == end + shift - start
        return text == surface(source, start, end + shift) != surface(source, start, end)

    first = 0
    for example, (count, source) in enumerate(zip(mentions.counts.tolist(), sources)):
        rows, first = range(first, first + count), first + count
        if not count or texts[rows[0]] is None or (reading.answers and reading.answers[example]):
            continue
        # Only if the first entity is off are the others worth a look.
        if not is_off(rows[0], source) or 2 * sum(is_off(row, source) for row in rows) <= count:
            found.ends_probed += 1
            continue
        weight = 1 if source else min(count, 3)  # without a source, it takes three entities
        found.ends_probed += weight
        found.ends_off += weight
        found.ends_off_in_text += bool(source)
        if not found.first_end_off:
            start, end = mentions.start[rows[0]], mentions.end[rows[0]] - reading.inclusive_ends
            found.first_end_off = (
                f"{shown(texts[rows[0]])} is given as {start} to {end} in "
                f"{reading.place.name(example)}"
            )


def compare_texts(shapes: Sequence[Shapes], places: Sequence[Place], survey: Survey) -> None:
    """Note the pairs without ids whose texts differ in more than case and spacing."""
    ours, theirs = (fill_gaps(side.texts, side.tokens) for side in shapes)
    if ours is None or theirs is None:
        return
    survey.predicted.texts_compared = len(ours)
    if ours == theirs:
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
