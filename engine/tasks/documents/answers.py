"""What the tasks on spans count of a model's answers as wholes."""

import numpy as np

from ...arrays import Array
from ...counts import Counts, Tallies, Tally
from ...reading.answers.requests import FAILED_REQUESTS, request_scores
from ...reading.findings import Found
from ...scores import Scores, ratio
from .columns import Batch


def answer_tallies(batch: Batch) -> Tallies:
    answers = batch.predicted.answers
    weights = {"examples": np.ones(len(batch))}
    if Found.ANSWER in batch.survey:
        weights["unparsed"] = np.array([bool(a and a.failure) for a in answers], float)
    if Found.REQUEST in batch.survey:
        weights[FAILED_REQUESTS] = np.array(
            [bool(a and a.is_failed_request) for a in answers], float
        )
    if not all(is_given := batch.predicted.is_given):
        weights["unanswered"] = 1.0 - np.array(is_given)
    return {name: Tally.per_example(weight, batch.first) for name, weight in weights.items()}


def failed_answers(counts: Counts) -> Array:
    return counts.overall("unparsed") + counts.overall("unanswered")


def answer_scores(counts: Counts) -> Scores:
    if Found.ANSWER not in counts.survey:
        return {}
    examples = counts.overall("examples")
    return {"json_validity": ratio(examples - failed_answers(counts), examples)} | request_scores(
        counts
    )
