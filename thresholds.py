"""The strict scores at every confidence threshold, from one sweep over the predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .arrays import Array, distinct, mask, pack, run_starts
from .judging import Judgement
from .pairing import Match
from .scores import precision_recall_f1

COLUMNS = [
    *("task", "threshold", "true_positives", "false_positives", "false_negatives", "type_errors"),
    *("precision", "recall", "f1"),
]
_FORWARD, _BACKWARD, _EITHER = range(3)


def threshold_table(judgements: Sequence[Judgement], percent: bool) -> pd.DataFrame:
    steps: dict[str, list[tuple[Array, Array, Array]]] = {"entity": [], "relation": []}
    gold = {"entity": 0, "relation": 0}
    for judgement in judgements:
        spans = judgement.spans
        steps["entity"].append(
            _steps(judgement.entities, spans.span, np.full(len(spans), _FORWARD))
        )
        gold["entity"] += len(judgement.entities.gold)
        if triples := judgement.triples:
            head, tail = triples.head, triples.tail
            arguments = distinct(pack(np.minimum(head, tail), np.maximum(head, tail)))[0]
            way = np.where(triples.symmetric, _EITHER, np.where(head > tail, _BACKWARD, _FORWARD))
            steps["relation"].append(_steps(triples.match, arguments, way))
            gold["relation"] += len(triples.match.gold)
    tables = [_table(task, found, gold[task], percent) for task, found in steps.items() if found]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def _steps(match: Match, group: Array, way: Array) -> tuple[Array, Array, Array]:
    """For each prediction: its score, and what admitting it adds to hits and to type errors.

    A type error pairs a wrong prediction with a gold item of its group (the same span, or the
    same two arguments) that is still open, and that does not point the other way.
    """
    size = len(match.label)
    units = match.predicted[np.lexsort([-match.score[match.predicted], group[match.predicted]])]
    hit = mask(size, match.gold)[units]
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
    return match.score[units], hit, type_errors - np.roll(type_errors, 1) * ~starts


def _table(
    task: str, steps: list[tuple[Array, Array, Array]], gold: int, percent: bool
) -> pd.DataFrame:
    score, hits, type_errors = map(np.concatenate, zip(*steps))
    order = score.argsort()
    score = score[order]
    rows = (run_starts(score) & np.isfinite(score)).nonzero()[0]
    hits, type_errors = (values[order][::-1].cumsum()[::-1][rows] for values in (hits, type_errors))
    predicted = len(score) - rows
    rates = precision_recall_f1(hits, predicted, np.full(len(rows), gold)).values()
    columns = [task, score[rows], hits, predicted - hits - type_errors, gold - hits - type_errors]
    columns += [type_errors, *(rate * 100 if percent else rate for rate in rates)]
    return pd.DataFrame(dict(zip(COLUMNS, columns)))
