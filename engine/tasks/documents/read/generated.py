"""Entities and triples in what a model returned. Whatever it wrote, this is never an error."""

import re
from collections.abc import Iterator
from typing import Any

from ....reading.answers.envelopes import unwrapped
from ....reading.answers.repeated_keys import NotJson, RepeatingObject, merged_keys
from ....reading.answers.text import Answer, read_answer
from ....reading.keys import Keys, value_at
from ....reading.spellings import ANNOTATION_ROLES, ROLE_OF_ANNOTATIONS, USUAL_KEYS
from ....reading.values import first_given, without
from .groups import has_annotations, is_mentions_by_label, mentions_by_label, role_of_item

_MAX_ITEM_DEPTH = 20
_REBEL_MARK = re.compile(r"(<triplet>|<subj>|<obj>)")
_REBEL_TEXT = re.compile(r"(?:\s|</?s>|<pad>|tp_XX)*+<triplet>")
_SPECIAL_TOKEN = re.compile(r"</?s>|<pad>")


def is_model_output(example: Any) -> bool:
    """Whether this is text, a Pydantic instance, or a message or call around an answer."""
    if isinstance(example, (str, bytes)) or hasattr(example, "model_dump"):
        return True
    return example is not None and unwrapped(example) is not example


def rebel_triples(text: Any) -> list[Any] | None:
    """REBEL writes `<triplet> head <subj> tail <obj> label`, where the last two may repeat."""
    if not isinstance(text, str) or not _REBEL_TEXT.match(text):
        return None
    _, *pieces = _REBEL_MARK.split(_SPECIAL_TOKEN.sub("", text))
    triples: list[list[str]] = []
    head = ""
    for mark, words in zip(pieces[::2], map(str.strip, pieces[1::2])):
        if mark == "<triplet>":
            triples.append([head := words])
        elif mark == "<subj>" and len(triples[-1]) == 1:
            triples[-1].append(words)
        elif mark == "<subj>":
            triples.append([head, words])
        elif len(triples[-1]) == 2:
            triples[-1].insert(1, words)
        else:
            triples.append([words])  # a label without its tail, which is malformed
    return triples


def parsed_answer(output: Any, extract: bool) -> tuple[Answer, Any]:
    """The answer without its value, and that value as plain JSON."""
    answer = read_answer(output, extract)
    value = answer.value
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", by_alias=True)
    try:
        return answer._replace(value=None), _shallow(value, _MAX_ITEM_DEPTH)
    except NotJson as failure:
        return answer._replace(value=None, failure=str(failure)), None


def answer_items(
    output: Any, extract: bool, keys: Keys, wanted: str | None
) -> tuple[Answer, dict[str, list[Any]]]:
    """The answer without its value, and the items in that by their role."""
    output = unwrapped(output)
    if (triples := rebel_triples(output)) is not None:
        return Answer(None, "", output), {"relations": triples}
    answer, value = parsed_answer(output, extract)
    if isinstance(value, dict) and keys:
        named = {
            role: value_at(value, path) for role in ANNOTATION_ROLES if (path := keys.get(role))
        }
        value = value | {role: group for role, group in named.items() if group is not None}
    found: dict[str, list[Any]] = {}
    for role, item in _items_of_value(value, keys, wanted):
        found.setdefault(role, []).append(item)
    return answer, found


def _shallow(value: Any, depth: int) -> Any:
    """Cut off nesting that no item has, and that would overflow Python's stack when shown."""
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return None
    if isinstance(value, list):
        return [part if type(part) is str else _shallow(part, depth - 1) for part in value]
    if isinstance(value, RepeatingObject):
        return merged_keys((key, _shallow(part, depth - 1)) for key, part in value.pairs)
    return {key: _shallow(part, depth - 1) for key, part in value.items()}


def _items_of_value(value: Any, keys: Keys, wanted: str | None) -> Iterator[tuple[str, Any]]:
    """Each item with its role. Where the answer does not name the role, the gold does."""

    def with_roles(items: list[Any], role: str | None) -> Iterator[tuple[str, Any]]:
        for item in items:
            yield role or role_of_item(item, keys) or "entities", _number_as_mention(item)

    if not isinstance(value, dict) or _is_lone_item(value):
        yield from with_roles(
            value if isinstance(value, list) else [value] * (value is not None), wanted
        )
        return
    is_document = has_annotations(without(value, *USUAL_KEYS["tags"]))
    if not is_document and is_mentions_by_label(by_label := _numbers_as_text(value)):
        yield from with_roles(mentions_by_label(by_label), "entities")
        return
    groups = {name: group for name, group in value.items() if isinstance(group, (list, dict))}
    for name, group in value.items():
        role = ROLE_OF_ANNOTATIONS.get(name)
        if name == "nodes" and isinstance(group, list):
            role, group = "entities", list(map(_node_as_mention, group))
        if role in ("entities", "relations"):
            yield from with_roles(_group_items(group, role, keys), role)
        elif name in groups and (not is_document or _holds_items(group)):
            yield from with_roles(_group_items(group, None, keys), wanted)
    if not is_document and not groups and any(value.values()):
        yield wanted or "entities", value  # an object with no list at all is an item gone wrong


def _holds_items(group: Any) -> bool:
    """Whether a list beside an answer's usual ones holds entities or relations too."""
    parts = group.values() if isinstance(group, dict) else group
    return any(_is_whole_item(part) for part in parts)


def _is_whole_item(item: Any) -> bool:
    if isinstance(item, list):
        return list(map(type, item)) in ([int, int, str], [str, str, str])
    if not isinstance(item, dict) or not (role := role_of_item(item, {})):
        return False
    needed = ("entity.label",) if role == "entities" else ("relation.head", "relation.tail")
    return all(first_given(item, USUAL_KEYS[part]) is not None for part in needed)


def _is_lone_item(value: dict[str, Any]) -> bool:
    has_lists = any(isinstance(value.get(name), (list, dict)) for name in ROLE_OF_ANNOTATIONS)
    return _is_whole_item(value) and not has_lists


def _numbers_as_text(by_label: dict[str, Any]) -> dict[str, Any]:
    """A model often writes a year as a number, as in {"DATE": [1970]}."""
    return {
        label: [str(t) if type(t) in (int, float) else t for t in texts]
        if type(texts) is list
        else texts
        for label, texts in by_label.items()
    }


def _number_as_mention(item: Any) -> Any:
    """[1970, "DATE"] is a mention. In a span, the second part is a number too."""
    if (
        type(item) is list
        and len(item) == 2
        and type(item[0]) in (int, float)
        and type(item[1]) is str
    ):
        return [str(item[0]), item[1]]
    return item


def _node_as_mention(node: Any) -> Any:
    """A graph's node is called by its id, unless it has a text or a name."""
    if isinstance(node, dict) and node.get("name") is None:
        return node | {"name": node.get("id")}
    return node


def _group_items(group: Any, role: str | None, keys: Keys) -> list[Any]:
    if isinstance(group, list):
        return group
    if not isinstance(group, dict) or _is_lone_item(group):
        return [] if group is None else [group]
    if role != "relations" and is_mentions_by_label(by_label := _numbers_as_text(group)):
        return mentions_by_label(by_label)
    if all(isinstance(item, dict) for item in group.values()):
        return [{"id": key} | item for key, item in group.items()]
    if role is None and has_annotations(group):
        return [item for _, item in _items_of_value(group, keys, None)]
    return [group]
