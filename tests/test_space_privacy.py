"""What docs/space.md promises about visitors' data, checked in the server's memory and on disk."""

import json
import tempfile
from pathlib import Path

import pytest
from space_support import box, chromium, expect, open_tab, paste, press, score, serving, upload
from support import ROOT


def held(process, command="count"):
    """How many strings in the server hold a visitor's words, and how many a download."""
    print(command, file=process.stdin, flush=True)
    answer = next(line for line in process.stdout if line.startswith("held:"))
    return tuple(map(int, answer.split()[1:]))


@pytest.fixture
def disk():
    """Not under `tmp_path`, which may be too long for the address of the workers' socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_nothing_of_a_visitor_is_left_after_an_hour(tmp_path, disk):
    folders = {"TMPDIR": disk, "GRADIO_TEMP_DIR": disk, "PYTHONPATH": ROOT}
    record = {"id": "private0001", "record": {"private0002": "private0003"}}
    (records := tmp_path / "private0004.jsonl").write_text(json.dumps(record) + " " * 2_000_000)
    tags = "\n".join(
        json.dumps({"id": n, "tokens": ["private0005"], "tags": ["B-private0006"]})
        for n in range(6)
    )
    with chromium() as browser, serving("tests/space_probe.py", ROOT, **folders) as (url, process):
        first, second, third = pages = [browser.new_page() for _ in range(3)]
        for page in pages:
            page.goto(url)
            expect(page.locator("#headline")).to_contain_text("65.82")
        words, downloads_of_the_example = held(process)
        assert words == 0

        for role in ("gold", "predictions", "second system"):
            upload(first, role, records)
        box(first, "Task").select_option("records")
        score(first)
        paste(second, tags, tags)
        for page in (first, second):
            expect(page.locator("#headline")).to_contain_text("100.00")
        paste(third, '{"entities": [], "private0007": [[0, 1, "A"]]}', "[private0008")
        expect(third.get_by_role("alert")).to_be_visible()

        words, downloads = held(process)
        assert words > 0 and downloads == downloads_of_the_example
        assert not any(b"private" in p.read_bytes() for p in disk.rglob("*") if p.is_file())
        assert held(process, "expire") == (0, downloads_of_the_example)

        open_tab(second, "Documents")
        press(second, "Next")
        expect(second.get_by_role("alert")).to_contain_text("has forgotten this input")
        score(second)
        expect(second.locator("#documents")).to_contain_text("private0005")
