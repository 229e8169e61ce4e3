"""Say what was read, and what was not."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import number_of
from .findings import Findings, Found

_MAX_LISTED_FIELDS = 20


@dataclass(frozen=True)
class SideReading:
    """What one side was read as."""

    shape: str  # such as "JSON Lines, doccano"
    read: list[str]  # fields; those of items as in "entity.start"
    unread: list[str]
    counts: dict[str, int]  # of the examples, and of the items that were scored

    @staticmethod
    def of(found: Findings, items: Mapping[str, int]) -> SideReading:
        shapes = [
            "; ".join(filter(None, found.details(kind))) for kind in (Found.CONTAINER, Found.SHAPE)
        ]
        read = sorted(found.details(Found.READ), key=lambda name: ("." in name, name))
        unread = sorted(found.details(Found.UNREAD).keys() - set(read))
        noun = next(iter(found.details(Found.NOUN)), "example")
        counts = {noun: found.count(Found.CONTAINER), **items}
        return SideReading(", ".join(filter(None, shapes)), read, unread, counts)

    def __str__(self) -> str:
        counts = ", ".join(number_of(size, noun) for noun, size in self.counts.items())
        fields = {"Read": self.read, "Not read": self.unread}
        listed = [f"{title}: {_listed(names)}" for title, names in fields.items() if names]
        return ". ".join([f"{self.shape}: {counts}", *listed])


@dataclass(frozen=True)
class Reading:
    """What `analysis.reading` holds."""

    task: str
    references: SideReading
    predictions: SideReading
    paired_by: str  # the name of an id, "text" or "position"

    def lines(self) -> dict[str, str]:
        return {
            "Gold": str(self.references),
            "Predictions": str(self.predictions),
            "Paired by": self.paired_by,
            "Task": self.task,
        }

    def __str__(self) -> str:
        return "\n".join(f"{title}: {line}" for title, line in self.lines().items())


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_LISTED_FIELDS
    return ", ".join(name[:60] for name in names[:_MAX_LISTED_FIELDS]) + f" and {more:,} more" * (
        more > 0
    )
