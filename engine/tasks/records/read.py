"""Take each record out of its row."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any

from ...errors import InputError, Unreadable, shown
from ...options import Options
from ...reading.answers.batches import batch_line_of
from ...reading.answers.envelopes import ENVELOPE_KEYS, dumped
from ...reading.answers.repeated_keys import has_repeated_keys
from ...reading.answers.requests import request_outcome
from ...reading.cells import python_in_cell
from ...reading.findings import Found, Survey
from ...reading.join.ids import JoinRules
from ...reading.keys import field_cure, field_option, with_paths_as_keys
from ...reading.rows import Cells, Rows, is_untyped
from ...reading.spellings import ANSWER_KEYS, PANDAS_INDEX, is_row_key
from ...reading.values import all_of, id_text, is_structured, joined, plain, without
from ...texts import canonical
from .cell_types import CellTyper
from .json_values import (
    Unparsed,
    read_gold_record,
    read_predicted_record,
    row_of_fields,
    scored_value,
)

_RECORD_IDS = ("id", "doc_id", "custom_id", "filename", "file_name")
_OWN_ID = re.compile(r"(?i:(.*[_ ])?id)|.*[a-z]I[dD]")  # such as invoice_id
_WRAPPER_FIELDS = {"id", "record", "text", "prompt", "input", "meta", "metadata"}
_COLUMN_NAME = re.compile(r"[^\W\d][^\d./]+")


class InRecords(StrEnum):
    """The kinds of finding of this task."""

    ANSWER_KEY = auto()  # by a key such as `response`, which may be a wrapper's
    ROWS = auto()  # objects in lists
    STRINGS = auto()  # among the values
    SINGLE_AGAINST_LIST = auto()  # by path
    UNREAD_GOLD = auto()  # values that their rules cannot read
    GOLD_BREAKS_SCHEMA = auto()
    AMBIGUOUS_VALUE = auto()  # one that its rule could read in two ways


@dataclass
class RecordPair:
    predicted: Any  # a JSON value, or `Unparsed`
    gold: Any
    as_written: Any  # the prediction with its id, for the schema
    given_as: type  # the class of the prediction
    whole_gold: Any  # with its id
    is_failed_request: bool


class RecordJoin(JoinRules):
    """Without a chosen field, a row's fields are the record's own, and a model wrote them."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.text_names = ("text",) if options.prediction_field else ()

    def fields(self, rows: Sequence[Any], side: str) -> Sequence[Mapping[Any, Any]]:
        if self.options.fields_of(side) or side == "references":
            return [row if type(row) is dict else row_of_fields(row) for row in rows]
        return list(map(_answer_fields, rows))

    def is_own_id(self, name: Any) -> bool:
        return (
            not self.options.prediction_field
            and not is_row_key(name)
            and bool(_OWN_ID.fullmatch(str(name)))
        )

    def may_show_order(self, name: Any) -> bool:
        return bool(self.options.prediction_field) and super().may_show_order(name)

    def may_miswrite_ids(self, predicted: Rows) -> bool:
        has_outer_ids = (
            _is_wrapped(row) or _is_line_with_id(dumped(row)) for row in predicted.values
        )
        return not self.options.prediction_field and not any(has_outer_ids)

    def is_blank(self, prediction: Any) -> bool:
        return not _answer_fields(prediction)


def _answer_fields(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, dict) and ENVELOPE_KEYS.isdisjoint(row):
        return row
    if _is_line_with_id(line := dumped(row)):
        return line
    try:
        record = scored_value(read_predicted_record(row))
    except TypeError:  # which reading will report, with its place
        return {}
    return record if isinstance(record, dict) else {}


def _is_line_with_id(row: Any) -> bool:
    has_id = isinstance(row, dict) and ("custom_id" in row or "key" in row)
    return has_id and bool(batch_line_of(row))


def _is_wrapped(row: Any) -> bool:
    return isinstance(row, dict) and "record" in row and "id" in row


