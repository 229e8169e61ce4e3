"""Check one mention, in whichever way it was written."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....errors import shown
from ....reading.keys import keys_cure
from ....reading.spellings import ONE_OF, USUAL_KEYS
from ....reading.values import attributes_of, library_of, plain, rows_of_columns, without
from ...renaming import MALFORMED
from ..columns import MAX_OFFSET
from .document import Fragments, Mention
from .item_plans import Fault, ItemPlan, ItemPlans

ENTITY_CURE = 'Write {"start", "end", "label"} or (start, end, label).'


def mention_fields(item: Any, plans: ItemPlans, needs_label: bool) -> Mapping[Any, Any]:
    """An entity as a dict, whether it is one, a tuple or another object."""
    if type(item) is dict:
        return item
    if library_of(item) == "spacy" and hasattr(item, "start_char"):
        offsets = {"start_char": item.start_char, "end_char": item.end_char}
        link = {"link": item.kb_id_} if item.kb_id_ else {}
        return offsets | {"text": item.text, "label": item.label_} | link
    item = plain(item)
    named = attributes_of(item)
    if not isinstance(item, (tuple, list)):
        if named is None:
            raise Fault(f"cannot read {shown(item)}. {ENTITY_CURE}")
        return named
    if plans.positions:
        return {str(position): part for position, part in enumerate(item)}
    is_placed = bool(item) and isinstance(plain(item[0]), (int, float))
    if named and (len(item) != 3 or "start" in named):
        return named
    if len(item) == 3 or (len(item) == 2 and not needs_label):
        return dict(zip(("start", "end", "label"), item))
    if len(item) == 2 and not is_placed:
        return {"text": item[0], "label": item[1]}
    if len(item) == 4 and is_placed and isinstance(item[2], str):
        last = plain(item[3])
        if isinstance(last, (str, float)):
            return dict(
                zip(("start", "end", "label", "text" if isinstance(last, str) else "score"), item)
            )
    positions = {"entity.start": "...", "entity.end": "...", "entity.label": "..."}
    cure = f" Or give each part's position, from 0, with {keys_cure(plans.side, positions)}."
    raise Fault(f"cannot read {shown(item)}. {ENTITY_CURE}{cure * is_placed}", is_placed)


def checked_offsets(
    values: Mapping[str, Any], fragments: Any, is_inclusive: bool, side: str
) -> tuple[int | None, int | None, Fragments | None]:
    """A start, an exclusive end and any fragments, or three times None."""
    start, end = _offset("start", values["start"]), _offset("end", values["end"])
    if end is not None:
        end += is_inclusive
    elif start is not None and (length := _offset("length", values["length"])) is not None:
        end = start + length
    if fragments is not None:
        if not (pieces := _pieces(plain(fragments), is_inclusive)):
            problem = (
                f"'spans' is {shown(fragments)}. Give [start, end] for each, with end > start."
            )
            raise Fault(problem, True)
        first, last = pieces[0][0], max(stop for _, stop in pieces)
        if start not in (None, first) or end not in (None, last):
            raise Fault(
                "'start' and 'end' are not the ends of its 'spans'. Remove one or the other.", True
            )
        return first, last, pieces if len(pieces) > 1 else None
    if start is None or end is None:
        if start is not end:
            missing = "start" if start is None else "end"
            cure = keys_cure(side, {f"entity.{missing}": "..."})
            raise Fault(
                f"{missing!r} is missing. Give 'start' and 'end', or name its key with {cure}.",
                True,
            )
    elif end <= start and is_inclusive:
        raise Fault(f"end ({end - 1}) lies before start ({start}).", True)
    elif end <= start:
        raise Fault(
            f"end ({end}) must be greater than start ({start}). Ends are exclusive: add 1 to an "
            f'inclusive end, or pass inclusive_ends="{side}".',
            True,
        )
    return start, end, None


def _offset(name: str, value: Any) -> int | None:
    if (value := plain(value)) is None:
        return None
    if type(value) not in (int, float) or value % 1 != 0:
        raise Fault(f"{name} is {shown(value)}. Offsets must be whole numbers.", True)
    if not 0 <= value <= MAX_OFFSET:
        problem = f"{name} is {'negative' if value < 0 else 'too large'}. Offsets count from 0."
        raise Fault(problem, True)
    return int(value)


def _pieces(given: Any, is_inclusive: bool) -> Fragments | None:
    if isinstance(given, Mapping):
        given = rows_of_columns(given)
    if not isinstance(given, (list, tuple, set, frozenset)):
        return None
    pieces = set()
    for piece in map(plain, given):
        piece = (piece.get("start"), piece.get("end")) if isinstance(piece, Mapping) else piece
        if not isinstance(piece, (list, tuple)) or len(piece) != 2:
            return None
        start, end = map(plain, piece)
        if any(type(offset) not in (int, float) or offset % 1 != 0 for offset in (start, end)):
            return None
        if not 0 <= start < end + is_inclusive <= MAX_OFFSET:
            return None
        pieces.add((int(start), int(end) + is_inclusive))
    return tuple(sorted(pieces))


def checked_label(label: Any, plans: ItemPlans, plan: ItemPlan) -> str:
    label = plain(label)
    if isinstance(label, str):
        return str.__str__(label)  # str() of a string enum is its qualified name
    if isinstance(label, int) and not isinstance(label, bool):
        return str(int(label))
    if label is not None:
        raise Fault(f"the label is {shown(label)}. A label must be a string or an integer.")
    problem = "'label' is missing. Give every item a label."
    if "entity" in plan.unread:
        problem += " A transformers pipeline needs aggregation_strategy= to give one."
    raise plans.lacking(["label"], plan, problem)


def malformed_mention(item: Any) -> Mention:
    """What stands for a predicted item that cannot be read. Nothing can match it."""
    return None, None, MALFORMED, None, f"⚠ {shown(item)}", None


def choices_in(value: Any) -> list[Any] | None:
    """The alternatives that a value stands for, or None if it stands for itself."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Mapping) and isinstance(plain(value.get(ONE_OF)), (list, tuple)):
        return list(plain(value[ONE_OF]))
    return None


def alternatives_of(item: Any) -> list[Any] | None:
    """The mentions that a gold item accepts any one of, or None if it is only one."""
    if isinstance(item, (tuple, list)) and len(item) == 2:
        item = {"text": item[0], "label": item[1]}
    found = choices_in(item)
    if found is None and isinstance(item, Mapping):
        for name in USUAL_KEYS["entity.text"]:
            if texts := choices_in(item.get(name)):
                return [{**item, name: text} for text in texts]
    shared = without(item, ONE_OF) if found and isinstance(item, Mapping) else {}
    return found and [_completed(choice, shared) for choice in found]


def _completed(choice: Any, shared: dict[Any, Any]) -> Any:
    """An alternative, with the fields that stand beside the list of them."""
    if isinstance(choice, str):
        return shared | {"text": choice}
    if isinstance(choice, (tuple, list)) and len(choice) in (2, 3):
        names = ("text", "label") if isinstance(choice[0], str) else ("start", "end", "label")
        return shared | dict(zip(names, choice))
    if isinstance(choice, Mapping):
        return shared | {name: value for name, value in choice.items() if value is not None}
    return choice


def as_confidence(value: Any) -> float:
    if type(value) is np.float16:
        return float(str(value))  # so that 0.9, which is held as 0.8999, reaches a threshold of 0.9
    try:
        return np.inf if value is None else float(plain(value) + 0)
    except TypeError, OverflowError:
        return np.nan
