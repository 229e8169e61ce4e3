"""Every shape of input gives the same scores, and bad input is refused by place."""

import random
from collections import namedtuple

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import crowded_pair, document


def with_ids(make_id):
    def convert(example):
        return {
            "entities": [{**e, "id": make_id(n)} for n, e in enumerate(example["entities"])],
            "relations": [
                {**r, "head": make_id(r["head"]), "tail": make_id(r["tail"])}
                for r in example["relations"]
            ],
        }

    return convert


def symlink(example):
    relations = [
        {"label": r["label"], "arg0": f"T{r['head']}", "arg1": f"T{r['tail']}"}
        for r in example["relations"]
    ]
    return {
        "entity": {f"T{n}": entity for n, entity in enumerate(example["entities"])},
        "relation": {f"R{n}": relation for n, relation in enumerate(relations)},
    }


def in_place(write):
    def convert(example):
        spans = list(map(write, example["entities"]))
        relations = [
            {**r, "head": spans[r["head"]], "tail": spans[r["tail"]]} for r in example["relations"]
        ]
        return {**example, "relations": relations}

    return convert


def renamed(label):
    def rename(items):
        return [{(label if k == "label" else k): v for k, v in item.items()} for item in items]

    return lambda example: {name: rename(items) for name, items in example.items()}


def by_columns(example):
    names = {"entities": ("start", "end", "label"), "relations": ("head", "tail", "label")}
    return {k: {name: [item[name] for item in example[k]] for name in names[k]} for k in names}


def as_numpy(example):
    def convert(item):
        return {k: np.array(v)[()] for k, v in item.items()}

    return {k: np.array(list(map(convert, items)), object) for k, items in example.items()}


def as_tuple(entity):
    return entity["start"], entity["end"], entity["label"]


SHAPES = {
    "string ids": with_ids("e{}".format),
    "integer ids that are not indexes": with_ids(lambda n: 5 - n),
    "tuple ids": with_ids(lambda n: (n, n + 1)),
    "list ids": with_ids(lambda n: ["e", n]),
    "symlink": symlink,
    "dicts in place": in_place(dict),
    "tuples in place": in_place(as_tuple),
    "lists in place": in_place(lambda entity: list(as_tuple(entity))),
    "spert": renamed("type"),
    "dict of lists": by_columns,
    "numpy": as_numpy,
    "tuple entities": lambda e: {**e, "entities": list(map(as_tuple, e["entities"]))},
}
CONTAINERS = {
    "tuple": tuple,
    "generator": iter,
    "object array": lambda examples: np.array(examples, object),
    "series": pd.Series,
    "frame": pd.DataFrame,
    "arrow": pa.array,
    "arrow slice": lambda examples: pa.array(examples[-3:] + examples)[3:],
    "arrow chunks": lambda e: pa.chunked_array([pa.array(e)[:7], pa.array(e)[7:]]),
    "arrow table": pa.Table.from_pylist,
    "dataset": datasets.Dataset.from_list,
    "column": lambda examples: datasets.Dataset.from_dict({"x": examples})["x"],
    "selected column": lambda e: datasets.Dataset.from_dict({"x": e[::-1]}).select(
        range(len(e) - 1, -1, -1)
    )["x"],
    "arrow of symlink": lambda examples: pa.array(list(map(symlink, examples))),
    "arrow of dicts of lists": lambda examples: pa.array(list(map(by_columns, examples))),
}


@pytest.fixture
def pair(metric):
    predictions, references = crowded_pair(random.Random(5), 60)
    return predictions, references, metric.compute(predictions=predictions, references=references)


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(metric, pair, shape):
    predictions, references, expected = pair
    converted = list(map(SHAPES[shape], predictions))
    assert metric.compute(predictions=converted, references=references) == expected
    for prediction, reference in zip(predictions, references):
        metric.add(prediction=prediction, reference=SHAPES[shape](reference))
    assert metric.compute() == expected


