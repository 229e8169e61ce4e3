"""Retake the README's picture of the viewer. Needs Playwright and Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright
from symlink_metric.engine.report.filters import Filter
from symlink_metric.engine.report.page import page
from symlink_metric.engine.report.viewer import Viewer
from symlink_metric.frontend import read_files

from symlink_metric import SymlinkMetric

root = Path(__file__).parent.parent
folder = root / "examples" / "data" / "symlink"
viewer = Viewer(
    SymlinkMetric().analyze(**read_files(folder / "gold.json", folder / "predictions.json"))
)
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    tab = browser.new_page(viewport={"width": 900, "height": 1200})
    tab.set_content(page(viewer.show(viewer.ranked(Filter("wrong_argument_boundary"))[:1])))
    tab.locator("table [data-lights]").first.hover()
    tab.locator("article").screenshot(path=root / "docs" / "viewer.png")
