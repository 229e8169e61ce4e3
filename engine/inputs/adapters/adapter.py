"""What turns one shape of example into the one form of a document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from ...errors import shown
from ...options import Options
from ..names import ANNOTATION_FIELDS, ANNOTATION_NAMES
from ..rows import plain

Document = dict[Any, Any]  # with the fields of `names`, and whatever else the example had
CHOSEN = "\0chosen"  # a document's key that says whether one of `Role.chosen` was found
GENERATED = "\0generated"  # its key for the `Answer`, if it is what a model wrote
UNANSWERED = "\0unanswered"  # true if it was rejected, cancelled or never annotated
GAP = "\0gap"  # true if there is no answer, as pandas says with NaN
READ_FROM = "\0read from"  # the field that was read, where a row may hold either side
SYMMETRIC = "\0symmetric"  # the relation labels that its format declares to have no direction
UNSCORED = "\0unscored"  # the kinds of annotation that it had, and that no score covers
FROM_TAGS = "\0from tags"  # true if its entities were read from layers of tags
OUTSIDE = "\0outside"  # true if a table's chosen column of labels has an O
PARTLY_ANNOTATED = "\0partly"  # true if it says that some tokens were not annotated
MARKS = frozenset(
    (PARTLY_ANNOTATED, GENERATED, UNANSWERED, READ_FROM, SYMMETRIC, UNSCORED, FROM_TAGS, OUTSIDE)
)


@cache
def field_option(side: str) -> str:
    """The option that names the field of a side's annotations."""
    return f"{side.removesuffix('s')}_field"


class Unreadable(ValueError):
    """What is wrong with an example, and the cure. The reader adds the place."""


@dataclass
class Role:
    """How an example is being read. One role serves a run of examples."""

    side: str  # "predictions" or "references"
    chosen: tuple[str, ...]  # the fields that the user said hold this side's annotations
    options: Options
    # For predictions: what gives all references in the one form, and which one is this example's.
    references: Callable[[], Sequence[Document]] | None = None
    position: int = 0

    @property
    def reference(self) -> Document:
        return self.references()[self.position] if self.references else {}

    @property
    def option(self) -> str:
        """The name of the option that gave `chosen`."""
        return field_option(self.side)

    @cached_property
    def shift(self) -> int:
        """What to add to an inclusive end. If the user said it is one, the reader adds the 1."""
        return 0 if self.options.has_inclusive_ends(self.side) else 1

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


@dataclass(frozen=True)
class Tool(Adapter):
    """The rows of one tool. Fields that the user chose are looked up in what `convert` returns,
    so it leaves those under their own names."""

    hints: frozenset[str] = frozenset()  # each of its rows has one of these keys, or of `keys`
    gold_fields: tuple[str, ...] = ()  # where a row can hold both sides
    predicted_fields: tuple[str, ...] = ()
    # Where it writes a row for each annotation: who made one, and the key that names its task.
    annotator: Callable[[Document], str | None] | None = None
    task_key: str = ""


def by_annotator(found: Document, annotator: str | None, row: Document, role: Role) -> Document:
    """A row's annotations, under its annotator's name if the user chose by that."""
    if annotator in role.chosen:
        return {annotator: found}
    if annotator and role.chosen and not {*found, *row}.intersection(role.chosen):
        return {UNANSWERED: True}  # the chosen annotator did not make this row
    return found


def listed_rows(group: Any, key: str, is_required: bool = False) -> list[Any]:
    """A list's items, also from the dict of lists that `datasets` makes, which has `key`."""
    if type(group) is list:
        return group
    group = plain(group)
    if isinstance(group, (list, tuple)):
        return list(group)
    if isinstance(group, dict) and isinstance(plain(group.get(key)), list):
        columns = {name: plain(cells) for name, cells in group.items()}
        if all(isinstance(cells, list) for cells in columns.values()):
            return [dict(zip(columns, cells)) for cells in zip(*columns.values())]
    if is_required and group is not None:
        raise Unreadable(f"expected a list, not {shown(group)}.")
    return []


def without(example: Mapping[Any, Any], *names: str) -> Document:
    return {name: value for name, value in example.items() if name not in names}


def has_annotations(example: Mapping[Any, Any]) -> bool:
    """Whether annotations stand under a known name, even if there are none in the list."""
    return any(example[name] is not None for name in ANNOTATION_NAMES.intersection(example))
