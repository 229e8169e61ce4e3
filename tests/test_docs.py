"""The examples in the README and the docs run, and what they point to exists."""

import doctest
import re

import pytest
from support import ROOT

from tools import list_options

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_metric_s_own_example(metric):
    example = doctest.DocTestParser().get_doctest(
        metric.inputs_description, {"metric": metric}, "", "", 0
    )
    assert doctest.DocTestRunner().run(example) == (0, 2)


def test_links():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.is_file(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], page


def test_the_card_pins_the_tested_gradio():
    pinned = re.search(r'"gradio==(.*?)"', (ROOT / "pyproject.toml").read_text())[1]
    assert f"\nsdk_version: {pinned}\n" in PAGES[0].read_text("utf-8")


def test_the_table_of_options_is_current():
    assert list_options.page() == list_options.PAGE.read_text("utf-8"), (
        "Run python tools/list_options.py"
    )
