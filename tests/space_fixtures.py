"""The Space, started from a copy of the repository, and visits to it."""

import pytest
from space_support import (
    chromium,
    expect,
    serving,
)
from support import copy_project


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    with serving("app.py", copy_project(tmp_path_factory.mktemp("space") / "app")) as (address, _):
        yield address


@pytest.fixture
def visit(browser, url):
    contexts, faults = [], []

    def open_page(**settings):
        contexts.append(browser.new_context(**settings))
        contexts[-1].route(
            lambda address: not address.startswith("http://127.0.0.1:"),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)
        expect(page.locator("#headline")).to_contain_text("65.82")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
