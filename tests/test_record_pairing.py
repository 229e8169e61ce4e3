"""Long and nested lists of rows still get the best pairing, or are refused."""

import random

import numpy as np
import pytest
from brute_force import compare_values, leaves
from scipy.optimize import linear_sum_assignment


def flat_row(generator, keys="abcd", values=3, skew=1):
    kept = [key for key in keys if generator.random() < 0.8] or keys
    return {key: int(values * generator.random() ** skew) for key in kept}


def nested_row(generator, depth):
    row = flat_row(generator, "abc", 2)
    for key in generator.sample(["x", "y"], generator.randint(1, 2)) if depth else ():
        row[key] = [nested_row(generator, depth - 1) for _ in range(generator.randint(0, 3))]
    return row


def scored(records, ours, theirs, **options):
    return records.compute(predictions=[{"rows": ours}], references=[{"rows": theirs}], **options)


def assert_best(records, ours, theirs, right, aligned):
    """`right` and `aligned` hold the numbers of such fields for every two rows."""
    best = linear_sum_assignment(right * 10**6 + aligned, maximize=True)
    scores, hits = scored(records, ours, theirs), right[best].sum()
    assert scores["field_recall"] == pytest.approx(hits / leaves(theirs))
    populated = leaves(ours) + leaves(theirs) - aligned[best].sum()
    assert scores["field_accuracy"] == pytest.approx(hits / populated)


@pytest.mark.parametrize(("size", "depth", "trials"), [(4, 2, 25), (14, 2, 3), (30, 1, 5)])
def test_nested_rows_get_the_best_pairing_in_any_order(records, size, depth, trials):
    generator = random.Random(size)
    for _ in range(trials):
        ours, theirs = (
            [nested_row(generator, depth) for _ in range(size + generator.randint(0, 2))]
            for _ in range(2)
        )
        ours += ours[:1]
        table = np.array([[compare_values(a, b, False) for b in theirs] for a in ours])
        assert_best(records, ours, theirs, table[..., 0], table[..., 1])
        expected = scored(records, ours, theirs, per_label=True)
        assert scored(records, ours[::-1], theirs[::-1], per_label=True) == expected


@pytest.mark.parametrize("sizes", [(450, 450), (420, 600), (600, 420)])
@pytest.mark.parametrize(("keys", "values"), [("ab", 2), ("abcdefgh", 3), ("abc", 60)])
def test_long_lists_with_many_ties_get_the_best_pairing(records, sizes, keys, values):
    generator = random.Random(values)
    ours, theirs = (
        [flat_row(generator, keys, values, skew) | {"id": -skew} for _ in range(size)]
        for size, skew in zip(sizes, (1, 3))
    )
    a, b = (
        np.array([[row.get(key, np.nan) for key in [*keys, "id"]] for row in rows])
        for rows in (ours, theirs)
    )
    right, aligned = (a[:, None] == b).sum(axis=2), np.isfinite(a[:, None] + b).sum(axis=2)
    assert_best(records, ours, theirs, right, aligned)


def test_nested_rows_with_a_clear_partner_have_no_limit_of_their_own(records):
    gold = [{"id": n, "lines": [{"name": f"{n}.{k}", "k": k} for k in (0, 1)]} for n in range(900)]
    predicted = [row | {"id": "?"} for row in reversed(gold)]
    assert scored(records, predicted, gold)["field_accuracy"] == 4 / 5


def test_rows_that_hold_the_same_list_count_once_towards_the_limit(records):
    ours = [{"id": -1 - n, "lines": [{"a": 0, "b": 0}, {"a": 1, "b": 1}]} for n in range(600)]
    theirs = [{"id": n, "lines": [{"a": 0, "b": 1}, {"a": 1, "b": 0}]} for n in range(600)]
    assert scored(records, ours, theirs)["field_accuracy"] == 2 / 5


def test_too_many_nested_rows_without_a_clear_partner_are_refused(records):
    generator = random.Random(0)
    ours, theirs = (
        [{"lines": [flat_row(generator) for _ in range(8)]} for _ in range(600)] for _ in range(2)
    )
    with pytest.raises(ValueError, match=r"example 0: 600 predicted.*rows\[\].*no clear partner"):
        scored(records, ours, theirs)


def test_each_of_many_groups_scores_as_it_does_alone(metric):
    generator = random.Random(1)

    def spans(group):
        labels = ["shared", f"a{group}", f"b{group // 2}"]
        return [(0, 1, "shared"), *((n, n + 1, generator.choice(labels)) for n in (1, 2, 3))]

    groups = [n % 150 for n in range(300)]
    predictions = list(map(spans, groups))
    references = [{"entities": spans(group), "topic": group} for group in groups]
    table = metric.analyze(predictions=predictions, references=references).by_group("topic")
    for group in range(0, 150, 7):
        alone = metric.compute(
            predictions=predictions[group::150], references=references[group::150]
        )
        assert table.loc[group].to_dict() == pytest.approx(alone | {"examples": 2})
