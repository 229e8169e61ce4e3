"""LangExtract's annotated documents, as it returns them and as it saves them."""

from typing import Any

from ....reading.answers.text import Answer
from ....reading.findings import Found
from ....reading.values import attributes_of, plain
from ..read.document import noted
from ..read.groups import has_annotations
from .layout import Layout, Rewritten, Row, RowRequest, first_row, listed_rows


def _is_langextract(row: Row) -> bool:
    if row["extractions"] is None or has_annotations(row):
        return False
    if (first := first_row(row["extractions"])) is None:
        return (
            isinstance(plain(row["extractions"]), list) or "extraction_class" in row["extractions"]
        )
    return "extraction_class" in (attributes_of(first) or ())


def _from_langextract(row: Row, request: RowRequest) -> Rewritten:
    rewritten = Rewritten(
        row | {"extractions": list(map(_extraction, listed_rows(row["extractions"])))}
    )
    if request.side == "predictions" and request.chosen in ((), ("extractions",)):
        rewritten.answer = Answer(None)  # so one that is not in the text is a wrong answer
        rewritten.notes.append(noted(Found.ANSWER))
    return rewritten


def _extraction(given: Any) -> Any:
    if (extraction := attributes_of(given)) is None:
        return given
    interval = attributes_of(extraction.get("char_interval")) or {}
    return {
        "start": interval.get("start_pos"),
        "end": interval.get("end_pos"),
        "label": extraction.get("extraction_class"),
        "text": extraction.get("extraction_text"),
    }


LANGEXTRACT = Layout(
    "LangExtract",
    (("extractions",),),
    {"entities": "extractions"},
    fits=_is_langextract,
    rewrite=_from_langextract,
)
