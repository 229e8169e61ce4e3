"""The command's output, and users' text staying text in all of it."""

import csv
import json
import re

import pytest
from support import DATA
from symlink_metric.frontend import read_files

GOLD, FIRST, SECOND = (
    DATA / "symlink" / f"{name}.json" for name in ("gold", "predictions", "second")
)


def test_the_table_starts_with_the_primary_score(cli, metric):
    code, output, errors = cli("score", GOLD, FIRST)
    value = metric.compute(**read_files(GOLD, FIRST))["relation_f1"]
    assert (code, errors) == (0, "")
    assert re.fullmatch(rf"Relations, strict .* {100 * value:.2f} *", output.splitlines()[3])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--symmetric"], {"symmetric": []}),
        (["--symmetric", "Direct", "Count"], {"symmetric": ["Direct", "Count"]}),
        (["--ignore-labels", "Direct,Count"], {"ignore_labels": ["Direct", "Count"]}),
        (
            ["--threshold", "0.6", "--per-label", "--percent"],
            {"threshold": 0.6, "per_label": True, "percent": True},
        ),
        (["--match", "text", "--normalize", "lower"], {"match": "text", "normalize": str.lower}),
    ],
)
def test_json_is_what_python_returns(cli, metric, flags, options):
    expected = metric.compute(**read_files(GOLD, FIRST), **options)
    assert json.loads(cli("score", GOLD, FIRST, "--json", *flags)[1]) == expected


def test_records_with_a_schema(cli):
    files = [DATA / "records" / name for name in ("gold.jsonl", "predictions.jsonl")]
    schema = ["--schema", DATA / "records" / "schema.json"]
    assert (
        json.loads(cli("score", *files, "--records", *schema, "--json")[1])["schema_validity"]
        == 4 / 6
    )
    assert "items[].price" in cli("score", *files, "--records", "--per-label")[1]
    assert "--records" in cli("score", *files)[2]


def test_the_report_in_the_terminal_and_as_a_page(cli, tmp_path):
    output = cli("score", GOLD, FIRST, "--report", "--html", tmp_path / "report.html")[1]
    page = (tmp_path / "report.html").read_text("utf-8")
    for title in (
        "95% interval",
        "How entity errors compound",
        "By topic",
        "confusion",
        "Confidence thresholds",
    ):
        assert title in output and title in page
    assert page.count("<svg") == 4
    assert not re.search(r"""(src|href)=["'](?!#)|@import|url\((?!#)""", page)


def test_compare(cli, metric, tmp_path):
    systems = {path.stem: read_files(GOLD, path)["predictions"] for path in (FIRST, SECOND)}
    expected = metric.compare(predictions=systems, references=read_files(GOLD, GOLD)["references"])
    outputs = ["--latex", tmp_path / "t.tex", "--html", tmp_path / "t.html"]
    rows = json.loads(cli("compare", GOLD, FIRST, SECOND, "--json", *outputs)[1])
    assert rows[-1] == expected.iloc[-1].to_dict() and rows[0]["p_value"] is None
    assert (tmp_path / "t.tex").read_text().count(" \\\\\n") == 3
    assert "Comparison" in (tmp_path / "t.html").read_text("utf-8")
    assert cli("compare", GOLD, FIRST, SECOND, "--markdown")[1].startswith(
        "| System | Relations, strict F1 |"
    )
    assert re.search(
        r"Relations, strict F1 .* \+0\.00 +1\.000", cli("compare", GOLD, FIRST, FIRST)[1]
    )


def test_long_work_shows_progress(cli, tmp_path):
    large = tmp_path / "large.jsonl"
    large.write_text(json.dumps({"text": "x" * 6_000_000, "entities": [[0, 1, "A"]]}))
    _, output, errors = cli("score", large, large, "--json")
    assert json.loads(output)["entity_tp"] == 1 and "Scoring 1 row\n" in errors


def test_users_text_stays_text(cli, tmp_path):
    label, text = "[red]<b>\x1b[2J", "=1+1 <img src=x> $a$"
    gold, system = tmp_path / "gold.jsonl", tmp_path / "a_b&%$|<i>.jsonl"
    gold.write_text(
        json.dumps({"id": "@id", "text": text, "topic": label, "entities": [[0, 20, label]]})
    )
    system.write_text(json.dumps({"id": "@id", "entities": []}))
    files = ["--html", tmp_path / "r.html", "--errors", tmp_path / "e.csv"]
    output = cli("score", gold, system, "--report", *files)[1]
    assert r"[red]<b>\x1b[2J" in output and "\x1b" not in output
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "[red]<b>" not in page
    (row,) = csv.DictReader((tmp_path / "e.csv").read_text("utf-8-sig").splitlines())
    assert (row["gold_text"], row["id"], row["gold_end"]) == (f"'{text}", "'@id", "20")
    assert (
        r"a\_b\&\%\$\textbar{}\textless{}i\textgreater{}"
        in cli("compare", gold, system, "--latex")[1]
    )
    assert r"a\_b\&%\$\|\<i\>" in cli("compare", gold, system, "--markdown")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.json"], "nowhere.json: cannot be read"),
        ([FIRST, "--threshold", "nan"], "finite"),
        ([FIRST, "--group-by", "genre"], "No reference has a field"),
        ([FIRST, "--html", "no/such/folder.html"], "cannot be written"),
        ([], "Give a predictions file"),
    ],
)
def test_mistakes_exit_with_2(cli, arguments, message):
    code, output, errors = cli("score", GOLD, *arguments)
    assert (code, output) == (2, "") and message in errors


def test_an_input_is_never_overwritten(cli, tmp_path):
    own = tmp_path / "gold.json"
    own.write_bytes(GOLD.read_bytes())
    assert cli("score", own, FIRST, "--html", own)[0] == 2
    assert cli("compare", "--latex", own, FIRST, SECOND)[0] == 2
    assert own.read_bytes() == GOLD.read_bytes()


def test_each_side_says_what_was_read(cli, tmp_path):
    (gold := tmp_path / "gold").write_text("1 a B-X\n2 b B-X\n\n1 c O\n")
    (run := tmp_path / "run").write_text('["B-X", "O"]\n["O"]\n')
    assert (
        "Predictions: JSON Lines, lists of tags: 2 examples, 1 entity" in cli("score", gold, run)[1]
    )
    for command in ("score", "compare"):
        assert "Gold: CoNLL, column 3 of 3: 2 sentences, 2 entities" in cli(command, gold, run)[1]
