"""Read one label for each example: a name, a class id, logits, or a row that holds one of these."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Array, encode, encode_unchecked
from ...errors import Place, Unreadable, shown
from ...options import Options
from ...reading.answers.batches import FailedRequest
from ...reading.answers.envelopes import unwrapped
from ...reading.answers.requests import request_outcome
from ...reading.answers.text import REASONING_TAGS
from ...reading.cells import json_in_cell
from ...reading.findings import Findings, Found
from ...reading.values import attributes_of, is_gap, plain
from ...texts import canonical
from .rows import LabelRows

WRITTEN_ID = re.compile(r"(?:LABEL_)?([0-9]{1,9})")  # as a file or a pipeline writes a class id
_REASONING_END = re.compile(rf"</(?:{REASONING_TAGS})>")
GivenLabel = str | int | None  # a name, a class id, or no answer


@dataclass
class LabelColumn:
    """One side's labels. ["a", 2, "a"] has the codes [0, 1, 0] and the values ["a", 2]."""

    place: Place
    codes: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    values: list[GivenLabel] = field(default_factory=list)
    widths: dict[int, int] = field(default_factory=dict)  # of logits, each with its first example
    fields: set[str] = field(default_factory=set)  # that held the labels of rows
    requests: dict[int, str] = field(default_factory=dict)  # by example: see `request_outcome`
    texts: list[Any] | None = None  # per example, if some are rows
    class_names: Sequence[str] | None = None  # of a `ClassLabel` column

    def error(self, code: int, problem: str) -> ValueError:
        """An error at the first example that has a value."""
        return self.place.error((self.codes == code).argmax(), problem)


def read_label_column(
    examples: Any, place: Place, options: Options, found: Findings
) -> LabelColumn:
    """Each distinct value is read once, so a million labels cost little more than their hashes."""
    column, labels = LabelColumn(place), []
    rows = LabelRows(place, options, found)
    codes = np.zeros(len(examples), np.int64)
    try:
        if isinstance(examples, np.ndarray):
            examples = _best_classes(examples, column, 0)
        codes, distinct = encode_unchecked(examples)
        for value in distinct:
            labels.append(_label_of(value, column, len(labels), rows))
    except Unreadable as problem:
        raise place.error((codes == len(labels)).argmax(), str(problem)) from None
    column.fields = rows.note_findings(len(examples))
    found.note_all(Found.REQUEST, column.requests.values())
    if rows.texts:
        column.texts = list(map(rows.texts.get, codes.tolist()))
    merged, column.values = encode(labels)
    column.codes = codes if len(column.values) == len(labels) else merged[codes]
    if place.side == "references" and None in column.values:
        raise column.error(
            column.values.index(None),
            "it has no label. Give every reference one, such as 'no_relation'. If pandas read "
            "the label NA as a gap, pass it keep_default_na=False.",
        )
    return column


def _label_of(
    value: Any, column: LabelColumn, example: int, rows: LabelRows, is_inner: bool = False
) -> GivenLabel:
    """Rows and lists cannot be hashed, so for those `example` is their true position."""
    value = value.model_dump(mode="json") if hasattr(value, "model_dump") else plain(value)
    if column.place.side == "predictions" and isinstance(value, (dict, list)):
        if (outcome := request_outcome(value)) is not None:
            column.requests[example] = outcome
        value = unwrapped(value)
    if is_gap(value) or isinstance(value, FailedRequest):
        return None
    if not isinstance(value, (list, tuple, str)) and (row := attributes_of(value)) is not None:
        return _label_of(rows.label_in(row, example, is_inner), column, example, rows, True)
    if isinstance(value, (list, tuple)):
        return _label_of(_best_of(value, column, example), column, example, rows, True)
    if (
        isinstance(value, str)
        and value.startswith("[")
        and (listed := json_in_cell(value))
        and is_inner
    ):
        return _label_of(listed, column, example, rows, True)  # logits in a table's cell
    if isinstance(value, str):
        return canonical(_REASONING_END.split(value)[-1].strip()) or None
    if isinstance(value, (int, float)) and value % 1 == 0:
        return int(value)
    raise Unreadable(
        f"cannot read {shown(value)}. A label is a name, a class id, or a logit for each class."
    )


def _best_of(values: Sequence[Any], column: LabelColumn, example: int) -> Any:
    """The winner among logits, or among a pipeline's labels with their scores."""
    values = list(map(plain, values))
    if values and all(isinstance(value, (int, float)) for value in values):
        return _best_classes(np.array([values], float), column, example)[0]
    is_ranking = all(
        isinstance(value, Mapping) and "label" in value and type(value.get("score")) in (int, float)
        for value in values
    )
    if is_ranking and column.place.side == "predictions":
        return max(values, key=lambda value: value["score"], default={}).get("label")
    raise Unreadable(
        f"cannot read {shown(values)}, as this task takes one label for each example. Score tags, "
        "or several relations for each example, with the default task."
    )


def _best_classes(logits: Array, column: LabelColumn, example: int) -> list[int | None]:
    """The class of each row. A model that gave NaN has given no answer."""
    if column.place.side == "references":
        raise Unreadable("it is a list of numbers. Give a reference as one name or one class id.")
    if logits.shape[1] < 2:
        raise Unreadable(
            "a list of one number may be a class id or a logit. Give the id alone, or a logit for "
            "each class."
        )
    column.widths.setdefault(logits.shape[1], example)
    classes = logits.argmax(axis=1).astype(object)
    classes[np.isnan(logits).any(axis=1)] = None
    return classes.tolist()


def named_values(column: LabelColumn, names: Sequence[str] | None) -> list[str | None]:
    """The name of each of the column's values. Without `names`, an id is its own name."""
    for width, example in column.widths.items():
        if names and width != len(names):
            problem = f"it has {width} logits, but there are {len(names)} label names."
            raise column.place.error(example, f"{problem} Give label_names one for each class.")
    is_gold, named = column.place.side == "references", []
    for code, value in enumerate(column.values):
        if isinstance(value, str) and (written := WRITTEN_ID.fullmatch(value)):
            is_known = not names or is_gold or int(written[1]) < len(names)
            value = int(written[1]) if is_known and value not in (names or ()) else value
        if isinstance(value, int):
            if value < 0:
                cure = "Leave out unlabelled examples, and give None where there is no answer."
                raise column.error(code, f"the class id {value} is negative. {cure}")
            if names and value >= len(names):
                problem = f"the class id is {value}, but there are {len(names)} label names."
                raise column.error(code, f"{problem} Give label_names one for each class.")
            value = canonical(names[value].strip()) if names else str(value)
        named.append(value)
    return named
