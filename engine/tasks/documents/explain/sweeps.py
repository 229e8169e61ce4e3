"""What every confidence threshold would do, from one sweep over the predictions."""

import numpy as np

from ....arrays import Array, distinct, mask, pack, run_starts
from ....outcomes import Sweep
from ....pairing.pairs import Match
from ..match.batch_matcher import MatchedBatch

_FORWARD, _BACKWARD, _EITHER = range(3)


def sweep_batch(part: MatchedBatch) -> list[Sweep]:
    """The sweep of the entities, and that of the relations if there are any."""
    spans = part.spans
    span = spans.span[part.entities.original(np.arange(len(part.entities.label)))]
    sweeps = [_sweep("entity", part.entities, span, np.full(len(span), _FORWARD))]
    if part.coverage:
        sweeps[0] = sweeps[0]._replace(safe_thresholds=part.coverage.safe_thresholds())
    if triples := part.triples:
        head, tail = triples.head, triples.tail
        arguments = distinct(pack(np.minimum(head, tail), np.maximum(head, tail)))[0]
        way = np.where(triples.symmetric, _EITHER, np.where(head > tail, _BACKWARD, _FORWARD))
        sweeps.append(_sweep("relation", triples.match, arguments, way))
    return sweeps


def _sweep(subject: str, match: Match, group: Array, way: Array) -> Sweep:
    """For each prediction: its score, and what admitting it adds to hits and to type errors.

    A type error pairs a wrong prediction with a gold item of its group (the same span, or the
    same two arguments) that is still open, and that does not point the other way.

    If gold has one span as LOC, and it is predicted as ORG (0.9) and LOC (0.6), then hits are
    [0, 1] and type errors [1, -1]: the right answer takes the gold item from the wrong one.
    """
    size = len(match.label)
    units = match.predicted[np.lexsort([-match.score[match.predicted], group[match.predicted]])]
    hit = mask(size, match.pairs["correct"].predicted)[units]
    starts = run_starts(group[units])
    first = np.maximum.accumulate(np.arange(len(units)) * starts)

    def so_far(marked: Array) -> Array:
        running = marked.cumsum()
        return running - (running - marked)[first]

    wrong, still_open = [], []
    for direction in (_FORWARD, _BACKWARD, _EITHER):
        gold = np.bincount(group[match.gold[way[match.gold] == direction]], minlength=size)
        wrong.append(so_far(~hit & (way[units] == direction)))
        still_open.append(gold[group[units]] - so_far(hit & (way[units] == direction)))
    directed = sum(np.minimum(wrong[d], still_open[d]) for d in (_FORWARD, _BACKWARD))
    limits = [sum(wrong), sum(still_open), directed + wrong[_EITHER] + still_open[_EITHER]]
    type_errors = np.minimum.reduce(limits)
    added = type_errors - np.roll(type_errors, 1) * ~starts
    return Sweep(subject, match.score[units], hit, added, len(match.gold))
