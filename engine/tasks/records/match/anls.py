"""ANLS* (Peer et al. 2024, arXiv:2402.03848): partial credit for values that are nearly right.

Comparing two values gives a credit and a length, and a record's score is their ratio. Against gold
{"a": "Hello", "b": ["x", "y"]}, the prediction {"a": "hallo", "b": ["y"], "c": 1} has the credit
0.8 + 1 + 0 and the length 1 + 2 + 1, so it scores 0.45.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ....arrays import Array, encode, first_rows, objects, owners
from ....errors import Place
from ....pairing.assignment import scipy_solver
from ..json_values import scored_value
from .value_table import (
    JSON_CHOICE,
    JSON_LEAF,
    JSON_LIST,
    JSON_NULL,
    JSON_OBJECT,
    ValueTable,
    value_table,
)

MAX_GRADED_PAIRS = 10_000_000
_GRADED_AT_ONCE = 200_000  # pairs; this bounds the memory
_LEAST_SIMILARITY = 0.5

type Grades = tuple[Array, Array]  # each pair's credit, and the length that it is out of


def anls_stars(pairs: Iterable[tuple[Any, Any]], place: Place) -> Array:
    """The score of each (gold, predicted) pair of records, from 0 to 1."""
    pairs = list(pairs)
    if not pairs:
        return np.zeros(0)
    gold = value_table([record for record, _ in pairs], has_choices=True)
    _check_grading_limit(gold, place)
    answers = [scored_value(answer) for _, answer in pairs]
    # The null after the last answer stands for every key that a prediction lacks.
    predicted = value_table([*answers, None], has_choices=False)
    rows = np.arange(len(pairs))
    grades = _Grader(gold, predicted, absent=len(pairs)).grade(rows, rows)
    return _shares(*grades) * (predicted.kind[rows] != JSON_NULL)


def _check_grading_limit(gold: ValueTable, place: Place) -> None:
    """The limit looks at the gold alone, so that nothing a model writes can stop a run."""
    for example in np.flatnonzero(np.bincount(gold.root) ** 2 > MAX_GRADED_PAIRS).tolist():
        if (work := _pairs_within([gold.value[example]])) > MAX_GRADED_PAIRS:
            raise place.error(
                example,
                f"ANLS* compares each item of a list with every other, here {work:,} pairs of "
                f"values. The limit is {MAX_GRADED_PAIRS:,}. Split the record, or omit graded.",
            )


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


def _shares(credit: Array, length: Array) -> Array:
    return np.where(length > 0, credit / np.maximum(length, 1), 1)


def _compared_texts(table: ValueTable) -> Array:
    """Each leaf as text, without case and with single spaces."""
    texts, is_leaf = np.full(len(table.kind), "", object), table.kind == JSON_LEAF
    leaves = table.value[is_leaf].tolist()
    texts[is_leaf] = objects([" ".join(str(leaf).lower().split()) for leaf in leaves])
    return texts


def _places(counts: Array) -> tuple[Array, Array]:
    """Each item's group, and its place in it: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    group = owners(counts)
    return group, np.arange(len(group)) - first_rows(counts)[group]


