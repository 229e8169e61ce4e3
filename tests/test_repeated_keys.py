"""JSON lets a key stand twice in an object. Wherever JSON is read, neither value is just lost."""

import csv
import io
import json

import pytest


def as_csv(*rows):
    written = io.StringIO()
    csv.writer(written).writerows(rows)
    return written.getvalue()


GOOD, TWICE = '{"n": 1, "of": {"a": 2}}', '{"n": 1, "of": {"a": 1, "a": 2}}'
RECORD_FILES = {
    "lines": lambda record: f"{record}\n{GOOD}\n",
    "list": lambda record: f"[{record},\n{GOOD}]",
    "text": lambda record: f"{json.dumps(record)}\n{GOOD}\n",
    "wrapped": lambda record: f'{{"id": 7, "record": {record}}}\n{{"id": 8, "record": {GOOD}}}\n',
    "cell": lambda record: as_csv(["n", "of"], [1, record[15:-1]], [1, '{"a": 2}']),
}


@pytest.mark.parametrize("write", RECORD_FILES.values(), ids=RECORD_FILES)
def test_a_record_in_a_file_is_read_as_it_is_from_text(score, write):
    flags = ["--records"]
    assert score(write(GOOD), write(GOOD), flags=flags)["document_accuracy"] == 1
    scores = score(write(GOOD), write(TWICE), flags=flags)
    assert scores["json_validity"] == scores["field_recall"] == 0.5
    message = score(write(TWICE), write(GOOD), flags=flags)
    assert "gold.txt" in message and "two values for the key 'a'" in message
    agreeing = TWICE.replace('"a": 1', '"a": 2')
    assert score(write(GOOD), write(agreeing), flags=flags)["document_accuracy"] == 1


def test_a_key_of_the_row_around_a_record_is_the_users(score):
    gold = '{"id": 1, "record": {"a": 2}}\n'
    message = score(gold, '{"id": 1, "record": {"a": 1}, "record": {"a": 2}}', flags=["--records"])
    assert "predicted.txt" in message and "'record' stands twice" in message
    flags = ["--records", "--prediction-field", "out"]
    assert "'out' stands twice" in score(gold, '{"id": 1, "out": "{}", "out": "[]"}', flags=flags)


@pytest.mark.parametrize(
    "output",
    [
        '{"PER": ["Bob"], "PER": ["Ann"]}',
        '{"entities": [["Bob", "PER"]], "entities": [["Ann", "PER"]]}',
        'So: [{"text": "Bob", "text": "Ann", "label": "PER"}]',
    ],
)
def test_generated_mentions_earn_nothing_by_a_second_value(metric, output):
    gold = [[("Ann", "PER")]] * 2
    analysis = metric.analyze(predictions=[output, output.replace("Bob", "Ann")], references=gold)
    assert (analysis.scores["entity_tp"], analysis.scores["entity_fn"]) == (1, 1)
    assert analysis.errors.predicted_text.str.contains("two values for the key").sum() == 1


def test_gold_text_for_a_reward_is_refused(metric):
    gold = '{"entities": [["Bob", "PER"]], "entities": [["Ann", "PER"]]}'
    with pytest.raises(ValueError, match="references, example 0.*'entities' stands twice"):
        metric.reward()(['[["Ann", "PER"]]'], references=[gold])


def test_annotations_in_a_cell(score):
    def table(cell):
        return as_csv(["id", "entities"], [1, cell], [2, good])

    good = '[{"text": "Ann", "label": "PER"}]'
    twice = '[{"text": "Ann", "label": "LOC", "label": "PER"}]'
    assert score(table(good), table(good))["entity_tp"] == 2
    flags = ["--prediction-field", "entities"]
    assert score(table(good), table(twice), flags=flags)["entity_tp"] == 1
    assert "gold.txt, line 2" in score(table(twice), table(good))


def test_options(score, tmp_path):
    (rules := tmp_path / "rules.json").write_text('{"n": "ignore", "n": "number"}')
    message = score(GOOD, GOOD, flags=["--records", "--fields", rules])
    assert "rules.json" in message and "'n' stands twice" in message
    message = score("Ann B-PER\n", "Ann B-PER\n", flags=["--label-map", "PER=A, PER=B"])
    assert "--label-map" in message and "'PER' twice" in message
