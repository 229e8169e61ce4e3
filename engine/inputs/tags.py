"""Check tags and read them into columns, without the positions that the reference pads."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, encode_unchecked, integers, look_up, owners
from ..errors import Place, shown
from ..options import Options
from ..tasks.documents.columns import Tags, string_codes
from .adapters.adapter import field_option
from .items import item_error
from .names import ANNOTATION_FIELDS
from .rows import Column, all_of, joined, plain
from .survey import Survey

PADDING = -100
_PADDING_CODE = np.iinfo(np.int32).min
_MAX_TAG_ID = np.iinfo(np.int32).max


def read_tags(groups: Any, place: Place, vocabulary: dict[str, int]) -> Tags:
    """Read each example's list of tags, or the rows of an array of class ids."""
    if isinstance(groups, np.ndarray):
        counts = np.full(len(groups), groups.shape[1])
        ids = groups.ravel()
        code = ids.astype(np.int32)
        if ids.min(initial=0) < 0 or ids.max(initial=0) > _MAX_TAG_ID:
            padding = ids == PADDING
            bad = ((code < 0) | (code != ids)) ^ padding
            if bad.any():
                row = int(bad.argmax())
                raise item_error(counts, place, "tag", row, _not_a_tag(ids[row].item()))
            code[padding] = _PADDING_CODE
        return Tags(counts, code)

    if not isinstance(groups, list) or not all_of(groups, list):
        groups = [[] if group is None else plain(group) for group in groups]
        for example, group in enumerate(groups):
            if not isinstance(group, (list, tuple)):
                raise place.error(example, f"expected a list of tags, not {shown(group)}.")
    counts = integers(list(map(len, groups)))
    tags = joined(groups)
    if all_of(tags[:1], str) and (codes := string_codes(tags, vocabulary)) is not None:
        return Tags(counts, ~codes.astype(np.int32))
    codes, names = encode_unchecked(tags)
    table = [_tag_code(plain(name), vocabulary) for name in names]
    if None in table:
        row = int((codes == table.index(None)).argmax())
        raise item_error(counts, place, "tag", row, _not_a_tag(tags[row]))
    return Tags(counts, np.array(table, np.int32)[codes])


def _tag_code(tag: Any, vocabulary: dict[str, int]) -> int | None:
    if isinstance(tag, str):
        return ~vocabulary[str.__str__(tag)]
    if type(tag) in (int, float) and tag % 1 == 0:
        return _PADDING_CODE if tag == PADDING else int(tag) if 0 <= tag <= _MAX_TAG_ID else None
    return None


def _not_a_tag(value: Any) -> str:
    cure = " Take the argmax of logits." if isinstance(plain(value), float) else ""
    return f"{shown(value)} is not a tag. Give a string, a class id, or {PADDING} to skip.{cure}"


def with_class_names(tags: Tags, names: Sequence[str], vocabulary: dict[str, int]) -> Tags:
    """Replace class ids by the strings that their dataset says they stand for."""
    is_named = (tags.code >= 0) & (tags.code < len(names))
    codes = ~look_up(names, vocabulary).astype(np.int32)
    return Tags(tags.counts, np.where(is_named, codes.take(tags.code, mode="clip"), tags.code))


def drop_padding(
    ours: Tags | None, theirs: Tags | None, tokens: Sequence[Column | None], place: Place
) -> None:
    """The sides have equally many tags in each example where both have any."""
    if theirs and not (kept := theirs.code != _PADDING_CODE).all():
        rows = kept.nonzero()[0]
        counts = np.diff(rows.searchsorted(theirs.counts.cumsum()), prepend=0)
        for words in filter(None, tokens):
            _drop_tokens(words, np.split(kept, theirs.counts.cumsum()[:-1]))
        if ours:
            shared, our_rows = ours.counts == theirs.counts, rows
            if not shared.all():
                keep = np.ones(len(ours.code), bool)
                keep[shared.repeat(ours.counts)] = kept[shared.repeat(theirs.counts)]
                our_rows = keep.nonzero()[0]
            ours.counts, ours.code = np.where(shared, counts, ours.counts), ours.code[our_rows]
        theirs.counts, theirs.code = counts, theirs.code[rows]
    if ours and (padded := ours.code == _PADDING_CODE).any():
        raise place.error(
            owners(ours.counts)[padded.argmax()],
            f"a tag is {PADDING} where the reference's is not. Only references mark padding.",
        )


def _drop_tokens(sources: list[Any], kept: list[Array]) -> None:
    for example, (tokens, keep) in enumerate(zip(sources, kept)):
        # Words beside the tags of their pieces already line up with the tags that remain.
        if isinstance(tokens, list) and len(tokens) == len(keep):
            sources[example] = [token for token, stays in zip(tokens, keep) if stays]


def tag_class_names(
    class_names: Mapping[str, Mapping[str, list[str]]], options: Options
) -> dict[str, list[str]]:
    """By side, the names that a dataset gives its tags, unless `label_names` respells them."""
    found = {}
    for side, columns in class_names.items():
        chosen = getattr(options, field_option(side)) or ("", *ANNOTATION_FIELDS["tags"], "labels")
        names = next((columns[column] for column in chosen if column in columns), None)
        if names and not _is_respelled(names, options.label_names):
            found[side] = names
    return found


def _is_respelled(names: Sequence[str], label_names: Sequence[str] | None) -> bool:
    """A model that numbers the same names differently does not respell them."""
    if label_names is None or len(label_names) != len(names):
        return False
    return all(name == other or name not in label_names for name, other in zip(names, label_names))


def with_names_of_datasets(options: Options, survey: Survey) -> Options:
    """Without `label_names`, class ids mean what they do in the dataset on the other side."""
    lists = {names for side in survey.sides().values() for names in side.class_names}
    if options.label_names or len(lists) != 1:
        return options
    return replace(options, label_names=tuple(json.loads(lists.pop())))
