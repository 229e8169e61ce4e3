"""DyGIE++, PURE and CrossRE, whose offsets count tokens and end inclusively."""

from typing import Any

from ....errors import Unreadable, shown
from ....reading.values import all_of, first_given, joined, plain, without
from ..read.units import TOKENS
from .layout import Layout, Rewritten, Row, RowRequest, listed_rows, side_note

_DYGIE_GOLD = {"ner": "entities", "relations": "relations"}
_DYGIE_PREDICTED = {"predicted_ner": "entities", "predicted_relations": "relations"}
_DYGIE_FIELDS = _DYGIE_GOLD | _DYGIE_PREDICTED
_OFFSETS_IN = {"entities": 2, "relations": 4}


def _is_by_sentence(value: Any) -> bool:
    value = plain(value)
    return isinstance(value, list) and bool(value) and isinstance(plain(value[0]), list)


def _is_dygie(row: Row) -> bool:
    """Other documents may have `sentences` too, so a row must have annotations by sentence."""
    if row.get("entities") is not None:
        return False
    if (
        _is_by_sentence(row.get("sentences"))
        and first_given(row, ("ner", *_DYGIE_PREDICTED)) is not None
    ):
        return True
    groups = [plain(row[name]) for name in _DYGIE_FIELDS if _is_by_sentence(row.get(name))]
    return any(all(isinstance(plain(item), list) for item in group[0]) for group in groups)


def _from_dygie(row: Row, request: RowRequest) -> Rewritten:
    has_predictions = request.side == "predictions" and not row.keys().isdisjoint(_DYGIE_PREDICTED)
    names = request.chosen or tuple(_DYGIE_PREDICTED if has_predictions else _DYGIE_GOLD)
    rewritten = Rewritten(without(row, "text"), {"entities": None, "relations": None})
    sentences = _sentence_groups(row, "sentences") if row.get("sentences") is not None else []
    rewritten.row["sentences"] = joined(sentences)
    for name in filter(row.__contains__, names):
        groups = _sentence_groups(row, name) if row[name] is not None else []
        own = _DYGIE_FIELDS.get(name) or _role_by_offsets(groups)
        if own == "entities":
            _check_inside(groups, sentences, name)
        rewritten.row[name] = [_positional_item(item, name, own, True) for item in joined(groups)]
        rewritten.keys[own] = name
    # What the other side has is no sign that this side's annotations stand elsewhere.
    rewritten.row |= {name: "" for name in _DYGIE_FIELDS.keys() & row.keys() - set(names)}
    rewritten.notes = side_note(request, names[0], has_predictions)
    rewritten.is_choice_made = not row.keys().isdisjoint(request.chosen)
    return rewritten


def _sentence_groups(row: Row, name: str) -> list[list[Any]]:
    groups = plain(row[name])
    if not isinstance(groups, list) or not all_of(groups := list(map(plain, groups)), list):
        raise Unreadable(f"{name!r} must hold a list for each sentence, not {shown(row[name])}.")
    return groups


def _role_by_offsets(groups: list[list[Any]]) -> str:
    first = next((group[0] for group in groups if group), None)
    return "relations" if _has_offsets(first, 4) else "entities"


def _check_inside(groups: list[list[Any]], sentences: list[list[Any]], name: str) -> None:
    first = 0
    for items, sentence in zip(groups, sentences):
        stop = first + len(sentence)
        for item in items:
            if _has_offsets(item, 2) and not first <= item[0] <= item[1] < stop:
                raise Unreadable(
                    f"{shown(item)} in {name!r} lies outside its sentence, tokens {first} to "
                    f"{stop - 1}. Offsets run through the document, and ends are inclusive."
                )
        first = stop


def _has_offsets(item: Any, offsets: int) -> bool:
    item = plain(item)
    return isinstance(item, (list, tuple)) and len(item) > offsets and all_of(item[:offsets], int)


def _positional_item(item: Any, name: str, own: str, ends_in_score: bool) -> Row:
    offsets = _OFFSETS_IN[own]
    if not _has_offsets(item := plain(item), offsets):
        raise Unreadable(f"{shown(item)} in {name!r} is not {offsets} offsets and then a label.")
    converted: Row = {"start": item[0], "end": item[1]}
    if own == "relations":
        converted = {"head": converted, "tail": {"start": item[2], "end": item[3]}}
    converted["label"] = item[offsets]
    if ends_in_score and len(item) > offsets + 1:
        converted["score"] = item[-1]  # DyGIE++ writes a logit and then a probability
    return converted


DYGIE = Layout(
    "DyGIE++",
    (
        ("ner",),
        ("predicted_ner",),
        ("predicted_relations",),
        ("relations", "sentences"),
        ("relations", "doc_key"),
    ),
    {"tokens": "sentences"},
    TOKENS,
    has_inclusive_ends=True,
    fits=_is_dygie,
    rewrite=_from_dygie,
)


def _from_crossre(row: Row, request: RowRequest) -> Rewritten:
    """A relation's cells after its label are notes."""
    items = {
        name: [_positional_item(item, name, own, False) for item in listed_rows(row[name], True)]
        for name, own in _DYGIE_GOLD.items()
    }
    return Rewritten(row | items)


CROSSRE = Layout(
    "CrossRE",
    (("doc_key", "sentence", "ner", "relations"),),
    {"tokens": "sentence", "entities": "ner", "relations": "relations"},
    TOKENS,
    has_inclusive_ends=True,
    rewrite=_from_crossre,
)