def test_shapes_may_differ_from_example_to_example(metric, pair):
    predictions, references, expected = pair
    generator = random.Random(6)
    mixed = [generator.choice([dict, *SHAPES.values()])(example) for example in predictions]
    assert metric.compute(predictions=mixed, references=references) == expected


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(metric, pair, container):
    predictions, references, expected = pair
    wrap = CONTAINERS[container]
    assert metric.compute(predictions=wrap(predictions), references=wrap(references)) == expected


def test_scores_survive_arrow(metric, pair):
    predictions, references, _ = pair
    expected = metric.compute(predictions=predictions, references=references, threshold=0.6)
    column = pa.array(predictions)
    assert metric.compute(predictions=column, references=references, threshold=0.6) == expected


@pytest.mark.parametrize(
    "spans",
    [
        [(0, 2, "A")],
        {(0, 2, "A")},
        [[0.0, 2.0, "A"]],
        [namedtuple("Span", "label start end")("A", 0, 2)],
        [{"entity_group": "A", "score": np.float32(0.9), "word": "ab", "start": 0, "end": 2}],
        {"text": "ab", "ents": [{"start": 0, "end": 2, "label": "A"}], "tokens": [{"id": 0}]},
        {"start": [0], "end": np.array([2]), "label": ["A"]},
        ["B-A", "I-A"],
    ],
)
def test_lists_of_spans_after_an_empty_example(metric, spans):
    metric.add_batch(predictions=[], references=[])
    metric.add(prediction=[], reference=[])
    metric.add_batch(predictions=[[], spans], references=[[], [(0, 2, "A")]])
    assert metric.compute()["entity_strict_f1"] == 1


def test_a_span_in_place_is_the_listed_entity(metric):
    gold = document([(0, 1, "A"), (2, 3, "B")], [(0, 1, "r")])
    predicted = document([(0, 1, "A", 0.2), (2, 3, "B")], [((0, 1), {"start": 2, "end": 3}, "r")])
    assert metric.compute(predictions=[predicted], references=[gold])["relation_f1"] == 1
    scores = metric.compute(predictions=[predicted], references=[gold], threshold=0.5)
    assert scores["relation_tp"] == scores["relation_fp"] == 0


def test_mappings_pair_by_id(metric):
    references = {"a": [(0, 1, "A")], "b": [(2, 3, "A")], "c": [(4, 5, "A")]}
    with pytest.warns(UserWarning, match="1 of 3 references have no prediction") as caught:
        scores = metric.compute(
            predictions={"c": [(4, 5, "A")], "a": [(0, 1, "A")]}, references=references
        )
    assert (len(caught), scores["entity_tp"], scores["entity_fn"]) == (1, 2, 1)
    with pytest.raises(ValueError, match="references lacks, such as 'z'"):
        metric.compute(predictions={"a": [], "z": []}, references=references)


