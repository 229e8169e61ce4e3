"""Look in the examples' texts and keys for signs that the sides stand in different orders."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from ..errors import InputError, Place, shown
from ..texts import squeezed
from .item_tables import id_text
from .row_keys import is_pair_member
from .rows import Fields, fill_gaps, has_gaps
from .shapes import Shapes
from .survey import Survey


def compare_rows(
    shapes: Sequence[Shapes], is_key: Callable[[Any], bool], places: Sequence[Place], survey: Survey
) -> None:
    """Note what differs between examples that were paired by position."""
    _compare_texts(shapes, places, survey)
    if not _have_ids(shapes):
        compare_keys([side.fields for side in shapes], is_key, places, survey)


def _have_ids(shapes: Sequence[Shapes]) -> bool:
    return all(side.ids and not has_gaps(side.ids) for side in shapes)


def _compare_texts(shapes: Sequence[Shapes], places: Sequence[Place], survey: Survey) -> None:
    """Note the pairs without ids whose texts differ in more than case and spacing."""
    ours, theirs = (fill_gaps(side.texts, side.tokens) for side in shapes)
    if ours is None or theirs is None:
        return
    survey.predicted.texts_compared = len(ours)
    if _have_ids(shapes) or ours == theirs:
        return
    ids = [side.ids or repeat(None) for side in shapes]
    for example, (our_id, their_id, *texts) in enumerate(zip(*ids, ours, theirs)):
        if (our_id is None or their_id is None) and all(texts) and texts[0] != texts[1]:
            digests = list(map(_text_digest, texts))
            if digests[0] != digests[1]:
                for side, digest, place in zip(survey.sides().values(), digests, places):
                    side.differing_texts.setdefault(digest, place.name(example))


def compare_keys(
    sides: Sequence[Fields], is_key: Callable[[Any], bool], places: Sequence[Place], survey: Survey
) -> None:
    """Note the pairs that differ in a field that both have, and that tells rows apart."""
    ours, theirs = sides
    shared = ours.names & theirs.names
    for name in filter(is_key, shared):
        # An id or a text that agrees settles the pair, unless that text has several rows.
        proofs = shared & ({"id"} if is_pair_member(name) else {"id", "text", "tokens", "sentence"})
        cells = [(ours.cells(proof), theirs.cells(proof)) for proof in proofs]
        for example, pair in enumerate(zip(ours.column(name), theirs.column(name))):
            if pair[0] is None or pair[1] is None:
                continue
            keys = list(map(id_text, pair))
            if keys[0] != keys[1] and not any(_agree(a(example), b(example)) for a, b in cells):
                for side, key, place in zip(survey.sides().values(), keys, places):
                    note = f"{name} {shown(key)}\0{_short_hash(key)}"  # as `shown` may shorten it
                    side.differing_keys.setdefault(note, place.name(example))


def _agree(ours: Any, theirs: Any) -> bool:
    return ours is not None and theirs is not None and id_text(ours) == id_text(theirs)


def check_order(survey: Survey) -> None:
    """Systems often rewrite tokens. But a text that stands elsewhere in gold is out of place."""
    ours, theirs = survey.predicted.differing_texts, survey.gold.differing_texts
    if misplaced := ours.keys() & theirs.keys():
        digest = min(misplaced)
        raise InputError(
            f"{ours[digest]} has the text of {theirs[digest]}. Put both sides in the same order, "
            "or pass two mappings from id to example.",
            "predictions",
        )
    ours, theirs = survey.predicted.differing_keys, survey.gold.differing_keys
    if misplaced := ours.keys() & theirs.keys():
        note = min(misplaced)
        key = note.partition("\0")[0]
        raise InputError(
            f"{ours[note]} has the {key} of {theirs[note]}. Put both sides in the same order, or "
            "pair them by id: in Python as two mappings, and in files by a field 'id'. If the "
            "order is right, remove that field.",
            "predictions",
        )


def _text_digest(text: str | list[Any]) -> str:
    letters = squeezed(text if isinstance(text, str) else "".join(map(str, text))).casefold()
    return _short_hash(letters)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
