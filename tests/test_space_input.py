"""The Space's results belong to the input and the options on screen."""

import csv
import json
import shutil

from space_support import (
    box,
    cure,
    download,
    expect,
    load,
    open_options,
    open_tab,
    paste,
    press,
    score,
    scores_of,
    settle,
    upload,
)
from support import DATA, ROOT, python

pytest_plugins = ["space_fixtures"]


def printed_scores(snippets, folder):
    """Run programs from the Export tab, in one process as its start is slow."""
    printed = python("-c", "".join(snippets), cwd=folder, PYTHONPATH=ROOT)
    return [line for line in printed.splitlines() if line.startswith("{")]


def test_an_examples_options_leave_with_its_gold(visit):
    page = visit()
    load(page, "JSON records")
    expect(page.locator("#read")).to_contain_text("JSON Schema: {")
    box(page, "Gold").press("End")
    box(page, "Gold").press("Space")
    expect(box(page, "Task")).to_have_value("records")  # a small edit keeps the example

    upload(page, "predictions", DATA / "records" / "predictions.jsonl")
    upload(page, "gold", DATA / "records" / "gold.jsonl")
    expect(box(page, "Second system")).to_have_value("")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    expect(box(page, "Task")).to_have_value("records")
    score(page)
    assert "schema_validity" not in scores_of(page)

    load(page, "Generated triples")
    expect(page.locator("#read")).to_contain_text("Normalize text: lower")
    open_options(page)
    box(page, "Ignored labels").fill("mine")
    triples = json.dumps({"relations": [{"head": "Titan", "tail": "Saturn", "label": "orbits"}]})
    paste(page, triples, triples.lower())
    assert scores_of(page)["relation_f1"] == 0
    expect(page.locator("#read")).to_contain_text("Ignored labels: mine")


def test_results_of_another_input_are_marked_and_not_exported(visit, tmp_path):
    page = visit()
    stale, link = page.locator("#stale"), page.get_by_role("link", name="Scores as JSON")
    open_tab(page, "Export")
    open_options(page)
    for change, undo in [
        (lambda: box(page, "Suffix tags").check(), lambda: box(page, "Suffix tags").uncheck()),
        (lambda: box(page, "Gold").press("x"), lambda: box(page, "Gold").press("Backspace")),
        (lambda: press(page, "Clear second system"), lambda: score(page)),
    ]:
        change()
        expect(stale).to_be_visible()
        expect(link).to_be_hidden()
        undo()
        expect(stale).to_be_hidden()
        expect(link).to_be_visible()

    held = []
    page.route("**/score", lambda route: held.append(route), times=1)
    with page.expect_request("**/score"):
        press(page, "Score")
    expect(page.locator("#progress")).to_contain_text("Uploading")
    box(page, "Confidence threshold").fill("0.55")  # while the answer is on its way
    held[0].continue_()
    settle(page)
    expect(stale).to_be_visible()

    (tmp_path / "large.json").write_bytes(b" " * 20_000_001)
    upload(page, "predictions", tmp_path / "large.json")
    expect(page.locator("#files-predictions")).to_contain_text("up to 20 MB")
    score(page)
    expect(page.get_by_role("alert")).to_contain_text("“Predictions” is too large")
    expect(page.locator("#headline")).to_be_hidden()


def test_a_lost_connection_keeps_the_input(visit):
    page = visit()
    page.context.set_offline(True)
    paste(page, '[[0, 2, "A"]]', '[[0, 2, "A"], [3, 4, "A"]]')
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    expect(page.locator("#headline")).to_be_hidden()
    page.context.set_offline(False)
    score(page)
    expect(page.locator("#headline")).to_contain_text("66.67")
    expect(page.locator("#read")).to_contain_text("Gold: pasted gold")


