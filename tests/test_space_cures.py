"""A visitor gets from what they have to a score by buttons alone."""

import json

import openpyxl
from space_support import box, cure, expect, load, paste, press, score, scores_of, upload
from support import DATA

pytest_plugins = ["space_fixtures"]

RECORDS = {"a": {"vendor": "Acme", "total": 3}, "b": {"vendor": "Bolt", "total": 4}}


def drop(page, title, path):
    """Drag a file or a folder from the desktop onto a box."""
    box(page, title).scroll_into_view_if_needed()
    corner, tools = box(page, title).bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": corner["x"] + 20, "y": corner["y"] + 20, "data": data}
        tools.send("Input.dispatchDragEvent", event)
    expect(page.locator(f"#files-{title.lower()}")).to_contain_text(f"Using {path.name}")


def test_a_sheet_of_records_and_raw_answers(visit, tmp_path):
    (gold := tmp_path / "gold.csv").write_bytes(b"doc_id,vendor,total\na,Acm\xe9,3\nb,Bolt,4\n")
    page = visit()
    upload(page, "gold", gold)
    for field in ("response", "my_text"):
        lines = [json.dumps({"id": key, field: json.dumps(own)}) for key, own in RECORDS.items()]
        box(page, "Predictions").fill("\n".join(lines).replace("Acme", "Acmé"))
        score(page)
        if field == "response":
            cure(page, "Reference encoding", "cp1252")
            cure(page, "Task", "JSON records")
        cure(page, "Prediction field", field)
        assert scores_of(page)["field_accuracy"] == 100


def test_two_sheets_of_one_workbook(visit, tmp_path):
    book = openpyxl.Workbook()
    for name, label in (("truth", "PER"), ("model", "ORG")):
        sheet = book.create_sheet(name)
        for row in (("doc_id", "start", "end", "label"), ("a", 0, 3, "PER"), ("a", 5, 8, label)):
            sheet.append(row)
    book.save(path := tmp_path / "both.xlsx")
    page = visit()
    for role in ("gold", "predictions"):
        upload(page, role, path)
    score(page)
    cure(page, "Reference sheet", "truth")
    cure(page, "Prediction sheet", "model")
    assert scores_of(page)["entity_strict_f1"] == 50


def test_a_brat_folder_with_its_configuration(visit, tmp_path):
    files = {"a.ann": "T1\tPER 0 3\tAnn\n", "a.txt": "Ann ran", "annotation.conf": "[entities]\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    page = visit()
    upload(page, "gold", *tmp_path.iterdir())
    drop(page, "Predictions", tmp_path)
    score(page)
    expect(page.locator("#notices")).to_contain_text("not taken for data: ['annotation.conf']")
    assert scores_of(page)["entity_tp"] == 1


def test_a_wrong_task_or_scheme_is_named_as_the_cause(visit):
    page = visit()
    load(page, "Events")
    tags = "Ann B-PER\nLee E-PER\nran O\n\nBo S-PER\n"
    paste(page, tags, tags)
    expect(page.get_by_role("alert")).to_contain_text("The gold holds entities, relations and tags")
    cure(page, "Task", "entities, relations and tags")
    box(page, "Gold").evaluate("() => { document.getElementById('box-scheme').value = 'IOB2' }")
    score(page)
    page.locator("#cures [data-value=IOBES]").click()
    expect(page.locator("#read")).to_contain_text("IOBES")
    assert scores_of(page)["entity_tp"] == 2


def test_an_object_for_a_list_of_one(visit):
    page = visit()
    box(page, "Task").select_option("records")
    paste(page, '{"id": 1, "items": [{"n": 1}]}', '{"id": 1, "items": {"n": 1}}')
    expect(page.locator("#notices .sl-notice")).to_have_count(1)
    expect(page.locator("#documents")).to_contain_text("an object against a list")
    page.locator("#notices button").click()
    expect(page.locator("#headline strong").first).to_have_text("100.00")


def test_a_dropped_file_sets_the_pasted_text_aside(visit):
    page = visit()
    box(page, "Predictions").fill("mine")
    drop(page, "Predictions", DATA / "symlink" / "gold.json")
    score(page)
    assert scores_of(page)["relation_f1"] == 100
    press(page, "Clear predictions")
    expect(page.locator("#files-predictions")).to_be_empty()
    expect(box(page, "Predictions")).to_have_value("mine")
    press(page, "Clear predictions")
    expect(box(page, "Predictions")).to_have_value("")
