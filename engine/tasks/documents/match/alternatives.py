"""Pair predictions with gold items of which each accepts one of several units.

Equal units no longer pair off by themselves, so each scheme gets its own best pairing.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....arrays import Array, first_rows, integers, mask, owners, ranges, run_starts, sort_order
from ....pairing.pairs import Match, Pairs, most_pairs, refuse_crowding
from ....pairing.weighted import heaviest_pairs
from ....reading.values import joined
from ....schemes import Scheme, schemes_of


class Choices(NamedTuple):
    """A row for each unit that a gold item accepts."""

    item: Array  # any number that is the same for the rows of one item
    unit: Array


def match_choices(
    subject: str,
    match: Match,
    choices: Choices,
    candidates: Pairs,
    kinds: Mapping[str, Array],
    preferred: Array | None = None,
) -> Match:
    """Give each distinct gold item a unit of its own, after all others, and pair those.

    `candidates` are the predicted and the accepted units that overlap, and `kinds` marks for each
    kind of pair those that would make one. An item is shown as the unit that was right, else as
    one of the `preferred`, else as its first.
    """
    item, unit = _distinct_items(choices)
    size, items = len(match.label), item.max(initial=-1) + 1
    # Each candidate stands for one with each item that accepts its unit.
    order, accepting = sort_order(unit), np.bincount(unit, minlength=size)
    copies = accepting[candidates.gold]
    refuse_crowding(copies.sum())
    gold = item[order][ranges(first_rows(accepting)[candidates.gold], copies)] + size
    candidates = Pairs(candidates.predicted.repeat(copies), gold)
    kinds = {kind: marked.repeat(copies) for kind, marked in kinds.items()}

    # The more confident prediction wins a contest, so every threshold keeps a best pairing.
    rank = np.unique(match.score, return_inverse=True)[1][candidates.predicted] + 1
    correct = heaviest_pairs(candidates, rank * kinds["correct"])[0]
    origin = np.append(np.arange(size), unit[run_starts(item)])
    if preferred is not None:
        is_preferred = mask(size, preferred)[unit]
        origin[size + item[is_preferred]] = unit[is_preferred]
    origin[correct.gold] = correct.predicted
    chosen = Match(
        match.example[origin],
        match.label[origin],
        match.score[origin],
        match.predicted,
        np.arange(size, size + items),
        {"correct": correct},
        origin,
        accepted=(size + item, unit),
    )
    for scheme in schemes_of(subject):
        if scheme.credit.keys() <= kinds.keys():
            _pair_for(scheme, chosen, candidates, kinds)
    return chosen


def _distinct_items(choices: Choices) -> tuple[Array, Array]:
    """Number the distinct sets of units in their order, so the input's order does not matter."""
    accepted = defaultdict(set)
    for item, unit in zip(choices.item.tolist(), choices.unit.tolist()):
        accepted[item].add(unit)
    items = sorted({tuple(sorted(units)) for units in accepted.values()})
    return owners(integers(list(map(len, items)))), integers(joined(items))


def _pair_for(scheme: Scheme, match: Match, candidates: Pairs, kinds: Mapping[str, Array]) -> None:
    """Pair kind after kind, as errors are explained. Then add what the best pairing earns more."""
    made: list[Pairs] = []
    for kind in scheme.credit:
        if kind not in match.pairs:
            is_free = kinds[kind].copy()
            for pairs in made:
                for used, units in zip(pairs, candidates):
                    is_free &= ~mask(len(match.label), used)[units]
            match.pairs[kind] = most_pairs(candidates.where(is_free))
        made.append(match.pairs[kind])
    if len(made) > 1:
        credit = np.add.reduce([weight * kinds[kind] for kind, weight in scheme.credit.items()])
        best, earned = heaviest_pairs(candidates, credit)
        given = [np.full(len(p.gold), -weight) for p, weight in zip(made, scheme.credit.values())]
        units = np.concatenate([pairs.predicted for pairs in (best, *made)])
        match.regained[scheme.key] = (units, np.concatenate([earned, *given]))
