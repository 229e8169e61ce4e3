"""All coreference scores beside scorch's five, and one long document."""

import json
import random
from functools import partial

import workloads
from scorch import scores
from timing import duration, header, load, row, seconds

metric = load("coreference")


def ontogum() -> None:
    lines = (workloads.CORPORA / "ontogum/spanbert.jsonl").read_text("utf-8").splitlines()
    rows = list(map(json.loads, lines * 20))
    sides = [[r[name] for r in rows] for name in ("predicted_clusters", "clusters")]
    as_sets = [[[set(map(tuple, c)) for c in clusters] for clusters in side] for side in sides]

    def scorch() -> None:
        for response, key in zip(*as_sets):
            for score in (scores.muc, scores.b_cubed, scores.ceaf_m, scores.ceaf_e, scores.blanc):
                score(key, response)

    ours = seconds(
        partial(metric.compute, predictions=sides[0], references=sides[1], inclusive_ends="both")
    )
    theirs = seconds(scorch)
    row(
        "OntoGUM, 20 times over",
        duration(ours),
        "scorch",
        duration(theirs),
        f"{theirs / ours:.3g}x",
    )


def long_document(clusters: int) -> None:
    generator = random.Random(0)
    sides: list[list[list[tuple[int, int]]]] = [[[] for _ in range(clusters)] for _ in range(2)]
    for side in sides:
        for start in range(10_000):
            generator.choice(side).append((start, start + 1))
    took = seconds(partial(metric.compute, predictions=sides[:1], references=sides[1:]))
    row(f"10,000 mentions, at random in {clusters:,} clusters", duration(took), "", "", "")


if __name__ == "__main__":
    header("Input", "Ours", "Peer", "Theirs", "Speed-up")
    ontogum()
    for size in (100, 1000, 3000, 6000):
        long_document(size)
