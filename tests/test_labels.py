"""Relation classification, against scikit-learn, a plain count and the official scorers."""

import random
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

pytestmark = pytest.mark.filterwarnings("ignore:The sides have no relation label in common")

NAMES = ["A(e1,e2)", "Other", "A(e2,e1)", "B(e1,e2)", "B(e2,e1)", "C(e1,e2)"]


@pytest.fixture(scope="module")
def _labels(load):
    return load("labels")


@pytest.fixture
def labels(_labels):
    _labels.reset()
    return _labels


def random_sides(seed, size=30):
    generator = random.Random(seed)
    gold = generator.choices(NAMES[: generator.randint(2, 6)], k=size)
    return [g if generator.random() < 0.5 else generator.choice(NAMES) for g in gold], gold


def semeval_by_hand(predicted, gold):
    found = []
    for relation in {label[0] for label in gold if label != "Other"}:
        right = sum(p == g and g[0] == relation for p, g in zip(predicted, gold))
        found.append(2 * right / sum(label[0] == relation for label in predicted + gold))
    return np.mean(found)


@pytest.mark.parametrize("seed", range(15))
def test_scikit_learn_agrees(labels, seed):
    predicted, gold = random_sides(seed)
    positive = {"labels": sorted({*predicted, *gold} - {"Other"}), "zero_division": 0}
    expected = {
        "relation_precision": precision_score(gold, predicted, average="micro", **positive),
        "relation_recall": recall_score(gold, predicted, average="micro", **positive),
        "relation_f1": f1_score(gold, predicted, average="micro", **positive),
        "relation_macro_f1": f1_score(
            gold, predicted, average="macro", labels=sorted({*gold} - {"Other"})
        ),
        "accuracy": accuracy_score(gold, predicted),
        "semeval_f1": semeval_by_hand(predicted, gold),
    }
    for label, f1 in zip(positive["labels"], f1_score(gold, predicted, average=None, **positive)):
        expected[f"relation_f1/{label}"] = f1
    scores = labels.compute(predictions=predicted, references=gold, per_label=True)
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert "relation_f1/Other" not in scores
    scores = labels.compute(
        predictions=predicted, references=gold, negative_labels=[], label_names=NAMES
    )
    assert scores["relation_macro_f1"] == pytest.approx(f1_score(gold, predicted, average="macro"))


def spellings(name):
    number = NAMES.index(name)
    logits = np.eye(len(NAMES))[number] - 2
    ranking = [{"label": other, "score": 0.5 * (other == name)} for other in NAMES]
    either = [name, f" {name}\n", number, str(number), np.int32(number), {"relation": name}]
    return either, [logits, logits.tolist(), ranking, {"label": f"LABEL_{number}", "score": 0.7}]


@pytest.mark.parametrize("seed", range(5))
def test_an_example_reads_the_same_alone_or_together(labels, seed):
    predicted, gold = random_sides(seed)
    expected = labels.compute(predictions=predicted, references=gold, label_names=NAMES)
    choose = random.Random(seed).choice
    ours = [choose(sum(spellings(name), [])) for name in predicted]
    theirs = [choose(spellings(name)[0]) for name in gold]
    assert labels.compute(predictions=ours, references=theirs, label_names=NAMES) == expected
    labels.add_batch(predictions=ours[:10], references=theirs[:10])
    for prediction, reference in zip(ours[10:20], theirs[10:20]):
        labels.add(prediction=prediction, reference=reference)
    rest = {"predictions": ours[20:], "references": theirs[20:]}
    assert labels.compute(**rest, label_names=dict(enumerate(NAMES))) == expected


