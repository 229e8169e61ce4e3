"""Refuse, or warn of, what shows only once all records are together."""

from collections.abc import Iterator

from ...counts import Counts
from ...errors import InputError, number_of, shown
from ...notices import notify
from ...options import Options
from ...reading.answers.requests import request_notices
from ...reading.checks import check_reading, python_notices
from ...reading.findings import Found
from ...reading.keys import field_cure
from .read import InRecords


def review_records(counts: Counts, options: Options) -> None:
    survey = counts.survey
    check_reading(survey, options)
    if Found.AS_GIVEN in survey and (ambiguous := survey.gold.first(InRecords.AMBIGUOUS_VALUE)):
        # Otherwise it would depend on the completion whether the run stops.
        raise InputError(f"In the references, {ambiguous.remark}.", "references")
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
    is_explained = InRecords.SINGLE_AGAINST_LIST in counts.survey.gold  # by a notice below
    if ours and theirs and set(ours).isdisjoint(theirs) and not is_explained:
        yield (
            f"The sides have no field in common: predictions have {shown(ours)} and references "
            f"{shown(theirs)}. If a key or column holds the record, name it with "
            "prediction_field or reference_field."
        )
    yield from request_notices(counts.survey)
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
    gold = counts.survey.gold
    if unread := gold.first(InRecords.UNREAD_GOLD):
        yield (
            f"Their rules cannot read {number_of(unread.count, 'gold value')}, such as "
            f"{unread.remark}. Those are compared as text."
        )
    if paths := [path or "(root)" for path in gold.details(InRecords.SINGLE_AGAINST_LIST)]:
        yield (
            f"At {shown(paths)}, one side has an object where the other has a list, so none of "
            "those fields can match. If they should, pass single_as_list=True (--single-as-list)."
        )
    if broken := gold.first(InRecords.GOLD_BREAKS_SCHEMA):
        yield (
            f"The schema rejects {number_of(broken.count, 'gold record')}, so a right answer may "
            f"be invalid. The first is {broken.place}, at {broken.remark}"
        )
    if options.ordered_lists and not any("[]" in path for path in ours + theirs):
        yield "ordered_lists had no effect: no record has a list."
    if options.normalize and InRecords.STRINGS not in counts.survey:
        yield "normalize had no effect: no value is a string, and it does not apply to keys."
