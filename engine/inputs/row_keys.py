"""The fields of a row that tell it from other rows, without being its id."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

# Offsets may count within a sentence, so all of these that a table has make up the id.
DOCUMENT_ID = re.compile(
    r"(?i)(doc(ument)?|example|sent(ence)?|para(graph)?|file|text|record|sample|note)"
    r"[ _-]?(id|key|#|no|idx|index)|doc(ument)?|file(name)?"
)
PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # what Arrow calls an index without a name
# These may as well number the rows of one file, so they never pair the sides.
_OTHER_KEY = re.compile(
    r"(?i)(_|g?u?u|q|pmc?|(row|question|item|instance|custom|pair|article)[ _-]?)id|idx|index"
)
# In relation classification, one sentence has a row for each pair of its entities.
_PAIR_MEMBER = re.compile(
    r"(?i)(head|tail|subj(ect)?|obj(ect)?|e[12]|entity_?[12]|h|t)(_(start|end|text))?"
)


@lru_cache(maxsize=4096)
def is_row_key(name: object) -> bool:
    return any(pattern.fullmatch(str(name)) for pattern in (DOCUMENT_ID, PANDAS_INDEX, _OTHER_KEY))


def is_pair_member(name: object) -> bool:
    return bool(_PAIR_MEMBER.fullmatch(str(name)))


def is_label_row_key(name: object) -> bool:
    return is_row_key(name) or is_pair_member(name)


def row_keys(row: Mapping[Any, Any]) -> dict[Any, Any]:
    """The fields to keep when a row is turned into a document."""
    return {name: row[name] for name in filter(is_row_key, row) if np.isscalar(row[name])}