class _Grader:
    """Its methods grade many pairs at once. `golds[n]` and `answers[n]` are the rows of one."""

    def __init__(self, gold: ValueTable, predicted: ValueTable, absent: int) -> None:
        self._gold, self._predicted, self._absent = gold, predicted, absent
        self._gold_texts, self._predicted_texts = map(_compared_texts, (gold, predicted))
        codes, keys = encode(gold.key + predicted.key)
        self._gold_keys, self._key_count = codes[: len(gold.key)], len(keys)
        # One number for each parent and key, in order, to look predicted children up by.
        addresses = predicted.parent * len(keys) + codes[len(gold.key) :]
        self._addressed = addresses.argsort(kind="stable")
        self._addresses = addresses[self._addressed]
        # A key that only the prediction has costs its leaves, and at least 1.
        self._extra_length = np.maximum(predicted.leaf_count, 1)
        self._all_extra = np.bincount(predicted.parent + 1, self._extra_length, len(addresses) + 1)[
            1:
        ]

    def grade(self, golds: Array, answers: Array) -> Grades:
        gold, predicted = self._gold, self._predicted
        kind, predicted_kind = gold.kind[golds], predicted.kind[answers]
        inner_pairs = gold.child_count[golds] * np.maximum(predicted.child_count[answers], 1)
        if len(golds) > 1 and len(golds) + inner_pairs.sum() > _GRADED_AT_ONCE:
            halves = map(self.grade, np.array_split(golds, 2), np.array_split(answers, 2))
            credits, lengths = zip(*halves)
            return np.concatenate(credits), np.concatenate(lengths)
        # Values of different kinds earn nothing, out of the size of the larger.
        credit = np.zeros(len(golds))
        length = np.maximum(gold.leaf_count[golds], predicted.leaf_count[answers]).astype(float)
        is_alike = kind == predicted_kind
        graders: list[tuple[Array, Callable[[Array, Array], Grades]]] = [
            (kind == JSON_NULL, self._nulls),
            (kind == JSON_CHOICE, self._choices),
            (is_alike & (kind == JSON_LEAF), self._leaves),
            (is_alike & (kind == JSON_OBJECT), self._objects),
            (is_alike & (kind == JSON_LIST), self._lists),
        ]
        for applies, grader in graders:
            if applies.any():
                credit[applies], length[applies] = grader(golds[applies], answers[applies])
        return credit, length

    def _nulls(self, golds: Array, answers: Array) -> Grades:
        is_blank = [value in (None, "", [], {}) for value in self._predicted.value[answers]]
        return np.array(is_blank), self._extra_length[answers]

    def _leaves(self, golds: Array, answers: Array) -> Grades:
        from rapidfuzz import distance, process

        texts = self._gold_texts[golds].tolist(), self._predicted_texts[answers].tolist()
        scorer = distance.Levenshtein.normalized_similarity
        similarity = process.cpdist(*texts, scorer=scorer, dtype=np.float64)
        return similarity * (similarity >= _LEAST_SIMILARITY), np.ones(len(golds))

    def _choices(self, golds: Array, answers: Array) -> Grades:
        counts = self._gold.child_count[golds]
        pair, place = _places(counts)
        credit, length = self.grade(self._gold.first_child[golds][pair] + place, answers[pair])
        best = np.lexsort((length, -_shares(credit, length), pair))[first_rows(counts)]
        return credit[best], length[best]

    def _objects(self, golds: Array, answers: Array) -> Grades:
        pair, place = _places(self._gold.child_count[golds])
        children = self._gold.first_child[golds][pair] + place
        wanted = answers[pair] * self._key_count + self._gold_keys[children]
        found = self._addresses.searchsorted(wanted).clip(max=len(self._addresses) - 1)
        is_found = self._addresses[found] == wanted
        partners = np.where(is_found, self._addressed[found], self._absent)
        credit, length = self.grade(children, partners)
        # All predicted keys are charged as extra, and those that the gold has are refunded.
        length -= is_found * self._extra_length[partners]
        return (
            np.bincount(pair, credit, len(golds)),
            np.bincount(pair, length, len(golds)) + self._all_extra[answers],
        )

    def _lists(self, golds: Array, answers: Array) -> Grades:
        """Pair the items for the highest sum of their scores. One left over adds its leaves."""
        gold, predicted = self._gold, self._predicted
        heights, widths = gold.child_count[golds], predicted.child_count[answers]
        pair, cell = _places(heights * widths)
        items = gold.first_child[golds][pair] + cell // widths[pair]
        partners = predicted.first_child[answers][pair] + cell % widths[pair]
        credit, length = self.grade(items, partners)
        shares = _shares(credit, length)
        saved = gold.leaf_count[items] + predicted.leaf_count[partners] - length
        # Ties go to wholly right pairs, then the shortest length, then the most credit. So the
        # order of the items has no effect.
        taken = _best_cells(
            shares + 1e-7 * (shares == 1) + 1e-10 * saved + 1e-13 * credit, heights, widths
        )
        unpaired_length = gold.leaf_count[golds] + predicted.leaf_count[answers]
        return (
            np.bincount(pair, credit * taken, len(golds)),
            unpaired_length - np.bincount(pair, saved * taken, len(golds)),
        )


def _best_cells(worth: Array, heights: Array, widths: Array) -> Array:
    """Mark the best one-to-one pairing in each of the matrices that `worth` holds end to end."""
    sizes = heights * widths
    taken = (sizes == 1).repeat(sizes)
    matrices = np.column_stack([first_rows(sizes), heights, widths])[sizes > 1]
    for start, height, width in matrices.tolist():
        cells = slice(start, start + height * width)
        best = scipy_solver()(-worth[cells].reshape(height, width))
        taken[cells].reshape(height, width)[best] = True
    return taken
