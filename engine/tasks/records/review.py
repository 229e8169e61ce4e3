"""Refuse, or warn of, what shows only once all records are together."""

from collections.abc import Iterator

from ...counts import Counts
from ...errors import shown
from ...notices import notify
from ...options import Options
from ...reading.checks import check_reading, python_notices
from ...reading.findings import Found
from ...reading.keys import field_cure
from .read import InRecords


def review_records(counts: Counts, options: Options) -> None:
    survey = counts.survey
    check_reading(survey, options)
    is_unsettled = not options.prediction_field and Found.AS_GIVEN not in survey
    for name, found in (
        survey.predicted.details(InRecords.ANSWER_KEY).items() if is_unsettled else ()
    ):
        is_always_there = found.count == counts.overall("parsed") or found.count == counts.overall(
            "records"
        )
        if is_always_there and name not in survey.gold.details(InRecords.ANSWER_KEY):
            raise found.error(
                f"Every prediction has the key {name!r}, and no gold record does. If the record "
                f"stands there, pass {field_cure('predictions', name)}. If it is a field of the "
                'record, put each inside {"id": ..., "record": ...} and pass '
                f"{field_cure('predictions', 'record')}."
            )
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
    yield from python_notices(counts.survey, float(counts.overall("parsed")))
    if idle := [
        path
        for path in options.fields or ()
        if path not in counts.survey.gold.details(Found.NAMED_LABEL)
    ]:
        yield (
            f"In fields, {shown(idle)} matched no field on either side. Write a path as per_label "
            f"prints it; references have {shown(theirs)}."
        )
    if ambiguous := counts.survey.predicted.first(InRecords.AMBIGUOUS_VALUE):
        yield f"The predicted {ambiguous.remark}. Such values count as wrong."
    if options.ordered_lists and not any("[]" in path for path in ours + theirs):
        yield "ordered_lists had no effect: no record has a list."
    if options.normalize and InRecords.STRINGS not in counts.survey:
        yield "normalize had no effect: no value is a string, and it does not apply to keys."