def record_rows(rows: Rows, side: str, options: Options) -> Rows:
    """Refuse containers whose records could not be told from something else."""
    index = [name for name in rows.header or () if PANDAS_INDEX.fullmatch(str(name))]
    if index and not options.fields_of(side):
        raise InputError(
            f"{side} has a frame's index in the column {index[0]!r}, which would be scored as a "
            "field. Pass the frame itself, or convert it with preserve_index=False.",
            side,
        )
    if (
        side == "references"
        and rows.keys
        and not rows.locate
        and _are_columns(rows.keys, rows.values)
    ):
        raise InputError(
            f"{side} looks like a table's columns, as in dataset[:10], and may as well be records "
            "by id. Pass dataset.select(range(10)), or a list with one item per record.",
            side,
        )
    if rows.column:
        raise rows.located(
            "each row is a record, so --column does not apply. Use --reference-field."
        )
    headers = [name for name in rows.header or () if str(name).lower() in _RECORD_IDS]
    ids = {name: name.lower() for name in headers if name.lower() not in (rows.header or ())}
    if ids and is_untyped(rows.values[0]) and "id" not in options.keys_of(side):  # as in ID
        rows = replace(
            rows,
            values=[Cells((ids.get(k, k), cell) for k, cell in row.items()) for row in rows.values],
        )
    return replace(rows, noun="record", values=plain(rows.values))


def _are_columns(keys: list[Any], values: list[Any]) -> bool:
    """Whether these are equally long lists of values, under words that are unlike ids."""
    if not any(type(key) is str and _COLUMN_NAME.fullmatch(key) for key in keys):
        return False
    columns = list(map(plain, values))
    if not all_of(columns, list) or len(set(map(len, columns))) != 1 or len(columns[0]) < 2:
        return False
    return any(not isinstance(column[0], (dict, list)) for column in columns)


