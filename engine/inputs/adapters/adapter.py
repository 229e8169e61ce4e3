"""What turns one shape of example into the one form of a document."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..names import ANNOTATION_NAMES

Document = dict[Any, Any]  # with the fields of `names`, and whatever else the example had
CHOSEN = "\0chosen"  # a document's key that says whether one of `Role.chosen` was found


class Unreadable(ValueError):
    """What is wrong with an example, and the cure. The reader adds the place."""


@dataclass(frozen=True)
class Role:
    """How an example is being read."""

    side: str  # "predictions" or "references"
    chosen: tuple[str, ...] = ()  # the fields that the user said hold this side's annotations


@dataclass(frozen=True)
class Adapter:
    """`convert` keeps the fields that it does not use, so that they are accounted for."""

    name: str
    recognises: Callable[[Any], object]
    convert: Callable[[Any, Role], Document]
    # A dict is offered if it has one of these keys, or has no annotations under a known name.
    keys: frozenset[str] = frozenset()
    takes_dicts: bool = True  # if not, it is offered everything else
    takes_choice: bool = False  # whether it applies `Role.chosen` itself


def without(example: Mapping[Any, Any], *names: str) -> Document:
    return {name: value for name, value in example.items() if name not in names}


def has_annotations(example: Mapping[Any, Any]) -> bool:
    """Whether annotations stand under a known name, even if there are none in the list."""
    return any(example[name] is not None for name in ANNOTATION_NAMES.intersection(example))
