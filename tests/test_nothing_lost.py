"""What was added survives interrupts, and other threads' calls of `compute`."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from support import document

FIRST_DOCUMENTS = [document([(0, 1, "A"), (2, 3, "B")], [(0, 1, "r")]), ["B-A", "O"]]
LATER_DOCUMENTS = [document([(0, 2, "C"), (4, 5, "A")], [(1, 0, "s")]), ["O", "B-D"], ["B-A"]]
BATCHES = {
    "default": (FIRST_DOCUMENTS, LATER_DOCUMENTS),
    "records": ([{"a": 1}, {"b": [1, 2]}], [{"a": 2}, '{"c": {"d": 3}}', {"e": [{"f": 1}]}]),
}


def both(examples):
    return {"predictions": examples, "references": examples}


def run_until(line, call, **arguments):
    """Raise KeyboardInterrupt at the metric's nth line. Return how many lines ran."""
    lines = count(1)

    def trace(frame, event, _):
        if "symlink_metric" not in frame.f_globals.get("__name__", ""):
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    with suppress(KeyboardInterrupt):
        call(**arguments)
    sys.settrace(previous)
    return next(lines) - 1


# An interrupt inside a generator that is being closed is reported, and not raised.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("config", BATCHES)
@pytest.mark.parametrize("method", ["add_batch", "compute"])
def test_an_interrupt_at_any_line_leaves_whole_batches(load, config, method):
    first, later = BATCHES[config]
    metric = load(config, per_label=True)
    expected = {len(batch): metric.compute(**both(batch)) for batch in (first, first + later)}

    def interrupted(line):
        metric.reset()
        metric.add_batch(**both(first))
        return run_until(line, getattr(metric, method), **both(later))

    total = interrupted(None)
    assert total > 100
    # State changes at a call's two ends, so every line there is tried.
    for line in {*range(1, 40), *range(40, total, total // 50), *range(total - 40, total + 1)}:
        interrupted(line)
        size = len(metric)
        assert size == len(first) or (method == "add_batch" and line > total - 10), line
        assert metric.compute() == expected[size], line


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_thread_adds_during_compute_is_kept(records, fails):
    added = []

    def add_meanwhile(text):
        if not added:
            with ThreadPoolExecutor(1) as pool:
                batch = {"predictions": iter([{"b": 1, "c": 2}]), "references": [{"b": 1, "c": 2}]}
                added.append(pool.submit(records.add_batch, **batch).result())
        if fails:
            raise KeyboardInterrupt
        return text

    records.add_batch(**both([{"a": "x"}]))
    with suppress(KeyboardInterrupt):
        assert "field_support/b" not in records.compute(normalize=add_meanwhile, per_label=True)
    scores = records.compute(per_label=True)
    assert (scores["field_support/b"], "field_support/a" in scores) == (1, fails)


def test_threads_that_add_and_compute_count_each_example_once(load):
    metric = load()

    def work(number):
        metric.add_batch(**both([[(0, 1, f"L{number}")]]))
        if number % 3 == 0:
            with pytest.raises(ValueError, match="exclusive"):
                metric.compute(**both([[(1, 1, "A")]]))
        return metric.compute(**both([[(0, 1, "A")]]))["entity_tp"] - 1

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(60))) == 60


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_has_its_own_examples(metric, twin_of):
    metric.add_batch(**both(FIRST_DOCUMENTS))
    twin = twin_of(metric)
    twin.add_batch(**both(LATER_DOCUMENTS))
    assert (metric.compute()["entity_tp"], twin.compute()["entity_tp"]) == (3, 7)
