"""DocRED's documents and results, against a plain count and the official script's figures."""

import json
import random

import datasets
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*are not in the gold")


def random_documents(generator, size):
    """Few names, so that entities share them."""
    return [
        {
            "title": f"doc {number}",
            "sents": [["a", "b"], ["c"]],
            "vertexSet": [
                [{"name": n, "pos": [0, 1], "type": "X"} for n in generator.choices("abcdefg", k=2)]
                for _ in range(3)
            ],
            "labels": [
                {"h": generator.randrange(3), "t": generator.randrange(3), "r": r, "evidence": [0]}
                for r in generator.choices("PQ", k=generator.randrange(8))
            ],
        }
        for number in range(size)
    ]


def random_case(seed):
    generator = random.Random(seed)
    gold, training = random_documents(generator, 8), random_documents(generator, 3)
    results = [
        {"title": f"doc {generator.randrange(1, 9)}", "r": generator.choice("PQ")}
        | {"h_idx": generator.randrange(4), "t_idx": generator.randrange(3)}
        for _ in range(90)
    ]
    return results, gold, training


def facts(document, head, tail, relation):
    entities = document["vertexSet"]
    return {(h["name"], t["name"], relation) for h in entities[head] for t in entities[tail]}


def by_hand(results, gold, training):
    seen = {f for d in training for x in d["labels"] for f in facts(d, x["h"], x["t"], x["r"])}
    truth = {(d["title"], x["h"], x["t"], x["r"]): d for d in gold for x in d["labels"]}
    answers = {(row["title"], row["h_idx"], row["t_idx"], row["r"]) for row in results}
    right = answers & truth.keys()
    known = sum(bool(facts(truth[key], *key[1:]) & seen) for key in right)
    precision, recall = (len(right) - known) / (len(answers) - known), len(right) / len(truth)
    return {
        "relation_f1": 2 * len(right) / (len(answers) + len(truth)),
        "relation_ign_f1": 2 * precision * recall / (precision + recall),
    }


def agrees(scores, expected):
    return {key: scores[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_a_plain_count_agrees(metric, seed):
    results, gold, training = random_case(seed)
    scores = metric.compute(predictions=results, references=gold, seen_facts=training)
    assert agrees(scores, by_hand(results, gold, training))
    assert "entity_strict_f1" not in scores


def test_containers_batches_and_files(metric, score, tmp_path):
    results, gold, training = random_case(0)
    expected = by_hand(results, gold, training)
    assert expected["relation_ign_f1"] < expected["relation_f1"]
    for hold in (pd.DataFrame, datasets.Dataset.from_list, iter):
        data = {"predictions": hold(results), "references": hold(gold)}
        assert agrees(metric.compute(**data, seen_facts=training), expected)
    for document in [*gold, {"title": "doc 8"}]:
        rows = [row for row in results if row["title"] == document["title"]]
        metric.add(prediction=rows, reference=document)
    assert agrees(metric.compute(seen_facts=training), expected)
    (tmp_path / "train.json").write_text(json.dumps(training))
    flags = ["--seen-facts", tmp_path / "train.json"]
    assert agrees(score(json.dumps(gold), json.dumps(results), flags=flags), expected)
    assert score(json.dumps(gold), json.dumps(gold[::-1]))["relation_f1"] == 1
    assert metric.compute(predictions=[], references=gold)["relation_recall"] == 0


def test_ign_f1_comes_from_each_example_s_counts(metric):
    results, gold, training = random_case(2)
    gold = [document | {"topic": n // 4} for n, document in enumerate(gold)]
    analysis = metric.analyze(predictions=results, references=gold, seen_facts=training)
    first_four = [row for row in results if row["title"] < "doc 4"]
    assert agrees(analysis.by_group("topic").loc[0], by_hand(first_four, gold[:4], training))
    assert analysis.scores["relation_ign_f1"] < analysis.scores["relation_f1"]
    row = analysis.intervals().loc["relation_ign_f1"]
    assert row["low"] < row["value"] < row["high"]


def test_the_columns_of_the_dataset_on_the_hub(metric):
    results, gold, _ = random_case(1)
    names = {"head": "h", "tail": "t", "relation_id": "r"}
    rows = [
        d | {"labels": {new: [label[old] for label in d["labels"]] for new, old in names.items()}}
        for d in gold
    ]
    scores = metric.compute(predictions=results, references=datasets.Dataset.from_list(rows))
    assert scores == metric.compute(predictions=results, references=gold)


PARIS = {
    "title": "t",
    "vertexSet": [[{"name": "Paris"}], [{"name": "Paris"}], [{"name": "US"}, {"name": "America"}]],
    "labels": [{"h": 1, "t": 2, "r": "in"}],
}


@pytest.mark.parametrize(
    ("prediction", "right", "false"),
    [
        ([{"h_idx": 0, "t_idx": 2, "r": "in"}], 0, 1),
        ([{"h_idx": 1, "t_idx": 2, "r": "in"}], 1, 0),
        ([{"h_idx": -2, "t_idx": 2, "r": "in"}], 0, 1),
        ([("Paris", "in", "America")], 1, 0),
        ('[{"head": "Paris", "tail": "US", "label": "in"}]', 1, 0),
        (PARIS | {"vertexSet": PARIS["vertexSet"][::-1]}, 0, 1),
    ],
)
def test_indexes_and_names(metric, prediction, right, false):
    scores = metric.compute(predictions=[prediction], references=[PARIS])
    assert (scores["relation_tp"], scores["relation_fp"]) == (right, false)


def test_seen_facts_apply_to_other_relations(metric):
    gold = {
        "entities": [(0, 1, "X"), (2, 3, "X")],
        "relations": [{"head": 0, "tail": 1, "label": "r"}],
    }
    data = {"predictions": [gold], "references": [gold | {"text": "a b"}]}
    assert metric.compute(**data, seen_facts=[("b", "a", "r")])["relation_ign_f1"] == 1
    assert (
        metric.compute(**data, seen_facts=[("b", "a", "r")], symmetric=["r"])["relation_ign_f1"]
        == 0
    )
    with pytest.raises(ValueError, match="needs the text"):
        metric.compute(predictions=[gold], references=[gold], seen_facts=[("a", "b", "r")])


ROW = {"title": "t", "h_idx": 1, "t_idx": 2, "r": "in"}


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([ROW], [PARIS, PARIS], "'t' is repeated"),
        ([ROW | {"title": "u"}], [PARIS], "same split"),
        ([[ROW | {"title": "u"}]], [PARIS], "same order"),
        ([{"title": "u", "triples": []}], [PARIS], "same split"),
        ([ROW | {"t_idx": None}], [PARIS], "as integers"),
        ([ROW], [PARIS | {"labels": None}], "test release"),
        ([ROW], [PARIS | {"labels": [{"h": 3, "t": 0, "r": "in"}]}], "names entity 3"),
        ([[ROW]], [[("a", "in", "b")]], "no 'vertexSet'"),
    ],
)
def test_refusals(metric, predictions, references, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=predictions, references=references)


def test_the_official_script_s_figures(corpora, cli):
    names = ("redocred_96.json", "result_ATLOP_test.json", "train_annotated.fact")
    gold, results, seen = (corpora / "docred" / name for name in names)
    scores = json.loads(cli("score", gold, results, "--seen-facts", seen, "--json", "--percent")[1])
    assert [round(scores[k], 4) for k in ("relation_f1", "relation_ign_f1")] == [44.0981, 43.8953]
