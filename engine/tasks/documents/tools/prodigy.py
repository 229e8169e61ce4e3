"""Prodigy's tasks. Their offsets count characters, and only an accepted one is an answer."""

from typing import Any

from ....reading.values import without
from ..read.groups import has_annotations
from ..read.units import CHARACTERS
from .layout import Layout, Rewritten, Row, RowRequest, by_annotator, first_row, listed_rows

_DECISIONS = ("accept", "reject", "ignore")


def _is_prodigy(row: Row) -> bool:
    if row.get("_input_hash") is not None or row.get("_task_hash") is not None:
        return True
    is_decided = type(row.get("answer")) is str and row["answer"] in _DECISIONS
    if row.get("spans") is None:
        return is_decided and "tokens" in row and not has_annotations(row)
    return is_decided or _is_between_spans(first_row(row.get("relations")))


def _is_between_spans(relation: Any) -> bool:
    return isinstance(relation, dict) and relation.get("head_span") is not None


def _prodigy_annotator(row: Row) -> str | None:
    return row.get("_annotator_id") or row.get("_session_id")


def _is_accepted(item: Any) -> bool:
    """One without an answer is a model's. A span has its own once binary tasks are merged."""
    return not isinstance(item, dict) or item.get("answer") not in ("reject", "ignore")


def _from_prodigy(row: Row, request: RowRequest) -> Rewritten:
    # `versions` are what a reviewer was shown.
    rewritten = Rewritten(without(row, "versions", "answer"), is_unanswered=not _is_accepted(row))
    if row.get("spans") is not None or not has_annotations(row):
        rewritten.row["spans"] = list(filter(_is_accepted, listed_rows(row.get("spans"), True)))
        rewritten.keys["entities"] = "spans"
    if row.get("relations") is not None:
        rewritten.row["relations"] = list(
            map(_prodigy_relation, listed_rows(row["relations"], True))
        )
        rewritten.keys["relations"] = "relations"
    return by_annotator(rewritten, _prodigy_annotator(row), request)


def _prodigy_relation(relation: Any) -> Any:
    """`head` and `child` are tokens. The spans beside them are the arguments."""
    if not _is_between_spans(relation):
        return relation
    arguments = {"head": relation["head_span"], "tail": relation.get("child_span")}
    return without(relation, "head_span", "child_span") | arguments


PRODIGY = Layout(
    "Prodigy",
    (("_input_hash",), ("_task_hash",), ("answer",), ("spans", "relations")),
    unit=CHARACTERS,
    fits=_is_prodigy,
    rewrite=_from_prodigy,
    annotator=_prodigy_annotator,
    task_key="_input_hash",
)
