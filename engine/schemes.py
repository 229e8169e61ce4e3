"""The table of schemes: the ways to give credit, each with a precision, a recall and an F1."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scheme:
    key: str  # its scores are `<key>_precision`, `<key>_recall` and `<key>_f1`
    title: str
    subject: str  # what is counted, such as "entity": the counts are `<subject>_<kind>`
    credit: Mapping[str, float]  # for each kind of pair that the matcher makes
    needs_offsets: bool = False
    uses_labels: bool = True  # if not, it has no lines for each label
    recall_kind: str | None = None  # where recall has a credit of its own
    parts: tuple[str, ...] = ()  # if it compares sets of keys: what a key is made of
    label_part: str = ""  # the one of those that is the label


def key_scheme(key: str, title: str, parts: tuple[str, ...], label_part: str = "") -> Scheme:
    """A scheme that compares sets of keys within each example. See `pairing/key_sets.py`."""
    return Scheme(
        key,
        title,
        key,
        {"correct": 1},
        uses_labels=bool(label_part),
        parts=parts,
        label_part=label_part,
    )


# The first scheme of each subject is its strict one.
SCHEMES = (
    Scheme("entity_strict", "Entities, strict", "entity", {"correct": 1}),
    Scheme(
        "entity_exact",
        "Entities, exact",
        "entity",
        {"correct": 1, "wrong_type": 1},
        uses_labels=False,
    ),
    Scheme(
        "entity_partial",
        "Entities, partial",
        "entity",
        {"correct": 1, "wrong_type": 1, "wrong_boundary": 0.5},
        needs_offsets=True,
        uses_labels=False,
    ),
    Scheme("entity_type", "Entities, type", "entity", {"type": 1}, needs_offsets=True),
    Scheme("relation", "Relations, strict", "relation", {"correct": 1}),
    Scheme(
        "relation_boundary",
        "Relations, boundaries",
        "relation",
        {"correct": 1, "wrong_argument_type": 1},
    ),
    Scheme(
        "relation_overlap", "Relations, overlap", "relation", {"overlap": 1}, needs_offsets=True
    ),
    Scheme("character", "Characters", "character", {"correct": 1}, uses_labels=False),
    Scheme("field", "Fields", "field", {"correct": 1}),
    Scheme("row", "Rows", "row", {"correct": 1}, uses_labels=False),
    Scheme("mention", "Mentions", "mention", {"correct": 1}),
    Scheme("muc", "MUC", "muc", {"correct": 1}),
    Scheme("bcubed", "B-cubed", "bcubed", {"correct": 1}, recall_kind="found"),
    Scheme("ceafm", "CEAF-m", "ceafm", {"correct": 1}),
    Scheme("ceafe", "CEAF-e", "ceafe", {"correct": 1}),
    Scheme("blanc", "BLANC", "blanc", {}),  # a mean of two, which its task works out
    Scheme("lea", "LEA", "lea", {"correct": 1}, recall_kind="found"),
)


def schemes_of(*subjects: str) -> tuple[Scheme, ...]:
    """The subjects' schemes, in the order of the subjects."""
    return tuple(scheme for name in subjects for scheme in SCHEMES if scheme.subject == name)
