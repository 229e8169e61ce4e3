"""GLiNER's training rows, and what GLiNER2 returns."""

from typing import Any

from ....reading.values import plain
from ..read.units import CHARACTERS, TOKENS
from .layout import Layout, Rewritten, Row, RowRequest, listed_rows


def _from_gliner(row: Row, request: RowRequest) -> Rewritten:
    """A relation is [head, tail, label], where the arguments are positions in `ner`."""

    def relation(item: Any) -> Any:
        item = plain(item)
        is_linked = isinstance(item, (list, tuple)) and list(map(type, item)) == [int, int, str]
        return dict(zip(("head", "tail", "label"), item)) if is_linked else item

    if row.get("relations") is None:
        return Rewritten(row)
    return Rewritten(row | {"relations": list(map(relation, listed_rows(row["relations"], True)))})


GLINER = Layout(
    "GLiNER",
    (("tokenized_text", "ner"),),
    {"tokens": "tokenized_text", "entities": "ner"},
    TOKENS,
    has_inclusive_ends=True,
    rewrite=_from_gliner,
)


def _is_gliner2(row: Row) -> bool:
    """Lists of bare texts by label need no layout."""
    if type(row.get("relation_extraction")) is dict:
        return True
    if type(by_label := row.get("entities")) is not dict or "label" in by_label:
        return False
    first = next(filter(None, map(plain, by_label.values())), None)
    return type(first) is list and type(first[0]) is dict and "text" in first[0]


def _from_gliner2(row: Row, request: RowRequest) -> Rewritten:
    """Items stand under their labels, as texts or with a `confidence`, a `start` and an `end`."""
    rewritten = Rewritten(dict(row))
    if type(by_label := row.get("entities")) is dict:
        rewritten.row["entities"] = [
            (item if type(item) is dict else {"text": item}) | {"label": label}
            for label, items in by_label.items()
            for item in listed_rows(items, True)
        ]
    if type(by_label := row.get("relation_extraction")) is dict:
        rewritten.keys["relations"] = "relation_extraction"
        rewritten.row["relation_extraction"] = [
            _gliner2_relation(item, label)
            for label, items in by_label.items()
            for item in listed_rows(items, True)
        ]
    return rewritten


def _gliner2_relation(item: Any, label: str) -> Any:
    if type(item) is dict:
        return item | {"label": label}
    is_pair = isinstance(item := plain(item), (list, tuple)) and len(item) == 2
    return (item[0], label, item[1]) if is_pair else item


GLINER2 = Layout(
    "GLiNER2",
    (("relation_extraction",), ("entities",)),
    unit=CHARACTERS,
    fits=_is_gliner2,
    rewrite=_from_gliner2,
)
