"""Notice rows that pair by position, though a field that is not read shows another order."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import Place, shown
from ..findings import Found, Survey
from ..keys import keys_cure
from ..rows import Rows
from .ids import JoinRules

_SAMPLE = 32


def note_reordered_fields(
    predicted: Rows, gold: Rows, rules: JoinRules, survey: Survey, place: Place
) -> None:
    """Note each field whose values all differ, and that both sides have in different orders."""
    if hasattr(predicted.values, "ndim") or hasattr(gold.values, "ndim") or len(gold) < 2:
        return
    step = max(1, len(gold) // _SAMPLE)
    if not (theirs := rules.fields(gold.values[::step], "references")):
        return
    names = [name for name, value in theirs[0].items() if type(value) in (str, int)]
    if not (names := list(filter(rules.may_show_order, names))):
        return
    ours = rules.fields(predicted.values[::step], "predictions") or [{}]
    for name in filter(ours[0].__contains__, names):
        if _values(ours, name) != _values(theirs, name):
            own, other = (
                _column(predicted, "predictions", name, rules),
                _column(gold, "references", name, rules),
            )
            if len(set(other)) == len(other) and set(own) == set(other):
                example = next(n for n, pair in enumerate(zip(own, other)) if pair[0] != pair[1])
                survey.predicted.note(Found.REORDERED, str(name), len(gold), (place, example))


def _values(rows: Sequence[Mapping[Any, Any]], name: Any) -> list[str]:
    return [str(row.get(name)) for row in rows]


def _column(rows: Rows, side: str, name: Any, rules: JoinRules) -> list[int]:
    """Hashes, since the values may be long texts."""
    return [hash(str((rules.fields([row], side) or [{}])[0].get(name))) for row in rows.values]


def check_reordered_fields(survey: Survey) -> None:
    """In a small batch, a field that the model predicts may be in another order by chance."""
    for name, finding in survey.predicted.details(Found.REORDERED).items():
        if finding.count > max(2, survey.gold.count(Found.CONTAINER) / 2):
            raise finding.error(
                f"By their field {shown(name)}, the sides stand in different orders, as at "
                f"{finding.place}. To pair by that field, pass {keys_cure(None, {'id': name})}. "
                f"To pair by position, {keys_cure(None, {'id': None})}."
            )
