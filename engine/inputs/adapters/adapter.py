"""What turns one shape of example into the one form of a document."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..names import ANNOTATION_FIELDS, ANNOTATION_NAMES

Document = dict[Any, Any]  # with the fields of `names`, and whatever else the example had
CHOSEN = "\0chosen"  # a document's key that says whether one of `Role.chosen` was found
GENERATED = "\0generated"  # its key for the `Answer`, if it is what a model wrote


class Unreadable(ValueError):
    """What is wrong with an example, and the cure. The reader adds the place."""


@dataclass(frozen=True)
class Role:
    """How an example is being read."""

    side: str  # "predictions" or "references"
    chosen: tuple[str, ...] = ()  # the fields that the user said hold this side's annotations
    extract: bool = True
    reference: Document = field(default_factory=dict)  # of a prediction, in the one form

    def wanted(self) -> str | None:
        """The field that the reference has items in, unless it has them in both or in neither."""
        has = {name for name in ANNOTATION_FIELDS if _has_items(self.reference.get(name))}
        if "relations" in has:
            return None if has != {"relations"} else "relations"
        return "entities" if has else None


def _has_items(group: Any) -> bool:
    return group is not None and len(group) > 0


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
