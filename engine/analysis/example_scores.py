"""Score each example as if it stood alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import objects
from ..counts import Counts, add_up
from ..scorer import Scorer
from ..scores import Scores, in_percent
from ..tasks.task import AnyTask, Purpose
from .ledger import Ledger, build_ledger


class Tallied(NamedTuple):
    """Examples that were matched and counted, and not yet reviewed."""

    ids: list[Any]
    counts: Counts  # of all of them
    ledger: Ledger


def tally_examples(examples: AnyTask, scorer: Scorer) -> Tallied:
    """Count as `compute` does, and keep what each example added."""
    matching = examples.match(scorer.options)
    tallies = list(map(examples.count, matching.parts))
    counts = add_up(matching.labels, tallies, matching.survey)
    return Tallied(examples.ids(), counts, build_ledger(counts, tallies, examples.size))


def score_each_example(predictions: Any, references: Any, scorer: Scorer) -> pd.DataFrame:
    """The frame of `metric.per_example`."""
    examples = scorer.task(Purpose.SCORE)
    examples.add(predictions, references, scorer.options)
    with examples.locating():
        ids, counts, ledger = tally_examples(examples, scorer)
        scorer.task.review(counts, scorer.options)
    return example_frame(ledger, ids, scorer)


def example_frame(ledger: Ledger, ids: list[Any], scorer: Scorer) -> pd.DataFrame:
    """A row of scores for each example, under its id or else its position."""
    columns = for_each_example(ledger, scorer, lambda counts: lone_scores(counts, scorer))
    index = pd.RangeIndex(len(ids), name="example")
    if any(key is not None for key in ids):
        index = pd.Index(objects(ids), dtype=object, name="id")
    return pd.DataFrame(columns, index, copy=False)


def for_each_example(ledger: Ledger, scorer: Scorer, score: Callable[[Counts], Scores]) -> Scores:
    """Call `score` on some examples' counts at a time, and join what it returns."""
    packed = ledger.packed(scorer.task.is_scored_by_name)
    parts = list(map(score, packed.column_counts()))
    parts = parts or [score(packed.counts(packed.matrix.toarray()))]  # no rows, but the columns
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def lone_scores(counts: Counts, scorer: Scorer) -> Scores:
    """The scores of single examples. Those of items are 0 / 0 for a right empty answer, and so 1.

    Scores of the answer as a whole, such as `schema_validity`, keep their values.
    """
    scores = scorer.rates(counts)
    is_right = scorer.task.is_right_and_empty(counts)
    subjects = tuple(f"{subject}_" for subject in scorer.task.subjects)
    for key, values in scores.items():
        is_of_items = key.removeprefix("weighted_").startswith(subjects) or key.endswith(
            ("_precision", "_recall", "_f1", "_fbeta")
        )
        if is_of_items and values.dtype.kind == "f":
            scores[key] = np.where(is_right, 1.0, values)
    return in_percent(scores, scorer.options)
