"""spaCy's objects as the rows that its `to_json` writes. They are recognised without an import."""

from collections.abc import Iterable, Mapping
from typing import Any

from ....errors import Unreadable
from ....reading.keys import field_cure
from ....reading.spellings import ITEM_NAMES
from ....reading.values import joined, library_of, plain, without
from ..read.document import Document, Seen, noted
from ..read.groups import looks_like_tags
from ..read.units import CHARACTERS
from .layout import NOTES, Layout, Rewritten, Row, RowRequest


def row_of_object(example: Any, side: str, gold: Document | None) -> Row | None:
    """The row of a library's object or of a training pair, or None if this is neither."""
    library = library_of(example)
    if library == "langextract" and hasattr(example, "extractions"):
        return {"text": example.text, "extractions": example.extractions or []}
    if library != "spacy":
        return (
            _row_of_sequence(example, gold)
            if isinstance(example, (list, tuple)) and example
            else None
        )
    if hasattr(example, "predicted"):
        example = example.predicted if side == "predictions" else example.reference
    if isinstance(example, Mapping):
        spans = joined(example.values())
        text, start = _text_around(spans, gold)
        return {
            "text": text,
            "spans": {name: _counted_from(start, own) for name, own in example.items()},
        }
    if hasattr(example, "has_overlap"):  # a SpanGroup
        return _row_of_spans(list(example), gold)
    return _row_of_doc(example, side) if hasattr(example, "ents") else None


def _row_of_sequence(example: Any, gold: Document | None) -> Row | None:
    if library_of(example[0]) == "spacy" and hasattr(example[0], "start_char"):
        return _row_of_spans(list(example), gold)
    if len(example) != 2 or not isinstance(example[0], str) or not isinstance(example[1], Mapping):
        return None
    row = {"text": example[0], **example[1]}
    if looks_like_tags(row.get("entities")):  # BILUO tags, beside the words
        row["tags"] = row.pop("entities")
    return row


def _row_of_doc(doc: Any, side: str) -> Row:
    """`doc` may also be a sentence of one."""
    whole, ents = doc.doc, doc.ents  # which spaCy builds anew on each access
    first, last = (0, len(doc)) if doc is whole else (doc.start, doc.end)
    start = getattr(doc, "start_char", 0)
    groups = {
        name: _counted_from(
            start, (span for span in spans if first <= span.start and span.end <= last)
        )
        for name, spans in whole.spans.items()
    }
    row: Row = {"text": doc.text, "ents": _counted_from(start, ents), "spans": groups}
    if side == "references" and ents and not whole.has_annotation("ENT_IOB", require_complete=True):
        row[NOTES] = [noted(Seen.PARTLY_ANNOTATED)]
    return row


def _row_of_spans(spans: list[Any], gold: Document | None) -> Row:
    text, start = _text_around(spans, gold)
    return {"text": text, "entities": _counted_from(start, spans)}


def _text_around(spans: list[Any], gold: Document | None) -> tuple[str | None, int]:
    """The reference may be only the part of the Doc that holds these spans."""
    if not spans:
        return None, 0
    text, sentence = spans[0].doc.text, gold and gold.text
    if sentence and sentence != text:
        first, last = min(s.start_char for s in spans), max(s.end_char for s in spans)
        start = text.find(sentence, max(last - len(sentence), 0), first + len(sentence))
        if start >= 0:
            return sentence, start
    return text, 0


def _counted_from(start: int, spans: Iterable[Any]) -> list[Row]:
    """spaCy counts from the start of the Doc, also in a sentence."""
    return [
        {"start_char": s.start_char - start, "end_char": s.end_char - start, "label": s.label_}
        for s in spans
    ]


def _has_span_groups(row: Row) -> bool:
    groups = row["spans"]
    return (
        isinstance(groups, Mapping)
        and ITEM_NAMES.isdisjoint(groups)
        and all(group is None or isinstance(plain(group), list) for group in groups.values())
    )


def _from_span_groups(row: Row, request: RowRequest) -> Rewritten:
    """The chosen groups, or the only one that has any spans. `ents` is a group too."""
    groups = {name: row.get(name) for name in ("ents", "entities")} | row["spans"]
    groups = {name: plain(spans) for name, spans in groups.items() if spans is not None}
    names = [
        name
        for name in request.chosen or groups
        if name in groups and (request.chosen or groups[name])
    ]
    if not request.chosen and len(names) > 1:
        raise Unreadable(
            f"it has spans in {' and '.join(map(repr, names))}. Choose with "
            f"{field_cure(request.side, names[-1])}."
        )
    if request.chosen and not names:
        return Rewritten(without(row, "spans"))
    name, spans = " and ".join(names) or "ents", joined(map(groups.__getitem__, names))
    return Rewritten(
        without(row, "ents", "entities", "spans") | {name: spans},
        {"entities": name},
        is_choice_made=True,
    )


SPACY_GROUPS = Layout(
    "spaCy", (("spans",),), unit=CHARACTERS, fits=_has_span_groups, rewrite=_from_span_groups
)
