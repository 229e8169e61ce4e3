"""Tell from its content what a list holds: entities, relations, tags or none of them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from operator import itemgetter
from types import NoneType
from typing import Any

from ..reading.envelopes import ENVELOPE_KEYS
from .names import ARGUMENT_NAMES, ENTITY_LABEL, MENTION_TEXT, RELATION_LABEL, START, TAG
from .rows import Column, Fields, all_of, dict_fields, has_gaps, plain

_NUMBERS = {int, float}


def common_field(firsts: Column) -> str | None:
    """The field of the lists that begin with these items, if it is plain and the same for all."""
    kinds = set(map(type, firsts))
    if kinds <= {str, *_NUMBERS}:
        return "tags"
    if kinds == {dict}:
        return field_of_dicts(dict_fields(firsts))
    if kinds <= {tuple, list} and set(map(len, firsts)) == {3}:
        seconds = list(map(itemgetter(1), firsts))
        if all_of(seconds, str) and not any(map(str.isdigit, set(seconds))):
            return "relations"
        if {*map(type, seconds), *map(type, map(itemgetter(0), firsts))} <= _NUMBERS:
            return "entities"
    return None


def field_of_dicts(fields: Fields) -> str | None:
    """The field of items, unless they differ, or may be messages or broken."""
    arguments, starts = fields.get(*ARGUMENT_NAMES, "target"), fields.get(*START, "spans")
    if starts and not has_gaps(starts):
        return "entities"
    if arguments is None or all_of(arguments, NoneType):
        texts = fields.get(*MENTION_TEXT)
        is_plain = texts and not has_gaps(texts) and ENVELOPE_KEYS.isdisjoint(fields.names)
        return "entities" if is_plain else None
    if not has_gaps(arguments) and all_of(starts or (), NoneType):
        return "relations"
    return None


def field_of(items: Sequence[Any], wanted: str | None = None) -> str:
    """The field of one list, by the first of its items that shows it, or else as `wanted`."""
    parts = [
        item
        for item in map(_plain_item, items)
        if not isinstance(item, (str, int, float, NoneType))
    ]
    if not parts:
        return "relations" if wanted == "relations" and not looks_like_tags(items) else "tags"
    for item in parts:
        if found := common_field([item]):
            return found
    first = parts[0]
    if not isinstance(first, list) or len(first) < 3:
        return wanted or "entities"
    if all_of(first[1:3], int):
        return "entities"  # with the label first, which is refused
    has_words = any(isinstance(part, str) and not part.isdigit() for part in first[:2])
    return "relations" if has_words or first[:2] == [None, None] else "entities"


def _plain_item(item: Any) -> Any:
    item = item.model_dump(by_alias=True) if hasattr(item, "model_dump") else plain(item)
    if "start" in getattr(item, "_fields", ()):
        return item._asdict()
    if isinstance(item, (tuple, list)):
        return list(map(plain, item))
    if isinstance(item, str):
        return str(item)
    return dict(item) if isinstance(item, Mapping) else item


def looks_like_tags(value: Any) -> bool:
    """Whether this is a list of tags with prefixes, or of O."""
    if not isinstance(value, (list, tuple)) or not value or not isinstance(value[0], str):
        return False
    is_tagged = all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in value)
    return is_tagged and any(tag == "O" or len(tag) > 1 for tag in value)


def annotation_field(value: Any, depth: int = 3) -> str | None:
    """The field that a value under an unknown name would be, if it looks like annotations."""
    value = plain(value)
    if looks_like_tags(value) or (
        type(value) is list and all_of(value, str) and 2 * value.count("O") >= len(value) > 0
    ):
        return "tags"
    if isinstance(value, Mapping):
        if any(isinstance(plain(value.get(name)), list) for name in ("start", "head", "subject")):
            return _item_field(value)
        parts = (part for part in value.values() if part is not None)
    elif isinstance(value, (list, tuple, set, frozenset)) and value:
        parts = iter(value)
    else:
        return None
    for part in islice(parts, 1 if isinstance(value, (set, frozenset)) else 20):
        if not isinstance(value, Mapping) and isinstance(part, (str, int, float)):
            return None
        if found := _item_field(part) or (depth and annotation_field(part, depth - 1)):
            return found
    return None


def _item_field(item: Any) -> str | None:
    item = _plain_item(item)
    if isinstance(item, dict):
        names = {name for name, value in item.items() if value is not None}
        if (
            len(names.intersection(ARGUMENT_NAMES)) > 1
            or names >= {"source", "target"}
            and not names.isdisjoint(RELATION_LABEL)
        ):
            return "relations"
        is_mention = not names.isdisjoint((*START, "spans", *MENTION_TEXT))
        return "entities" if is_mention and not names.isdisjoint(ENTITY_LABEL) else None
    if isinstance(item, list) and len(item) >= 3:
        kinds = list(map(type, item[:5]))
        if kinds[:3] == [int, int, str]:
            return "entities"
        if kinds in ([str, str, str], [int, int, int, int, str]):
            return "relations"
    return None
