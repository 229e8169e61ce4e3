"""doccano's two exports of spans. Other spans under `label` count characters, and are not these."""

from itertools import repeat
from operator import contains, itemgetter
from typing import Any

from ..arrow import Groups, Structs
from ..rows import Fields, all_of, plain
from .adapter import Document, Role, Tool, Unreadable, listed_rows
from .utf16 import utf16_to_characters

_OWN_KEYS = frozenset(("Comments", "annotation_approver"))


def may_be_doccano(examples: Any, fields: Fields) -> bool:
    """An export with relations may have only the usual keys, so its entities must show it."""
    if "relations" not in fields.names or "entities" not in fields.names:
        return False
    groups = examples.columns["entities"] if type(examples) is Structs else None
    if type(groups) is Groups:
        return "start_offset" in groups.items.columns
    groups = fields.column("entities")
    if not all_of(groups, list):
        groups = [listed_rows(group, "start_offset") for group in groups]
    firsts = map(itemgetter(0), filter(None, groups))
    try:
        return any(map(contains, firsts, repeat("start_offset")))
    except TypeError, ValueError:  # an item of another kind, so each row must be looked at
        return True


def _has_doccano_entities(group: Any) -> bool:
    first = next(iter(listed_rows(group, "start_offset")), None)
    return type(first) is dict and None not in (first.get("start_offset"), first.get("id"))


def _is_doccano(row: Document) -> bool:
    if row.get("Comments") is not None or "annotation_approver" in row:
        return _span_field(row) is not None
    if row.get("relations") is not None:
        return _has_doccano_entities(row.get("entities"))
    # Version 1.5 calls the text `data`.
    return type(row.get("data")) is str and "id" in row and _span_field(row) == "label"


def _span_field(row: Document) -> str | None:
    """A project that classifies whole texts has strings there, and so none."""
    for name in ("entities", "label", "labels", "annotations"):
        if (spans := row.get(name)) is not None:
            if type(spans) is not list:
                spans = plain(spans)
            if isinstance(spans, (list, tuple)):
                if not spans or not isinstance(spans[0], (str, int)):
                    return name
            elif isinstance(spans, dict) and "start_offset" in spans:
                return name
    return None


def _from_doccano(row: Document, role: Role) -> Document:
    document, name = row.copy(), _span_field(row)
    document.pop("Comments", None)
    if "data" in row and row.get("text") is None:
        document["text"] = document.pop("data")
    spans = document.pop(name)
    if name == "annotations":  # the oldest exports, which hold all users' spans together
        users = {span.get("user") for span in listed_rows(spans, "user") if type(span) is dict}
        if len(users) > 1:
            raise Unreadable("its spans are by several users. Keep those of one.")
    if moved := utf16_to_characters(document.get("text") or role.reference.get("text")):
        spans = [_doccano_span(plain(span), moved) for span in listed_rows(spans, "start_offset")]
    document[name if role.chosen else "entities"] = spans
    if row.get("relations") is not None:
        relations = listed_rows(row["relations"], "from_id", True)
        document["relations"] = list(map(_doccano_relation, relations))
    return document


def _doccano_span(span: Any, moved: Any) -> Any:
    if isinstance(span, dict):
        return span | {name: moved(span.get(name)) for name in ("start_offset", "end_offset")}
    return [*map(moved, span[:2]), *span[2:]] if isinstance(span, (list, tuple)) else span


def _doccano_relation(relation: Any) -> Any:
    if not isinstance(relation, dict) or relation.get("from_id") is None:
        return relation
    return relation | {"head": relation["from_id"], "tail": relation.get("to_id")}


DOCCANO = Tool(
    "doccano", _is_doccano, _from_doccano, _OWN_KEYS, hints=frozenset(("data", "relations"))
)
