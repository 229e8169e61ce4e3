"""Scoring only the ids that both sides have."""

import json

import pandas as pd
import pytest
from support import symlink_folder
from symlink_metric.engine.tasks.table import TASKS

A, B = (0, 1, "A"), (2, 3, "B")
OURS = {"x": {"entities": [A]}, "both": {"entities": [A]}}
THEIRS = {"both": {"entities": [A, B]}, "y": {"entities": [B]}, "z": {"entities": [B]}}
pytestmark = pytest.mark.filterwarnings("ignore:.*(only_shared leaves|sides share)")


def as_rows(side):
    return [{"id": key} | example for key, example in side.items()]


def as_table(side):
    rows = [(key, *span) for key, example in side.items() for span in example["entities"]]
    return pd.DataFrame(rows, columns=["doc_id", "start", "end", "label"])


@pytest.mark.parametrize("held", [dict, as_rows, pd.Series, as_table])
def test_other_ids_are_left_out_and_counted(metric, held):
    analysis = metric.analyze(predictions=held(OURS), references=held(THEIRS), only_shared=True)
    assert [analysis.scores[f"entity_{name}"] for name in ("tp", "fp", "fn")] == [1, 0, 1]
    assert "share 1 id" in analysis.notices[0]
    assert "2 of 3 references and 1 of 2 predictions" in analysis.notices[1]


def test_every_task_takes_it(records):
    assert all("only_shared" in task.option_names for task in TASKS.values())
    sides = {"predictions": {1: {"a": 1}, 2: {"a": 2}}, "references": {2: {"a": 2}, 3: {"a": 3}}}
    assert records.compute(**sides, only_shared=True)["field_f1"] == 1


def test_it_needs_ids_in_common(metric, score):
    with pytest.raises(ValueError, match="needs ids"):
        metric.compute(predictions=[[A]], references=[[A]], only_shared=True)
    with pytest.raises(ValueError, match="share no id"):
        metric.compute(predictions={"x": [A]}, references=THEIRS, only_shared=True)
    bare = json.dumps(OURS["x"])
    assert "needs ids" in score(bare, bare, flags=["--only-shared"])


def test_systems_are_compared_only_on_the_same_examples(metric):
    with pytest.raises(ValueError, match="different examples"):
        metric.compare(
            predictions={"a": OURS, "b": {"y": [B]}}, references=THEIRS, only_shared=True
        )


def test_symlinks_two_annotators(metric, cli, corpora):
    paths = [corpora / "symlink" / "test_gold" / f"cs.ai-ann{n}.json" for n in (2, 3)]
    _, output, errors = cli("score", *paths, "--only-shared", "--json")
    assert errors.count("share 57 id(s)") == 1
    scores, (gold, other) = json.loads(output), map(symlink_folder, paths)
    assert scores == metric.compute(predictions=other, references=gold, only_shared=True)
    ours, theirs = (
        {
            (key, entity["start"], entity["end"], entity["label"])
            for key in gold.keys() & other.keys()
            for entity in side[key]["entity"].values()
        }
        for side in (other, gold)
    )
    agreement = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    assert scores["entity_strict_f1"] == pytest.approx(agreement)
