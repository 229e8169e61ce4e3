"""What a tool or a benchmark does differently from the usual form of a document."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ....errors import Unreadable, shown
from ....reading.answers.text import Answer
from ....reading.findings import Found
from ....reading.values import plain, rows_of_columns
from ..read.document import Document, Note, Seen, noted

type Row = dict[Any, Any]

NOTES = ("notes",)  # a key that no user's row has, for the findings of whatever made a row
UNANSWERED = noted(Seen.UNANSWERED)
BY_LINES = Note(())  # marks an example whose offsets count the lines of a file


@dataclass
class RowRequest:
    """How a row is being read."""

    side: str
    chosen: tuple[str, ...]  # the fields that the user said hold this side's annotations
    gold: Document | None  # the reference, if this is its prediction
    shares_file: bool  # whether one file holds both sides


@dataclass
class Rewritten:
    """A tool's row with its items in the usual form. It keeps the fields that were not used."""

    row: Row
    keys: dict[str, str | None] = field(default_factory=dict)  # where its roles now stand
    notes: list[Note] = field(default_factory=list)
    is_choice_made: bool = False  # whether `RowRequest.chosen` has been applied
    is_unanswered: bool = False  # whether it was rejected, cancelled or never annotated
    answer: Answer | None = None  # if its items are what a model wrote
    kept: Any = None  # of a reference: what its prediction may look up


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    marks: tuple[tuple[str, ...], ...]  # a row has all keys of one of these
    keys: Mapping[str, str | None] = field(default_factory=dict)  # as in `keys=`
    unit: str | None = None  # of its offsets
    has_inclusive_ends: bool | None = None  # None leaves it to the option
    fits: Callable[[Row], object] | None = None  # by default, if no mark is None
    rewrite: Callable[[Row, RowRequest], Rewritten] | None = None
    # Corrects the offsets that were read. It gets the reference, and the unit that the user stated.
    settle: Callable[[Document, Document | None, str | None], None] | None = None
    # Where a tool writes a row for each annotation: who made one, and the key that names its task.
    annotator: Callable[[Row], str | None] | None = None
    task_key: str = ""
    further_notes: tuple[Note, ...] = ()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (noted(Found.SHAPE, self.name), *self.further_notes) if self.name else ()

    def may_fit(self, names: Collection[Any]) -> bool:
        return any(all(name in names for name in mark) for mark in self.marks)


PLAIN = Layout("", ())


def layout_of(row: Row, layouts: tuple[Layout, ...]) -> Layout:
    """The first of the layouts that a row's keys allow, and that its own content fits."""
    for layout in layouts:
        if (
            layout.fits(row)
            if layout.fits
            else layout.may_fit([k for k in row if row[k] is not None])
        ):
            return layout
    return PLAIN


def listed_rows(group: Any, is_required: bool = False) -> list[Any]:
    """A list's items, also from the dict of lists that `datasets` makes."""
    if type(group) is list:
        return group
    if isinstance(group := plain(group), (list, tuple)):
        return list(group)
    if (rows := rows_of_columns(group)) is None and is_required and group is not None:
        raise Unreadable(f"expected a list, not {shown(group)}.")
    return rows or []


def first_row(group: Any) -> Any:
    rows = group if type(group) is list else listed_rows(group)
    return rows[0] if rows else None


def side_note(request: RowRequest, name: str, is_for_predictions: bool) -> list[Note]:
    """Among rows that hold both sides, one that lacks its predictions would be its own gold."""
    if request.side == "references" or request.chosen:
        return []
    return [noted(Seen.OWN_FIELD if is_for_predictions else Seen.GOLD_FIELD, name)]


def by_annotator(rewritten: Rewritten, annotator: str | None, request: RowRequest) -> Rewritten:
    """Apply the user's choice, if it is of an annotator."""
    if annotator in request.chosen:
        rewritten.is_choice_made = True
    elif annotator and request.chosen and rewritten.row.keys().isdisjoint(request.chosen):
        rewritten.is_unanswered = True  # the chosen annotator did not make this row
    return rewritten
