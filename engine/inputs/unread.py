"""Account for the fields that are not read. One that could change a score is refused by name."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from types import NoneType
from typing import Any, Literal

from ..errors import InputError, Place, shown
from ..options import Options, flag_of
from ..reading.envelopes import unwrapped
from .adapters.adapter import (
    FROM_TAGS,
    MARKS,
    OUTSIDE,
    PARTLY_ANNOTATED,
    READ_FROM,
    SYMMETRIC,
    UNANSWERED,
    UNSCORED,
    field_option,
)
from .adapters.casrel import CASREL_TRIPLES
from .items import Items
from .looks import annotation_field
from .names import ANNOTATION_NAMES, CONTEXT_NAMES, ITEM_NAMES
from .rows import Fields, fill_gaps, joined, plain
from .survey import SideSurvey

_METADATA = re.compile(r"(?i)sents|sentences|words|(pos|upos|xpos|chunk|dep|lemma|morph)(s|_.*)?")
_OTHER_TASKS = re.compile(r"(?i)(.*_)?(events?|event_mentions|clusters|coref(erences?)?)(_.*)?")
SIDE_NAMES = {
    "predictions": re.compile(
        r"(?i)(.*_)?(preds?|predicted|predictions?|guess|hypothes[ie]s)(_.*)?"
    ),
    "references": re.compile(r"(?i)(.*_)?(gold|true|truth|references?|expected)(_.*)?"),
}
# A side's name alone, where `pred_score` or `gold_mentions` would be something else.
OWN_LABELS = {
    side: re.compile(rf"(?i)(?!is_)(.*_)?({words})(_(type|tag|class))?")
    for side, words in (
        ("predictions", "preds?|predicted|predictions?"),
        ("references", "gold|true|truth"),
    )
}
_ANSWERS = re.compile(r"(?i)(.*_)?(output|response|completion|answer|generated_text|generation)s?")
_JSON_IN_TEXT = re.compile(r'\[\s*[\[\]{]|\{\s*"')
_ITEM_WORDS = re.compile(r"(?i)(.*_)?(entities|relations|triples|triplets|mentions|links|edges)")
_OFFSET_NAMES = re.compile(r"(?i)(.*_)?(start|end|begin|span|offset|interval|position|range)(_.*)?")
_ARGUMENT_LABELS = re.compile(r"(?i)(head|tail|sub|obj|subj|subject|object)_(type|label)")
_UNREAD_IN_ITEMS = {
    "entity": ("fragments", "offsets", "locations", "children", "nested", "entities", "mentions"),
    "relation": ("arg2", "arg3", "args", "arguments"),
}
_SCALARS_AND_NONE = {str, int, float, bool, NoneType}


@lru_cache(maxsize=4096)
def role_of_field(
    name: object, side: str
) -> Literal["passes", "other task", "own", "items", "answer", "unknown"]:
    """What a field's name alone says of it."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", str(name))
    if name.startswith("\0"):  # a key of the adapters' own
        return "passes"
    if _OTHER_TASKS.fullmatch(name):
        return "other task"
    if SIDE_NAMES[side].fullmatch(name):
        return "own"
    if _METADATA.fullmatch(name) or any(other.fullmatch(name) for other in SIDE_NAMES.values()):
        return "passes"
    if _ITEM_WORDS.fullmatch(name):
        return "items"
    return "answer" if _ANSWERS.fullmatch(name) else "unknown"


@lru_cache(maxsize=256)
def _unread_fields(names: frozenset[object], side: str) -> list[tuple[object, str]]:
    roles = {
        name: role_of_field(name, side)
        for name in sorted(names - ANNOTATION_NAMES - CONTEXT_NAMES, key=str)
    }
    return [(name, role) for name, role in roles.items() if role != "passes"]


def account_for_fields(
    fields: Fields, is_annotated: Callable[[int], bool], place: Place, found: SideSurvey
) -> None:
    """Refuse unread annotations, and note in `found` what only the whole side can settle."""
    if not MARKS.isdisjoint(fields.names):
        _note_marks(fields, found)
    if CASREL_TRIPLES in fields.names and any(fields.column(CASREL_TRIPLES)):
        found.fields_read[CASREL_TRIPLES] = True  # beside rows with predictions, these are gold
    for name, role in _unread_fields(frozenset(fields.names), place.side):
        values = fields.column(name)
        if role in ("unknown", "items") and _SCALARS_AND_NONE.issuperset(map(type, values)):
            continue
        for example, value in enumerate(map(plain, values)):
            if value is None:
                continue
            if role == "other task":
                if value:
                    found.other_tasks[str(name)] = True
            elif _could_change_scores(role, value, is_annotated(example), place.side):
                raise unread_error(name, example, place)


def _note_marks(fields: Fields, found: SideSurvey) -> None:
    found.unanswered = sum(map(bool, fields.get(UNANSWERED) or ()))
    found.has_outside_cells = any(fields.get(OUTSIDE) or ())
    found.partly_annotated = sum(map(bool, fields.get(PARTLY_ANNOTATED) or ()))
    found.has_layers = any(fields.get(FROM_TAGS) or ())
    found.fields_read = dict.fromkeys(filter(None, fields.get(READ_FROM) or ()), True)
    for mark, names in ((SYMMETRIC, found.symmetric), (UNSCORED, found.other_tasks)):
        names |= dict.fromkeys(joined(filter(None, fields.get(mark) or ())), True)


