"""Whatever shows that two sides stand in different orders is heeded: keys, indexes, file names."""

import json
import random

import datasets
import pandas as pd
import pytest
from support import lines


def shuffled(rows, seed=0):
    return random.Random(seed).sample(rows, len(rows))


# For each task: its options, and a reference and a right prediction that only fit each other.
TASKS = {
    "spans": (None, {}, lambda n: [{"entities": [(n, n + 1, "A")]}] * 2),
    "generated": (
        None,
        {"prediction_field": "output"},
        lambda n: [{"entities": [(f"w{n}", "A")]}, {"output": f'[["w{n}", "A"]]'}],
    ),
    "labels": ("labels", {}, lambda n: [{"label": f"r{n}"}] * 2),
    "coreference": ("coreference", {}, lambda n: [{"clusters": [[(n, n + 1), (20, 21)]]}] * 2),
    "records": (
        "records",
        {"prediction_field": "output", "reference_field": "gold"},
        lambda n: [{"gold": {"n": n}}, {"output": json.dumps({"n": n})}],
    ),
}


@pytest.mark.parametrize("key", ["id", "doc_id", "sent_id", "pmid", "idx", "__index_level_0__"])
@pytest.mark.parametrize("task", TASKS)
def test_rows_whose_keys_show_another_order_are_paired_or_refused(load, task, key):
    config, options, pair = TASKS[task]
    metric = load(config, **options)
    gold, predicted = ([pair(n)[side] | {key: n} for n in range(8)] for side in (0, 1))
    as_text = [row | {key: str(row[key])} for row in predicted]
    scores = metric.compute(predictions=as_text, references=gold)
    assert 1 in (value for name, value in scores.items() if name.endswith("f1"))
    if key in ("id", "doc_id", "sent_id"):
        assert metric.compute(predictions=shuffled(predicted), references=gold) == scores
    else:
        with pytest.raises(ValueError, match="same order"):
            metric.compute(predictions=shuffled(predicted), references=gold)


def test_keys_that_differ_without_being_swapped_pass(metric):
    gold = [{"idx": n, "annotator_id": n, "entities": [(n, 9, "A")]} for n in (0, 1)]
    predicted = [row | {"idx": 5 + n, "annotator_id": 1 - n} for n, row in enumerate(gold)]
    assert metric.compute(predictions=predicted, references=gold)["entity_tp"] == 2


def test_texts_or_ids_that_agree_overrule_a_key(metric):
    gold = [{"idx": n, "text": f"t{n}", "entities": [(0, 1, "A")]} for n in (0, 2, 3)]
    predicted = [row | {"idx": n} for n, row in enumerate(gold)]
    assert metric.compute(predictions=predicted, references=gold)["entity_tp"] == 3
    for side in (gold, predicted):
        for n, row in enumerate(side):
            row |= {"text": None, "id": n or None}
    assert metric.compute(predictions=predicted, references=gold)["entity_tp"] == 3


def test_pairs_of_one_sentence_in_another_order(load):
    gold = [{"text": "A met B in C", "head": "A", "tail": tail, "label": tail} for tail in "BC"]
    with pytest.raises(ValueError, match="has the tail 'B' of references, example 0"):
        load("labels").compute(predictions=gold[::-1], references=gold)


def test_a_frame_of_answers_meets_a_table_of_items_by_its_doc_id(metric):
    gold = pd.DataFrame({"doc_id": [0, 1, 2], "text": ["Ann", "Rome", "Bob"], "label": "A"})
    answers = [json.dumps([[text, "A"]]) for text in ("Bob", "Ann", "Rome")]
    run = pd.DataFrame({"doc_id": [2, 0, 1], "output": answers})
    scores = metric.compute(predictions=run, references=gold, prediction_field="output")
    assert scores["entity_tp"] == 3


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
@pytest.mark.parametrize(("flag", "key"), [("--labels", "accuracy"), ("--records", "field_f1")])
def test_the_index_that_pandas_saved(score, save, flag, key):
    def scored(gold, predicted):
        return score(save(gold), save(predicted), flags=[flag])

    numbered = pd.DataFrame({"label": list("aab"), "topic": "t"})
    for index in ([10, 30, 20], range(1, 4), range(3)):
        frame = numbered.set_axis(index)
        assert scored(frame, frame)[key] == scored(frame, numbered)[key] == 1
    for index in ([10, 30, 20], range(1, 4)):
        frame = numbered.set_axis(index)
        assert scored(frame, frame.iloc[[2, 0, 1]])[key] == 1
    assert "by index or by position" in scored(numbered, numbered.iloc[[2, 0, 1]])
    titled = numbered.assign(title=list("xyz"))  # which shows that the rows are in order
    assert scored(titled, titled.set_axis([2, 0, 1]))[key] == 1


def test_a_dataset_s_columns_or_index_are_not_scored_as_records(records):
    frame = pd.DataFrame({"name": ["Ann", "Bob"], "city": ["Rome", "Oslo"]})
    columns = datasets.Dataset.from_pandas(frame)[:2]
    with pytest.raises(ValueError, match="a table's columns.*dataset.select"):
        records.compute(predictions=columns, references=columns)
    by_id = {"d1": ["Ann", "Bob"], "d2": ["Rome", "Oslo"]}
    assert records.compute(predictions=by_id, references=by_id)["field_f1"] == 1
    indexed = datasets.Dataset.from_pandas(frame.set_axis(["a", "b"]))
    with pytest.raises(ValueError, match="preserve_index=False"):
        records.compute(predictions=indexed, references=indexed)


@pytest.fixture
def folder(tmp_path):
    def write(name, pattern, numbers):
        (path := tmp_path / name).mkdir()
        for number in numbers:
            (path / (pattern % number)).write_text(json.dumps({"name": f"n{number}"}))
        return path

    return write


def test_files_without_ids_pair_by_their_names(cli, folder, tmp_path):
    def accuracy(gold, run):
        code, output, errors = cli("score", gold, run, "--records", "--json")
        return errors if code else json.loads(output)["document_accuracy"]

    gold = folder("gold", "doc%d.json", range(1, 13))
    for n, pattern in enumerate(["doc%d_pred.json", "run2-%03d.json", "doc%d_v2.json"]):
        assert accuracy(gold, run := folder(f"run{n}", pattern, range(1, 13))) == 1
    (whole := tmp_path / "whole").write_text(lines(*({"name": f"n{n}"} for n in range(1, 13))))
    assert "before or after" in accuracy(whole, run)
    assert accuracy(whole, folder("padded", "%02d.json", range(1, 13))) == 1
    (run / "doc3_v2.json").write_text("{}")
    assert accuracy(gold, run) == 11 / 12
    message = accuracy(gold, folder("shifted", "doc%d.json", range(2, 14)))
    assert "doc13.json" in message and "same split" in message


def test_add_takes_a_pair_as_given_and_says_that_its_ids_differ(metric):
    with pytest.warns(UserWarning, match="ids differ"):
        metric.add(prediction={"id": 1, "tags": ["B-A"]}, reference={"id": 2, "tags": ["B-A"]})
    assert metric.compute()["entity_tp"] == 1
