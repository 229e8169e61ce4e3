"""DyGIE++ and PURE documents, whose token offsets run through the document and end inclusively."""

from typing import Any

from ...engine.errors import shown
from ..entries import Entry

_GOLD = ("ner", "relations")
_PREDICTED = ("predicted_ner", "predicted_relations")


def is_dygie(example: Any) -> bool:
    if not isinstance(example, dict) or "entities" in example:
        return False
    return "sentences" in example or any(field in example for field in _PREDICTED)


def convert_dygie(entries: list[Entry], role: str, alone: bool) -> list[Entry]:
    for entry in entries:
        if not isinstance(entry.example, dict):
            raise entry.error("a DyGIE++ document must be a JSON object.")
    has_predictions = any(field in entry.example for entry in entries for field in _PREDICTED)
    if alone and not has_predictions:
        raise entries[0].error(
            "no document has 'predicted_ner' or 'predicted_relations'. Give a predictions file too."
        )
    fields = _PREDICTED if role == "predictions" and has_predictions else _GOLD
    return [Entry(e.file, e.line, _document(e, fields), e.id) for e in entries]


def _document(entry: Entry, fields: tuple[str, str]) -> dict[str, Any]:
    source = entry.example
    document = {k: v for k, v in source.items() if k not in (*_GOLD, *_PREDICTED, "sentences")}
    document.pop("text", None)  # the offsets count tokens
    sentences = _by_sentence(entry, "sentences") if "sentences" in source else []
    if sentences:
        document["tokens"] = [token for sentence in sentences for token in sentence]
    for field, name, offsets in zip(fields, ("entities", "relations"), (2, 4)):
        if source.get(field) is not None:
            document[name] = _items(entry, field, offsets, sentences)
    return document


def _items(entry: Entry, field: str, offsets: int, sentences: list[list[Any]]) -> list[Any]:
    converted, first = [], 0
    for number, items in enumerate(_by_sentence(entry, field)):
        is_known = number < len(sentences)
        stop = first + len(sentences[number]) if is_known else first
        for item in items:
            converted.append(_item(entry, field, item, offsets))
            if is_known and offsets == 2 and not first <= item[0] <= item[1] < stop:
                raise entry.error(
                    f"{shown(item)} in {field!r} lies outside its sentence, tokens {first} to "
                    f"{stop - 1}. Offsets run through the document, and ends are inclusive."
                )
        first = stop
    return converted


def _by_sentence(entry: Entry, field: str) -> list[list[Any]]:
    value = entry.example[field]
    if not isinstance(value, list) or not all(isinstance(items, list) for items in value):
        raise entry.error(f"{field!r} must hold a list for each sentence, not {shown(value)}.")
    return value


def _item(entry: Entry, field: str, item: Any, offsets: int) -> dict[str, Any]:
    is_list = isinstance(item, list) and len(item) > offsets
    if not is_list or not all(type(offset) is int for offset in item[:offsets]):
        raise entry.error(f"{shown(item)} in {field!r} is not {offsets} offsets and then a label.")
    spans = [{"start": item[n], "end": item[n + 1] + 1} for n in range(0, offsets, 2)]
    converted = spans[0] if offsets == 2 else {"head": spans[0], "tail": spans[1]}
    # DyGIE++ writes a logit and then a probability.
    score = {"score": item[-1]} if len(item) > offsets + 1 else {}
    return {**converted, "label": item[offsets], **score}
