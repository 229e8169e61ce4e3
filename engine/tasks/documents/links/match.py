"""Count and explain a batch's links, as sets of keys."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....arrays import Array, encode, first_rows, integers, objects, ranges
from ....counts import Tallies
from ....pairing.key_sets import KeyedItems, key_set_tallies, pair_by_keys
from ....reading.values import joined
from ....schemes import key_scheme
from ..match.spans import Spans, reaches

LINK, LINK_OR_NIL, CONCEPTS = LINK_SCHEMES = (
    key_scheme("link", "Links", ("span", "ids")),
    key_scheme("link_or_nil", "Links or NIL", ("span", "ids")),
    key_scheme("concept", "Concepts", ("id", "label"), "label"),
)


class LinkTable:
    """The distinct sets of ids. The first is the empty one, which is NIL."""

    def __init__(self, links: list[tuple[str, ...] | None]) -> None:
        """`links` has the ids of each label that was read."""
        codes, self.sets = encode([(), *(own or () for own in links)])
        self.of_entity = codes[1:]
        self.sizes = integers(list(map(len, self.sets)))
        self.members = encode(joined(self.sets))[0]  # the sets' ids, end to end
        self.is_in_gold = False  # whether some gold entity has an id
        self.unlabelled: int | None = None  # the label that all get, if the gold has none


@dataclass
class MatchedLinks:
    table: LinkTable
    mentions: KeyedItems


def match_links(
    spans: Spans, table: LinkTable, ignored: Array, threshold: float | None
) -> MatchedLinks:
    sides = [side.mentions.entities for side in (spans.predicted, spans.gold)]
    unit = np.concatenate([spans.predicted.of_entities, spans.gold.of_entities])
    ids = np.concatenate(
        [np.zeros(len(own.label), np.int64) if own.link is None else own.link for own in sides]
    )
    is_kept = ~ignored[label := spans.label[unit]]
    if threshold is not None:
        is_kept &= reaches(np.concatenate([own.score for own in sides]), threshold)
    if table.unlabelled is not None:
        label = np.full(len(unit), table.unlabelled)
    is_gold = np.arange(len(unit)) >= len(sides[0].label)
    parts = {"span": spans.span[unit], "ids": ids, "label": label}
    return MatchedLinks(table, KeyedItems(spans.example[unit], is_gold, parts).where(is_kept))


def link_tallies(links: MatchedLinks, first: int) -> Tallies:
    mentions, table = links.mentions, links.table
    ids = mentions.parts["ids"]
    sizes = table.sizes[ids]
    parts = {
        "id": table.members[ranges(first_rows(table.sizes)[ids], sizes)],
        "label": mentions.parts["label"].repeat(sizes),
    }
    concepts = KeyedItems(mentions.example.repeat(sizes), mentions.is_gold.repeat(sizes), parts)
    return (
        key_set_tallies(LINK, mentions.where(ids > 0), first)
        | key_set_tallies(LINK_OR_NIL, mentions, first)
        | key_set_tallies(CONCEPTS, concepts, first)
    )


def link_outcomes(links: MatchedLinks) -> Iterator[tuple[str, dict[str, tuple[Array, Array]]]]:
    """By kind and side: the units of the mentions, and their ids as text."""
    mentions, ids = links.mentions, links.mentions.parts["ids"]
    paired, left = pair_by_keys(mentions, {"correct": ("span", "ids"), "other": ("span",)})
    other = paired["other"]
    has_nil = (ids[other.predicted] == 0) | (ids[other.gold] == 0)
    kinds = {
        "correct": paired["correct"]._asdict(),
        "wrong_id": other.where(~has_nil)._asdict(),
        "wrong_nil": other.where(has_nil)._asdict(),
        "missed_mention": {"gold": left.gold},
    }
    names = objects([" | ".join(own) or "NIL" for own in links.table.sets])
    for kind, sides in kinds.items():
        yield (
            kind,
            {
                side: (mentions.parts["span"][rows], names[ids[rows]])
                for side, rows in sides.items()
            },
        )
