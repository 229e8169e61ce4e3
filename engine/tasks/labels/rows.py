"""Find the field of a row that holds its one label, and account for the other fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...errors import Place, Unreadable, shown
from ...options import Options
from ...reading.findings import Findings, Found
from ...reading.join.ids import JoinRules
from ...reading.keys import field_cure, field_option, with_paths_as_keys
from ...reading.rows import Cells, Rows, is_untyped
from ...reading.spellings import (
    ANSWER_NAME,
    LABEL_NAMES,
    OTHER_TASK_NAME,
    PREDICTION_NAME,
    side_named_in,
    snake_case,
)
from ...reading.values import first_given, plain

_LOGIT_FIELDS = ("logits", "probabilities", "probs")
_OTHER_ANNOTATIONS = ("relations", "triples", "rels")
_SENTENCE_NAMES = ("text", "sentence")
# One sentence has a row for each pair of its entities.
_PAIR_MEMBER = re.compile(
    r"(?i)(head|tail|subj(ect)?|obj(ect)?|e[12]|entity_?[12]|h|t)(_(start|end|text))?"
)


class LabelJoin(JoinRules):
    text_names = _SENTENCE_NAMES

    def is_pair_member(self, name: Any) -> bool:
        return bool(_PAIR_MEMBER.fullmatch(str(name)))


def may_hold_label(name: object, side: str) -> bool:
    """Whether a field's name alone says that it may hold this side's label."""
    is_output = side == "predictions" and name in _LOGIT_FIELDS
    return name in LABEL_NAMES or is_output or side_named_in(name) == side


@dataclass
class _LabelPlan:
    candidates: list[str]  # the fields that may hold the label
    answers: list[str]  # beside a model's answer, `label` may be a copy of the gold
    other_tasks: list[str]


class LabelRows:
    """Reads the rows of one side of one call."""

    def __init__(self, place: Place, options: Options, found: Findings) -> None:
        self._place, self._found, self._chosen = place, found, options.fields_of(place.side)
        self._text_names = (
            [path] if (path := options.keys_of(place.side).get("text")) else _SENTENCE_NAMES
        )
        self._paths = [path for path in (*self._chosen, *self._text_names) if "." in path]
        self._plans: dict[tuple[Any, ...], _LabelPlan] = {}
        self._first_with: dict[tuple[Any, ...], int] = {}  # by the fields of a row
        self._read: set[str] = set()
        self.texts: dict[int, str] = {}  # by example

    def label_in(self, row: Mapping[Any, Any], example: int, is_inner: bool) -> Any:
        """`is_inner` says that the row is itself the value of a field."""
        side, chosen = self._place.side, () if is_inner else self._chosen
        if len(chosen) > 1:
            raise Unreadable(
                f"an example has one label, so {field_option(side)} must name one field."
            )
        row = with_paths_as_keys(row, self._paths) if self._paths else row
        plan = self._plans.get(names := tuple(row)) or self._plans.setdefault(
            names, _label_plan(names, side)
        )
        if chosen:
            name = chosen[0] if chosen[0] in row else None
        else:
            name = self._only_candidate(row, plan)
        if not is_inner:
            self._first_with.setdefault(names, example)
            self._read.update([name] if name else [])
            if isinstance(text := first_given(row, self._text_names), str):
                self.texts[example] = text
            self._found.note_all(Found.OTHER_TASK, (n for n in plan.other_tasks if plain(row[n])))
        return row.get(name)

    def _only_candidate(self, row: Mapping[Any, Any], plan: _LabelPlan) -> str | None:
        names = [name for name in plan.candidates if not _is_rate(row[name])]
        given = [name for name in names if row[name] is not None]
        # A field that is named for this side counts even if it is empty, or agrees with `label`.
        rivals = [n for n in names if given and n not in given and n not in LABEL_NAMES]
        rivals += [n for n in plan.answers if row[n] is not None or PREDICTION_NAME.fullmatch(n)]
        if rivals := rivals + given[1:]:
            likeliest = next((name for name in given if name not in LABEL_NAMES), rivals[0])
            raise Unreadable(
                f"its label may be in {' or '.join(map(shown, [*given[:1], *rivals]))}. Say which "
                f"field holds it, as in {field_cure(self._place.side, likeliest)}."
            )
        return next(iter(given or names), None)

    def note_findings(self, examples: int) -> set[str]:
        """Return the fields that held labels."""
        found = self._found
        found.note(Found.SHAPE, "" if self._first_with else "labels", examples)
        found.note_all(Found.ANNOTATIONS_IN, self._read if self._first_with else [""])
        for names, example in self._first_with.items():
            for name in map(str, names):
                is_read = name in self._read or name in ("id", *self._text_names)
                found.note(Found.READ if is_read else Found.UNREAD, name, at=(self._place, example))
        return self._read


def _label_plan(names: tuple[Any, ...], side: str) -> _LabelPlan:
    is_predicted = side == "predictions"
    return _LabelPlan(
        [name for name in names if may_hold_label(name, side)],
        [name for name in names if is_predicted and ANSWER_NAME.fullmatch(snake_case(name))],
        [n for n in names if n in _OTHER_ANNOTATIONS or OTHER_TASK_NAME.fullmatch(snake_case(n))],
    )


def _is_rate(value: Any) -> bool:
    return isinstance(value := plain(value), float) and value % 1 != 0


def label_rows(rows: Rows, side: str, options: Options) -> Rows:
    """People capitalise a sheet's header."""
    if not len(rows) or not is_untyped(rows.values[0]):
        return rows
    named = (*options.prediction_field, *options.reference_field, *options.keys_of(side).values())
    names: dict[Any, Any] = {
        name: name if name in named else name.lower() for name in rows.header or ()
    }
    return replace(
        rows,
        values=[Cells({names[name]: cell for name, cell in row.items()}) for row in rows.values],
    )
