"""A list of items: how it is laid out, and what it holds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ....errors import Unreadable, shown
from ....reading.keys import Keys, value_at
from ....reading.spellings import ITEM_NAMES, ROLE_OF_ANNOTATIONS, TAG, USUAL_KEYS
from ....reading.values import (
    all_of,
    attributes_of,
    first_given,
    is_structured,
    library_of,
    plain,
    rows_of_columns,
)

_ARGUMENT_NAMES = frozenset((*USUAL_KEYS["relation.head"], *USUAL_KEYS["relation.tail"])) - {
    "source"
}
_WORD_NAMES = ("word", "token", "text")
WORD_TAG = re.compile(r"O|[BIESLU]-.+")
_PLACE_NAMES = frozenset((*USUAL_KEYS["entity.start"], "spans"))


def listed_items(group: Any, noun: str) -> tuple[list[Any], list[Any] | None]:
    """The items of a list, a mapping from id to item or a dict of lists, and the mapping's ids."""
    if type(group) is list:
        return group, None
    if type(group) is not dict and not isinstance(group := plain(group), Mapping):
        if isinstance(group, Iterable) and not isinstance(group, (str, bytes)):
            return list(group), None
        problem = f"expected a list, not {shown(group)}."
        if isinstance(group, str):
            problem += " To score a model's text, name its field with prediction_field."
        if isinstance(group, str) and noun == "relation":
            problem += ' For one label an example, use evaluate.load(path, "labels") or --labels.'
        raise Unreadable(problem, f"{noun} field")
    items = list(group.values())
    if all_of(items, dict):
        return items, list(group)
    if is_items_by_columns(group):
        if (rows := rows_of_columns(group)) is None:
            problem = f"expected a list, or a dict of equally long lists, not {shown(group)}."
            raise Unreadable(problem, f"{noun} field")
        return rows, None
    if noun == "entity" and is_mentions_by_label(group):
        return mentions_by_label(group), None
    # `datasets` pads keyed items with None so that all examples have the same keys.
    ids = [key for key, item in group.items() if item is not None]
    return [group[key] for key in ids], ids


def holds_items(value: Any) -> bool:
    """Whether this is a list of objects or of lists."""
    if type(value) is str or type(value := plain(value)) not in (list, tuple) or not value:
        return False
    return type(value[0]) is not str and is_structured(value[0])


def is_items_by_columns(group: Mapping[Any, Any]) -> bool:
    """A label such as `name` may be called like a field, but columns have the label as one."""
    given = [name for name, value in group.items() if value is not None]
    if not given or isinstance(group[given[0]], Mapping):
        return False
    return len(ITEM_NAMES.intersection(given)) > 1


def is_mentions_by_label(group: Mapping[Any, Any]) -> bool:
    """Whether this is like {"PER": ["Ann", "Bo"], "LOC": []}."""
    lists = [plain(texts) for texts in group.values() if texts is not None]
    return all(type(texts) is list and all_of(texts[:1], str) for texts in lists)


def mentions_by_label(group: Mapping[Any, Any]) -> list[Any]:
    return [
        {"text": text, "label": label}
        for label, texts in group.items()
        for text in plain(texts) or ()
    ]


def looks_like_tags(value: Any) -> bool:
    """Whether this is a list of tags with prefixes, or of O."""
    if not isinstance(value, (list, tuple)) or not value or not isinstance(value[0], str):
        return False
    is_tagged = all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in value)
    return is_tagged and any(tag == "O" or len(tag) > 1 for tag in value)


def tagged_words(items: list[Any]) -> tuple[list[str], list[str]] | None:
    """The words and the tags of items such as ("Ann", "B-PER"), which look like mentions."""
    words, tags = [], []
    for item in items:
        if type(item) is dict and len(item) == 2:
            item = first_given(item, _WORD_NAMES), first_given(item, ("label", "tag"))
        if type(item) not in (tuple, list) or len(item) < 2:
            return None
        word, tag = item[0], item[-1]
        if type(word) is not str or type(tag) is not str or not WORD_TAG.fullmatch(tag):
            return None
        words.append(word)
        tags.append(tag)
    return (words, tags) if items else None


def role_of_list(items: Sequence[Any], keys: Keys, wanted: str | None) -> str:
    """What a bare list holds, by the first item that shows it. `wanted` is what its gold has."""
    has_parts = False
    for item in items:
        if type(item) not in (tuple, list, dict):
            item = plain(item)
            if item is None or isinstance(item, (str, int, float)):
                continue
        has_parts = True
        if role := role_of_item(item, keys):
            return role
    if not has_parts:
        return "relations" if wanted == "relations" and not looks_like_tags(items) else "tags"
    return wanted or "entities"


def role_of_item(item: Any, keys: Keys) -> str | None:
    """Whether an item is one of "entities" or of "relations", if it shows that."""
    if keys and (role := _role_by_keys(item, keys)):
        return role
    if type(item) is not tuple and type(item) is not list:
        if library_of(item) == "spacy":
            return "entities"
        if (named := attributes_of(item)) is not None:
            given = {name for name, value in named.items() if value is not None}
            if not given.isdisjoint(_PLACE_NAMES):
                return "entities"
            if not given.isdisjoint(_ARGUMENT_NAMES):
                return "relations"
            if not given.isdisjoint(USUAL_KEYS["entity.text"]):
                return "entities"
        if not isinstance(item, (tuple, list)):
            return None
    if len(item) < 3:
        return None
    first, second = plain(item[0]), plain(item[1])
    if isinstance(second, str):
        is_number = second.isdigit() and not (isinstance(first, str) and not first.isdigit())
        return "entities" if is_number else "relations"
    if isinstance(second, (int, float)) and (
        not isinstance(first, str) or isinstance(plain(item[2]), int)
    ):
        return "entities"  # perhaps with the label first, which is refused
    is_worded = isinstance(first, str) and not first.isdigit()
    return "relations" if is_worded or first is second is None else "entities"


def _role_by_keys(item: Any, keys: Keys) -> str | None:
    for role, named in (
        ("entities", "entity.start"),
        ("relations", "relation.head"),
        ("entities", "entity.text"),
    ):
        if (path := keys.get(named)) and value_at(item, path) is not None:
            return role
    return None


def has_annotations(example: Mapping[Any, Any]) -> bool:
    """Whether annotations stand under a usual name, even if there are none in the list."""
    return first_given(example, ROLE_OF_ANNOTATIONS) is not None
