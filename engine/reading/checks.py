"""The checks on findings that hold for every task."""

from collections.abc import Iterator

from ..errors import InputError, shown
from ..options import Options
from .answers.requests import request_notices
from .answers.text import PYTHON_NOTICE
from .findings import Findings, Found, Survey
from .join.order import check_order
from .join.unread_order import check_reordered_fields
from .keys import field_option, keys_option


def check_reading(survey: Survey, options: Options) -> None:
    """Refuse sides in another order, a named field that is nowhere, and gold against itself."""
    check_order(survey)
    check_reordered_fields(survey)
    for found in reversed(survey.sides()):
        _check_chosen_field(found, options)
    ours, theirs = (
        {*options.fields_of(found.side)} or found.details(Found.ANNOTATIONS_IN).keys()
        for found in survey.sides()
    )
    if Found.SHARED_FILE in survey and (ours & theirs or not ours):
        raise InputError(
            "this file holds only one side. Give a predictions file too, or name the field or "
            "annotator of each side with --reference-field and --prediction-field.",
            "references",
        )


def _check_chosen_field(found: Findings, options: Options) -> None:
    """One prediction without the chosen field is a model's mistake. If all lack it, it is not."""
    chosen = options.fields_of(found.side)
    if Found.SHAPE not in found or Found.AS_GIVEN in found:
        return
    if chosen and found.details(Found.READ).keys().isdisjoint(chosen):
        raise InputError(
            f"No example of the {found.side} has the field {chosen[0]!r}. {fields_met(found)} "
            f"Correct {field_option(found.side)}.",
            found.side,
        )


def check_named_keys(survey: Survey, options: Options, roles: tuple[str, ...]) -> None:
    """Refuse a path that is nowhere. One that is named for both sides must be on either."""
    for option, sides in (
        (keys_option("predictions"), [survey.predicted]),
        (keys_option("references"), [survey.gold]),
        ("keys", [survey.gold, survey.predicted]),
    ):
        for role, path in getattr(options, option):
            if role not in roles or path is None or all(Found.AS_GIVEN in f for f in sides):
                continue
            prefix = role.removesuffix(role.rpartition(".")[2])  # "entity." or ""
            read = [name for found in sides for name in found.details(Found.READ)]
            met = [*read, *(name for found in sides for name in found.details(Found.UNREAD))]
            if prefix + path not in read and any(name.startswith(prefix) for name in met):
                problem = f"{option} names {path!r} for {role}, but nothing has that."
                raise InputError(f"{problem} {fields_met(sides[0])}", sides[0].side)


def fields_met(found: Findings) -> str:
    names = [*found.details(Found.READ), *found.details(Found.UNREAD)]
    return f"The {found.side} have {', '.join(map(shown, names[:20])) or 'no fields'}."


def reading_notices(survey: Survey) -> Iterator[str]:
    yield from request_notices(survey)
    for name in sorted(
        {name for found in survey.sides() for name in found.details(Found.OTHER_TASK)}
    ):
        yield f"The field {name!r} holds another task's annotations, which are not scored here."
    differing = survey.predicted.count(Found.OTHER_TEXT)
    if 2 * differing > survey.gold.count(Found.CONTAINER):
        yield f"The text of {differing} predictions differs from gold's. They pair by position."


def python_notices(survey: Survey, readable: float) -> Iterator[str]:
    """`readable` is how much else the predictions gave."""
    if (in_python := survey.predicted.count(Found.PYTHON_SPELLING)) > readable:
        yield PYTHON_NOTICE.format(in_python)
