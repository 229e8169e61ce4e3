"""ANLS* (Peer et al. 2024, arXiv:2402.03848): partial credit for values that are nearly right.

Comparing two values gives a credit and a length, and a record's score is their ratio. Against gold
{"a": "Hello", "b": ["x", "y"]}, the prediction {"a": "hallo", "b": ["y"], "c": 1} has the credit
0.8 + 1 + 0 and the length 1 + 2 + 1, so it scores 0.45.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Array
from ..errors import Place
from ..inputs.choices import ONE_OF
from ..inputs.json_values import Unparsed

MAX_GRADED_PAIRS = 5_000_000
_LEAST_SIMILARITY = 0.5
_BLANKS = (None, "", [], {})

Grade = tuple[float, float]  # the credit, and the length that it is out of


def anls_stars(pairs: Iterable[tuple[Any, Any]], place: Place) -> Array:
    """The score of each (gold, predicted) pair of records, from 0 to 1."""
    try:
        from rapidfuzz.distance import Levenshtein
    except ImportError:
        raise ImportError("graded=True needs RapidFuzz: pip install rapidfuzz") from None

    grader, scores = _Grader(Levenshtein.distance), []
    for example, (gold, predicted) in enumerate(pairs):
        # The limit looks at the gold alone, so that nothing a model writes can stop a run.
        if (work := _pairs_within([gold])) > MAX_GRADED_PAIRS:
            raise place.error(
                example,
                f"ANLS* compares each item of a list with every other, here {work:,} pairs of "
                f"values. The limit is {MAX_GRADED_PAIRS:,}. Split the record, or omit graded.",
            )
        if isinstance(predicted, Unparsed):
            predicted = predicted.value
        scores.append(0 if predicted is None else _share(grader.grade(gold, predicted)))
    return np.array(scores, float)


def _pairs_within(values: list[Any]) -> int:
    """The comparisons that these values of one path need, if the prediction has as many."""
    by_step: dict[str | None, list[Any]] = defaultdict(list)
    for value in values:
        if type(value) is dict:
            for key, item in value.items():
                by_step[key].append(item)
        elif type(value) is list:
            by_step[None] += value
    return len(values) ** 2 + sum(map(_pairs_within, by_step.values()))


def _share(grade: Grade) -> float:
    credit, length = grade
    return credit / length if length else 1.0


def _accepted(gold: dict[str, Any]) -> list[Any] | None:
    choices = gold.get(ONE_OF)
    return choices if type(choices) is list and choices else None


def _leaf_count(value: Any, is_gold: bool) -> int:
    if type(value) is dict:
        if is_gold and (choices := _accepted(value)):
            return max(_leaf_count(choice, is_gold) for choice in choices)
        value = value.values()
    elif type(value) is not list:
        return 1
    return sum([_leaf_count(item, is_gold) for item in value])


class _Grader:
    def __init__(self, edit_distance: Callable[[str, str], int]) -> None:
        self._edit_distance = edit_distance

    def grade(self, gold: Any, predicted: Any) -> Grade:
        kind, predicted_kind = type(gold), type(predicted)
        if kind is dict:
            if choices := _accepted(gold):
                return self._best_choice(choices, predicted)
            if predicted_kind is dict:
                return self._objects(gold, predicted)
        elif kind is list:
            if predicted_kind is list:
                return self._lists(gold, predicted)
        elif gold is None:
            if predicted in _BLANKS:
                return 1, 1
        elif predicted is None:
            return 0, 1
        elif predicted_kind is not dict and predicted_kind is not list:
            return self._similarity(str(gold), str(predicted)), 1
        return 0, max(_leaf_count(gold, True), _leaf_count(predicted, False))

    def _similarity(self, gold: str, predicted: str) -> float:
        gold, predicted = " ".join(gold.lower().split()), " ".join(predicted.lower().split())
        if gold == predicted:
            return 1
        similarity = 1 - self._edit_distance(gold, predicted) / max(len(gold), len(predicted))
        return similarity if similarity >= _LEAST_SIMILARITY else 0

    def _best_choice(self, choices: list[Any], predicted: Any) -> Grade:
        return max((self.grade(choice, predicted) for choice in choices), key=_share)

    def _objects(self, gold: dict[str, Any], predicted: dict[str, Any]) -> Grade:
        credit = length = 0
        for key, value in gold.items():
            earned, out_of = self.grade(value, predicted.get(key))
            credit += earned
            length += out_of
        for key in predicted.keys() - gold.keys():
            length += _leaf_count(predicted[key], False) or 1
        return credit, length

    def _lists(self, gold: list[Any], predicted: list[Any]) -> Grade:
        """Pair the items for the highest sum of their scores. One left over adds its length."""
        if len(gold) == len(predicted) == 1:
            return self.grade(gold[0], predicted[0])
        gold_sizes = [_leaf_count(item, True) for item in gold]
        predicted_sizes = [_leaf_count(item, False) for item in predicted]
        unpaired_length = sum(gold_sizes) + sum(predicted_sizes)
        if not gold or not predicted:
            return 0, unpaired_length
        grades = np.empty((len(gold), len(predicted), 2))
        for row, item in enumerate(gold):
            grades[row] = [self.grade(item, other) for other in predicted]
        credits, lengths = grades[..., 0], grades[..., 1]
        shares = np.where(lengths, credits / np.maximum(lengths, 1), 1)
        saved = np.add.outer(gold_sizes, predicted_sizes) - lengths
        # Ties go to wholly right pairs, then the shortest length, then the most credit. So the
        # order of the items has no effect.
        worth = shares + 1e-7 * (shares == 1) + 1e-10 * saved + 1e-13 * credits
        pairs = linear_sum_assignment(worth, maximize=True)
        return float(credits[pairs].sum()), unpaired_length - float(saved[pairs].sum())
