"""Entities in several pieces, held to a scorer that tries every pairing."""

import random

import brute_force
import pyarrow as pa
import pytest
from support import crowded_pair, shuffled


def split_pair(generator, size):
    predictions, references = crowded_pair(generator, size)
    for example in predictions + references:
        for entity in example["entities"]:
            start, end = entity.pop("start"), entity.pop("end")
            more = generator.choice([[], [], [[5, 6]], [[7, 9]], [[5, 6], [8, 9]]])
            entity["spans"] = generator.sample([[start, end], *more], len(more) + 1)
    return predictions, references


def as_sets_of_positions(example):
    """For the brute-force scorer, an entity's start is its fragments."""
    entities = [
        e | {"start": tuple(sorted(set(map(tuple, e["spans"])))), "end": 0}
        for e in example["entities"]
    ]
    return example | {"entities": entities}


@pytest.mark.parametrize("options", [{}, {"threshold": 0.4, "symmetric": ["r"]}])
def test_agrees_with_brute_force(metric, monkeypatch, options):
    def any_overlap(a, b):
        return any(s < stop and start < e for s, e in a[0] for start, stop in b[0])

    monkeypatch.setattr(brute_force, "overlap", any_overlap)
    generator = random.Random(50)
    for _ in range(100):
        predictions, references = split_pair(generator, 4)
        sides = [list(map(as_sets_of_positions, side)) for side in (predictions, references)]
        scores = metric.compute(predictions=predictions, references=references, **options)
        assert scores == pytest.approx(brute_force.score_documents(*sides, **options))
        for prediction, reference in zip(predictions, references):
            in_place = [
                r | {"head": reference["entities"][r["head"]]} for r in reference["relations"]
            ]
            metric.add(
                prediction=shuffled(prediction, generator),
                reference=reference | {"relations": in_place},
            )
        assert metric.compute(**options) == scores
    assert (
        metric.compute(predictions=pa.array(predictions), references=references, **options)
        == scores
    )


TEXT = "pain in arm and leg"
GOLD = {"text": TEXT, "entities": [{"spans": [[16, 19], [0, 7]], "label": "A"}]}


@pytest.mark.parametrize(
    ("predicted", "options", "partial"),
    [
        ([(0, 19, "A")], {}, 0.5),
        ([(8, 11, "A")], {}, 0),
        ([{"spans": [{"start": 0, "end": 7}, {"start": 16, "end": 19}], "label": "A"}], {}, 1),
        ([{"spans": [[0, 6], [16, 18]], "label": "A"}], {"inclusive_ends": "predictions"}, 1),
        ({"tokens": TEXT.split(), "entities": [{"spans": [[0, 2], [4, 5]], "label": "A"}]}, {}, 1),
    ],
)
def test_cases(metric, predicted, options, partial):
    assert (
        metric.compute(predictions=[predicted], references=[GOLD], **options)["entity_partial_f1"]
        == partial
    )


def test_texts_and_errors(metric):
    assert (
        metric.compute(predictions=[[("pain in leg", "A")]], references=[GOLD], match="text")[
            "entity_tp"
        ]
        == 1
    )
    (row,) = metric.analyze(predictions=[[]], references=[GOLD]).errors.itertuples()
    assert (row.gold_text, row.gold_start, row.gold_end) == ("pain in leg", 0, 19)
    assert row.gold_fragments == ((0, 7), (16, 19))
    either = [{"$one_of": [(0, 4, "A"), GOLD["entities"][0]]}]
    assert metric.compute(predictions=[GOLD], references=[either])["entity_tp"] == 1
    assert (
        metric.compute(predictions=[[(8, 11, "A")]], references=[either])["entity_partial_f1"] == 0
    )


@pytest.mark.parametrize(
    "entity",
    [
        {"spans": []},
        {"spans": [[2, 2]]},
        {"spans": [0, 4]},
        {"spans": [[0, 2], [4, 6]], "start": 0, "end": 2},
    ],
)
def test_broken_fragments_are_refused(metric, entity):
    with pytest.raises(ValueError, match="predictions, example 0, entity 0: .*'spans'"):
        metric.compute(predictions=[[entity | {"label": "A"}]], references=[[]])


def test_text_may_be_given_for_each_fragment(metric):
    gold = [{"spans": [[0, 4], [15, 18]], "text": ["left", "arm"], "label": "Body"}]
    scores = metric.compute(predictions=[[("left arm", "Body")]], references=[gold], match="text")
    assert scores["entity_strict_f1"] == 1
