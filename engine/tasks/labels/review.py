"""Refuse, or warn of, what shows only once all labels are together."""

import re
from collections.abc import Iterator

from ...counts import Counts
from ...errors import InputError
from ...notices import notify
from ...options import Options
from ...reading.checks import check_named_keys, check_reading, fields_met, reading_notices
from ...reading.findings import Found
from ...reading.keys import field_cure
from ...scores import used_labels
from ..label_review import idle_label_notices, review_labels

_SOUNDS_NEGATIVE = re.compile(
    r"(?i)(no|not|non)[-_ ]?rel(at(ion|ed))?|unrelated|others?|none|null|n/?a|o|neg(ative)?|false"
)


def review_classification(counts: Counts, options: Options) -> None:
    """A negative label that is taken for a relation raises every score, so it is looked for."""
    check_reading(counts.survey, options)
    check_named_keys(counts.survey, options, ("text",))
    for found in counts.survey.sides():
        is_unread = Found.ANNOTATIONS_IN not in found and Found.AS_GIVEN not in found
        if is_unread and (stray := found.first(Found.UNREAD)):
            raise stray.error(
                f"No example of the {found.side} has a 'label'. {fields_met(found)} Name the field "
                f"that holds it, as in {field_cure(found.side, '...')}."
            )
    ours, theirs = map(counts.labels_in, ("relation_predicted", "relation_gold"))
    has_ids = any(map(str.isdigit, theirs)) and not counts.overall("negative_gold")
    has_only_ids = ours and all(map(str.isdigit, ours)) and not any(map(str.isdigit, theirs))
    has_only_ids = has_only_ids and Found.AS_GIVEN not in counts.survey
    is_named = options.label_names or options.negative_labels != Options.negative_labels
    if (has_ids or has_only_ids) and not is_named:
        raise InputError(
            "The labels are class ids, so it is not known which one means no relation. Pass "
            "label_names (--label-names), or negative_labels=[0], or negative_labels=[] if "
            "there is none."
        )
    review_labels(counts, "relation")
    for notice in (
        *reading_notices(counts.survey),
        *_classification_notices(counts, options),
    ):
        notify(notice)


def _classification_notices(counts: Counts, options: Options) -> Iterator[str]:
    is_default = options.negative_labels == Options.negative_labels
    for code in used_labels(counts, "relation") if is_default else ():
        if _SOUNDS_NEGATIVE.fullmatch(label := counts.labels[code]):
            yield (
                f"The label {label!r} is scored as a relation. If it means that there is none, "
                "name it in negative_labels, or rename it with label_map."
            )
    named = {
        "negative_labels": [n for n in options.negative_labels if n not in Options.negative_labels],
        "label_map": dict(options.label_map),
    }
    yield from idle_label_notices(counts.survey, named)
