"""doccano's two exports of spans. Other spans under `label` count characters, and are not these."""

from collections.abc import Callable

from ....errors import Unreadable
from ....reading.values import is_structured, without
from ..read.document import Document, surface
from ..read.probes import cuts_word
from ..read.recounting import decoding
from ..read.units import CHARACTERS
from .layout import Layout, Rewritten, Row, RowRequest, first_row, listed_rows

_DOCCANO_SPANS = ("entities", "label", "labels", "annotations")


def _is_doccano(row: Row) -> bool:
    if row.get("Comments") is not None or "annotation_approver" in row:
        return _span_field(row) is not None
    if row.get("relations") is not None:
        first = first_row(row.get("entities"))
        return (
            type(first) is dict
            and first.get("start_offset") is not None
            and first.get("id") is not None
        )
    # Version 1.5 calls the text `data`.
    return type(row.get("data")) is str and "id" in row and _span_field(row) == "label"


def _span_field(row: Row) -> str | None:
    """A project that classifies whole texts has strings there, and so none."""
    for name in _DOCCANO_SPANS:
        if is_structured(row.get(name)) and not isinstance(first_row(row[name]), (str, int)):
            return name
    return None


def _from_doccano(row: Row, request: RowRequest) -> Rewritten:
    name = _span_field(row)
    if name == "annotations":  # the oldest exports, which hold all users' spans together
        users = {span.get("user") for span in listed_rows(row[name]) if type(span) is dict}
        if len(users) > 1:
            raise Unreadable("its spans are by several users. Keep those of one.")
    text = "data" if row.get("text") is None else "text"
    return Rewritten(without(row, "Comments"), {"entities": name, "text": text})


def _settle_doccano(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Spans that were drawn in it count UTF-16 units, and imported ones stay as they came."""
    text = document.text or (gold and gold.text)
    if stated_unit or not text or not (moved := decoding(text, "utf-16")):
        return
    if _whole_words(document, text, moved) >= _whole_words(document, text, int):
        document.move_spans(moved)


def _whole_words(document: Document, text: str, moved: Callable[[int], int]) -> int:
    """How many spans lie in the text without cutting a word or having a space at an edge."""
    found = 0
    for span in document.spans():
        start, end = moved(span[0]), moved(span[1])
        words = surface(text, start, end)
        is_cut = cuts_word(text, start) or cuts_word(text, end)
        found += bool(words) and words == words.strip() and not is_cut
    return found


DOCCANO = Layout(
    "doccano",
    (("Comments",), ("annotation_approver",), ("entities", "relations"), ("data", "label")),
    unit=CHARACTERS,
    fits=_is_doccano,
    rewrite=_from_doccano,
    settle=_settle_doccano,
)
