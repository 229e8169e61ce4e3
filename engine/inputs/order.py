"""Look in the examples' texts for signs that the sides stand in different orders."""

import hashlib
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from ..errors import Place
from ..texts import squeezed
from .rows import fill_gaps, has_gaps
from .shapes import Shapes
from .survey import Survey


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