def test_containers(labels):
    predicted, gold = random_sides(3)
    expected = labels.compute(predictions=predicted, references=gold)
    for hold in (tuple, iter, np.array, pd.Series, pa.array, lambda x: pd.DataFrame({"label": x})):
        assert labels.compute(predictions=hold(predicted), references=hold(gold)) == expected

    def dataset(column, names):
        features = datasets.Features({"label": datasets.ClassLabel(names=names)})
        return datasets.Dataset.from_dict({"label": list(map(names.index, column))}, features)

    logits = np.eye(len(NAMES))[list(map(NAMES.index, predicted))]
    for references in (dataset(gold, NAMES), dataset(gold, NAMES)["label"]):
        assert labels.compute(predictions=logits, references=references) == expected
    reordered = dataset(gold, NAMES[::-1])
    scores = labels.compute(predictions=logits, references=reordered, label_names=NAMES)
    assert scores == labels.compute(predictions=predicted, references=gold, label_names=NAMES)
    rows = [{"label": g, "guess": p} for p, g in zip(predicted, gold)]
    assert labels.compute(predictions=rows, references=rows, prediction_field="guess") == expected


def test_no_answer_is_the_negative_label(labels):
    gold = {"a": "Other", "b": "r", "c": "r", "d": "Other", "e": "r", "f": "r"}
    predicted = {"f": "r", "e": "", "d": None, "c": [np.nan, 1.0]}
    with pytest.warns(UserWarning, match="2 of 6 references have no prediction"):
        scores = labels.compute(predictions=predicted, references=gold)
    assert scores == labels.compute(predictions=["Other"] * 5 + ["r"], references=[*gold.values()])
    with pytest.warns(UserWarning):
        shared = labels.compute(predictions={"f": "r", "g": "r"}, references=gold, only_shared=True)
    assert shared["relation_f1"] == 1


def test_renaming_and_unnamed_ids(labels):
    expected = labels.compute(predictions=["r", "r", "NA"], references=["r", "NA", "NA"])
    assert (expected["relation_precision"], expected["accuracy"]) == (0.5, 2 / 3)
    for options in ({"negative_labels": [0]}, {"label_map": {0: "NA"}}, {"label_map": {0: None}}):
        assert labels.compute(predictions=[1, 1, 0], references=[1, 0, 0], **options) == expected


@pytest.mark.parametrize(
    ("predicted", "gold", "options", "message"),
    [
        ([0, 1], [1, 1], {}, "label_names.*negative_labels"),
        ([0, 1], [1, 1], {"label_names": ["LABEL_0", "LABEL_1"]}, "real names"),
        ([0, 1], ["r", "NA"], {}, "label_names"),
        ([0, 2], [0, 1], {"label_names": ["NA", "r"]}, "predictions, example 1: .* 2 label names"),
        ([[0.1, 0.2, 0.3]], [0], {"label_names": ["NA", "r"]}, "3 logits"),
        (["r", "r"], ["r", None], {}, "references, example 1: it has no label"),
        ([0, 0], [0, -1], {"label_names": ["NA"]}, "references, example 1: .* negative"),
        ([0.7], ["r"], {}, "cannot read 0.7"),
        ([["B-PER", "O"]], ["r"], {}, "one label for each example"),
        (["r"], [[0, 1]], {}, "one name or one class id"),
        ([{"label": "r", "pred": "s"}], ["r"], {}, "prediction_field='pred'"),
        ([{"label": "r", "output": "s"}], ["r"], {}, "prediction_field='output'"),
        ([{"class": "r"}], ["r"], {}, "'class'.*prediction_field"),
        ([{"label": "r"}], ["r"], {"prediction_field": "x"}, "Correct prediction_field"),
        ([{"id": 1, "label": "r"}], [{"id": 2, "label": "r"}], {}, "share no id"),
    ],
)
def test_refusals(labels, predicted, gold, options, message):
    with pytest.raises(ValueError, match=message):
        labels.compute(predictions=predicted, references=gold, **options)


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        ("NONE", {}, "'NONE' is scored as a relation"),
        ("r", {"negative_labels": ["nil"]}, "negative_labels names 'nil'"),
        ("r", {"label_map": {"x": "y"}}, "label_map names 'x'"),
        ({"label": "r", "events": [{}]}, {}, "another task's annotations"),
    ],
)
def test_warnings(labels, gold, options, message):
    with pytest.warns(UserWarning, match=message):
        labels.compute(predictions=["r", "r"], references=["r", gold], **options)