def _could_change_scores(role: str, value: Any, is_annotated: bool, side: str) -> bool:
    if role in ("own", "answer") and side == "predictions" and _is_raw_answer(value):
        return True  # the annotations beside it may be parsed from it, or be a copy of the gold
    if role == "own" and isinstance(value, (list, tuple, Mapping)):
        return True  # even an empty list: beside a copy of the gold, it means nothing was found
    if role == "own" and isinstance(value, str) and value.lstrip().startswith(("[", "{", "`")):
        return True
    if role == "answer" and isinstance(value, (list, tuple)):
        return True
    if role == "items" and isinstance(value, (list, tuple)):
        return any(isinstance(item, (list, tuple, Mapping)) for item in value[:1])
    if role in ("own", "answer") and not is_annotated:
        return isinstance(value, (str, list, tuple, Mapping))
    return annotation_field(value) is not None


def _is_raw_answer(value: Any) -> bool:
    """Whether this is a message, a tool call or an API's response, or text with JSON in it."""
    if isinstance(value, str):
        return bool(_JSON_IN_TEXT.search(value))
    return unwrapped(value) is not value


def unread_error(name: object, example: int, place: Place) -> InputError:
    option = field_option(place.side)
    return place.error(
        example,
        f"it has the field {shown(name)}, which looks like annotations and is not read. Say which "
        f"fields hold the {place.side}, as in {option}={shown(name)} "
        f"({flag_of(option)}), or remove it.",
    )


def account_for_unchosen(
    example: Mapping[Any, Any], chosen: Container[str], options: Options, side: str
) -> str | None:
    """Beside chosen fields, find annotations of a kind that none of them gave."""
    named = (*options.prediction_field, *options.reference_field)
    for name, value in example.items():
        if name not in named and role_of_field(name, side) == "own":
            kind = annotation_field(value)
            if kind == "relations" and kind not in chosen:
                return name
            if kind == "entities" and "entities" not in chosen and "tags" not in chosen:
                return name
    return None


def account_for_item_fields(items: Items, noun: str, side: str, found: SideSurvey) -> None:
    """Reject the items that have a field which would make them other items."""
    fields = items.fields
    for name, concern in _item_concerns(frozenset(fields.names), noun, side):
        if concern == "uncompared":
            found.uncompared_fields[name] = True
            continue
        starts = fields.get("start", "start_char", "spans") or [None] * items.size
        has_offsets = fill_gaps(starts, fields.get("start_offset")) or []
        for row, value in enumerate(map(plain, fields.column(name))):
            matters = {
                "always": value != [],
                "label": type(value) is str,
                "offsets": has_offsets[row] is None and not isinstance(value, str),
                "second start": concern == "second start" and starts[row] not in (None, value),
                "direction": isinstance(value, str)
                and value.lower() not in ("right", "forward", ""),
            }
            if value is not None and matters[concern]:
                problem = f"its field {name!r} is not read. Rename or remove it."
                if concern == "offsets" or name in ("fragments", "offsets", "locations"):
                    problem += " Offsets are 'start' and 'end', or 'spans': [[start, end], ...]."
                elif concern == "label":
                    problem += f" If it is a table's column of labels, pass {field_option(side)}."
                items.reject(row, problem, True)


@lru_cache(maxsize=256)
def _item_concerns(names: frozenset[Any], noun: str, side: str) -> list[tuple[str, str]]:
    """The fields that are not read and may matter, each with when it does."""
    concerns = [("start_offset", "second start")] if names >= {"start", "start_offset"} else []
    for name in sorted(name for name in names - ITEM_NAMES if isinstance(name, str)):
        if name in _UNREAD_IN_ITEMS[noun] or (
            role_of_field(name, side) == "own" and "label" in name
        ):
            concerns.append((name, "always"))
        elif OWN_LABELS[side].fullmatch(name):
            concerns.append((name, "label"))
        elif noun == "entity" and _OFFSET_NAMES.fullmatch(name):
            concerns.append((name, "offsets"))
        elif noun == "relation" and name == "direction":
            concerns.append((name, "direction"))
        elif _ARGUMENT_LABELS.fullmatch(name):
            concerns.append((name, "uncompared"))
    return concerns


def stray_field(examples: Iterable[Any], place: Place) -> str:
    """Find what may be annotations, or a record, in documents that have no known field."""
    for position, example in enumerate(examples):
        if type(example) is dict:
            given = {name: plain(value) for name, value in example.items() if value is not None}
            is_record = place.side == "references" and CONTEXT_NAMES.isdisjoint(given)
            for name, value in given.items():
                is_known = name in CONTEXT_NAMES or role_of_field(name, place.side) in (
                    "passes",
                    "other task",
                )
                parts = value.values() if isinstance(value, dict) else [value]
                has_parts = any(isinstance(part, (dict, list)) and part for part in parts)
                has_parts |= place.side == "references" and isinstance(value, dict) and bool(value)
                if not is_known and (has_parts or is_record):
                    return f"{place.name(position)} has the field {shown(name)}"
    return ""


def is_named_for_a_side(name: object) -> bool:
    """Whether a name such as `predicted` or `gold_tags` says whose annotations it holds."""
    return any(pattern.fullmatch(str(name)) for pattern in SIDE_NAMES.values())


def is_of_other_side(name: object, side: str) -> bool:
    return is_named_for_a_side(name) and not SIDE_NAMES[side].fullmatch(str(name))
