"""The Space's page in a real browser."""

import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from space_support import (
    box,
    download,
    expect,
    load,
    open_tab,
    paste,
    press,
    score,
    upload,
)
from support import DATA

pytest_plugins = ["space_fixtures"]

HUB_SANDBOX = (
    "allow-downloads allow-forms allow-modals allow-pointer-lock allow-popups "
    "allow-popups-to-escape-sandbox allow-same-origin allow-scripts"
)


def test_every_example_scores_and_is_marked(visit):
    page = visit()
    texts = {"BIO tags": "Token accuracy", "Generated triples": "64.00", "Symlink": "65.82"}
    texts |= {"Relation labels": "65.56", "JSON records": "Schema validity", "Coreference": "CoNLL"}
    texts |= {"Events": "Trigger", "Entity links": "Link", "Redaction": "leak"}
    for example in reversed(page.locator("#examples button").all_inner_texts()):
        load(page, example)
        expect(page.locator("#headline")).to_be_visible()
        expect(page.locator("#headline")).to_contain_text(texts[example])
        expect(page.get_by_role("button", pressed=True)).to_have_text(example)
        expect(page.locator("#read")).to_contain_text("Gold: examples/data/")
    open_tab(page, "Thresholds")
    expect(page.locator("#thresholds svg")).to_have_count(4)
    open_tab(page, "Compare")
    expect(page.locator("#comparison")).to_contain_text("symlink/second.json")


def test_the_viewer_pages_and_filters(visit):
    page = visit()
    open_tab(page, "Documents")
    articles, filters = page.locator("#documents article"), page.locator("#filters")
    expect(articles).to_have_count(5)
    press(page, "Next")
    expect(page.locator("#documents > div")).to_have_attribute("data-page", "2")
    expect(page.get_by_role("button", name="Next", exact=True)).to_be_focused()
    filters.get_by_label("Kind of error").focus()
    page.keyboard.press("Tab")
    expect(filters.get_by_label("Label")).to_be_focused()
    expect(filters.get_by_label("Page")).to_have_value("2")
    filters.get_by_label("Page").fill("1")
    expect(page.locator("#documents > div")).to_have_attribute("data-page", "1")

    filters.get_by_label("Find an id").press_sequentially("graph_3")
    expect(page.locator("#documents h4")).to_have_text([re.compile("paragraph_3")])
    expect(filters.get_by_label("Find an id")).to_be_focused()
    page.locator("#documents tr[data-lights], #documents tr [data-lights]").first.hover()
    expect(page.locator("#documents .sl-text .sl-lit").first).to_be_visible()

    filters.get_by_label("Find an id").clear()
    filters.get_by_label("Kind of error").select_option("reversed")
    expect(articles).to_have_count(1)
    expect(page.locator("#documents h4")).to_contain_text("paragraph_6")
    filters.get_by_label("Label").select_option("Count")
    expect(articles).to_have_count(0)
    filters.get_by_label("Label").select_option("")
    expect(articles).to_have_count(1)
    filters.get_by_label("Errors of").select_option("entity")
    expect(page.locator("#documents")).to_contain_text("No example")


def test_an_error_is_in_sight_and_keeps_what_was_typed(visit):
    page = visit(viewport={"width": 390, "height": 700})
    expect(page.locator("#headline strong").first).to_be_in_viewport(ratio=1)
    paste(page, '[[0, 2, "A"]]', '[[0, 2, "A"]]\n[[0,')
    expect(page.get_by_role("alert")).to_contain_text("predictions, line 2: this is not valid JSON")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(box(page, "Predictions")).to_have_value('[[0, 2, "A"]]\n[[0,')
    expect(page.locator("#headline")).to_be_hidden()
    paste(page, '[[0, 2, "A"]]', '[[0, 2, "A"]]')
    expect(page.locator("#headline strong").first).to_have_text("100.00")
    expect(page.locator("#headline strong").first).to_be_in_viewport(ratio=1)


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


def test_two_visitors_are_kept_apart(visit):
    first, second = visit(), visit()
    for page, name in ((first, "mine"), (second, "yours")):
        lines = "\n".join(json.dumps({"id": f"{name}{n}", "tags": ["B-A"]}) for n in range(6))
        paste(page, lines, lines)
    for page, name in ((first, "mine"), (second, "yours")):
        open_tab(page, "Documents")
        press(page, "Next")
        expect(page.locator("#documents h4")).to_contain_text([f"{name}5"])


def test_inside_a_sandboxed_frame_of_another_origin(browser, url, tmp_path):
    frame_tag = f'<iframe src="{url}" sandbox="{HUB_SANDBOX}" width=1200 height=700></iframe>'
    (tmp_path / "index.html").write_text(frame_tag)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as hub, browser.new_context() as context:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        context.route(lambda to: not to.startswith("http://127.0.0.1:"), lambda r: r.abort())
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{hub.server_port}")
        hub.shutdown()
        frame = page.frame_locator("iframe")
        with page.expect_file_chooser() as chooser:
            press(frame, "Upload predictions")
        chooser.value.set_files(DATA / "symlink" / "gold.json")
        score(frame)
        open_tab(frame, "Export")
        assert json.loads(download(page, "Scores as JSON", frame))["relation_f1"] == 100
        assert download(page, "Errors as CSV", frame).startswith("example,")
        assert "100.00" in download(page, "HTML report", frame)


def test_the_real_submission_fits_the_screen(visit, corpora, tmp_path):
    page = visit()
    for role, folder in (("gold", "test_gold"), ("predictions", "test_jbnu")):
        upload(page, role, *sorted((corpora / "symlink" / folder).glob("*.json")))
    upload(page, "second system", corpora / "symlink" / "test_jbnu_rdrop.json")
    score(page)
    expect(page.locator("#headline")).to_contain_text("25.47")
    expect(page.locator("#notices")).to_contain_text("57 id(s)")
    expect(page.locator("#read")).to_contain_text("300 examples, 2,771 entities, 1,930 relations")
    for width in (1400, 390):
        page.set_viewport_size({"width": width, "height": 900})
        for tab in ("Scores", "Labels", "Documents", "Compare"):
            open_tab(page, tab)
            expect(page.locator(f"#panel-{tab} table").first).to_be_visible()
            right_edge = page.locator("#space").evaluate("e => e.offsetLeft + e.scrollWidth")
            assert max(right_edge, page.evaluate("document.documentElement.scrollWidth")) <= width