def test_kinds_of_error_and_the_confusion_matrix(labels):
    gold = ["A(e1,e2)"] * 5 + ["Other"] * 3
    predicted = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other", None, "B(e1,e2)", "Other", None]
    analysis = labels.analyze(predictions=predicted, references=gold)
    kinds = "correct reversed wrong_label missed missed spurious correct correct"
    assert analysis.outcomes["kind"].tolist() == kinds.split()
    cells = zip(analysis.confusion["gold"], analysis.confusion["predicted"])
    assert set(cells) == {(g, p or "(none)") for g, p in zip(gold, predicted)}
    assert "Relations: confusion" in analysis.to_html()


def test_groups_intervals_and_comparison(labels):
    predicted, gold = random_sides(5, 60)
    rows = [{"label": label, "topic": n // 30} for n, label in enumerate(gold)]
    groups = labels.analyze(predictions=predicted, references=rows).by_group("topic")
    second_half = labels.compute(predictions=predicted[30:], references=gold[30:])
    assert groups.loc[1].to_dict() == pytest.approx(second_half | {"examples": 30})
    table = labels.compare(predictions={"ours": predicted, "perfect": gold}, references=gold)
    ours, perfect = table[table["score"] == "semeval_f1"].to_dict("records")
    assert ours["low"] < semeval_by_hand(predicted, gold) < ours["high"] < perfect["low"]
    assert perfect["p_value"] < 0.01


def test_each_example_s_scores_and_reward(labels):
    predicted, gold = random_sides(5)
    is_right = [float(ours == theirs) for ours, theirs in zip(predicted, gold)]
    frame = labels.per_example(predictions=predicted, references=gold)
    for key in ("relation_f1", "semeval_f1", "accuracy"):
        assert frame[key].tolist() == is_right
    chats = [
        [{"role": "assistant", "content": f"<think>Other?</think>\n{label}"}] for label in predicted
    ]
    assert labels.reward()(chats, references=gold) == is_right


def test_several_processes(load, labels):
    predicted, gold = random_sides(5)
    gold[:4] = ["Other"] * 4  # so process 0 alone would not give semeval_f1
    metrics = [load("labels", num_process=2, process_id=n, experiment_id="labels") for n in (0, 1)]

    def compute(metric, shard):
        return metric.compute(predictions=predicted[shard], references=gold[shard])

    with ThreadPoolExecutor() as pool:
        found = list(pool.map(compute, metrics, (slice(4), slice(4, None))))
    assert found == [labels.compute(predictions=predicted, references=gold), None]


@pytest.mark.parametrize(
    "settings", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}]
)
@pytest.mark.parametrize("is_reduced", [False, True])
def test_a_trainer_s_logits(labels, tiny, tmp_path, settings, is_reduced):
    from transformers import BertForSequenceClassification, default_data_collator

    reduce = labels.preprocess_logits_for_metrics if is_reduced else None
    trainer = tiny.trainer(labels.for_trainer(NAMES[:5]), tmp_path, reduce, True, **settings)
    trainer.model.config.initializer_range = 1.0  # so that it predicts several classes
    trainer.model = trainer.model_wrapped = model = BertForSequenceClassification(
        trainer.model.config
    )
    trainer.data_collator = default_data_collator
    ids = np.random.default_rng(0).integers(1, 21, (23, 6))
    gold = [-100, *(ids[1:, 0] % 5).tolist()]
    found = trainer.evaluate([{"input_ids": row, "label": g} for row, g in zip(ids.tolist(), gold)])
    predicted = model.eval()(tiny.torch.tensor(ids)).logits.argmax(-1).tolist()
    expected = f1_score(gold[1:], predicted[1:], labels=[0, 2, 3, 4], average="micro")
    assert found["eval_relation_f1"] == pytest.approx(expected) != 0
    assert found["eval_accuracy"] == pytest.approx(accuracy_score(gold[1:], predicted[1:]))
