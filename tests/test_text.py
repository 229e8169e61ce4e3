"""Mentions and triples without offsets."""

import random

import pyarrow as pa
import pytest
from support import document

TRIPLES = [("Titan", "orbits", "Saturn"), ("Io", "orbits", "Jupiter")]
LOCATED = {
    "text": "Titan orbits Saturn",
    **document([(0, 5, "moon"), (13, 19, "planet")], [(0, 1, "orbits")]),
}


@pytest.mark.filterwarnings("ignore:.*only in case")
@pytest.mark.parametrize("normalize", [None, str.lower])
def test_triples_agree_with_python_sets(metric, normalize):
    generator = random.Random(10)
    words = ["a", "A", " a ", "b", "c d", ""]

    def side():
        return [
            [tuple(generator.choices(words, k=3)) for _ in range(generator.randint(0, 9))]
            for _ in range(5000)
        ]

    predictions, references = side(), side()
    ours, theirs = (
        {
            (n, *((normalize or str)(part.strip()) for part in t))
            for n, row in enumerate(rows)
            for t in row
        }
        for rows in (predictions, references)
    )
    scores = metric.compute(predictions=predictions, references=references, normalize=normalize)
    metric.add_batch(predictions=predictions, references=references)
    assert metric.compute(normalize=normalize) == scores
    counts = (scores["relation_tp"], scores["relation_fp"], scores["relation_fn"])
    assert counts == (len(ours & theirs), len(ours - theirs), len(theirs - ours))
    assert not [key for key in scores if key.startswith(("entity", "relation_overlap"))]


@pytest.mark.parametrize(
    "write",
    [
        lambda s, p, o: [s, p, o],
        lambda s, p, o: {"subject": s, "predicate": p, "object": o},
        lambda s, p, o: {"subject": s, "relation": p, "object": o},
        lambda s, p, o: {"sub": s, "rel": p, "obj": o},
        lambda s, p, o: {"head": s, "type": p, "tail": o},
        lambda s, p, o: {"head": {"text": s, "label": "X"}, "label": p, "tail": {"text": o}},
    ],
)
def test_ways_to_write_a_triple(metric, write):
    written = [write(*triple) for triple in TRIPLES]
    for predictions in (
        [written],
        [{"relations": written}],
        [{"triples": written}],
        pa.array([written]),
    ):
        assert metric.compute(predictions=predictions, references=[TRIPLES])["relation_f1"] == 1


def test_a_model_s_broken_arguments_are_wrong_answers(metric):
    predicted = [("Titan", "orbits", ""), (None, "orbits", "Saturn"), ("Io", None, "Jupiter")]
    predicted += [("Io", "found", 1610), ("Io", "orbits", ["Jupiter"])]
    scores = metric.compute(
        predictions=[predicted], references=[[*TRIPLES, ("Io", "found", "1610")]]
    )
    assert (scores["relation_tp"], scores["relation_fp"]) == (1, 4)
    with pytest.raises(ValueError, match="references, example 0, relation 1: the head is missing"):
        metric.compute(predictions=[TRIPLES], references=[predicted])


def test_mentions_match_by_text(metric):
    predicted = [{"text": " Titan", "label": "moon"}, {"text": "Saturn", "label": "moon"}]
    gold = [{"text": "Titan", "label": "moon"}, {"text": "Saturn", "label": "planet"}] * 2
    scores = metric.compute(predictions=[predicted], references=[gold])
    assert (scores["entity_strict_f1"], scores["entity_exact_f1"]) == (0.5, 1)
    assert not {"entity_partial_f1", "entity_type_f1"} & scores.keys()


def test_entity_labels_count_only_where_every_argument_has_one(metric):
    def example(label, relation):
        return {
            "entities": [{"text": "Titan", "label": label}, {"text": "Saturn", "label": "planet"}],
            "relations": [relation],
        }

    by_index = {"head": 0, "tail": 1, "label": "orbits"}
    for relation, strict in ((by_index, 0), (TRIPLES[0], 1)):
        scores = metric.compute(
            predictions=[example("star", relation)], references=[example("moon", by_index)]
        )
        assert (scores["relation_f1"], scores["relation_boundary_f1"]) == (strict, 1)


def test_offsets_on_one_side_need_match_text(metric):
    metric.add(prediction=TRIPLES[:1], reference=LOCATED)
    with pytest.raises(ValueError, match='predictions, example 0.*match="text"'):
        metric.compute()
    assert metric.compute(match="text")["relation_f1"] == 1


def test_match_text_slices_the_reference_s_text_or_tokens(metric):
    gold = {"text": "Io and Io", "entities": [(0, 2, "moon")]}
    assert (
        metric.compute(predictions=[[(7, 9, "moon")]], references=[gold], match="text")["entity_tp"]
        == 1
    )
    tagged = {"tokens": ["New", "York", "wins"], "tags": ["B-LOC", "I-LOC", "O"]}
    mentions = [{"text": "New York", "label": "LOC"}]
    assert (
        metric.compute(predictions=[mentions], references=[tagged], match="text")["entity_tp"] == 1
    )
    both = {"text": "New York", "tokens": ["New", "York"], "entities": [(0, 2, "LOC")]}
    for reference in (both["entities"], both):
        for call in (metric.compute, metric.analyze):
            with pytest.raises(ValueError, match="references, example 0.*needs the text"):
                call(predictions=[mentions], references=[reference], match="text")


def test_options_apply_to_triples(metric):
    predicted = [
        ("Saturn", "Near", "Titan"),
        ("a", "NONE", "b"),
        {"head": "a", "tail": "b", "label": "r", "score": 0.1},
    ]
    options = {
        "symmetric": ["NEAR"],
        "ignore_labels": ["None"],
        "threshold": 0.5,
        "normalize": str.lower,
    }
    scores = metric.compute(
        predictions=[predicted], references=[[("titan", "near", "saturn")]], **options
    )
    assert scores["relation_f1"] == 1
