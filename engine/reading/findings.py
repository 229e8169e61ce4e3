"""What reading found on each side. Findings add up, so it does not matter how a side was split."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum, auto
from typing import Any

from ..errors import InputError, Place


class Found(StrEnum):
    """The kinds of finding that every task has. A task adds kinds of its own."""

    CONTAINER = auto()  # by its description: how many examples it gave
    NOUN = auto()  # what an example is called there
    DECODED = auto()  # the side came from files
    SHARED_FILE = auto()  # which hold the other side too
    PAIRED_BY = auto()
    OTHER_TEXT = auto()  # by a digest of a text that its partner does not share
    OTHER_KEY = auto()  # likewise, by the name and the value of a field such as `pmid`
    REORDERED = auto()  # by a field that is not read: the examples whose order it belies
    SHAPE = auto()  # of the examples
    READ = auto()  # by field
    UNREAD = auto()
    ANNOTATIONS_IN = auto()  # the fields that were scored
    OTHER_TASK = auto()  # by the field that holds such annotations
    ANSWER = auto()  # an example that is what a model wrote
    REQUEST = auto()  # a line of a batch, by why it failed; "" if it did not
    PYTHON_SPELLING = auto()  # answers that are not JSON for that reason
    AS_GIVEN = auto()  # no prediction may stop the run, as in a reward
    NAMED_LABEL = auto()  # a label or path that an option names, and that some side has


@dataclass(frozen=True)
class Finding:
    """How often something was found, and where first."""

    count: int
    side: str
    position: int | None
    place: str  # such as "references, example 3"
    remark: str  # what was seen there

    def error(self, message: str) -> InputError:
        return InputError(message, self.side, self.position)


@dataclass
class Findings:
    """One side's findings, by their kind and then by a detail, such as a field's name."""

    side: str
    by_kind: dict[str, dict[str, Finding]] = field(default_factory=dict)

    def note(
        self,
        kind: str,
        detail: str = "",
        count: int = 1,
        at: tuple[Place, int] | None = None,
        remark: str = "",
    ) -> None:
        """`at` is a run of examples, and the one in it that shows this."""
        position, place = (at[0].first + at[1], at[0].name(at[1])) if at else (None, self.side)
        self._add(kind, detail, Finding(count, self.side, position, place, remark))

    def note_all(self, kind: str, details: Iterable[str]) -> None:
        for detail in details:
            self.note(kind, detail)

    def _add(self, kind: str, detail: str, later: Finding) -> None:
        known = self.by_kind.setdefault(kind, {})
        if first := known.get(detail):
            total = first.count + later.count
            later = Finding(total, self.side, first.position, first.place, first.remark)
        known[detail] = later

    def __contains__(self, kind: str) -> bool:
        return kind in self.by_kind

    def details(self, kind: str) -> dict[str, Finding]:
        return self.by_kind.get(kind, {})

    def count(self, kind: str) -> int:
        return sum(finding.count for finding in self.details(kind).values())

    def first(self, kind: str) -> Finding | None:
        return next(iter(self.details(kind).values()), None)

    def extend(self, later: Findings) -> None:
        for kind, details in later.by_kind.items():
            for detail, finding in details.items():
                self._add(kind, detail, finding)


@dataclass
class Survey:
    """The findings of both sides."""

    predicted: Findings = field(default_factory=lambda: Findings("predictions"))
    gold: Findings = field(default_factory=lambda: Findings("references"))

    def sides(self) -> tuple[Findings, Findings]:
        return self.predicted, self.gold

    def __contains__(self, kind: str) -> bool:
        """Whether either side has such a finding."""
        return kind in self.predicted or kind in self.gold

    def as_rows(self) -> list[Any]:
        """For sending to another process as JSON."""
        return [
            (kind, detail, *astuple(finding))
            for found in self.sides()
            for kind, details in found.by_kind.items()
            for detail, finding in details.items()
        ]

    @staticmethod
    def of_rows(rows: list[Any]) -> Survey:
        survey = Survey()
        by_side = {found.side: found.by_kind for found in survey.sides()}
        for kind, detail, *parts in rows:
            finding = Finding(*parts)
            by_side[finding.side].setdefault(kind, {})[detail] = finding
        return survey


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """A new survey of several runs of examples, which are given in order."""
    merged = Survey()
    for survey in surveys:
        merged.predicted.extend(survey.predicted)
        merged.gold.extend(survey.gold)
    return merged
