"""DyGIE++ and PURE documents, whose token offsets run through the document and end inclusively."""

from typing import Any

from ...errors import shown
from .adapter import Document, Role, Tool, Unreadable

DYGIE_GOLD = {"ner": "entities", "relations": "relations"}
DYGIE_PREDICTED = {"predicted_ner": "entities", "predicted_relations": "relations"}
_OFFSETS = {"entities": 2, "relations": 4}


def is_dygie(example: Any) -> bool:
    """Whether an example shows that its file is in this format."""
    if not isinstance(example, dict) or "entities" in example:
        return False
    if "sentences" in example and (_is_nested(example["sentences"]) or "ner" in example):
        return True
    for field in example.keys() & {*DYGIE_GOLD, *DYGIE_PREDICTED}:
        if _is_nested(sentences := example[field]):
            items = [item for sentence in sentences for item in sentence]
            if all(isinstance(item, list) and len(item) > 2 for item in items) and (
                not items or type(items[0][0]) is int
            ):
                return True
    return False


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and type(value[0]) is list


def _is_dygie_row(row: Document) -> bool:
    """Other documents may have `sentences` too, so a row must have annotations by sentence."""
    groups = (row[name] for name in (*DYGIE_GOLD, *DYGIE_PREDICTED) if name in row)
    is_by_sentence = (
        _is_nested(group) and all(type(item) is list for item in group[0]) for group in groups
    )
    return any(is_by_sentence) and is_dygie(row)


def _from_dygie(row: Document, role: Role) -> Document:
    usual = DYGIE_GOLD if role.side == "references" else DYGIE_PREDICTED
    if role.side == "predictions" and not role.chosen and row.keys().isdisjoint(usual):
        raise Unreadable(
            "it has no 'predicted_ner' or 'predicted_relations'. Give it one, which may be []. If "
            'the predictions stand under the names of gold, pass prediction_field=["ner", '
            '"relations"].'
        )
    document = dygie_document(row, role.chosen or tuple(usual), role)
    return {"id": row.get("doc_key")} | document


def dygie_document(example: Document, fields: tuple[str, ...], role: Role) -> Document:
    """The items of these fields, which keep their names if the user chose them."""
    used = {
        *DYGIE_GOLD,
        *DYGIE_PREDICTED,
        *fields,
        "sentences",
        "text",
    }  # offsets count tokens, not text
    document = {
        name: value
        for name, value in example.items()
        if name not in used and not (_is_nested(value) and not any(value))
    }
    sentences = _by_sentence(example, "sentences") if "sentences" in example else []
    if sentences:
        document["tokens"] = [token for sentence in sentences for token in sentence]
    for field in fields:
        if example.get(field) is not None:
            groups = _by_sentence(example, field)
            meaning = (DYGIE_GOLD | DYGIE_PREDICTED).get(field) or _meaning_of(groups)
            if meaning == "entities":
                _check_inside(groups, sentences, field)
            offsets = _OFFSETS[meaning]
            items = [
                _dygie_item(item, field, offsets, role.shift) for group in groups for item in group
            ]
            document[field if role.chosen else meaning] = items
    return document


def _meaning_of(groups: list[list[Any]]) -> str:
    first = next((group[0] for group in groups if group), None)
    has_four_offsets = isinstance(first, list) and len(first) > 4 and type(first[2]) is int
    return "relations" if has_four_offsets else "entities"


def _check_inside(groups: list[list[Any]], sentences: list[list[Any]], field: str) -> None:
    first = 0
    for items, sentence in zip(groups, sentences):
        stop = first + len(sentence)
        for item in items:
            if _is_dygie_item(item, 2) and not first <= item[0] <= item[1] < stop:
                raise Unreadable(
                    f"{shown(item)} in {field!r} lies outside its sentence, tokens {first} to "
                    f"{stop - 1}. Offsets run through the document, and ends are inclusive."
                )
        first = stop


def _by_sentence(example: dict[str, Any], field: str) -> list[list[Any]]:
    value = example[field]
    if not isinstance(value, list) or not set(map(type, value)) <= {list}:
        raise Unreadable(f"{field!r} must hold a list for each sentence, not {shown(value)}.")
    return value


def _is_dygie_item(item: Any, offsets: int) -> bool:
    if type(item) is not list or len(item) <= offsets:
        return False
    return (
        type(item[0]) is type(item[1]) is type(item[offsets - 2]) is type(item[offsets - 1]) is int
    )


def _dygie_item(item: Any, field: str, offsets: int, shift: int) -> dict[str, Any]:
    if not _is_dygie_item(item, offsets):
        raise Unreadable(f"{shown(item)} in {field!r} is not {offsets} offsets and then a label.")
    converted: dict[str, Any] = {"start": item[0], "end": item[1] + shift}
    if offsets == 4:
        converted = {"head": converted, "tail": {"start": item[2], "end": item[3] + shift}}
    converted["label"] = item[offsets]
    if len(item) > offsets + 1:
        converted["score"] = item[-1]  # DyGIE++ writes a logit and then a probability
    return converted


DYGIE_ROWS = Tool("DyGIE++", _is_dygie_row, _from_dygie, frozenset(("ner", *DYGIE_PREDICTED)))
