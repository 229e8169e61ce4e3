"""What a second run fixed and broke, and the check that fails on it."""

import json
import random
from collections import Counter

import pandas as pd
import pytest
from support import DATA, crowded_pair

TRUTH = [{"id": n, "record": {"a": 1, "b": 2}} for n in range(3)]
BEFORE = [{"id": 0, "record": {"a": 0, "b": 2}}, *TRUTH[1:]]
AFTER = [TRUTH[0], *({"id": n, "record": {"a": 1, "b": 0}} for n in (2, 1))]
SHOWN = ["id", "label", "change", "gold_text", "before_text", "after_text"]


def test_records(records):
    changes = records.changes(before=BEFORE, after=AFTER, references=TRUTH)
    assert changes[SHOWN].values.tolist() == [
        [0, "a", "fixed", "1", "0", "1"],
        [1, "b", "broken", "2", "2", "0"],
        [2, "b", "broken", "2", "2", "0"],
    ]


def test_what_is_right_in_another_spelling_or_order_is_no_change(records):
    gold = [{"sum": 5, "tags": ["x", "x"], "rows": [{"n": 1}, {"n": 2}]}]
    before = [{"sum": 5, "tags": ["x"], "rows": [{"n": 1}, {"n": 2}, {"m": 9}]}]
    after = [{"sum": "$5", "tags": ["x"], "rows": [{"m": 9}, {"n": 2}, {"n": 1}]}]
    assert records.changes(
        before=before, after=after, references=gold, fields={"sum": "number"}
    ).empty


def test_entities(metric):
    gold = [{"text": "Ann met Bo", "entities": [(0, 3, "PER"), (8, 10, "PER")]}]
    before, after = [[(0, 2, "PER"), (4, 7, "ORG")]], [[(0, 3, "LOC"), (8, 10, "PER")]]
    changes = metric.changes(before=before, after=after, references=gold)
    assert set(map(tuple, changes[SHOWN[1:]].values)) == {
        ("PER", "changed", "Ann", "An", "Ann (LOC)"),
        ("PER", "fixed", "Bo", None, "Bo"),
        ("ORG", "fixed", None, "met", None),
    }


def test_labels_and_clusters(load):
    changes = load("labels").changes(
        before=["r", "s", "NA"], after=["s", "t", "Other"], references=["r", "r", "NA"]
    )
    assert changes[SHOWN[2:]].values.tolist() == [
        ["broken", "r", "r", "s"],
        ["changed", "r", "s", "t"],
    ]
    a, b, c, d = ([n, n + 1] for n in range(4))
    sides = {"before": [[[a, b], [c, d]]], "after": [[[a, b, c]]], "references": [[[a, b, c, d]]]}
    changes = load("coreference").changes(**sides)
    assert set(zip(changes["task"], changes["change"])) == {
        ("cluster", "fixed"),
        ("mention", "broken"),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(10))
def test_the_changes_add_up_to_the_difference_in_errors(metric, seed):
    before, gold = crowded_pair(random.Random(seed), 12)
    after = crowded_pair(random.Random(seed + 100), 12)[0][:6] + before[6:9] + gold[9:]
    changes = metric.changes(before=before, after=after, references=gold)
    old, new = (metric.analyze(predictions=run, references=gold) for run in (before, after))
    counts = Counter(changes["change"])
    assert counts["fixed"] - counts["broken"] == len(old.errors) - len(new.errors)
    of_gold = Counter(changes.query("task == 'entity'").dropna(subset="gold_text")["change"])
    assert of_gold["fixed"] - of_gold["broken"] == new.scores["entity_tp"] - old.scores["entity_tp"]
    assert not changes["example"].between(6, 8).any()
    assert metric.changes(before=before, after=before, references=gold).empty


@pytest.fixture
def compare(cli, tmp_path):
    paths = [tmp_path / f"{name}.jsonl" for name in ("gold", "old", "new")]
    for path, rows in zip(paths, (TRUTH, BEFORE, AFTER)):
        path.write_text("\n".join(map(json.dumps, rows)))
    return lambda *flags: cli("compare", *paths, "--records", "--resamples", "50", *flags)


def test_the_command_ends_with_what_changed(compare, tmp_path):
    table, report = tmp_path / "changes.csv", tmp_path / "report.html"
    output = compare("--changes", table, "--html", report)[1]
    ending = output.partition("From old to new: 1 fixed, 2 broken")[2]
    assert ending.split()[-3:] == ["b", "2", "0"] and "Lost most" in ending
    assert pd.read_csv(table)["change"].tolist() == ["fixed", "broken", "broken"]
    assert "What changed" in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["field_f1"], 1),
        (["field_f1=0.1"], 1),
        (["field_f1=0.2"], 0),
        (["field_f1=20", "--percent"], 0),
        (["field_f1=20"], 2),
        (["field_accuracy/a"], 0),
        (["field_accuracy/b"], 1),
        (["field_accuracy/c"], 2),
        (["json_validity"], 0),
    ],
)
def test_fail_if_worse(compare, flags, code):
    assert compare("--fail-if-worse", *flags)[0] == code


def test_fewer_faults_are_better(cli):
    gold, worse, better = (
        DATA / "symlink" / f"{name}.json" for name in ("gold", "predictions", "second")
    )
    flags = ["--fail-if-worse", "relation_fp", "--resamples", "50"]
    assert cli("compare", gold, worse, better, *flags)[0] == 0
    assert cli("compare", gold, better, worse, *flags)[0] == 1
    with pytest.raises(SystemExit, match="2"):
        cli("score", gold, worse, "--fail-under", "relation_fp=1")


@pytest.mark.parametrize("fault", [MemoryError, KeyError])
def test_a_crash_is_no_failed_check(cli, monkeypatch, fault):
    def crash(path):
        raise fault

    monkeypatch.setattr("pathlib.Path.read_bytes", crash)
    assert cli("score", DATA / "symlink" / "gold.json")[0] == 3
