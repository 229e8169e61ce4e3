"""Tags, held to seqeval except where the docs say that they differ."""

import random

import datasets
import numpy as np
import pytest
import seqeval.scheme
from brute_force import score_documents
from seqeval.metrics import accuracy_score
from seqeval.metrics.sequence_labeling import get_entities
from support import document

PREFIXES = {None: "BIES", "IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE"}
PREFIXES |= {"IOBES": "BIES", "BILOU": "BILU"}
NAMES = ["O", "B-A", "I-A", "B-B", "I-B"]


def seqeval_document(tags, scheme, suffix):
    if scheme is None:
        return document(
            [(start, end + 1, label) for label, start, end in get_entities(tags, suffix)]
        )
    found = seqeval.scheme.Entities([tags], getattr(seqeval.scheme, scheme), suffix).entities[0]
    return document([(entity.start, entity.end, entity.tag) for entity in found])


@pytest.mark.parametrize("suffix", [False, True])
@pytest.mark.parametrize("scheme", PREFIXES)
def test_random_sequences_give_seqeval_s_entities(metric, scheme, suffix):
    generator = random.Random(8)
    labels = ("A", "long-name")
    tags = ["O", *(f"{a}-{p}" if suffix else f"{p}-{a}" for p in PREFIXES[scheme] for a in labels)]
    for _ in range(25):
        references = [generator.choices(tags, k=generator.randint(0, 8)) for _ in range(20)]
        predictions = [
            [generator.choice([tag, tag, *tags[:4]]) for tag in row] for row in references
        ]
        ours, theirs = (
            [seqeval_document(row, scheme, suffix) for row in side]
            for side in (predictions, references)
        )
        expected = score_documents(ours, theirs)
        expected = {key: value for key, value in expected.items() if key.startswith("entity")}
        expected |= {
            f"overall_{k}": expected[f"entity_strict_{k}"] for k in ("precision", "recall", "f1")
        }
        expected["overall_accuracy"] = accuracy_score(references, predictions)
        options = {"scheme": scheme, "suffix": suffix}
        scores = metric.compute(predictions=predictions, references=references, **options)
        assert scores == pytest.approx(expected)
        spans = metric.compute(predictions=ours, references=references, **options)
        assert spans["entity_tp"] == expected["entity_tp"] and "overall_accuracy" not in spans


@pytest.mark.parametrize(
    ("gold", "predicted", "options", "counts"),
    [
        ("B-G I-G O", "I-G I-G O", {}, (1, 0, 0)),
        ("B-G I-G O", "I-G I-G O", {"scheme": "IOB2"}, (0, 0, 1)),
        ("U-X U-X", "B-X L-X", {}, (0, 1, 2)),
        ("DATE O", "RATE O", {}, (0, 1, 1)),
        ("ORG ORG O BOOK", "B-ORG I-ORG O S-BOOK", {}, (2, 0, 0)),
        ("B-X I-X I-X O", "B-X I-X O O", {}, (0, 1, 1)),
        ("B-X M-X E-X", "B_X I_X I_X", {}, (1, 0, 0)),
        ("B I O B", "B I O O", {}, (1, 0, 1)),
        ("O O", "O O", {}, (0, 0, 0)),
        ("B-X B-Y", "B-X O", {"ignore_labels": ["Y"]}, (1, 0, 0)),
    ],
)
def test_cases(metric, gold, predicted, options, counts):
    scores = metric.compute(predictions=[predicted.split()], references=[gold.split()], **options)
    assert (scores["entity_tp"], scores["entity_fp"], scores["entity_fn"]) == counts


def test_integer_tags_and_padding(metric):
    generator = np.random.default_rng(9)
    predictions, references = generator.integers(5, size=(2, 700, 9))
    references[generator.random(references.shape) < 0.3] = -100
    strings = [
        [
            [NAMES[tag] for tag, gold in zip(row, golds) if gold != -100]
            for row, golds in zip(side, references)
        ]
        for side in (predictions, references)
    ]
    expected = metric.compute(predictions=strings[0], references=strings[1])
    column = datasets.Dataset.from_dict({"tags": references.tolist()})["tags"]
    named = [[NAMES[tag] for tag in row] for row in predictions]
    for ours, theirs in [
        (predictions, references),
        (list(predictions), column),
        (named, references.tolist()),
    ]:
        metric.add_batch(predictions=ours, references=theirs)
        assert metric.compute(label_names=dict(enumerate(NAMES))) == expected


def test_tags_and_documents_in_one_run(metric):
    linked = document([(0, 1, "A"), (1, 2, "A")], [(0, 1, "r")]) | {"tags": ["a keyword"]}
    scores = metric.compute(predictions=[["B-A", "O"], linked], references=[["B-A", "B-A"], linked])
    assert (scores["entity_tp"], scores["relation_f1"], scores["overall_accuracy"]) == (3, 1, 0.5)


def test_an_empty_list_of_spans_beside_tags(metric):
    metric.add(prediction=[], reference=["B-A"])
    metric.add(prediction=[(0, 1, "A")], reference=["B-A"])
    assert metric.compute()["entity_strict_recall"] == 0.5


@pytest.mark.parametrize(
    ("predicted", "gold", "options", "message"),
    [
        (["O"], ["O", "O"], {}, "example 1: the prediction has 1 tags but the reference has 2"),
        ([], ["O"], {}, "predictions, example 1: this example has 0 tags"),
        ([1], [1], {}, "example 1, tag 0.*need label_names"),
        ([5], [1], {"label_names": NAMES}, "only 5 tags"),
        ([-100], [1], {"label_names": NAMES}, "Only references mark padding"),
        ([0.3], [1], {"label_names": NAMES}, "argmax"),
        (["O", None], ["O", "O"], {}, "tag 1: None is not a tag"),
        (["S-A"], ["O"], {"scheme": "IOB2"}, "example 1, tag 0: 'S-A' is not a tag of IOB2"),
        (["A-B"], ["A-I"], {}, "suffix=True"),
        (["b-per"], ["i-per"], {}, "capitals"),
    ],
)
def test_bad_tags(metric, predicted, gold, options, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=[["O"], predicted], references=[["O"], gold], **options)


def test_a_refused_tag_does_not_trouble_later_calls(load):
    metric = load(scheme="IOB2")
    metric.add(prediction=["B-A"], reference=["B-A"])
    with pytest.raises(ValueError, match="not a tag of IOB2"):
        metric.add(prediction=["S-A"], reference=["B-A"])
    assert metric.compute()["overall_f1"] == 1
