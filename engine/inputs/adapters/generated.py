"""Entities and triples in what a model returned. Whatever it wrote, this is never an error."""

from collections.abc import Iterator
from typing import Any

from ...errors import shown
from ...reading.answers import read_answer
from ...reading.envelopes import unwrapped
from ...reading.repeated_keys import RepeatingObject
from ...tasks.records.json_values import NotJson, merged_keys
from ..items import is_mentions_by_label, mentions_by_label
from ..looks import annotation_field, field_of
from ..names import ANNOTATION_NAMES, MEANINGS
from .adapter import GENERATED, Adapter, Document, Role, Unreadable, has_annotations

_MAX_ITEM_DEPTH = 20


def is_model_output(example: Any) -> bool:
    """Whether this is text, a Pydantic instance, or a message or call around an answer."""
    if isinstance(example, (str, bytes)) or hasattr(example, "model_dump"):
        return True
    return example is not None and unwrapped(example) is not example


def _from_output(output: Any, role: Role) -> Document:
    if role.side == "references":
        if hasattr(output, "model_dump"):
            return output.model_dump(mode="json", by_alias=True)
        raise Unreadable(
            f"cannot read {shown(output)}. A reference is a document (a dict), or a list of spans, "
            "triples or tags, so even one sentence's tags stand in a list of their own. To score "
            'JSON records, use evaluate.load(path, "records") or --records, and for one label an '
            'example, "labels" or --labels.'
        )
    answer = read_answer(output, role.options.extract)
    value = answer.value
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", by_alias=True)
    try:
        value = _shallow(value, _MAX_ITEM_DEPTH)
    except NotJson as failure:
        value, answer = None, answer._replace(failure=str(failure))
    document: Document = {GENERATED: answer._replace(value=None)}
    for meaning, item in _answer_items(value, role.wanted()):
        document.setdefault(meaning, []).append(item)
    return document


def _shallow(value: Any, depth: int) -> Any:
    """Cut off nesting that no item has, and that would overflow Python's stack when shown."""
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return None
    if isinstance(value, list):
        return [_shallow(part, depth - 1) for part in value]
    if isinstance(value, RepeatingObject):
        return merged_keys((key, _shallow(part, depth - 1)) for key, part in value.pairs)
    return {key: _shallow(part, depth - 1) for key, part in value.items()}


def _answer_items(value: Any, wanted: str | None) -> Iterator[tuple[str, Any]]:
    """Each item with its field. Where the answer does not name the field, the gold does."""
    if isinstance(value, dict) and not _is_lone_item(value):
        is_document = has_annotations(value)
        value = value if is_document else _numbers_as_text(value)
        is_by_label = not is_document and is_mentions_by_label(value)
        for name, group in [("entities", value)] if is_by_label else value.items():
            named = None if MEANINGS.get(name) == "tags" else MEANINGS.get(name)
            if name == "nodes" and isinstance(group, list):
                named, group = "entities", list(map(_node_as_mention, group))
            is_group = isinstance(group, (list, dict))
            if named or (annotation_field(group) if is_document else is_group):
                for item in _group_items(group, named):
                    yield named or wanted or _field_of_answer(item), _number_as_mention(item)
        if not is_document and not any(isinstance(group, (list, dict)) for group in value.values()):
            # An object that holds no list at all is an item that went wrong.
            yield from [(wanted or "entities", value)] if any(value.values()) else ()
    elif value is not None:
        for item in value if isinstance(value, list) else [value]:
            yield wanted or _field_of_answer(item), _number_as_mention(item)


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
    if type(item) is list and list(map(type, item)) in ([int, str], [float, str]):
        return [str(item[0]), item[1]]
    return item


def _node_as_mention(node: Any) -> Any:
    """A graph's node is called by its id, unless it has a text or a name."""
    if isinstance(node, dict) and node.get("name") is None:
        return node | {"name": node.get("id")}
    return node


def _field_of_answer(item: Any) -> str:
    return "relations" if field_of([item]) == "relations" else "entities"


def _is_lone_item(value: dict[str, Any]) -> bool:
    return annotation_field([value], depth=0) is not None and not any(
        isinstance(value.get(name), (list, dict)) for name in ANNOTATION_NAMES
    )


def _group_items(group: Any, named: str | None) -> list[Any]:
    if isinstance(group, list):
        return group
    if not isinstance(group, dict) or _is_lone_item(group):
        return [] if group is None else [group]
    if named != "relations" and is_mentions_by_label(by_label := _numbers_as_text(group)):
        return mentions_by_label(by_label)
    if all(isinstance(item, dict) for item in group.values()):
        return [{"id": key} | item for key, item in group.items()]
    if named is None and has_annotations(group):
        return [item for _, item in _answer_items(group, None)]
    return [group]


GENERATED_ADAPTERS = (
    Adapter("generated text", is_model_output, _from_output, takes_dicts=False),
    Adapter("a message or a tool call", is_model_output, _from_output),
)
