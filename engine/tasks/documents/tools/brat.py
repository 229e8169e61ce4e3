"""A document of brat, as the decoder of its files writes it."""

from collections.abc import Iterator

from ....reading.findings import Found
from ....reading.values import without
from ..read.document import Document, Seen, noted
from ..read.recounting import decoding, fitting
from ..read.units import CHARACTERS
from .layout import Layout, Rewritten, Row, RowRequest


def _from_brat(row: Row, request: RowRequest) -> Rewritten:
    """Two roles stand in the order in which the gold has them."""
    lines = row["brat"]
    orders = request.gold.kept if request.gold and isinstance(request.gold.kept, set) else ()
    relations = [
        {"head": tail, "tail": head, "label": label}
        if roles not in orders and roles[::-1] in orders
        else {"head": head, "tail": tail, "label": label}
        for head, tail, label, roles in lines["relations"]
    ]
    items = {"entities": lines["entities"]} | ({"relations": relations} if relations else {})
    notes = [noted(Seen.SYMMETRIC, label) for label in lines["symmetric"]]
    notes += [noted(Found.OTHER_TASK, kind) for kind in lines["unscored"]]
    kept = {roles for *_, roles in lines["relations"]}
    return Rewritten(without(row, "brat") | items, notes=notes, kept=kept)


def _settle_brat(document: Document, gold: Document | None, stated_unit: str | None) -> None:
    """Line ends may have changed since the spans were made. Their text shows what they count."""
    text = document.text or (gold and gold.text)
    if stated_unit or not text or fitting(document, text, None) == len(document.entities):
        return
    readings = (
        (form, moved) for form in _forms_of(text) for moved in (None, decoding(form, "utf-16"))
    )
    document.text, moved = max(readings, key=lambda reading: fitting(document, *reading))
    if moved:
        document.move_spans(moved)


def _forms_of(text: str) -> Iterator[str]:
    for whole in dict.fromkeys((text, text.removeprefix("\ufeff"))):
        short = whole.replace("\r\n", "\n")
        yield from dict.fromkeys((whole, short, short.replace("\n", "\r\n")))


BRAT_ROWS = Layout(
    "",
    (("brat",),),
    unit=CHARACTERS,
    fits=lambda row: isinstance(row["brat"], dict) and "unscored" in row["brat"],
    rewrite=_from_brat,
    settle=_settle_brat,
)
