"""Find the field of a row that holds its one label, and account for the other fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import Place, shown
from ..options import flag_of
from .adapters.adapter import Unreadable, field_option
from .names import CONTEXT_NAMES
from .rows import plain
from .survey import SideSurvey
from .unread import role_of_field

LABEL_FIELDS = ("label", "labels", "relation", "relation_type", "relation_label")
_LOGIT_FIELDS = ("logits", "probabilities", "probs")
_OTHER_ANNOTATIONS = ("relations", "triples", "rels")


def may_hold_label(name: object, side: str) -> bool:
    """Whether a field's name alone says that it may hold this side's label."""
    is_output = side == "predictions" and name in _LOGIT_FIELDS
    return name in LABEL_FIELDS or is_output or role_of_field(name, side) == "own"


def label_field(row: Mapping[Any, Any], chosen: Sequence[str], side: str) -> str | None:
    """The one field that holds the label, or None if the row has none."""
    option = field_option(side)
    if len(chosen) > 1:
        raise Unreadable(f"an example has one label, so {option} must name one field.")
    if chosen:
        return chosen[0] if row.get(chosen[0]) is not None else None
    given = {name: plain(value) for name, value in row.items() if value is not None}
    names = [name for name in given if may_hold_label(name, side) and not _is_rate(given[name])]
    # Beside a model's answer, `label` may be a copy of the gold.
    answers = [
        name for name in given if side == "predictions" and role_of_field(name, side) == "answer"
    ]
    # So it may beside a prediction that is empty, or that happens to agree with it.
    unread = answers + [
        n for n in row if names and n not in given and role_of_field(n, side) == "own"
    ]
    if unread := unread + names[1:]:
        likeliest = next((name for name in names if name not in LABEL_FIELDS), unread[0])
        raise Unreadable(
            f"its label may be in {' or '.join(map(shown, [*names[:1], *unread]))}. Say which "
            f"field holds it, as in {option}={shown(likeliest)} ({flag_of(option)})."
        )
    return next(iter(names), None)


def _is_rate(value: Any) -> bool:
    return isinstance(value, float) and value % 1 != 0


def note_row(
    row: Mapping[Any, Any], field: str | None, place: Place, example: int, found: SideSurvey
) -> None:
    """Note what only the whole side can settle."""
    found.has_chosen_field |= field is not None
    for name in row.keys() - CONTEXT_NAMES - {field}:
        is_other = name in _OTHER_ANNOTATIONS or role_of_field(name, place.side) == "other task"
        if is_other and plain(row[name]):
            found.other_tasks[str(name)] = True
    if field is None and row and not found.first_stray_field:
        found.first_stray_field = f"{place.name(example)} has the fields {shown(list(row))}"
