"""Shapes that belong to no one tool."""

from ..items import is_mentions_by_label, mentions_by_label
from ..looks import annotation_field, looks_like_tags
from ..names import (
    ARGUMENT_NAMES,
    CONTEXT_NAMES,
    ENTITY_LABEL,
    HEAD_PHRASE,
    HEAD_POINTER,
    MENTION_TEXT,
    START,
    TAIL_POINTER,
)
from ..rows import plain
from ..unread import is_named_for_a_side
from .adapter import Adapter, Document, Role, Unreadable, has_annotations, without

_VAGUE_NAMES = ("spans", "labels", "label")


def _is_list(example: Document, *names: str) -> bool:
    return any(isinstance(plain(example.get(name)), list) for name in names)


def _is_items_by_columns(example: Document) -> bool:
    if _is_list(example, "entities", "relations"):
        return False
    is_mentions = _is_list(example, *MENTION_TEXT) and _is_list(example, *ENTITY_LABEL)
    if is_mentions and not looks_like_tags(plain(example.get("label"))):
        return True
    return _is_list(example, *START, *HEAD_PHRASE) or (
        _is_list(example, *HEAD_POINTER) and _is_list(example, *TAIL_POINTER)
    )


def _from_columns(example: Document, role: Role) -> Document:
    if not any(map(plain, example.values())):
        return {}
    is_relations = _is_list(example, *ARGUMENT_NAMES) and not _is_list(example, *START)
    return {"relations" if is_relations else "entities": example}


def _vague_fields(example: Document) -> dict[str, str]:
    """What `spans`, `labels` and `label` hold. They may as well be a topic or a model's input."""
    found = {}
    is_labelled = any(example.get(name) is not None for name in ("entities", "tags", "ner_tags"))
    for name in _VAGUE_NAMES:
        value = plain(example.get(name))
        if annotation_field(value) == "entities":
            found[name] = "entities"
        elif isinstance(value, list) and not is_labelled and not found:
            if not value:
                found[name] = "tags" if plain(example.get("tokens")) == [] else "entities"
            elif name != "spans" and (looks_like_tags(value) or _is_list(example, "tokens")):
                found[name] = "tags"
    return found


def _from_vague_fields(example: Document, role: Role) -> Document:
    document = dict(example)
    for name, meaning in _vague_fields(example).items():
        if document.get(meaning) is None:  # otherwise it stays unread, and is refused as that
            document[meaning] = document.pop(name)
        elif plain(document[meaning]) == plain(document[name]):
            del document[name]
    return document


def _is_by_label(example: Document) -> bool:
    given = {name: value for name, value in example.items() if value is not None}
    if not given or has_annotations(given) or not CONTEXT_NAMES.isdisjoint(given):
        return False
    if any(is_named_for_a_side(name) or looks_like_tags(plain(v)) for name, v in given.items()):
        return False
    return is_mentions_by_label(given)


def _is_one_item(example: Document) -> bool:
    is_item = any(example.get(name) is not None for name in (*START, *HEAD_PHRASE))
    return (
        is_item
        and annotation_field([example]) is not None
        and not has_annotations(without(example, "relation"))
    )


def _refuse_one_item(example: Document, role: Role) -> Document:
    raise Unreadable(
        "this is one entity or relation, not an example. Put each example's items in a list, or "
        "pass a frame that has a row for each item and an 'id' column."
    )


ITEMS_BY_COLUMNS = Adapter(
    "a dict of lists", _is_items_by_columns, _from_columns, frozenset((*START, *ARGUMENT_NAMES))
)
ONE_ITEM = Adapter("a lone item", _is_one_item, _refuse_one_item, frozenset(HEAD_PHRASE))
VAGUE_FIELDS = Adapter(
    "spans or labels", _vague_fields, _from_vague_fields, frozenset(_VAGUE_NAMES)
)
MENTIONS_BY_LABEL = Adapter(
    "mentions by label",
    _is_by_label,
    lambda example, role: {"entities": mentions_by_label(example)},
)
