"""Benchmarks whose rows need a little more than other keys."""

from itertools import groupby
from typing import Any

from ....errors import Unreadable, shown
from ....reading.values import all_of, is_structured, plain, without
from ..read.units import CHARACTERS, TOKENS
from .layout import Layout, Rewritten, Row, RowRequest, first_row, listed_rows, side_note


def from_casrel(row: Row, request: RowRequest) -> Rewritten:
    """Its result files hold both sides. `new` and `lack` are the differences between them."""
    own = "triple_list_gold" if request.side == "references" else "triple_list_pred"
    name = "triple_list" if row.get(own) is None else own
    if request.chosen:
        return Rewritten(row)
    if row.get(name) is None:
        raise Unreadable(f"it has only the other side's triples. Give it {own!r}; [] if none.")
    return Rewritten(
        without(row, "new", "lack"), {"relations": name}, side_note(request, name, name == own)
    )


def _is_w2ner(row: Row) -> bool:
    first = first_row(row["ner"])
    is_indexed = first is None or (isinstance(first, dict) and "index" in first)
    return is_indexed and row["ner"] is not None and isinstance(plain(row["sentence"]), list)


def _from_w2ner(row: Row, request: RowRequest) -> Rewritten:
    return Rewritten(row | {"ner": list(map(_with_fragments, listed_rows(row["ner"], True)))})


def _with_fragments(entity: Any) -> Any:
    """`index` lists each token: [3, 4, 7] are the fragments (3, 5) and (7, 8)."""
    tokens = plain(entity.get("index")) if isinstance(entity, dict) else None
    if not isinstance(tokens, list) or not all_of(tokens, int):
        raise Unreadable(f"{shown(entity)} in 'ner' needs its tokens' positions in 'index'.")
    runs = groupby(enumerate(sorted(set(tokens))), lambda pair: pair[1] - pair[0])
    pieces = [[token for _, token in run] for _, run in runs]
    return without(entity, "index") | {"spans": [(piece[0], piece[-1] + 1) for piece in pieces]}


W2NER = Layout(
    "W2NER",
    (("sentence", "ner"),),
    {"tokens": "sentence", "entities": "ner"},
    TOKENS,
    has_inclusive_ends=False,
    fits=_is_w2ner,
    rewrite=_from_w2ner,
)


def _is_cluener(row: Row) -> bool:
    by_label = row["label"]
    if type(by_label) is not dict:
        return False
    by_text = [own for own in by_label.values() if own is not None]
    return all_of(by_text, dict) and all(
        spans is None or (isinstance(plain(spans), list) and all(map(is_structured, spans)))
        for own in by_text
        for spans in own.values()
    )


def _from_cluener(row: Row, request: RowRequest) -> Rewritten:
    """{label: {text: [[start, end]]}}"""
    entities = [
        dict(zip(("start", "end"), plain(span))) | {"label": label, "text": text}
        for label, by_text in row["label"].items()
        for text, spans in (by_text or {}).items()
        for span in plain(spans) or ()
    ]
    return Rewritten(row | {"label": entities})


CLUENER = Layout(
    "CLUENER",
    (("label",),),
    {"entities": "label"},
    CHARACTERS,
    has_inclusive_ends=True,
    fits=_is_cluener,
    rewrite=_from_cluener,
)


def _refuse_funsd(row: Row, request: RowRequest) -> Rewritten:
    raise Unreadable(
        "this is a FUNSD form, whose entities are boxes on a page. Boxes are not scored, and two "
        "of them may have the same text, so matching by text would give a wrong score. Give each "
        "entity a 'start' and an 'end' in the page's words."
    )


FUNSD = Layout(
    "FUNSD",
    (("form",),),
    fits=lambda row: isinstance(first := first_row(row["form"]), dict) and "box" in first,
    rewrite=_refuse_funsd,
)
