"""Each prediction in a file meets its own gold, and each side its own fields."""

import json
import random

import pytest
from support import lines
from symlink_metric.frontend import read_files

RECORDS = [{"id": n, "v": f"a{n}"} for n in range(10)]
SPANS = [[0, 1, "A"], [2, 3, "B"]]


def wrapped(records):
    return [{"id": record["id"], "record": record} for record in records]


@pytest.fixture
def accuracy(score):
    def run(gold, predicted, *flags):
        found = score(lines(*gold), lines(*predicted), flags=["--records", *flags])
        return found if isinstance(found, str) else found["field_accuracy"]

    return run


@pytest.mark.parametrize("seed", range(5))
def test_records_in_another_order(accuracy, seed):
    shuffled = random.Random(seed).sample(RECORDS, 10)
    assert accuracy(RECORDS, wrapped(shuffled)) == accuracy(wrapped(RECORDS), shuffled) == 1
    assert accuracy(RECORDS, list(map(json.dumps, shuffled))) == 1
    for gold in (RECORDS, wrapped(RECORDS)):
        assert accuracy(gold, ['{"id": 0, "v', *shuffled[1:-1], None]) == 0.8
        assert accuracy(gold, [shuffled[0] | {"id": 77}, *shuffled[1:]]) == 10 / 11
    two_wrong = [record | {"id": -n} for n, record in enumerate(shuffled[:2], 1)]
    assert "not in the gold's order" in accuracy(RECORDS, [*two_wrong, *shuffled[2:]])


def test_a_record_s_key_under_another_name(accuracy):
    gold = [{"invoice_id": record["id"], "v": record["v"]} for record in RECORDS]
    assert accuracy(gold, gold[::-1]) == 1


def test_an_id_that_the_other_side_keeps_outside_is_no_field(accuracy):
    assert accuracy(RECORDS, [{"id": r["id"], "record": {"v": r["v"]}} for r in RECORDS[::-1]]) == 1


def test_a_field_called_record(accuracy):
    ours, theirs = ([{"id": 1, "record": {"wins": 3}, "team": team}] for team in "xy")
    assert "beside 'team'" in accuracy(ours, theirs)
    fields = ["--reference-field", "record", "--prediction-field", "record"]
    assert accuracy(ours, theirs, *fields) == 1
    assert accuracy(wrapped(ours), wrapped(theirs)) == 0.5


def test_one_file_with_both_sides(score, metric, tmp_path):
    flags = ["--reference-field", "gold", "--prediction-field", "output"]
    row = {"gold": {"a": 1, "b": 2}, "output": {"a": 1, "b": 3}}
    assert score(lines(row), flags=[*flags, "--records"])["field_accuracy"] == 0.5
    table = 'gold,output\n"{""a"": 1, ""b"": 2}","{""a"": 1, ""b"": 3}"\n'
    assert score(table, flags=[*flags, "--records"])["field_accuracy"] == 0.5
    text = lines({"entities": SPANS, "output": SPANS[:1]})
    assert "--prediction-field" in score(text)
    (tmp_path / "both").write_text(text)
    scores = metric.compute(**read_files(tmp_path / "both", prediction_field="output"))
    assert (scores["entity_tp"], scores["entity_fn"]) == (1, 1)


def test_documents_pair_by_doc_id(score):
    gold = [{"doc_id": n, "entities": [span]} for n, span in enumerate(SPANS)]
    assert score(lines(*gold), lines(*gold[::-1]))["entity_tp"] == 2


def test_an_unknown_field_is_named(score):
    message = score(*[lines({"id": 1, "text": "ab", "found": [{"from": 0, "to": 1}]})] * 2)
    assert "gold.txt, line 1" in message and "'found'" in message
    assert "no annotations at all" not in message


def test_a_lone_json_example(score):
    gold, predicted = (lines({"tokens": ["a"], "labels": [tag]}) for tag in ("B-A", "O"))
    assert score(gold, predicted)["entity_fn"] == 1


def test_dygie_predictions_under_the_gold_s_names(cli, score, tmp_path):
    bare = {"doc_key": "d", "ner": [[[0, 0, "A"]]], "relations": [[]], "events": [[]]}
    gold = bare | {"sentences": [["a", "b"]], "clusters": [[[0, 0], [1, 1]]]}
    for flags in ([], ["--inclusive-ends", "predictions"]):
        assert score(lines(gold), lines(bare), flags=flags)["entity_tp"] == 1
    errors = cli("score", tmp_path / "gold.txt", tmp_path / "predicted.txt")[2]
    assert "'clusters'" in errors and "'events'" not in errors


def document(key, end):
    return {"id": key, "text": "ab cd", "entities": [dict(start=0, end=end, label="A", text="ab")]}


def test_inclusive_ends_in_a_folder(cli, tmp_path):
    (folder := tmp_path / "run").mkdir()
    (gold := tmp_path / "gold.jsonl").write_text(lines(*(document(n, 2) for n in range(3))))
    for ends, flags in (((2, 2, 1), []), ((1, 1, 2), ["--inclusive-ends", "predictions"])):
        for n, end in enumerate(ends):
            (folder / f"{n}.json").write_text(lines(document(n, end)))
        assert "2.json, line 1: this file's ends are" in cli("score", gold, folder, *flags)[2]
    (folder / "2.json").write_text(lines(document(2, 1)))
    assert "--inclusive-ends predictions" in cli("score", gold, folder)[2]
    assert json.loads(cli("score", gold, folder, "--json", *flags)[1])["entity_tp"] == 3


def test_a_notice_from_reading_reaches_the_report(cli, tmp_path):
    (folder := tmp_path / "gold").mkdir()
    for name in ("a.json", "b.json"):
        (folder / name).write_text(lines(document(1, 2)))
    cli("score", folder, folder / "a.json", "--html", tmp_path / "report.html")
    assert "1 id(s) stand in both" in (tmp_path / "report.html").read_text("utf-8")


def test_half_a_surrogate_pair_is_a_wrong_answer(score, tmp_path):
    gold, predicted = (lines([["a", label, "b"]], []) for label in ("r", "r\ud83d"))
    flags = ["--html", tmp_path / "r.html", "--errors", tmp_path / "e.csv", "--per-label"]
    assert score(gold, predicted, flags=flags)["relation_fp"] == 1
    whole = [["a", "\U0001f600 \\ud83d", "b"]]
    (tmp_path / "whole").write_text(lines(whole, []))
    assert read_files(tmp_path / "whole", tmp_path / "whole")["references"] == [whole, []]
