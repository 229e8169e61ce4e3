"""The Space in a real browser, started from a copy of the repository."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from support import DATA, copy_project, free_port, python

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
BROWSER_FLAGS += ["--disable-quic", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """CI names an interpreter that has only what a Space installs."""
    folder, port = tmp_path_factory.mktemp("space"), free_port()
    settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    settings["GRADIO_TEMP_DIR"] = str(folder / "uploads")
    interpreter = os.environ.get("SYMLINK_METRIC_SPACE_PYTHON", sys.executable)
    process = subprocess.Popen(
        [interpreter, "app.py"], cwd=copy_project(folder / "app"), env=os.environ | settings
    )
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(240):
            assert process.poll() is None
            try:
                urllib.request.urlopen(url).close()
                break
            except OSError:
                time.sleep(0.5)
        yield url, folder / "uploads"
    finally:
        process.kill()


@pytest.fixture
def visit(browser, server):
    contexts, remote = [], []

    def open_page(**settings):
        contexts.append(browser.new_context(**settings))
        contexts[-1].route(
            lambda url: not url.startswith(server[0]),
            lambda route: (remote.append(route.request.url), route.abort()),
        )
        page = contexts[-1].new_page()
        page.goto(server[0])
        expect(page.locator("#headline")).to_contain_text("65.82")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert remote == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    tab = page.get_by_role("tab", name=name)
    if tab.is_visible():
        tab.click()
    else:  # a narrow page folds its last tabs into a menu
        page.locator(".overflow-menu > button").click()
        page.locator(".overflow-dropdown").get_by_text(name).click()


def box(page, label):
    return page.get_by_role("textbox", name=label)


def upload(page, role, *paths):
    with page.expect_file_chooser() as chooser:
        press(page, f"Upload {role}")
    chooser.value.set_files(paths)
    expect(box(page, role.capitalize())).to_have_attribute(
        "placeholder", f"Using {', '.join(p.name for p in paths)}. Text typed here takes its place."
    )


def paste(page, gold, predicted):
    box(page, "Gold").fill(gold)
    box(page, "Predictions").fill(predicted)
    press(page, "Score")


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_every_example_scores(visit):
    page = visit()
    for example, text in [
        ("BIO tags", "Token accuracy"),
        ("Generated triples", "64.00"),
        ("Relation labels", "65.56"),
        ("JSON records", "Schema validity"),
        ("Symlink", "65.82"),
    ]:
        press(page, f"Example: {example}")
        expect(page.locator("#headline")).to_contain_text(text)
    open_tab(page, "Thresholds")
    expect(page.locator("#thresholds svg")).to_have_count(4)
    open_tab(page, "Compare")
    expect(page.locator("#comparison")).to_contain_text("second system")


def test_the_viewer_pages_and_filters(visit):
    page = visit()
    open_tab(page, "Documents")
    expect(page.locator("#documents article")).to_have_count(5)
    counts = [
        int(text.split()[0]) for text in page.locator("#documents .sl-count").all_inner_texts()
    ]
    assert counts == sorted(counts, reverse=True)
    press(page, "Next")
    expect(page.locator("#position")).to_contain_text("Page 2 of 2")
    choose(page, "Kind of error", "reversed")
    expect(page.locator("#documents article")).to_have_count(1)
    expect(page.locator("#documents h4")).to_contain_text("paragraph_6")
    choose(page, "Label", "Count")
    expect(page.locator("#documents")).to_contain_text("No example has such an error")


def test_the_tag_column_and_the_encoding(visit, tmp_path):
    (nested := tmp_path / "nested.tsv").write_bytes(
        "José\tB-PER\tO\nOslo\tB-ORG\tB-LOC\n".encode("latin-1")
    )
    page = visit()
    for role in ("gold", "predictions"):
        upload(page, role, nested)
    page.get_by_role("button", name="Options").click()
    box(page, "Encoding").fill("latin-1")
    press(page, "Score")
    expect(page.locator("#messages")).to_contain_text("column 3 (O, B-LOC)")
    box(page, "Tag column").fill("2, 3")
    press(page, "Score")
    expect(page.locator("#read")).to_contain_text("columns 2 and 3 of 3: 1 sentence, 3 entities")


def test_options_downloads_and_the_snippet(visit, tmp_path):
    page = visit()
    upload(page, "gold", DATA / "symlink" / "gold.json")
    upload(page, "predictions", DATA / "symlink" / "predictions.json")
    page.get_by_role("button", name="Options").click()
    box(page, "Confidence threshold").fill("0.55")
    press(page, "Score")
    expect(page.locator("#headline")).to_contain_text("73.24")
    expect(page.locator("#messages")).to_contain_text("Options in effect: threshold")
    expect(box(page, "Second system")).to_have_value("")

    open_tab(page, "Export")
    saved = []
    for link in ("Scores as JSON", "Errors as CSV", "HTML report"):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        saved.append(Path(download.value.path()).read_text("utf-8-sig"))
    scores = json.loads(saved[0])
    errors = [row for row in csv.DictReader(saved[1].splitlines()) if row["task"] == "relation"]
    assert sum(bool(row["gold_label"]) for row in errors) == scores["relation_fn"]
    assert "73.24" in saved[2]
    snippet = "\n".join(page.locator("#snippet .cm-line").all_text_contents())
    printed = python("-c", snippet, cwd=DATA / "symlink", PYTHONPATH=DATA.parent.parent)
    assert printed.splitlines()[0] == str(scores)


def test_bad_input_shows_its_cause_and_keeps_what_was_typed(visit, tmp_path):
    page = visit()
    paste(page, '[[0, 2, "A"]]', '[[0, 2, "A"]]\n[[0,')
    expect(page.get_by_role("alert")).to_contain_text("predictions, line 2: this is not valid JSON")
    expect(box(page, "Predictions")).to_have_value('[[0, 2, "A"]]\n[[0,')
    expect(page.locator("#headline")).to_be_hidden()
    paste(page, '[[0, 2, "A"]]', '[[0, 2, "A"]]')
    expect(page.locator("#headline")).to_contain_text("100.00")
    expect(page.locator("#scores")).to_be_visible()

    (tmp_path / "large.json").write_bytes(b" " * 21_000_000)
    with page.expect_file_chooser() as chooser:
        press(page, "Upload gold")
    chooser.value.set_files(tmp_path / "large.json")
    expect(page.locator(".toast-body")).to_contain_text("size")


def test_users_text_stays_text_and_crossing_spans_keep_it_whole(visit):
    page = visit()
    text = "<img src=x onerror=window.ran=1> ${window.ran=1} {{x}} $a<b$"
    spans = [[0, 12, "<i>"], [2, 6, "B"], [8, 40, "${window.ran=1}"]]
    paste(page, json.dumps({"text": text, "entities": spans}), json.dumps({"entities": spans[1:]}))
    expect(page.locator("#headline")).to_contain_text("80.00")
    open_tab(page, "Labels")
    expect(page.locator("#breakdown")).to_contain_text("${window.ran=1}")
    open_tab(page, "Documents")
    pane = page.locator("#documents .sl-text").first
    expect(pane.locator("mark mark")).to_have_count(2)
    without_labels = (
        "p => { p.querySelectorAll('.sl-label').forEach(e => e.remove()); return p.textContent }"
    )
    assert pane.evaluate(without_labels) == text
    assert page.evaluate("window.ran") is None


def test_two_visitors_are_kept_apart_and_uploads_are_removed(visit, server, tmp_path):
    first, second = visit(), visit()
    secret = tmp_path / "secret.jsonl"
    secret.write_text(json.dumps({"id": "private", "text": "abc", "entities": [[0, 2, "A"]]}))
    for role in ("gold", "predictions", "second system"):
        upload(first, role, secret)
    assert list(server[1].rglob("secret.jsonl"))
    press(first, "Score")
    expect(first.locator("#headline")).to_contain_text("100.00")

    open_tab(second, "Documents")
    press(second, "Next")
    expect(second.locator("#position")).to_contain_text("Page 2 of 2")
    box(second, "Gold").fill("")
    press(second, "Score")
    expect(second.get_by_role("alert")).to_contain_text("Paste or upload the gold")
    open_tab(first, "Documents")
    expect(first.locator("#documents")).to_contain_text("private")

    deadline = time.monotonic() + 120
    while list(server[1].rglob("secret.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(1)
    first.get_by_role("button", name="Clear").last.click()
    expect(first.locator("#messages")).to_contain_text("input has changed")
    press(first, "Score")
    expect(first.locator("#messages")).not_to_contain_text("input has changed")
    expect(first.locator("#headline")).to_contain_text("100.00")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1400, 390])
def test_the_real_submission_fits_the_screen(visit, corpora, tmp_path, width, scheme):
    page = visit(viewport={"width": width, "height": 900}, color_scheme=scheme)
    for role, folder in (("gold", "test_gold"), ("predictions", "test_jbnu")):
        upload(page, role, *sorted((corpora / "symlink" / folder).glob("*.json")))
    upload(page, "second system", corpora / "symlink" / "test_jbnu_rdrop.json")
    press(page, "Score")
    expect(page.locator("#headline")).to_contain_text("25.47")
    expect(page.locator("#messages")).to_contain_text("57 id(s)")
    expect(page.locator("#read")).to_contain_text("300 examples, 2,771 entities, 1,930 relations")
    for tab, part in (
        ("Scores", "scores"),
        ("Labels", "breakdown"),
        ("Documents", "documents"),
        ("Compare", "comparison"),
    ):
        open_tab(page, tab)
        expect(page.locator(f"#{part} table").first).to_be_visible()
        page.screenshot(path=tmp_path / f"{part}-{width}-{scheme}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
