"""Start the Space and a browser, and do what a visitor does."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import free_port

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
BROWSER_FLAGS += ["--disable-quic", "--no-first-run"]


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@contextmanager
def serving(script, folder, **environment):
    """Yield the address and the process. CI names an interpreter with only a Space's libraries."""
    port = free_port()
    environment |= {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": port}
    process = subprocess.Popen(
        [os.environ.get("SYMLINK_METRIC_SPACE_PYTHON", sys.executable), script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(480):
            assert process.poll() is None
            try:
                urllib.request.urlopen(url).close()
                break
            except OSError:
                time.sleep(0.25)
        yield url, process
    finally:
        process.kill()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def open_options(page):
    page.locator("#options summary").click()


def box(page, label):
    return page.locator("#inputs").get_by_label(label, exact=True)


def upload(page, role, *paths):
    with page.expect_file_chooser() as chooser:
        press(page, f"Upload {role}")
    chooser.value.set_files(paths)


def settle(page):
    expect(page.locator("#progress")).to_be_empty()


def score(page):
    press(page, "Score")
    settle(page)


def cure(page, title, value):
    page.get_by_role("group", name=f"Set {title}").get_by_text(value, exact=True).first.click()
    settle(page)


def load(page, example):
    press(page, example)
    settle(page)


def paste(page, gold, predicted):
    box(page, "Gold").fill(gold)
    box(page, "Predictions").fill(predicted)
    score(page)


def download(page, link, frame=None):
    with page.expect_download() as started:
        (frame or page).get_by_role("link", name=link).click()
    return Path(started.value.path()).read_text("utf-8-sig")


def scores_of(page):
    open_tab(page, "Export")
    return json.loads(download(page, "Scores as JSON"))
