"""Refuse, or warn of, what shows only once all labels are together."""

import re
from collections.abc import Iterator

from ...counts import Counts
from ...errors import InputError
from ...inputs.adapters.adapter import field_option
from ...inputs.checks import check_chosen_field, check_kinds
from ...notices import notify
from ...options import Options, flag_of
from ...scores import used_labels
from ...texts import canonical
from ..documents.notices import unscored_notices
from ..label_review import review_labels

_SOUNDS_NEGATIVE = re.compile(
    r"(?i)(no|not|non)[-_ ]?rel(at(ion|ed))?|unrelated|others?|none|null|n/?a|o|neg(ative)?|false"
)


def review_classification(counts: Counts, options: Options) -> None:
    """A negative label that is taken for a relation raises every score, so it is looked for."""
    check_kinds(counts.survey, options)
    for side, found in counts.survey.sides().items():
        check_chosen_field(side, found, options)
        option = field_option(side)
        if found.first_stray_field and not found.has_relations:
            raise InputError(
                f"{found.first_stray_field}, and no example there has a 'label'. Name the field "
                f"that holds it with {option}= ({flag_of(option)}).",
                side,
            )
    ours, theirs = map(counts.labels_in, ("relation_predicted", "relation_gold"))
    has_ids = any(map(str.isdigit, theirs)) and not counts.overall("negative_gold")
    has_only_ids = ours and all(map(str.isdigit, ours)) and not any(map(str.isdigit, theirs))
    is_named = options.label_names or options.negative_labels != Options.negative_labels
    if (has_ids or has_only_ids) and not is_named:
        raise InputError(
            "The labels are class ids, so it is not known which one means no relation. Pass "
            "label_names (--label-names), or negative_labels=[0], or negative_labels=[] if "
            "there is none."
        )
    review_labels(counts, "relation")
    for notice in (
        *unscored_notices(counts.survey, options),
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
    for option, labels in named.items():
        if unknown := [name for name in labels if canonical(name) not in counts.survey.labels_met]:
            yield f"{option} names {', '.join(map(repr, unknown))}, which neither side has."
