"""Prodigy's tasks. Their offsets count characters, and only an accepted one is an answer."""

from typing import Any

from ..rows import all_of
from .adapter import (
    UNANSWERED,
    Document,
    Role,
    Tool,
    by_annotator,
    has_annotations,
    listed_rows,
    without,
)

_HASHES = frozenset(("_input_hash", "_task_hash"))
_DECISIONS = ("accept", "reject", "ignore")


def _is_prodigy(row: Document) -> bool:
    if row.get("_input_hash") is not None or row.get("_task_hash") is not None:
        return True
    is_decided = type(row.get("answer")) is str and row["answer"] in _DECISIONS
    if row.get("spans") is None:
        return is_decided and "tokens" in row and not has_annotations(row)
    relations = listed_rows(row.get("relations"), "head_span")
    return is_decided or any(map(_is_between_spans, relations[:1]))


def _is_between_spans(relation: Any) -> bool:
    return isinstance(relation, dict) and relation.get("head_span") is not None


def _prodigy_annotator(row: Document) -> str | None:
    return row.get("_annotator_id") or row.get("_session_id")


def _is_accepted(item: Any) -> bool:
    """One without an answer is a model's. A span has its own once binary tasks are merged."""
    return not isinstance(item, dict) or item.get("answer") not in ("reject", "ignore")


def _from_prodigy(row: Document, role: Role) -> Document:
    # `versions` are what a reviewer was shown. Tokens are objects, which no offset counts.
    document = without(row, "spans", "relations", "versions", "answer")
    if not all_of(listed_rows(row.get("tokens"), "text")[:1], str):
        del document["tokens"]
    if not _is_accepted(row):
        return {name: row.get(name) for name in ("id", "text")} | {UNANSWERED: True}
    found: Document = {}
    if row.get("spans") is not None or not has_annotations(row):
        is_taken = "spans" in role.chosen or row.get("entities") is not None
        spans = listed_rows(row.get("spans"), "start", True)
        found["spans" if is_taken else "entities"] = list(filter(_is_accepted, spans))
    if row.get("relations") is not None:
        relations = listed_rows(row["relations"], "head_span", True)
        found["relations"] = list(map(_prodigy_relation, relations))
    return document | by_annotator(found, _prodigy_annotator(row), row, role)


def _prodigy_relation(relation: Any) -> Any:
    """`head` and `child` are tokens. The spans beside them are the arguments."""
    if not _is_between_spans(relation):
        return relation
    return relation | {"head": relation["head_span"], "tail": relation.get("child_span")}


PRODIGY = Tool(
    "Prodigy",
    _is_prodigy,
    _from_prodigy,
    _HASHES | {"spans"},
    hints=frozenset({"answer"}),
    annotator=_prodigy_annotator,
    task_key="_input_hash",
)
