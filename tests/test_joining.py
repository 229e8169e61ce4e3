"""engine.py is what the generator makes of engine/, and the generator refuses what would break."""

import ast
import graphlib

import pytest
from support import ROOT

from tools.join_engine import joined, own_imports, source


def test_the_joined_engine_is_up_to_date():
    is_current = (ROOT / "engine.py").read_text("utf-8") == joined(ROOT / "engine")
    assert is_current, "engine.py is stale. Renew it with: python tools/join_engine.py"


def join(folder, **modules):
    for name, code in modules.items():
        (folder / f"{name}.py").write_text(code)
    return joined(folder)


def test_a_module_comes_after_those_that_it_imports(tmp_path):
    names = {}
    exec(join(tmp_path, a="from .b import (\n  one,\n)\ntwo = one + 1\n", b="one = 1\n"), names)
    assert names["two"] == 2


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("def _f(): ...", "class _f: ...", "_f is defined by"),
        ("x, y = 1, 2", "if True:\n  y: int = 3", "y is defined by"),
        ("from itertools import count", "def count(): ...", "count is defined by"),
        ("from json import loads", "from pickle import loads", "loads is defined by"),
        ("", "def filter(): ...", "filter is defined by Python"),
        ("x = 1", "from .a import x as y", "at the top"),
        ("x = 1", "from . import a", "at the top"),
        ("x = 1", "def f():\n  from .a import x", "at the top"),
    ],
)
def test_what_one_file_would_change_is_refused(tmp_path, first, second, message):
    with pytest.raises(SystemExit, match=message):
        join(tmp_path, a=first, b=second)


def test_a_circle_of_imports_is_refused(tmp_path):
    with pytest.raises(graphlib.CycleError):
        join(tmp_path, a="from .b import y\nx = 1", b="from .a import x\ny = 1")


def test_imports_point_one_way():
    layers = ["reading", "pairing", "tasks", "analysis", "report"]
    for level, layer in enumerate(layers):
        for path in (ROOT / "engine" / layer).rglob("*.py"):
            for node in own_imports(path, ast.parse(path.read_text("utf-8"))):
                folder = source(path, node).relative_to(ROOT / "engine").parts[0]
                assert folder not in layers[level + 1 :], path
