"""Check tags, and drop the positions that the reference pads."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from ....arrays import Array, encode, integers, look_up
from ....errors import Unreadable, shown
from ....options import Options
from ....reading.findings import Survey
from ....reading.keys import names_of_role
from ....reading.rows import Rows
from ....reading.spellings import VAGUE_NAMES
from ....reading.values import all_of, first_given, joined, plain
from ..columns import Tags
from .document import Document, Seen, noted

PADDING = -100
_MAX_TAG_ID = 2**31 - 1
_BLANK_EXAMPLE = noted(Seen.BLANK)


@dataclass
class TagsInCell:
    """A cell that spells tags in JSON. Against gold without offsets, it is a model's text."""

    text: str
    tags: Any

    def against(self, gold: Document | None) -> Any:
        is_worded = gold and (gold.entities or gold.relations) and not gold.has_spans
        return self.text if is_worded else self.tags


def checked_tags(group: Any, class_names: Sequence[str] | None) -> list[Any]:
    """A copy, in which each tag is a string, a class id or PADDING."""
    group = plain(group)
    if not isinstance(group, (list, tuple)):
        raise Unreadable(f"expected a list of tags, not {shown(group)}.")
    tags = list(group)
    if all_of(tags, str):
        return tags
    if (
        not all_of(tags, int)
        or max(tags) > _MAX_TAG_ID
        or any(t < 0 for t in set(tags) - {PADDING})
    ):
        tags = [_checked_tag(tag, row) for row, tag in enumerate(tags)]
    if class_names:
        name_of: dict[Any, Any] = dict(enumerate(class_names))
        return list(map(name_of.get, tags, tags))
    return tags


def _checked_tag(given: Any, row: int) -> str | int:
    if isinstance(tag := plain(given), str):
        return str.__str__(tag)
    if type(tag) in (int, float) and tag % 1 == 0 and (tag == PADDING or 0 <= tag <= _MAX_TAG_ID):
        return int(tag)
    cure = " Take the argmax of logits." if isinstance(tag, float) else ""
    problem = f"{shown(given)} is not a tag. Give a string, a class id, or {PADDING} to skip.{cure}"
    raise Unreadable(problem, f"tag {row}")


def settle_tags(ours: Document, theirs: Document, blank_sides: tuple[bool, bool]) -> None:
    """`blank_sides` says which were given as [], which is a fine list of spans too."""
    predicted, gold = ours.tags or [], theirs.tags or []
    if predicted and gold and len(predicted) != len(gold):
        raise Unreadable(
            f"the prediction has {len(predicted)} tags but the reference has {len(gold)}. Give one "
            "tag for each token on both sides.",
            side="references" if len(gold) < len(predicted) else "predictions",
        )
    for document, other, is_blank in (
        (ours, gold, blank_sides[0]),
        (theirs, predicted, blank_sides[1]),
    ):
        if other and not document.tags and (is_blank or document.tags is not None):
            document.notes.append(_BLANK_EXAMPLE)  # which is wrong if its side has tags elsewhere
    if PADDING in gold:
        is_kept = [tag != PADDING for tag in gold]
        for document in (ours, theirs):
            document.tags = document.tags and list(compress(document.tags, is_kept))
            # Words beside the tags of their pieces already line up with the tags that remain.
            if document.tokens and len(document.tokens) == len(is_kept):
                document.tokens = list(compress(document.tokens, is_kept))
    if ours.tags and PADDING in ours.tags:
        problem = f"a tag is {PADDING} where the reference's is not. Only references mark padding."
        raise Unreadable(problem, side="predictions")


def coded_tags(groups: Sequence[list[Any]], vocabulary: dict[str, int]) -> Tags:
    """The tags of many examples, which have been checked, as columns."""
    counts, tags = integers(list(map(len, groups))), joined(groups)
    codes, distinct = encode(tags)
    table = [~vocabulary[tag] if type(tag) is str else tag for tag in distinct]
    return Tags(counts, np.array(table, np.int32)[codes])


def bare_tag_columns(
    predictions: Any, references: Any, vocabulary: dict[str, int]
) -> tuple[Tags, Tags] | None:
    """Both sides at once if they are matrices of class ids, or lists of as many strings.

    Anything else, and anything wrong, gives None and is then read example by example.
    """
    if isinstance(predictions, np.ndarray) and isinstance(references, np.ndarray):
        return _id_columns(predictions, references)
    sides = (predictions, references)
    if not all(type(side) is list and all_of(side, list) for side in sides):
        return None
    if not all(all_of(next(filter(None, side), [None])[:1], str) for side in sides):
        return None
    if (counts := list(map(len, references))) != list(map(len, predictions)):
        return None
    try:
        encoded = [encode(joined(side)) for side in sides]
    except TypeError:  # a list among the strings
        return None
    if not all(all_of(distinct, str) for _, distinct in encoded):
        return None
    ours, theirs = (
        Tags(integers(counts), ~look_up(distinct, vocabulary).astype(np.int32)[codes])
        for codes, distinct in encoded
    )
    return ours, theirs


def _id_columns(predictions: Array, references: Array) -> tuple[Tags, Tags] | None:
    if (
        predictions.shape != references.shape
        or "f" in predictions.dtype.kind + references.dtype.kind
    ):
        return None
    is_kept = references != PADDING
    counts, kept = is_kept.sum(axis=1), [side[is_kept] for side in (predictions, references)]
    if any(ids.min(initial=0) < 0 or ids.max(initial=0) > _MAX_TAG_ID for ids in kept):
        return None
    return Tags(counts, kept[0].astype(np.int32)), Tags(counts, kept[1].astype(np.int32))


def tag_class_names(rows: Rows, side: str, options: Options) -> list[str] | None:
    """The names that a dataset gives its tags, unless `label_names` respells them."""
    if not rows.class_names:
        return None
    usual = ("", *names_of_role("tags", options.keys_of(side)), *VAGUE_NAMES)
    names = first_given(rows.class_names, options.fields_of(side) or usual)
    given = options.label_names
    if names and given and len(given) == len(names):
        # A model that numbers the same names differently does not respell them.
        is_respelled = all(name == other or name not in given for name, other in zip(names, given))
        return None if is_respelled else names
    return names


def with_names_of_datasets(options: Options, survey: Survey) -> Options:
    """Without `label_names`, class ids mean what they do in the dataset on the other side."""
    lists = {names for found in survey.sides() for names in found.details(Seen.CLASS_NAMES)}
    if options.label_names or len(lists) != 1:
        return options
    return replace(options, label_names=tuple(json.loads(lists.pop())))
