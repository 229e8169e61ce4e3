"""`metric.table`, chosen scores, and labels in a comparison."""

import pytest
from support import DATA
from symlink_metric.frontend import read_files

SYMLINK = [DATA / "symlink" / f"{name}.json" for name in ("gold", "predictions", "second")]


@pytest.fixture
def systems():
    runs = {path.stem: read_files(SYMLINK[0], path) for path in SYMLINK[1:]}
    predictions = {name: data["predictions"] for name, data in runs.items()}
    return {"predictions": predictions, "references": runs["second"]["references"]}


@pytest.mark.parametrize("format", ["markdown", "latex"])
@pytest.mark.parametrize("scores", [None, ["relation_overlap_f1", "relation_recall/Count"]])
def test_python_gives_the_command_s_table(metric, cli, systems, format, scores):
    flags = ["--scores", *scores] if scores else []
    printed = cli("compare", *SYMLINK, f"--{format}", "-", *flags)[1]
    assert metric.table(**systems, scores=scores, format=format) == printed != ""


def test_the_first_score_is_the_one_tested(metric, systems):
    keys = ["relation_overlap_f1", "entity_strict_precision"]
    table = metric.table(**systems, scores=keys)
    cells = table.splitlines()[3].strip("| ").split(" | ")
    rows = metric.compare(**systems, percent=True).set_index(["system", "score"]).loc["second"]
    first, other = rows.loc[keys[0]], rows.loc[keys[1]]
    assert [cells[1], cells[3]] == [f"{first['value']:.2f}", f"{first['difference']:+.2f}"]
    assert cells[4].startswith(f"{first['p_value']:.3f}") and cells[5] == f"{other['value']:.2f}"
    assert "Relations, overlap F1: second is" in table


@pytest.mark.parametrize("key", ["relation_tp", "relation_f1/Typo", "f1"])
def test_a_score_that_is_no_rate_is_refused(metric, systems, key):
    with pytest.raises(ValueError, match="Choose from .*relation_overlap_f1"):
        metric.table(**systems, scores=key)


def test_a_label_s_row_is_that_of_the_label_alone(metric):
    gold = [[(0, 1, "A"), (2, 3, "B/C")]] * 9
    runs = {
        "old": [[(0, 1, "A")]] * 7 + gold[:2],
        "new": [[(2, 3, "B/C"), (5, 6, "Z")]] * 3 + gold[:6],
    }
    rows = metric.compare(predictions=runs, references=gold, per_label=True)
    alone = metric.compare(predictions=runs, references=gold, ignore_labels=["A", "Z"])
    ours, theirs = (
        frame.loc[frame["score"] == key, ["value", "low", "high", "p_value"]].to_numpy()
        for frame, key in ((rows, "entity_strict_f1/B/C"), (alone, "entity_strict_f1"))
    )
    assert ours.shape == (2, 4) and ours == pytest.approx(theirs, nan_ok=True)


@pytest.mark.parametrize("task", ["records", "labels", "events", "links"])
def test_the_command_compares_the_labels_of_every_task(cli, task):
    gold, predicted = (next((DATA / task).glob(f"{name}.*")) for name in ("gold", "predictions"))
    flags = ["--records"] * (task == "records")
    plain, by_label = (
        cli("compare", gold, predicted, gold, *flags, *more) for more in ([], ["--per-label"])
    )
    assert by_label[0] == 0 and by_label[1].count("\n") > plain[1].count("\n")
