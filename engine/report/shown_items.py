"""A row of `outcomes` in the form that the viewer works with."""

from typing import Any, NamedTuple

from ..outcomes import Kind
from ..tasks.task import AnyTask
from .passages import Passage, Stretch

# Every state has a sign and a border of its own, so that none depends on colour. No sign is an
# operator, which would read as part of a formula.
SIGNS = {"right": "✓", "near": "◐", "false": "✕", "absent": "○"}
# Their labels name a cluster, and mean something only within one side of one example.
CLUSTER_SUBJECTS = ("mention", "cluster")


class ShownSide(NamedTuple):
    """What gold, or the prediction, says of an item."""

    name: str  # "gold" or "predicted"
    label: str | None
    text: str | None
    # Where it is in the passage: a relation has two mentions, and a mention may have fragments.
    mentions: list[list[Stretch]]

    def mention_key(self, mention: list[Stretch]) -> str:
        """The name by which a row lights a mention in this side's text."""
        return self.name[0] + "".join(f"-{start}-{end}" for start, end in mention)

    def cluster_key(self) -> str:
        return f"{self.name[0]}-{self.label}"


class ShownItem(NamedTuple):
    """A pair, or an item that was left over."""

    subject: str
    kind: str
    meaning: str
    state: str
    sides: tuple[ShownSide, ShownSide]  # gold first
    cause: str | None  # how a relation's arguments differ
    row: str | None  # of a record's list, or an event
    is_linking: bool  # whether it joins mentions, or says more of one, and so has a row and no mark
    is_sought: bool  # whether it is an item that a filter asks for

    def rank(self) -> int:
        """Lower for what is to be seen first: errors, and of those the ones with a partner."""
        if self.is_sought or self.subject == "cluster":  # one of these explains many mentions
            return 0 if self.is_sought else 1
        return {"near": 2, "false": 3, "absent": 3, "right": 4}[self.state]

    def stretches(self) -> list[Stretch]:
        return [stretch for side in self.sides for mention in side.mentions for stretch in mention]


def shown_item(
    row: dict[str, Any], task: type[AnyTask], passage: Passage | None, is_sought: bool
) -> ShownItem:
    gold, predicted = (
        ShownSide(side, row[f"{side}_label"], row[f"{side}_text"], _located(row, side, passage))
        for side in ("gold", "predicted")
    )
    sides, cause, place = (gold, predicted), row["cause"], row["row"]
    name, is_linking = row["kind"], row["task"] in task.linking_subjects
    kind = task.kinds[name]
    if name == "correct" and cause:  # right in itself, but the cause of an error elsewhere
        name, kind, cause = cause, Kind(cause, "near"), None
    return ShownItem(row["task"], name, *kind, sides, cause, place, is_linking, is_sought)


def _located(row: dict[str, Any], side: str, passage: Passage | None) -> list[list[Stretch]]:
    mentions = []
    for part in (side, f"{side}_tail"):
        if passage is not None and row[f"{part}_start"] is not None:
            extent = (row[f"{part}_start"], row[f"{part}_end"])
            found = [passage.locate(*piece) for piece in row.get(f"{part}_fragments") or [extent]]
            if None not in found:
                mentions.append(found)
    return mentions
