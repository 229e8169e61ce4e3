"""Take each record out of its row, and check what stands beside it there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import Place, shown
from ..options import Options, flag_of
from ..tasks.records.json_values import (
    Unparsed,
    read_gold_record,
    read_predicted_record,
    row_of_fields,
    scored_value,
)
from ..texts import canonical
from .adapters.adapter import field_option
from .order import compare_keys
from .row_keys import is_row_key
from .rows import dict_fields
from .survey import SideSurvey, Survey


def check_rows_hold_one_side(
    predicted_rows: list[Any], gold: list[Any], place: Place, options: Options
) -> None:
    """Where only one side's field is named, the other's whole row is its record.

    If that row holds both sides, the named field would be scored as a part of the record.
    """
    ours, theirs = options.prediction_field, options.reference_field
    if bool(ours) == bool(theirs):
        return
    name, side = (ours[0], "references") if ours else (theirs[0], "predictions")
    for example, row in enumerate(gold if ours else predicted_rows):
        if not isinstance(row, Mapping) or name not in row:
            continue
        inner = scored_value(read_predicted_record(row[name], gold[example]))
        # A model may write any key, so in a prediction it takes a copy of the gold and more.
        if isinstance(inner, dict) if ours else len(row) > 1 and inner == gold[example]:
            option = field_option(side)
            raise replace(place, side=side).error(
                example,
                f"it has the key {shown(name)}, which was named for the other side. Name this "
                f"side's key too, with {option}= ({flag_of(option)}). If the whole row is the "
                "record, give the other side's key another name.",
            )


def compare_outer_keys(
    predicted_rows: list[Any], gold_rows: list[Any], place: Place, survey: Survey
) -> None:
    """Look for another order in what stands beside the records, such as their ids."""
    sides = [
        dict_fields([row if type(row) is dict else {} for row in rows])
        for rows in (predicted_rows, gold_rows)
    ]
    places = [replace(place, side=side) for side in survey.sides()]
    compare_keys(sides, lambda name: name == "id" or is_row_key(name), places, survey)


def read_records(
    rows: list[Any], place: Place, options: Options, gold: list[Any] | None = None
) -> tuple[list[Any], list[type], SideSurvey]:
    """One side's records, the classes they were given as, and whether a chosen field was found.

    Predictions come with their `gold`, whose keys tell a record from an envelope around one.
    """
    survey = SideSurvey()
    option = field_option(place.side)
    if names := getattr(options, option):
        if len(names) > 1:
            raise ValueError(f"{option} must name the one key or column that holds the record.")
        rows = [_chosen_value(row, names[0], n, place, survey) for n, row in enumerate(rows)]
    records = []
    for example, row in enumerate(rows):
        try:
            if gold is None:
                records.append(read_gold_record(row))
            else:
                records.append(read_predicted_record(row, gold[example], options.extract))
        except TypeError as problem:
            raise place.error(example, str(problem)) from None
    if gold is not None:
        survey.answers_in_python = sum(type(r) is Unparsed and r.is_python() for r in records)
    return records, list(map(type, rows)), survey


def _chosen_value(row: Any, name: str, example: int, place: Place, survey: SideSurvey) -> Any:
    fields = row_of_fields(row)
    if keys := [key for key in fields if canonical(str(key)) == canonical(name)]:
        survey.has_chosen_field = True
        values = [fields[key] for key in keys if fields[key] is not None]
        if len(values) > 1:
            raise place.error(example, f"two keys are spellings of {name!r}. Remove one.")
        return values[0] if values else None
    problem = f"{field_option(place.side)} names {name!r}, but the keys are {shown(list(fields))}."
    if place.side == "references":
        raise place.error(example, problem)
    if row is not None and not survey.first_stray_field:
        survey.first_stray_field = f"{place.name(example)}: {problem}"
    return None
