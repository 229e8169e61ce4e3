"""Find the columns of ids that could pair the two sides, and choose one of each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePath
from typing import Any

from ...options import Options
from ..answers.batches import batch_line_of
from ..answers.envelopes import dumped, is_response
from ..keys import value_at
from ..rows import NAME_OF_FILE, Rows
from ..spellings import (
    DOCUMENT_ID,
    FILE_NAME,
    LABEL_NAMES,
    OTHER_IDS,
    ROLE_OF_ANNOTATIONS,
    is_row_key,
)
from ..values import all_of, attributes_of, id_text, is_gap, library_of

type KeyColumns = dict[
    Any, list[Any]
]  # by the name of a field that may tell rows apart: its values

INDEX = "the index"
_IDS_AT_ONCE = 4096
_WITHOUT_FIELDS = frozenset((list, tuple, str, int, float, type(None)))
_EXTENSION = re.compile(r"\.\w{1,5}$")


class JoinRules:
    """What the join needs to know of a task. These are the rules of most."""

    no_answer: Any = None  # stands for a prediction that is missing
    text_names: tuple[str, ...] = ("text",)

    def __init__(self, options: Options) -> None:
        self.options = options

    def fields(self, rows: Sequence[Any], side: str) -> Sequence[Mapping[Any, Any]] | None:
        """The top-level fields of each row, or None if no row has any."""
        kinds = set(map(type, rows))
        if kinds <= _WITHOUT_FIELDS:
            return None
        return rows if kinds == {dict} else [self.fields_of(row) for row in rows]

    def fields_of(self, row: Any) -> Mapping[Any, Any]:
        if library_of(row) == "spacy":
            return {"text": getattr(row, "text", None)}
        return attributes_of(row) or {}

    def is_own_id(self, name: Any) -> bool:
        """Whether a field pairs the sides of this task, if both have it."""
        return False

    def is_pair_member(self, name: Any) -> bool:
        """Whether a field tells apart the rows that share a text."""
        return False

    def may_show_order(self, name: Any) -> bool:
        """Whether a field holds no answer, so that a right pair agrees in it."""
        chosen = (*self.options.prediction_field, *self.options.reference_field)
        return name not in (*chosen, *LABEL_NAMES, *ROLE_OF_ANNOTATIONS)

    def may_miswrite_ids(self, predicted: Rows) -> bool:
        """Whether the predictions' ids are part of what a model wrote."""
        return False

    def is_blank(self, prediction: Any) -> bool:
        """Whether a prediction scores the same against any reference."""
        return False

    def is_unanswered(self, reference: Any) -> bool:
        """Whether a reference was rejected, so that predictions may leave it out."""
        return False

    def is_one_annotator_s(self, row: Any) -> bool:
        """Whether a row is of a tool that may write a file for each annotator."""
        return False


@dataclass
class Ids:
    """One way to tell a side's rows apart."""

    name: str
    given: list[Any]  # None where a row has none
    is_firm: bool = False  # if the other side's are firm too, the two must pair

    @cached_property
    def texts(self) -> list[Any]:
        if all_of(self.given, str):
            return self.given
        if all_of(self.given, int):
            return list(map(str, self.given))
        return [None if is_gap(key) else id_text(key) for key in self.given]

    def tells_apart(self) -> bool:
        distinct = set(self.texts)
        return len(distinct) == len(self.texts) and None not in distinct


def marks_of(rows: Rows, side: str, rules: JoinRules, id_field: str | None) -> KeyColumns:
    """One pass over a side, for the fields that may pair it or show its order."""
    marks: KeyColumns = {}
    keys = rules.options.keys_of(side)
    for start in range(0, len(rows) if not hasattr(rows.values, "ndim") else 0, _IDS_AT_ONCE):
        if not (fields := rules.fields(rows.values[start : start + _IDS_AT_ONCE], side)):
            continue
        names = set().union(*fields)
        found = {
            name: [row.get(name) for row in fields]
            for name in sorted(names, key=str)
            if is_row_key(name)
            or name == id_field
            or rules.is_own_id(name)
            or rules.is_pair_member(name)
        }
        if path := keys.get("id"):
            found[path] = [value_at(row, path) for row in fields]
        elif "id" in names and not names.isdisjoint(
            ("role", "choices", "object", "custom_id", "response")
        ):
            found["id"] = [None if is_response(row) else row.get("id") for row in fields]
        if "key" in names and not path and any(map(batch_line_of, fields)):
            found["key"] = [row.get("key") for row in fields]
        for name, values in found.items():
            marks.setdefault(name, [None] * len(rows))[start : start + len(values)] = values
    return {name: values for name, values in marks.items() if any(v is not None for v in values)}


