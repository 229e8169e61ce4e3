"""Public corpora whose scores are published or were computed independently."""

import json

import pytest
from support import json_lines, symlink_folder
from symlink_metric.frontend import read_files


def rounded(scores, expected):
    return {key: round(scores[key], 2) for key in expected}


@pytest.fixture
def submission(corpora):
    sides = {"predictions": "test_jbnu", "references": "test_gold"}
    return {side: symlink_folder(corpora / "symlink" / name) for side, name in sides.items()}


def test_the_winning_symlink_submission(metric, submission):
    table = {
        "entity_strict": (47.09, 47.85, 47.47),
        "entity_exact": (47.12, 47.89, 47.50),
        "entity_partial": (54.08, 54.96, 54.52),
        "entity_type": (60.87, 61.85, 61.36),
        "relation": (26.15, 24.82, 25.47),
        "relation_boundary": (26.15, 24.82, 25.47),
        "relation_overlap": (38.16, 36.22, 37.16),
    }
    parts = ("precision", "recall", "f1")
    expected = {f"{s}_{part}": value for s, row in table.items() for part, value in zip(parts, row)}
    expected |= {"entity_macro_f1": 29.96, "relation_macro_f1": 17.84, "entity_tp": 1326}
    expected |= {"entity_fp": 2816 - 1326, "entity_fn": 2771 - 1326, "relation_tp": 479}
    labels = {"Direct": (251, 834, 867), "Corefer-Symbol": (209, 865, 689)}
    labels |= {"Corefer-Description": (6, 98, 154), "Count": (13, 35, 220)}
    for label, (right, predicted, gold) in labels.items():
        expected |= {f"relation_tp/{label}": right, f"relation_fp/{label}": predicted - right}
        expected[f"relation_support/{label}"] = gold
    scores = metric.compute(**submission, percent=True, per_label=True)
    assert rounded(scores, expected) == expected
    assert scores["relation_recall_ceiling"] == pytest.approx(100 * 574 / 1930)

    directed = {"relation_f1": 15.20, "relation_overlap_f1": 25.57}
    assert rounded(metric.compute(**submission, percent=True, symmetric=[]), directed) == directed


def test_its_entity_errors(metric, submission):
    errors = metric.analyze(**submission).errors
    kinds = errors[errors.task == "entity"].kind.value_counts().to_dict()
    assert kinds == {"wrong_type": 1, "wrong_boundary": 392, "spurious": 1097, "missed": 1052}


@pytest.mark.parametrize(
    ("run", "strict", "overlap"),
    [("test_jbnu", 25.47, 37.16), ("test_jbnu_rdrop.json", 23.93, 35.84)],
)
def test_symlink_from_the_command_line(cli, corpora, run, strict, overlap):
    folder = corpora / "symlink"
    code, output, errors = cli("score", folder / "test_gold", folder / run, "--json", "--percent")
    expected = {"relation_f1": strict, "relation_overlap_f1": overlap}
    assert (code, rounded(json.loads(output), expected)) == (0, expected)
    assert "57 id(s) stand in both" in errors


@pytest.mark.parametrize(
    ("system", "figures"),
    [
        ("uh_ritual", (41.86, 52.83, 57.43, 47.41, 41.86)),
        ("spinningbytes.txt", (40.78, 54.13, 60.85, 49.08, 41.31)),
        ("arcada", (39.98, 57.34, 62.11, 45.66, 39.98)),
    ],
)
def test_wnut17(metric, corpora, system, figures):
    data = read_files(corpora / "wnut17/emerging.test.annotated", corpora / "wnut17" / system)
    scores = metric.compute(**data, percent=True)
    found = [scores[f"entity_{scheme}_f1"] for scheme in ("strict", "exact", "partial", "type")]
    found.append(metric.compute(**data, percent=True, scheme="IOB2")["overall_f1"])
    assert tuple(round(value, 2) for value in found) == figures


def test_conll2000(metric, corpora):
    expected = {"overall_accuracy": 84.08, "overall_precision": 68.83, "overall_recall": 80.83}
    expected |= {"overall_f1": 74.35, "entity_tp": 371, "entity_fp": 168, "entity_fn": 88}
    scores = metric.compute(**read_files(corpora / "conll2000/output.txt"), percent=True)
    assert rounded(scores, expected) == expected


@pytest.mark.parametrize(("flags", "right"), [([], 54), (["--normalize", "compact"], 165)])
def test_text2kgbench(cli, corpora, flags, right):
    files = sorted((corpora / "text2kgbench").glob("*.jsonl"))
    scores = json.loads(cli("score", *files, "--json", "--prediction-field=triples", *flags)[1])
    assert [scores[f"relation_{k}"] for k in ("tp", "fp", "fn")] == [
        right,
        471 - right,
        279 - right,
    ]


def test_pii_records(records, corpora):
    gold = {row["id"]: row["record"] for row in json_lines(corpora / "pii_records/gold.jsonl")}
    for row in json_lines(corpora / "pii_records/pred_VanillaOpenAI.jsonl"):
        records.add_batch(predictions=row["runs"], references=[gold[row["id"]]] * len(row["runs"]))
    scores = records.compute()
    assert (scores["field_precision"], scores["field_recall"]) == (2588 / 3966, 2588 / 3460)
    assert (round(scores["field_f1"], 4), scores["document_accuracy"]) == (0.6970, 0.258)


@pytest.mark.parametrize(
    ("name", "column", "entities"),
    [("germeval_dev.tsv", 3, 2674), ("germeval_dev.tsv", 4, 212), ("uner_pud.iob2", None, 1075)]
    + [("germeval_dev.tsv", (3, 4), 2674 + 212)],
)
def test_tag_columns(metric, corpora, name, column, entities):
    path = corpora / "columns" / name
    assert metric.compute(**read_files(path, path, column=column))["entity_tp"] == entities
