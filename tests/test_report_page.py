"""The report as a file that is opened in Chromium, under its own Content-Security-Policy."""

import shutil

import pytest
from support import document

from symlink_metric import SymlinkMetric

playwright = pytest.importorskip("playwright.sync_api")

TEXT = "Let x be the mean speed. " + "Nothing happens here. " * 200 + "Then y is a mass."
END = len(TEXT)
SPANS = [(4, 5, "S"), (13, 23, "P"), (END - 12, END - 11, "S"), (END - 5, END - 1, "P")]


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def open_page(chromium, tmp_path):
    pages, complaints = [], []

    def opened(html, width=1000):
        (tmp_path / "report.html").write_text(html, "utf-8")
        page = chromium.new_page(viewport={"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto((tmp_path / "report.html").as_uri())
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not complaints


@pytest.fixture(scope="module")
def analysis():
    gold = document(SPANS, [(1, 0, "r"), (3, 2, "r")]) | {"text": TEXT}
    predicted = document([SPANS[0], (18, 23, "P"), *SPANS[2:]], [(1, 0, "r")])
    return SymlinkMetric().analyze(predictions=[predicted], references=[gold])


def lit(page):
    return page.locator(".sl-lit").evaluate_all("marks => marks.map(m => m.firstChild.textContent)")


def test_a_row_lights_its_arguments_on_hover_and_on_focus(open_page, analysis):
    page = open_page(analysis.to_html())
    rows = page.locator("tr[data-lights]")
    rows.first.hover()
    assert lit(page) == ["x", "mean speed", "x", "speed"]
    page.mouse.move(0, 0)
    assert lit(page) == []
    rows.first.focus()
    page.keyboard.press("Tab")
    assert lit(page) == ["y", "mass"]
    playwright.expect(page.locator(".sl-lit").last).to_be_in_viewport()
    playwright.expect(rows.last).to_be_in_viewport()


def test_a_mention_lights_its_cluster_on_both_sides(open_page):
    gold = {"text": "Ada saw Bob as she left", "clusters": [[[0, 3], [15, 18]], [[8, 11]]]}
    predicted = [[[0, 3]], [[8, 11], [15, 18]]]
    analysis = SymlinkMetric("coreference").analyze(predictions=[predicted], references=[gold])
    page = open_page(analysis.to_html())
    page.locator(".sl-text mark").first.hover()
    assert lit(page) == ["Ada", "she"] * 2
    page.locator("tr", has_text="merged").last.hover()
    assert lit(page) == ["Bob", "she"] * 2


def test_a_table_sorts_by_number_even_if_it_is_inserted_later(open_page):
    sizes = {"few": 9, "many": 1200, "some": 80}
    gold = [[(n, n + 1, label) for n in range(size)] for label, size in sizes.items()]
    analysis = SymlinkMetric().analyze(predictions=[gold[0][:1], [], []], references=gold)
    page = open_page(analysis.to_html())
    page.evaluate("document.body.innerHTML += ''")
    table = page.locator("table", has=page.get_by_role("button", name="Missed"))
    table.get_by_role("button", name="Missed").click()
    assert table.locator("td:first-child").all_inner_texts() == ["few", "some", "many"]
    page.keyboard.press("Enter")
    assert table.locator("td:first-child").all_inner_texts() == ["many", "some", "few"]
    assert table.locator("[aria-sort=descending]").inner_text() == "Missed"


@pytest.mark.parametrize("width", [390, 1000])
def test_a_table_says_so_exactly_when_columns_are_hidden(open_page, analysis, width):
    page = open_page(analysis.to_html(), width)
    page.screenshot()  # the cue comes with the first frame
    states = page.locator(".sl-scroll").evaluate_all(
        "all => all.map(e => [e.scrollWidth > e.clientWidth, "
        "getComputedStyle(e, '::before').display])"
    )
    assert all(is_cut == (display != "none") for is_cut, display in states)
    assert any(is_cut for is_cut, _ in states) == (width == 390)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    playwright.expect(page.locator(".sl-card strong").first).to_be_in_viewport()


def test_a_notebook_shows_the_whole_text_and_needs_no_script(open_page, analysis):
    page = open_page('<meta charset="utf-8">' + analysis._repr_html_())
    assert page.locator("script").count() == 0
    assert page.locator(".sl-text").first.evaluate("p => p.scrollHeight == p.clientHeight")
    assert page.locator(".sl-sentence").first.inner_text() == "Let x be the mean speed. …"
