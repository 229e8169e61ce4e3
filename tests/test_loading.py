"""Every way to get the metric, each in a process of its own."""

import os
import re
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import DATA, ROOT, copy_project, python

# What evaluate.load cannot count on. None in sys.modules makes an import fail.
BARE = """
import sys
sys.modules.update(dict.fromkeys(
    ["symlink_metric", "transformers", "matplotlib", "jsonschema_rs", "gradio"]
))
import evaluate
"""
USE = """
tags = {"predictions": [["B-A", "O", "B-A"]], "references": [["B-A", "O", "O"]]}
assert metric.compute(**tags)["entity_strict_precision"] == 0.5
assert "Entities, strict" in metric.analyze(**tags).to_html()
print("scored")
"""
if CORPORA := os.environ.get("SYMLINK_METRIC_CORPORA"):
    USE += f"""
import json, pathlib
def side(name):
    files = sorted(pathlib.Path({str(Path(CORPORA).resolve())!r}, "symlink", name).glob("*.json"))
    return dict(item for file in files for item in json.loads(file.read_bytes()).items())
scores = metric.compute(predictions=side("test_jbnu"), references=side("test_gold"), percent=True)
assert round(scores["relation_f1"], 2) == 25.47
"""


def test_the_root_holds_four_python_files():
    names = {path.stem for path in ROOT.glob("*.py")}
    assert names == {"__init__", "app", "engine", "symlink_metric"}


def test_by_path_from_another_folder(tmp_path):
    code = f"{BARE}metric = evaluate.load(sys.argv[1]){USE}assert 'torch' not in sys.modules"
    script = copy_project(tmp_path / "any-name") / "symlink_metric.py"
    assert "scored" in python("-c", code, script, cwd=tmp_path, HF_HOME=tmp_path / "home")


def test_by_name_from_a_hub(tmp_path):
    copy_project(tmp_path / "hub/spaces/someone/symlink_metric/resolve/main")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    handler = partial(Handler, directory=tmp_path / "hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = f"{BARE}metric = evaluate.load('someone/symlink_metric'){USE}"
        hub = f"http://127.0.0.1:{server.server_port}"
        try:
            output = python("-c", code, cwd=tmp_path, HF_HOME=tmp_path / "home", HF_ENDPOINT=hub)
        finally:
            server.shutdown()
    assert "scored" in output
    assert 0 < len(requests) <= 6, requests


IMPORT = "import symlink_metric as s; print(s.__file__); metric = s.SymlinkMetric()" + USE


def test_import_in_the_checkout():
    assert python("-c", IMPORT, cwd=ROOT).split("\n")[:2] == [
        str(ROOT / "symlink_metric.py"),
        "scored",
    ]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed(tmp_path, source):
    project, site = copy_project(tmp_path / "project"), tmp_path / "site"
    if source == "wheel":
        python("-m", "build", "--no-isolation", cwd=project)
        requirement = next(project.glob("dist/*.whl"))
    else:
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
            subprocess.run(["git", *command], cwd=project, check=True, capture_output=True)
        requirement = f"git+{project.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    python("-m", "pip", "install", *offline, "--target", site, requirement, cwd=tmp_path)

    output = python("-c", IMPORT, cwd=tmp_path, PYTHONPATH=site)
    assert output.split("\n")[:2] == [str(site / "symlink_metric" / "__init__.py"), "scored"]
    assert not (site / "symlink_metric" / "engine.py").exists()
    files = [DATA / "symlink" / name for name in ("gold.json", "predictions.json")]
    light = (
        "import runpy, sys;"
        "sys.modules.update(evaluate=None, pandas=None, seqeval=None, scipy=None);"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    command = site / "bin" / "symlink-metric"
    assert "65.82" in python("-c", light, command, "score", *files, cwd=tmp_path, PYTHONPATH=site)


@pytest.mark.parametrize(
    ("missing", "arguments"),
    [("scipy", ""), ("seqeval", "scheme='IOB2'"), ("rapidfuzz", "'records', graded=True")],
)
def test_a_missing_library_is_named_at_the_load(tmp_path, missing, arguments):
    code = f"""{BARE}
sys.modules[{missing!r}] = None
try:
    evaluate.load(sys.argv[1], {arguments})
except ImportError as error:
    print(error)
"""
    output = python("-c", code, ROOT / "symlink_metric.py", cwd=tmp_path, HF_HOME=tmp_path)
    assert f"pip install {missing}" in output


def test_requirements_are_the_package_s():
    listed = re.search(
        r"^dependencies = \[(.*?)\]", (ROOT / "pyproject.toml").read_text(), re.M | re.S
    )
    assert re.findall('"(.*)"', listed[1]) == (ROOT / "requirements.txt").read_text().split()