def possible_ids(
    rows: Rows, marks: KeyColumns, side: str, rules: JoinRules, id_field: str | None
) -> Iterator[Ids]:
    """A side's columns of ids, the surest first."""
    keys = rules.options.keys_of(side)
    if rows.keys is not None:
        # The names of two single files say whose they are, and not which document they hold.
        yield Ids(rows.key_name, rows.keys, rows.key_name != NAME_OF_FILE or len(rows) > 1)
    if "id" in keys:
        if (path := keys["id"]) in marks:
            yield Ids(path or "", marks[path], True)
        return
    if id_field in marks:
        yield Ids(id_field or "", marks[id_field], True)
    lowered = {str(name).strip().lower(): values for name, values in marks.items()}
    for name in ("custom_id", "key"):  # of a batch, in which a broken line has none
        if name in marks and side == "predictions" and _has_batch_line(rows, marks[name]):
            yield Ids(name, marks[name], True)
    if "id" in lowered:
        yield Ids("id", lowered["id"], True)
    yield from filter(Ids.tells_apart, _usual_ids(rows, marks, lowered, rules))


def _has_batch_line(rows: Rows, ids: list[Any]) -> bool:
    first = next(n for n, key in enumerate(ids) if key is not None)
    return bool(batch_line_of(dumped(rows.values[first])))


def _usual_ids(
    rows: Rows, marks: KeyColumns, lowered: KeyColumns, rules: JoinRules
) -> Iterator[Ids]:
    parts = list(filter(DOCUMENT_ID.fullmatch, lowered))
    if len(parts) > 1:
        yield Ids("/".join(sorted(parts)), joint_ids([lowered[name] for name in sorted(parts)]))
    for name in (*parts, *filter(lowered.__contains__, OTHER_IDS)):
        yield Ids(name, lowered[name], name in ("doc_id", "doc_key", "custom_id"))
    for name in filter(FILE_NAME.fullmatch, parts):
        yield Ids(
            f"{name} without its extension", [_EXTENSION.sub("", str(n)) for n in lowered[name]]
        )
    for name in marks:
        if not is_row_key(name) and not rules.is_pair_member(name):
            yield Ids(str(name), marks[name])
    if rows.files and rows.keys is None:
        yield Ids(NAME_OF_FILE, [PurePath(name).stem for name in rows.files])


def joint_ids(columns: list[list[Any]]) -> list[str | None]:
    """One id from several columns, as in "doc7/2", or None where all are empty."""
    if len(columns) == 1:
        return Ids("", columns[0]).texts
    rows = zip(*(Ids("", column).texts for column in columns))
    return ["/".join(map(str, row)) if any(row) else None for row in rows]


def chosen_ids(ours: list[Ids], theirs: list[Ids], rules: JoinRules) -> tuple[Ids, Ids] | None:
    """The first two that share an id, those of one name first. Or else two firm ones."""
    pairs = sorted(product(ours, theirs), key=lambda pair: pair[0].name != pair[1].name)
    for predicted, gold in pairs:
        is_own = rules.is_own_id(predicted.name) and rules.is_own_id(gold.name)
        if is_own and predicted.name != gold.name and not (predicted.is_firm or gold.is_firm):
            continue  # such as an invoice_id and a customer_id
        if predicted.texts == gold.texts or (set(predicted.texts) & set(gold.texts)) - {None}:
            return predicted, gold
    return next((pair for pair in pairs if pair[0].is_firm and pair[1].is_firm), None)
