"""Input that would score wrongly is refused at the right place, and its lookalikes are not."""

import pytest

ENTITY = {"start": 0, "end": 1, "label": "A"}


@pytest.mark.parametrize("score", [float("nan"), "high"])
def test_the_item_with_the_bad_score_is_named(metric, score):
    predicted = [ENTITY | {"score": 0.5}, ENTITY | {"score": score}, ENTITY]
    with pytest.raises(ValueError, match="entity 1: the score is not a number"):
        metric.compute(predictions=[predicted], references=[[ENTITY]], threshold=0.1)


def test_a_string_is_not_a_column_of_its_letters(metric):
    columns = {"start": [0, 2], "end": [1, 3], "label": "AB"}
    with pytest.raises(ValueError, match="equally long lists"):
        metric.compute(predictions=[{"entities": columns}], references=[[ENTITY]])


def test_an_empty_prediction_may_carry_metadata(metric):
    predicted = {"model": "small", "usage": {"tokens": 7}}
    assert metric.compute(predictions=[predicted], references=[[ENTITY]])["entity_fn"] == 1


def test_gold_under_a_name_that_is_not_read_is_refused(metric):
    gold = {"tokens": ["Ada"], "annotations": ["B-A"]}
    with pytest.raises(ValueError, match="references.*has the field 'annotations'"):
        metric.compute(predictions=[[ENTITY]], references=[gold])


def test_predictions_under_a_name_that_is_not_read_are_refused(metric):
    with pytest.raises(ValueError, match="predictions.*has the field 'PER'"):
        metric.compute(predictions=[{"id": 1, "PER": ["Ada"]}], references=[[ENTITY]])


@pytest.mark.parametrize("names", [["O", None], {0: "O", 2: "B-A"}])
def test_label_names_with_a_gap_are_refused(metric, names):
    with pytest.raises(ValueError, match="label_names must list the labels by id"):
        metric.compute(predictions=[[0, 1]], references=[[0, 1]], label_names=names)
