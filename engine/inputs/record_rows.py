"""Take records out of their container, and out of the key or column that an option names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError, Place, shown
from ..options import Options, flag_of
from ..texts import canonical
from .adapters.adapter import field_option
from .containers import as_arrow, example_list
from .json_values import Unparsed, read_gold_record, read_predicted_record, row_of_fields
from .rows import library_of
from .survey import SideSurvey


def record_container(examples: Any, side: str) -> Any:
    """Like `example_list`, but a float32 is the number that it prints as, and no column is lost."""
    examples = as_arrow(examples)
    names = list(getattr(examples, "column_names", getattr(examples, "columns", ())))
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{side} has two columns named {shown(repeated)}. Rename one.", side)
    if library_of(examples) == "pandas":
        widened = _widened_series if examples.ndim == 1 else _widened_frame
        examples = widened(examples, side)
    elif library_of(examples) == "pyarrow":
        examples = widened_arrow(examples)
        if "map<" in str(getattr(examples, "schema", None) or examples.type):
            return examples.to_pylist(maps_as_pydicts="strict")
    return example_list(examples)


def _widened_frame(frame: Any, side: str) -> Any:
    frame = frame.copy(deep=False)
    for name in frame.columns:
        frame[name] = _widened_series(frame[name], side)
    return frame


def _widened_series(series: Any, side: str) -> Any:
    # One gap turns a column of integers into floats, which are exact only below 2**53.
    if series.dtype == "float64" and series.hasnans and series.abs().between(2**53, 2**64).any():
        raise InputError(
            f"{side} has gaps in the column {shown(series.name)}, so pandas holds it as floats, "
            'which lose the last digits of its large integers. Build it with dtype="Int64".',
            side,
        )
    if str(series.dtype).lower() != "float32":
        return series
    return series.astype("float32").astype(str).astype(float)


def widened_arrow(values: Any) -> Any:
    """A table or a column in which each float32, at any depth, is the number that it prints as."""
    import pyarrow as pa

    def retyped(kind: Any, new: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([part.with_type(retyped(part.type, new)) for part in kind])
        if pa.types.is_map(kind):
            item = retyped(kind.item_type, new)
            return kind if item == kind.item_type else pa.map_(kind.key_type, item)
        is_list = isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))
        if is_list and (item := retyped(kind.value_type, new)) != kind.value_type:
            return pa.large_list(item)
        return new if kind == pa.float32() else kind

    def widened(column: Any) -> Any:
        as_text = retyped(column.type, pa.string())
        if as_text == column.type:
            return column
        return column.cast(as_text).cast(retyped(column.type, pa.float64()))

    if hasattr(values, "columns"):
        return pa.table(list(map(widened, values.columns)), names=values.column_names)
    return widened(values)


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
        inner = read_predicted_record(row[name], gold[example])
        inner = inner.value if isinstance(inner, Unparsed) else inner
        # A model may write any key, so in a prediction only a copy of the gold shows it.
        if isinstance(inner, dict) if ours else inner == gold[example]:
            option = field_option(side)
            raise replace(place, side=side).error(
                example,
                f"it has the key {shown(name)}, which was named for the other side. Name this "
                f"side's key too, with {option}= ({flag_of(option)}). If the whole row is the "
                "record, give the other side's key another name.",
            )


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
