"""Refuse, or warn of, what shows only once all records are together."""

from collections.abc import Iterator

from ...counts import Counts
from ...errors import InputError, shown
from ...inputs.order import check_order
from ...notices import notify
from ...options import Options
from ...reading.answers import PYTHON_NOTICE


def review_records(counts: Counts, options: Options) -> None:
    """One prediction without the chosen field is a model's mistake. If all lack it, it is not."""
    predicted = counts.survey.predicted
    if predicted.first_stray_field and not predicted.has_chosen_field:
        raise InputError(f"{predicted.first_stray_field} No prediction has it.", "predictions")
    check_order(counts.survey)
    for notice in _record_notices(counts, options):
        notify(notice)


def _record_notices(counts: Counts, options: Options) -> Iterator[str]:
    ours, theirs = map(counts.labels_in, ("field_predicted", "field_gold"))
    if ours and theirs and set(ours).isdisjoint(theirs):
        yield (
            f"The sides have no field in common: predictions have {shown(ours)} and references "
            f"{shown(theirs)}. If a key or column holds the record, name it with "
            "prediction_field or reference_field."
        )
    if (in_python := counts.survey.predicted.answers_in_python) > counts.overall("parsed"):
        yield PYTHON_NOTICE.format(in_python)
    if idle := [path for path in options.fields or () if path not in counts.survey.labels_met]:
        yield (
            f"In fields, {shown(idle)} matched no field on either side. Write a path as per_label "
            f"prints it; references have {shown(theirs)}."
        )
    if ambiguous := counts.survey.predicted.first_ambiguous_value:
        yield f"The predicted {ambiguous}. Such values count as wrong."
    if options.ordered_lists and not any("[]" in path for path in ours + theirs):
        yield "ordered_lists had no effect: no record has a list."
    if options.normalize and not any(side.has_strings for side in counts.survey.sides().values()):
        yield "normalize had no effect: no value is a string, and it does not apply to keys."
