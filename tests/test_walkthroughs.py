"""The walk-throughs run as they are written."""

import doctest
import os
import re
import subprocess
import sys

import pytest
from support import ROOT

PAGE = (ROOT / "docs" / "walkthroughs.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def test_the_tagger_that_is_analysed_is_the_best_epoch_s():
    pytest.importorskip("transformers")
    exec(blocks("python"), names := {})
    best = names["trainer"].state.best_metric
    assert names["analysis"].scores["entity_partial_f1"] == pytest.approx(best) and best > 0


def test_the_commands_print_what_is_shown():
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", blocks("console"), re.MULTILINE)
    assert len(steps) == 7
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for command, shown in steps:
        printed = subprocess.check_output(command, shell=True, text=True)
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed
