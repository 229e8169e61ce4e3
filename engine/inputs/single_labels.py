"""Read one label for each example: a name, a class id, logits, or a row that holds one of these."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Array, encode, encode_unchecked
from ..errors import Place, shown
from ..reading.answers import REASONING_TAGS
from ..reading.envelopes import unwrapped
from ..texts import canonical
from .adapters.adapter import Unreadable
from .containers import example_list
from .label_rows import label_field, note_row
from .rows import Column, dict_fields, library_of, plain
from .shapes import Shapes
from .survey import SideSurvey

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
    texts: Column | None = None  # per example, if some are rows
    class_names: Sequence[str] | None = None  # of a `ClassLabel` column

    def error(self, code: int, problem: str) -> ValueError:
        """An error at the first example that has a value."""
        return self.place.error((self.codes == code).argmax(), problem)


def label_container(examples: Any) -> Any:
    """Like `example_list`, but a matrix of logits stays an array."""
    if library_of(examples) == "torch" and getattr(examples, "ndim", None) == 2:
        examples = examples.detach().cpu().double().numpy()
    if isinstance(examples, np.ndarray) and examples.ndim == 2 and examples.dtype.kind in "fiu":
        return examples
    return example_list(examples)


def read_label_column(
    examples: Any, place: Place, chosen: Sequence[str], found: SideSurvey
) -> tuple[LabelColumn, Shapes]:
    """The labels, and what their rows have beside them, for checking the sides' order.

    Each distinct value is read once, so a million labels cost little more than their hashes.
    """
    column, shapes, labels = LabelColumn(place), Shapes(examples, {}), []
    codes = np.zeros(len(examples), np.int64)
    try:
        if isinstance(examples, np.ndarray):
            examples = _best_classes(examples, column, 0)
        codes, distinct = encode_unchecked(examples)
        for value in distinct:
            labels.append(_label_of(value, column, len(labels), chosen, found))
    except Unreadable as problem:
        raise place.error((codes == len(labels)).argmax(), str(problem)) from None
    if rows := {code: row for code, row in enumerate(distinct) if isinstance(row, Mapping)}:
        given = [rows.get(code, {}) for code in codes.tolist()]
        texts = (row.get("text") or row.get("sentence") for row in given)
        column.texts = [text if isinstance(text, str) else None for text in texts]
        shapes.texts = column.texts
        shapes.ids = [row.get("id") for row in given]
        shapes.fields = dict_fields(given)
    merged, column.values = encode(labels)
    column.codes = codes if len(column.values) == len(labels) else merged[codes]
    if place.side == "references" and None in column.values:
        raise column.error(
            column.values.index(None),
            "it has no label. Give every reference one, such as 'no_relation'. If pandas read "
            "the label NA as a gap, pass it keep_default_na=False.",
        )
    return column, shapes


def _label_of(
    value: Any, column: LabelColumn, example: int, chosen: Sequence[str], found: SideSurvey
) -> GivenLabel:
    """Rows and lists cannot be hashed, so for those `example` is their true position."""
    value = value.model_dump(mode="json") if hasattr(value, "model_dump") else plain(value)
    if column.place.side == "predictions" and isinstance(value, (dict, list)):
        value = unwrapped(value)
    if isinstance(value, Mapping):
        name = label_field(value, chosen, column.place.side)
        note_row(value, name, column.place, example, found)
        if name is None:
            return None
        column.fields.add(name)
        return _label_of(value[name], column, example, (), found)
    if isinstance(value, (list, tuple)):
        return _label_of(_best_of(value, column, example), column, example, (), found)
    if isinstance(value, str):
        return canonical(_REASONING_END.split(value)[-1].strip()) or None
    if value is None or (isinstance(value, float) and value != value):
        return None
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
