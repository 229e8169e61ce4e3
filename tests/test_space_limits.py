"""A request's limits really stop its work, and leave the server to the other visitors."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from space_support import serving
from support import ROOT

httpx = pytest.importorskip("httpx")
psutil = pytest.importorskip("psutil")

SMALL = '[[0, 2, "A"]]'
SLOW = "\n".join(f"label{number}" for number in range(400_000))  # each has its own intervals


@contextmanager
def space(**limits):
    settings = {"LIMITS": json.dumps(limits), "PYTHONPATH": ROOT}
    with serving("tests/space_probe.py", ROOT, **settings) as (url, process):
        yield url, psutil.Process(process.pid)


def score(url, text, timeout=120, **typed):
    typed = json.dumps({"gold": text, "predictions": text} | typed)
    parts = {"typed": (None, typed), "ticket": (None, "")}
    return httpx.post(f"{url}/score", files=parts, timeout=timeout, trust_env=False).json()


def wait_for_workers(server, count):
    """Workers are the children of the process that they are copies of."""
    for _ in range(600):
        if sum(len(child.children()) for child in server.children()) == count:
            return
        time.sleep(0.05)
    pytest.fail(f"There are not {count} workers.")


@pytest.mark.parametrize(
    ("limits", "reason"), [({"seconds": 2}, "2 seconds"), ({"megabytes": 150}, "150 MB")]
)
def test_work_past_a_limit_ends_and_the_command_does_it(limits, reason, tmp_path):
    with space(**limits) as (url, server):
        problem = score(url, SLOW, task="labels", negative_labels="none, x y")["problem"]
        wait_for_workers(server, 0)
        assert "100.00" in score(url, SMALL)["parts"]["headline"]
    assert f"needs more than the page's {reason}" in problem
    for role in ("gold", "predictions"):
        (tmp_path / f"pasted {role}").write_text("a\nx y\n")
    command = f"{problem.partition('run: ')[2]} --json"
    path = {"PATH": os.path.dirname(sys.executable)}
    printed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=os.environ | path)
    assert json.loads(printed)["relation_tp"] == 1


def test_slow_requests_leave_room_and_end_when_their_visitors_leave():
    with space(requests=3, slow_requests=2, slow_seconds=2) as (url, server):
        with ThreadPoolExecutor() as visitors:
            slow = [visitors.submit(score, url, SLOW, 12, task="labels") for _ in range(3)]
            wait_for_workers(server, 3)
            assert "100.00" in score(url, SMALL)["parts"]["headline"]
            wait_for_workers(server, 2)
        answers = [visit.result() for visit in slow if not visit.exception()]
        assert len(answers) == 1 and "busy" in answers[0]["problem"]
        wait_for_workers(server, 0)


def test_what_is_sent_and_what_is_kept_are_bounded():
    def problem(ticket):
        answer = httpx.post(f"{url}/documents", json={"ticket": ticket}, trust_env=False)
        return answer.json().get("problem")

    with space(kept_megabytes=1, sent_megabytes=1) as (url, _):
        text = json.dumps({"text": "x" * 400_000, "entities": [[0, 2, "A"]]})
        assert "busy" in score(url, text * 2)["problem"]
        tickets = [score(url, text)["ticket"] for _ in range(3)]
        assert list(map(problem, tickets)) == [
            "The server has forgotten this input. Press Score.",
            None,
            None,
        ]