GOOD = {"id": "d", **document([(0, 1, "A"), (2, 3, "A")], [(0, 1, "r")])}
ENTITY = {"start": 0, "end": 1, "label": "A"}


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({"entities": [ENTITY, {"start": 0, "end": 1}]}, "entity 1: 'label' is missing"),
        ({"entities": [{"start": 0, "label": "A"}]}, "entity 0: 'end' is missing"),
        ({"entities": [{"label": "A"}]}, "'start' and 'end' are missing"),
        ({"entities": [ENTITY | {"label": ["A"]}]}, "must be a string"),
        ({"entities": [ENTITY | {"label": float("nan")}]}, "'label' is missing"),
        (document([(0.5, 2, "A")]), "start is 0.5.*whole numbers"),
        (document([(0, float("inf"), "A")]), "whole numbers"),
        (document([("0", 2, "A")]), "whole numbers"),
        (document([(False, 2, "A")]), "whole numbers"),
        (document([(-1, 2, "A")]), "negative"),
        (document([(0, 2**70, "A")]), "too large"),
        (document([(2, 2, "A")]), "Ends are exclusive"),
        ({"entities": [(0, 1)]}, "cannot read"),
        ({"entities": "A"}, "expected a list"),
        ({"entities": ENTITY}, "expected a list"),
        ({"entities": {"start": [0, 1], "end": [1], "label": ["A"]}}, "equally long"),
        (document([(0, 1, "A")], [(0, 1, "r")]), "relation 0: the tail 1 points at no entity"),
        (document([(0, 1, "A")], [(-1, 0, "r")]), "the head -1 points at no entity"),
        (document([(0, 1, "A")], [("T1", 0, "r")]), "points at no entity"),
        (document([], [(0, 0, "r")]), "points at no entity"),
        (document([(0, 1, "A")], [(0, 0)]), "'label' is missing"),
        (document([(0, 1, "A")], [(0, (3, 2), "r")]), "in the tail, end"),
        ({"entities": [ENTITY], "relations": [{"head": 0, "label": "r"}]}, "the tail is missing"),
        ({"entities": [ENTITY | {"id": 7}], "relations": GOOD["relations"]}, "points at no entity"),
        (
            {"entity": {}, "relation": {"R1": {"arg0": "T1", "arg1": "T2", "label": "r"}}},
            "relation 'R1'.*no entity",
        ),
        (with_ids(lambda n: "same")(GOOD), "entity 1: the id 'same' also names another"),
    ],
)
@pytest.mark.parametrize("side", ["predictions", "references"])
def test_bad_examples_are_refused_at_the_call_and_lose_nothing(metric, example, message, side):
    metric.add(prediction=GOOD, reference=GOOD)
    batch = {"predictions": [GOOD, GOOD], "references": [GOOD, GOOD], side: [GOOD, example]}
    for call in (metric.add_batch, metric.compute):
        with pytest.raises(
            ValueError, match=rf"{side}, example 2 \(1 in this batch, id 'd'\).*{message}"
        ):
            call(**batch)
    scores = metric.compute()
    assert (scores["entity_tp"], scores["relation_tp"], scores["entity_fn"]) == (2, 1, 0)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([[], []], [[]], "length 2.*length 1"),
        ([GOOD], [GOOD | {"id": "e"}], "have 'd' and the references 'e'"),
        (GOOD, GOOD, "single example"),
        ([[]], None, "references must be a list"),
        (np.zeros((1, 4, 3)), [[0] * 4], "looks like logits"),
        ([[{"entity": "B-A", "start": 0, "end": 1}]], [[]], "aggregation_strategy"),
        ([[]], [None], "cannot read None"),
        (['{"a": 1}'], ['{"a": 1}'], '"records"'),
        ([{"a": 1}], [{"a": 1}], '"records"'),
        ([{"entites": [ENTITY]}], [GOOD], "has the field 'entites'"),
        ([[(0, 1, 3)]], [[(0, 1, "A")]], "class ids"),
    ],
)
def test_bad_calls(metric, predictions, references, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=predictions, references=references)
    assert len(metric) == 0


def test_a_score_that_is_no_number_is_refused_if_it_matters(metric):
    for score in ("high", float("nan")):
        metric.add(prediction=document([(0, 1, "A", score)]), reference=[])
        with pytest.raises(ValueError, match="entity 0: the score"):
            metric.compute(threshold=0.5)
        assert metric.compute()["entity_fp"] == 1


def test_an_error_late_in_a_long_call_keeps_none_of_it(metric):
    with pytest.raises(ValueError, match="example 5000"):
        metric.add_batch(predictions=[GOOD] * 5000 + [[(1, 1, "A")]], references=[GOOD] * 5001)
    scores = metric.compute(predictions=[[(0, 1, "A")]], references=[[(0, 1, "A")]])
    assert scores["entity_tp"] == 1 and "relation_f1" not in scores


def test_characters_against_tokens_where_gold_has_both_text_and_tokens(metric):
    tokens = ["Anna", "said", "that", "Bob", "left"]
    source = {"text": " ".join(tokens), "tokens": tokens}
    in_tokens, in_characters = [(0, 1, "A"), (3, 4, "A")], [(0, 4, "A"), (15, 18, "A")]

    def right(predicted, gold, **options):
        references = [source | {"entities": gold}] * 3
        return metric.compute(predictions=[predicted] * 3, references=references, **options)[
            "entity_tp"
        ]

    with pytest.raises(ValueError, match="reference_offsets"):
        right(in_characters, in_tokens)
    assert right(in_characters, in_tokens, reference_offsets="tokens") == 6
    assert right(in_characters[:1], in_characters) == 3
