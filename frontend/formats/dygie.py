"""DyGIE++ and PURE documents, whose token offsets run through the document and end inclusively."""

from dataclasses import replace
from typing import Any

from ...engine.errors import shown
from ...engine.inputs.adapters.adapter import Unreadable
from ..examples import Examples
from ..settings import GOLD
from .format import Format, Request, Source
from .json_files import is_json, json_examples
from .keys import with_ids

_GOLD = {"ner": "entities", "relations": "relations"}
_PREDICTED = {"predicted_ner": "entities", "predicted_relations": "relations"}
_OFFSETS = {"entities": 2, "relations": 4}


def _recognises(source: Source) -> bool:
    return is_json(source) and any(map(_is_dygie, source.parsed(json_examples).values))


def _is_dygie(example: Any) -> bool:
    if not isinstance(example, dict) or "entities" in example:
        return False
    if "sentences" in example and (_is_nested(example["sentences"]) or "ner" in example):
        return True
    for field in example.keys() & {*_GOLD, *_PREDICTED}:
        if _is_nested(sentences := example[field]):
            items = [item for sentence in sentences for item in sentence]
            if all(isinstance(item, list) and len(item) > 2 for item in items) and (
                not items or type(items[0][0]) is int
            ):
                return True
    return False


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and type(value[0]) is list


def _read(source: Source, request: Request) -> Examples:
    examples, side, settings = source.parsed(json_examples), request.side, source.settings
    for position, example in enumerate(examples.values):
        if not isinstance(example, dict):
            raise examples.error(position, "a DyGIE++ document must be a JSON object.")
    has_predictions = any(field in example for example in examples.values for field in _PREDICTED)
    if not has_predictions and source.has_both_sides and not settings.options.prediction_field:
        problem = "no document has 'predicted_ner' or 'predicted_relations'."
        raise examples.error(0, f"{problem} Give a predictions file too.")
    chosen = settings.fields(side)
    fields = chosen or tuple(_PREDICTED if side != GOLD and has_predictions else _GOLD)
    # Where the user says that the ends are inclusive, it is the metric that adds the 1.
    shift = 0 if settings.options.has_inclusive_ends(side) else 1
    documents: list[dict[str, Any]] = []
    try:
        for example in examples.values:
            documents.append(_document(example, fields, bool(chosen), shift))
    except Unreadable as problem:
        raise examples.error(len(documents), str(problem)) from None
    description = f"DyGIE++, {' and '.join(fields)}"
    examples = replace(examples, values=documents, description=description, noun="document")
    return with_ids(examples, settings, side)


def _document(
    example: dict[str, Any], fields: tuple[str, ...], keeps_names: bool, shift: int
) -> dict[str, Any]:
    used = {*_GOLD, *_PREDICTED, *fields, "sentences", "text"}  # offsets count tokens, not text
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
            meaning = (_GOLD | _PREDICTED).get(field) or _meaning_of(groups)
            if meaning == "entities":
                _check_inside(groups, sentences, field)
            offsets = _OFFSETS[meaning]
            items = [_item(item, field, offsets, shift) for group in groups for item in group]
            document[field if keeps_names else meaning] = items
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
            if _is_item(item, 2) and not first <= item[0] <= item[1] < stop:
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


def _is_item(item: Any, offsets: int) -> bool:
    if type(item) is not list or len(item) <= offsets:
        return False
    return (
        type(item[0]) is type(item[1]) is type(item[offsets - 2]) is type(item[offsets - 1]) is int
    )


def _item(item: Any, field: str, offsets: int, shift: int) -> dict[str, Any]:
    if not _is_item(item, offsets):
        raise Unreadable(f"{shown(item)} in {field!r} is not {offsets} offsets and then a label.")
    converted: dict[str, Any] = {"start": item[0], "end": item[1] + shift}
    if offsets == 4:
        converted = {"head": converted, "tail": {"start": item[2], "end": item[3] + shift}}
    converted["label"] = item[offsets]
    if len(item) > offsets + 1:
        converted["score"] = item[-1]  # DyGIE++ writes a logit and then a probability
    return converted


DYGIE = Format("dygie", ("default",), _recognises, _read)
