"""LangExtract's annotated documents, as it returns them and as it saves them."""

from typing import Any

from ...reading.answers import Answer
from ..rows import library_of
from .adapter import GENERATED, Adapter, Document, Role, Tool, has_annotations, listed_rows


def _fields_of(value: Any) -> Any:
    if value is None or type(value) is dict:
        return value
    return vars(value) if library_of(value) == "langextract" else value


def _is_langextract(row: Document) -> bool:
    if row.get("extractions") is None or has_annotations(row):
        return False
    found = list(map(_fields_of, listed_rows(row["extractions"], "extraction_class")[:1]))
    if not found:
        return type(row["extractions"]) is not dict
    return isinstance(found[0], dict) and "extraction_class" in found[0]


def _from_langextract(row: Document, role: Role) -> Document:
    document = dict(row)
    extractions = listed_rows(document.pop("extractions"), "extraction_class")
    name = "extractions" if role.chosen else "entities"
    document[name] = list(map(_extraction, extractions))
    if role.side == "predictions" and (not role.chosen or name in role.chosen):
        document[GENERATED] = Answer(None)  # so one that is not in the text is a wrong answer
    return document


def _extraction(given: Any) -> Any:
    extraction = _fields_of(given)
    if not isinstance(extraction, dict):
        return extraction
    interval = _fields_of(extraction.get("char_interval")) or {}
    if not isinstance(interval, dict):
        return extraction
    return {
        "start": interval.get("start_pos"),
        "end": interval.get("end_pos"),
        "label": extraction.get("extraction_class"),
        "text": extraction.get("extraction_text"),
    }


def _from_annotated_document(annotated: Any, role: Role) -> Document:
    row = {"text": annotated.text, "extractions": annotated.extractions or []}
    return _from_langextract(row, role)


LANGEXTRACT = Tool(
    "LangExtract", _is_langextract, _from_langextract, hints=frozenset({"extractions"})
)
LANGEXTRACT_OBJECT = Adapter(
    "LangExtract",
    lambda example: library_of(example) == "langextract" and hasattr(example, "extractions"),
    _from_annotated_document,
    takes_dicts=False,
)
