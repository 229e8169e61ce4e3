"""Offsets past 32 bits stay exact, also in examples that are stored compactly until `compute`."""

import pytest

EXAMPLES = 5000  # in each call: enough that the earlier calls' examples are made compact


def score_after_waiting(metric, predicted, gold):
    for _ in range(3):
        metric.add_batch(predictions=[[predicted]] * EXAMPLES, references=[[gold]] * EXAMPLES)
    return metric.compute()


def test_offsets_that_agree_in_their_low_32_bits_are_not_equal(metric):
    scores = score_after_waiting(metric, (2**32, 2**32 + 5, "A"), (0, 5, "A"))
    assert (scores["entity_tp"], scores["entity_partial_f1"]) == (0, 0)


@pytest.mark.parametrize("boundary", [2**15, 2**30, 2**31, 2**32, 2**53])
def test_spans_overlap_across_a_power_of_two(metric, boundary):
    predicted, gold = (boundary - 2, boundary, "A"), (boundary - 3, boundary - 1, "A")
    scores = score_after_waiting(metric, predicted, gold)
    assert (scores["entity_tp"], scores["entity_partial_f1"]) == (0, 0.5)


def test_the_largest_offset_is_scored_and_the_next_is_refused(metric):
    largest = [[(0, 2**62 - 1, "A")]]
    assert metric.compute(predictions=largest, references=largest)["entity_tp"] == 1
    with pytest.raises(ValueError, match="end is too large"):
        metric.compute(predictions=[[(0, 2**62, "A")]], references=largest)
