"""An example scores the same whatever else is in its batch."""

import pytest


def test_padding_is_dropped_beside_a_prediction_that_is_not_tags(metric):
    references = [[-100, "B-A", "O"], [-100, "O", "B-A", -100]]
    predictions = [{"entities": [(0, 1, "A")]}, {"tags": ["B-B", "O", "B-A", "B-B"]}]
    scores = metric.compute(predictions=predictions, references=references)
    assert (scores["entity_tp"], scores["entity_fp"], scores["entity_fn"]) == (2, 0, 0)


def test_examples_with_text_and_examples_with_tokens_both_give_their_words(metric):
    references = [
        {"text": "Ada met Bob", "entities": [(8, 11, "A")]},
        {"tokens": ["Eve", "left"], "entities": [(0, 1, "A")]},
    ]
    predictions = [[{"text": name, "label": "A"}] for name in ("Bob", "Eve")]
    scores = metric.compute(predictions=predictions, references=references, match="text")
    assert scores["entity_tp"] == 2


def test_no_example_is_lost_when_a_crowded_batch_is_split(metric):
    # Each pile is within the limit on overlaps, and together they are past it.
    piles = [[(start, 10_000, "A") for start in range(1000 + n)] for n in range(11)]
    scores = metric.compute(predictions=piles, references=piles)
    assert scores["entity_tp"] == sum(map(len, piles))


def test_a_field_that_is_none_throughout_is_absent(metric):
    examples = [{"entities": [(0, 1, "A")], "relations": None}] * 2
    scores = metric.compute(predictions=examples, references=examples)
    assert scores["entity_tp"] == 2 and "relation_f1" not in scores


@pytest.mark.parametrize("tag", [0, 1])
def test_label_names_may_come_after_any_class_id(load, tag):
    metric = load(scheme="IOB2")
    metric.add(prediction=[tag], reference=[tag])
    assert metric.compute(label_names=["B-A", "B-B"])["entity_tp"] == 1
