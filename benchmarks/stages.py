"""Where the time of `compute` goes: reading and checking, matching, and the formulas."""

import time

import workloads
from symlink_metric.engine.scorer import Scorer
from symlink_metric.engine.tasks.task import Purpose
from timing import header, row
from workloads import Pair

RUNS = 7


def stage_seconds(calls: list[Pair]) -> list[float]:
    """The time of each stage, summed over the calls."""
    scorer, totals = Scorer.of(None, {}), [0.0, 0.0, 0.0]
    for predictions, references in calls:
        start = time.perf_counter()
        task = scorer.task(Purpose.SCORE)
        task.add(predictions, references, scorer.options)
        read = time.perf_counter()
        counts = task.counts(scorer.options)
        matched = time.perf_counter()
        scorer.result(counts)
        stages = (read - start, matched - read, time.perf_counter() - matched)
        totals = [total + stage for total, stage in zip(totals, stages)]
    return totals


def profile(name: str, calls: list[Pair]) -> None:
    examples = sum(len(references) for _, references in calls)
    best = min((stage_seconds(calls) for _ in range(RUNS)), key=sum)
    row(name, *(f"{stage / examples * 1e6:.1f} µs" for stage in best))


if __name__ == "__main__":
    header("For each example", "Reading and checking", "Matching", "Scores and warnings")
    paragraphs = workloads.copies(workloads.paragraphs(), 1)
    profile("1 paragraph in a call", [[[ours], [theirs]] for ours, theirs in zip(*paragraphs)])
    starts = range(0, len(paragraphs[0]), 8)
    profile("8 paragraphs in a call", [[side[n : n + 8] for side in paragraphs] for n in starts])
    profile("300 paragraphs", [paragraphs])
    profile("30,000 paragraphs", [workloads.copies(paragraphs, 100)])
    profile("100,000 sentences of triples", [workloads.triples(100_000)])