def test_the_tag_column_and_the_encoding(visit, tmp_path):
    (nested := tmp_path / "nested.tsv").write_bytes(
        "José\tB-PER\tO\nOslo\tB-ORG\tB-LOC\n".encode("latin-1")
    )
    page = visit()
    for role in ("gold", "predictions"):
        upload(page, role, nested)
    score(page)
    expect(page.get_by_role("alert")).to_contain_text("its encoding with “Reference encoding”.")
    cure(page, "Reference encoding", "latin-1")
    cure(page, "Tag column", "3")
    cure(page, "Prediction encoding", "latin-1")
    expect(page.locator("#read")).to_contain_text("column 3 of 3")
    open_options(page)
    box(page, "Tag column").clear()
    score(page)
    expect(page.get_by_role("alert")).to_contain_text("column 3 (O, B-LOC)")
    box(page, "Tag column").fill("2, 3")
    score(page)
    expect(page.locator("#read")).to_contain_text(
        "columns 2 and 3 of 3, layers of tags: 1 sentence, 3 entities"
    )


def test_options_downloads_and_the_snippet_with_files_of_one_name(visit, tmp_path):
    page = visit()
    for role in ("gold", "predictions"):
        (tmp_path / role).mkdir()
        shutil.copy(DATA / "symlink" / f"{role}.json", tmp_path / role / "test.json")
        upload(page, role, tmp_path / role / "test.json")
    open_options(page)
    box(page, "Ignored labels").fill("Typo")
    # No time at all passes between the last key and Score.
    box(page, "Confidence threshold").evaluate("b => { b.value = '0.55'; b.form.requestSubmit() }")
    expect(page.locator("#headline")).to_contain_text("73.24")
    expect(page.locator("#read")).to_contain_text("Confidence threshold: 0.55")
    expect(page.locator("#notices")).to_contain_text("“Ignored labels” names 'Typo'")

    scores = scores_of(page)
    assert printed_scores([page.locator("#snippet").inner_text()], tmp_path) == [str(scores)]
    rows = csv.DictReader(download(page, "Errors as CSV").splitlines())
    missed = [row for row in rows if row["task"] == "relation" and row["gold_label"]]
    assert len(missed) == scores["relation_fn"]
    report = download(page, "HTML report")
    assert all(text in report for text in ("73.24", "which neither side", "predictions/test.json"))


def test_each_tasks_options_work_from_the_form_and_in_the_snippet(visit, tmp_path):
    amounts = {"id": "a", "record": {"total": 1250}}, {"id": "b", "record": {"total": 1}}
    answer = {"id": "a", "record": 'It is {"total": "$1,250.00"}'}
    fact = {"relations": [{"head": "Titan", "tail": "Saturn", "label": "orbits"}]}
    lone, pair = [[0, 1]], [[2, 3], [4, 5]]
    rules = {"Field rules": '{"total": "number"}', "Only shared ids": True, "Graded": True}
    cases = [  # the task, gold, predictions, boxes, and a score that those boxes decide
        ("records", amounts, [answer], rules, ("field_f1", 100)),
        ("records", amounts, [answer], rules | {"Extract JSON from prose": False}, ("field_f1", 0)),
        (
            "default",
            [fact],
            [fact],
            {"Seen facts": '[["Titan", "Saturn", "orbits"]]'},
            ("relation_ign_f1", 0),
        ),
        (
            "coreference",
            [{"clusters": [lone, pair]}],
            [{"clusters": [pair]}],
            {"Singletons": False},
            ("mention_f1", 100),
        ),
        (
            "labels",
            [{"label": "a"}, {"label": "none"}],
            [{"label": "a"}, {"label": "none"}],
            {"Negative labels": "none"},
            ("relation_tp", 1),
        ),
    ]
    page, shown, snippets = visit(), [], []
    open_options(page)
    for number, (task, gold, predicted, boxes, (key, expected)) in enumerate(cases):
        for role, rows in (("gold", gold), ("predictions", predicted)):
            (path := tmp_path / f"{role}{number}.jsonl").write_text(
                "\n".join(map(json.dumps, rows))
            )
            upload(page, role, path)
        box(page, "Task").select_option(task)
        box(page, "Only shared ids").uncheck()  # several tasks have it
        for title, value in boxes.items():
            if isinstance(value, bool):
                box(page, title).set_checked(value)
            else:
                box(page, title).fill(value)
        score(page)
        assert page.locator("#problem").text_content() == ""
        shown.append(scores_of(page))
        assert shown[-1][key] == expected
        assert all(f"{title}: " in page.locator("#read").inner_text() for title in boxes)
        snippets.append(page.locator("#snippet").inner_text())
    assert "anls_star" in shown[0]
    assert printed_scores(snippets, tmp_path) == list(map(str, shown))