class RecordReader:
    """Reads the pairs of one call."""

    def __init__(self, options: Options) -> None:
        self._options, self.survey = options, Survey()
        self._cells = CellTyper(options)
        self._chosen = {side: options.fields_of(side) for side in ("predictions", "references")}
        for side, names in self._chosen.items():
            if len(names) > 1:
                raise ValueError(
                    f"{field_option(side)} must name the one key or column that holds the record."
                )
        named = [keys["id"] for side in self._chosen if "id" in (keys := options.keys_of(side))]
        self._ids = [] if None in named else [*_RECORD_IDS, *named]
        self._outcomes: Counter[str] = Counter()
        self._keys_met: dict[tuple[str, tuple[Any, ...]], None] = {}

    def read(self, prediction: Any, reference: Any) -> RecordPair:
        output, given = (
            self._inside(prediction, "predictions"),
            self._inside(reference, "references"),
        )
        try:
            gold = read_gold_record(given)
        except TypeError as problem:
            raise Unreadable(str(problem), side="references") from None
        try:
            predicted = read_predicted_record(output, gold, self._options.extract)
        except TypeError as problem:
            raise Unreadable(str(problem)) from None
        if is_untyped(given) or is_untyped(output):
            predicted, gold = self._cells.typed_pair(output, given, predicted, gold)
        value = scored_value(predicted)
        if value is not predicted and predicted.is_python():
            self._refuse_python_in_cell(prediction, predicted.text)
            self.survey.predicted.note(Found.PYTHON_SPELLING)
        self._check_holds_one_side(prediction, gold)
        self._note_wrappers(value, gold)
        outcome = request_outcome(output, gold if isinstance(gold, dict) else ())
        if outcome is not None:
            self._outcomes[outcome] += 1
        as_written, whole_gold = predicted, gold
        if isinstance(value, dict) or isinstance(gold, dict):
            value, gold = self._without_ids(value, gold)
            predicted = (
                predicted._replace(value=value) if isinstance(predicted, Unparsed) else value
            )
        return RecordPair(predicted, gold, as_written, type(output), whole_gold, bool(outcome))

    def _inside(self, row: Any, side: str) -> Any:
        """The record in a row: its chosen field, its `record`, or else the whole of it."""
        if chosen := self._chosen[side]:
            fields = row if isinstance(row, Mapping) else row_of_fields(row)
            return self._chosen_value(row, fields, chosen[0], side)
        if not _is_wrapped(row):
            return row
        if others := sorted(map(str, row.keys() - _WRAPPER_FIELDS)):
            raise Unreadable(
                f"'record' may hold the record, or be one of its fields beside {shown(others[0])}. "
                f"For the first, pass {field_cure(side, 'record')}. For the second, put the whole "
                'row inside {"id": ..., "record": ...}.',
                side=side,
            )
        return self._chosen_value(row, row, "record", side)

    def _chosen_value(self, row: Any, fields: Mapping[Any, Any], name: str, side: str) -> Any:
        if has_repeated_keys(row):  # in a record that may be a model's mistake, but not around it
            raise Unreadable(row.problem(), side=side)
        fields = with_paths_as_keys(fields, [name]) if "." in name else fields
        keys = (
            [name]
            if name in fields and name.isascii()
            else [k for k in fields if canonical(str(k)) == canonical(name)]
        )
        if row is not None:
            self._keys_met[side, tuple(name if key in keys else key for key in fields)] = None
        if not keys and side == "references":
            raise Unreadable(
                f"reference_field names {name!r}, but the keys are {shown(list(fields))}.",
                side=side,
            )
        values = [fields[key] for key in keys if fields[key] is not None]
        if len(values) > 1:
            raise Unreadable(f"two keys are spellings of {name!r}. Remove one.", side=side)
        return values[0] if values else None

    def _refuse_python_in_cell(self, row: Any, text: str) -> None:
        if is_untyped(row) and python_in_cell(text) is not None:
            raise Unreadable(
                "its cell has Python's spelling. pandas may have saved a parsed record so, or a "
                "model may have failed to write JSON. Save the table as JSON Lines or Parquet, "
                "which keep the two apart."
            )

    def _check_holds_one_side(self, prediction: Any, gold: Any) -> None:
        """Where only one side's field is named, the other's whole row is its record.

        If that row holds both sides, the named field would be scored as a part of the record.
        """
        ours, theirs = self._chosen.values()
        if bool(ours) == bool(theirs):
            return
        name, side, row = (
            (ours[0], "references", gold) if ours else (theirs[0], "predictions", prediction)
        )
        if not isinstance(row, Mapping) or name not in row:
            return
        inner = scored_value(read_predicted_record(row[name], gold))
        # A model may write any key, so in a prediction it takes a copy of the gold and more.
        if isinstance(inner, dict) if ours else len(row) > 1 and inner == gold:
            raise Unreadable(
                f"it has the key {shown(name)}, which was named for the other side. Name this "
                f"side's key too, as in {field_cure(side, '...')}. If the whole row is the "
                "record, give the other side's key another name.",
                side=side,
            )

    def _note_wrappers(self, value: Any, gold: Any) -> None:
        for found, record in zip(self.survey.sides(), (value, gold)):
            if isinstance(record, dict) and not ANSWER_KEYS.isdisjoint(record):
                found.note_all(InRecords.ANSWER_KEY, ANSWER_KEYS.intersection(record))

    def _without_ids(self, value: Any, gold: Any) -> tuple[Any, Any]:
        """An id earns nothing, and is a wrong field only where both sides have it and differ."""
        ours, theirs = (record if isinstance(record, dict) else {} for record in (value, gold))
        idle = [
            name
            for name in self._ids
            if (name in ours or name in theirs)
            and not (is_structured(ours.get(name)) or is_structured(theirs.get(name)))
            and (
                None in (ours.get(name), theirs.get(name))
                or id_text(ours[name]) == id_text(theirs[name])
            )
        ]
        if not idle:
            return value, gold
        return without(ours, *idle) if ours else value, without(theirs, *idle) if theirs else gold

    def finished_survey(self, size: int) -> Survey:
        for outcome, count in self._outcomes.items():
            self.survey.predicted.note(Found.REQUEST, outcome, count)
        for found in self.survey.sides():
            chosen = self._chosen[found.side]
            rows = [names for side, names in self._keys_met if side == found.side]
            if rows or not chosen:
                found.note(Found.SHAPE, "", size)
            if not rows and not chosen:
                found.note(Found.READ, "every field")
            found.note(Found.ANNOTATIONS_IN, chosen[0] if chosen else "")
            for name in dict.fromkeys(map(str, joined(rows))):
                found.note(
                    Found.READ if name in ("id", *(chosen or ["record"])) else Found.UNREAD, name
                )
        return self.survey
