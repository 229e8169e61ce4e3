"""An entity's ids ride on its label until the labels are settled, so they need no column."""

from typing import Any

from ....errors import shown
from ....reading.values import is_gap, plain

UNLABELLED = "(unlabelled)"
CONCEPT = "(concept)"  # the label of a relation's argument that is an id, and no mention
_LINK_MARK, _ID_MARK = "\x1f", "\x1e"
_NO_IDS = ("", "NIL")


def linked_label(label: Any, link: Any) -> str:
    """Raises a `TypeError` if the link is no id, nor several."""
    if type(link) is not str:
        link = _ID_MARK.join(map(_as_id, _listed_ids(plain(link))))
    return (UNLABELLED if label is None else label) + _LINK_MARK + link


def _listed_ids(link: Any) -> list[Any]:
    if isinstance(link, (list, tuple, set, frozenset)):
        return [key for key in map(plain, link) if not is_gap(key)]
    return [] if is_gap(link) else [link]


def _as_id(key: Any) -> str:
    if isinstance(key, float) and key.is_integer():  # as pandas holds numbers beside gaps
        key = int(key)
    if not isinstance(key, (str, int)):
        raise TypeError(f"{shown(key)} is no id. Give a link as a string, a list of them, or None.")
    return str(key)


def split_label(name: str) -> tuple[str, tuple[str, ...] | None]:
    """The label, and its distinct ids in order. None if the entity had no field for a link."""
    label, mark, link = name.partition(_LINK_MARK)
    if not mark:
        return label, None
    return label, tuple(
        sorted({key for key in map(str.strip, link.split(_ID_MARK)) if key not in _NO_IDS})
    )
