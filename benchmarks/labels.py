"""A million relation labels from Python lists, against scikit-learn's micro and macro F1."""

import math
import random
from functools import partial

from sklearn.metrics import f1_score
from timing import duration, header, load, row, seconds

SIZE = 1_000_000
RELATIONS = [f"per:relation_{number}" for number in range(41)]


def labels() -> tuple[list[str], list[str]]:
    """Like TACRED: four in five have no relation, and most predictions are right."""
    generator = random.Random(0)
    draw = partial(generator.choices, ["no_relation", *RELATIONS], [164] + [1] * 41, k=SIZE)
    references = draw()
    pairs = zip(references, draw())
    return [gold if generator.random() < 0.7 else other for gold, other in pairs], references


def with_scikit_learn(predictions: list[str], references: list[str]) -> list[float]:
    score = partial(f1_score, references, predictions, labels=RELATIONS)
    return [float(score(average=average)) for average in ("micro", "macro")]


if __name__ == "__main__":
    predictions, references = labels()
    ours = partial(load("labels").compute, predictions=predictions, references=references)
    theirs = partial(with_scikit_learn, predictions, references)
    scores = ours()
    assert all(map(math.isclose, (scores["relation_f1"], scores["relation_macro_f1"]), theirs()))
    our_time, their_time = seconds(ours), seconds(theirs)
    header("Labels", "This metric", "scikit-learn", "Ratio")
    row(f"{SIZE:,}", duration(our_time), duration(their_time), f"{their_time / our_time:.0f}x")
