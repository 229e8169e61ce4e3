"""From a figure in the Space to the examples behind it."""

import html
import json
import re

import pytest
from space_support import download, expect, open_tab, paste, press, score, upload
from support import DATA
from symlink_metric.engine.report.filters import Filter
from symlink_metric.frontend.space.boxes import Settings
from symlink_metric.frontend.space.examples import EXAMPLES, read_examples
from symlink_metric.frontend.space.workbench import run

pytest_plugins = ["space_fixtures"]


@pytest.mark.parametrize("title", EXAMPLES)
def test_every_link_of_every_example_leads_to_examples(title):
    example = read_examples(DATA)[title]
    scored = run({role: [file] for role, file in example.files.items()}, Settings(example.typed))
    tables = scored.parts["scores"] + scored.parts["breakdown"]
    links = [json.loads(html.unescape(found)) for found in re.findall('filter="(.*?)"', tables)]
    assert links and [link for link in links if not scored.viewer.ranked(Filter(**link))] == []


def shown_ids(page):
    expect(page.locator("#documents article").first).to_be_visible()
    return page.locator("#documents h4").evaluate_all("all => all.map(h => h.firstChild.data)")


def test_each_cell_of_the_matrix_leads_to_as_many_examples_as_it_counts(visit):
    pairs = [("a", "a"), ("a", "b"), ("a", "b"), ("b", "b"), ("b", "NA"), ("NA", "a"), ("c", "c")]
    page = visit()
    paste(page, *("\n".join(side) for side in zip(*pairs)))
    open_tab(page, "Labels")
    cells = page.locator("#breakdown table").last.locator("a[href]")
    found = []
    for number in range(cells.count()):
        open_tab(page, "Labels")
        count = int(cells.nth(number).inner_text())
        cells.nth(number).click()
        assert len(ids := shown_ids(page)) == count
        found += ids
    assert sorted(found) == [f"Example {number}" for number in range(len(pairs))]

    press(page, "Show all")
    expect(page.locator("#documents article")).to_have_count(5)
    for tab, name, expected in (("Labels", "c", [6]), ("Scores", "wrong label", [1, 2])):
        open_tab(page, tab)
        page.get_by_role("link", name=name, exact=True).first.click()
        assert shown_ids(page) == [f"Example {number}" for number in expected]


def test_all_confusions_of_many_labels_are_shown_and_fit(visit):
    labels = [f"per:stateorprovinces_of_residence_{number}" for number in range(41)]
    page = visit(viewport={"width": 1400, "height": 900})
    paste(page, "\n".join(labels), "\n".join(labels[1:] + labels[:1]))
    open_tab(page, "Labels")
    tables = page.locator("#breakdown table")
    expect(tables.nth(1).get_by_role("link")).to_have_count(41)
    expect(tables.nth(2).get_by_role("link")).to_have_count(41)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1400
    assert tables.first.evaluate("t => t.offsetWidth <= t.parentNode.offsetWidth")


def test_text_stays_pinned_and_pages_turn_from_below(visit):
    page = visit(viewport={"width": 1400, "height": 700})
    open_tab(page, "Documents")
    article = page.locator("#documents article:has(.sl-pinned)").first
    article.evaluate("a => window.scrollBy(0, a.getBoundingClientRect().top + 90)")
    assert abs(article.locator(".sl-pinned").bounding_box()["y"]) < 1
    press(page, "Next page")
    expect(page.locator("#documents > div")).to_have_attribute("data-page", "2")
    expect(page.locator("#filters")).to_be_in_viewport()


def test_clusters_lead_in_a_long_document_and_a_misplaced_mention_is_not_green(visit):
    a, b, c, d, e, *others = ([n, n + 1] for n in range(700))
    words = {"tokens": [f"w{n}" for n in range(700)]}
    gold, predicted = [[a, b, c], [d, e], others], [[a, b], [c, d, e]]
    page = visit()
    paste(page, json.dumps(words | {"clusters": gold}), json.dumps({"clusters": predicted}))
    open_tab(page, "Documents")
    expect(page.locator("#documents mark.sl-near")).to_have_text([re.compile("^w2◐")] * 2)
    kinds = page.locator("#documents .sl-items .sl-tag").all_inner_texts()
    assert kinds[:2] == ["◐ split", "◐ merged"]


def test_the_report_of_two_systems_opens_with_the_verdict_and_has_both_warnings(visit, tmp_path):
    page = visit()
    (second := tmp_path / "second.jsonl").write_text('[[0, 1, "person"]]\n[]')
    paste(page, '[[0, 1, "PER"]]\n[]', '[[0, 1, "PER"]]\n[]')
    upload(page, "second system", second)
    score(page)
    expect(page.locator("#verdict")).to_contain_text("100.00 points worse")
    open_tab(page, "Export")
    body = download(page, "HTML report").partition("<h1>")[2]
    assert body.index("points worse") < body.index("broke") < body.index('"sl-cards"')
    assert re.search('"sl-notice">[^<]*person', body)
