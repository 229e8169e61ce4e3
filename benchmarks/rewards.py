"""What `per_example` and a reward cost beside `compute` on the same examples."""

import json
from typing import Any

import workloads
from timing import duration, header, load, row, seconds


def generated_receipts() -> workloads.Pair:
    """A model's receipts as text, ten times over."""
    lines = (workloads.CORPORA / "cord_qwen/pairs.jsonl").read_text("utf-8").splitlines()
    pairs = list(map(json.loads, lines * 10))
    return [[json.dumps(pair["pred"]) for pair in pairs], [pair["gold"] for pair in pairs]]


def beside_compute(name: str, metric: Any, pair: workloads.Pair, as_reward: bool = False) -> None:
    sides = {"predictions": pair[0], "references": pair[1]}
    reward = metric.reward()
    plain = seconds(lambda: metric.compute(**sides), 7)
    if as_reward:
        took = seconds(lambda: reward(pair[0], references=pair[1]), 7)
    else:
        took = seconds(lambda: metric.per_example(**sides), 7)
    row(f"{len(pair[1]):,} {name}", duration(plain), duration(took), f"{took / plain:.2f}x")


def main() -> None:
    metric, records = load(), load("records")
    receipts, triples = generated_receipts(), workloads.triples(10_000)
    triples[0] = list(map(json.dumps, triples[0]))
    spans = [[(n, n + 1, f"L{first + n}") for n in range(10)] for first in range(20_000)]

    header("Examples", "`compute`", "`per_example`", "Ratio")
    beside_compute("receipts", records, receipts)
    beside_compute("texts of triples", metric, triples)
    beside_compute("paragraphs", metric, workloads.copies(workloads.documents(), 10))
    beside_compute("lists of spans, with as many labels", metric, [spans, spans])

    header("Completions", "`compute`", "Reward", "Ratio")
    beside_compute("receipts", records, [side[:64] for side in receipts], as_reward=True)
    beside_compute("texts of triples", metric, [side[:64] for side in triples], as_reward=True)


if __name__ == "__main__":
    main()
