"""How time and memory grow, and the largest inputs that users are likely to bring."""

import json
import random
import resource
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import workloads
from timing import duration, header, load, row, seconds

metric, records = load(), load("records")


def stream() -> None:
    """This runs first, so that the process's peak memory is its own."""
    text = json.dumps(workloads.paragraphs())
    for _ in range(1_000_000 // 300 + 1):
        predictions, references = json.loads(text)
        metric.add_batch(predictions=predictions, references=references)
    size = len(metric)
    took = seconds(metric.compute, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    row(
        f"{size:,} paragraphs streamed, then `compute`",
        duration(took),
        f"{peak / 1e6:,.0f} MB in all",
    )


def measure(name: str, module: Any, predictions: Any, references: Any) -> None:
    call: Callable[[], Any] = partial(
        module.compute, predictions=predictions, references=references
    )
    took = seconds(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row(name, duration(took), f"{peak / 1e6:,.0f} MB")


def one_document(seed: int, size: int = 100_000) -> dict[str, Any]:
    generator = random.Random(seed)
    starts = [4 * n + generator.randrange(3) for n in range(size)]
    return {
        "entities": [
            {"start": s, "end": s + generator.randint(1, 8), "label": generator.choice("AB")}
            for s in starts
        ],
        "relations": [
            {"head": n, "tail": (n + generator.randint(1, 3)) % size, "label": "r"}
            for n in range(size)
        ],
    }


def tied_rows(seed: int) -> dict[str, Any]:
    """Rows whose ids match nothing, and whose other fields have three values."""
    generator = random.Random(seed)
    rows = [{key: generator.randrange(3) for key in "abc"} for _ in range(3000)]
    return {"rows": [fields | {"id": f"{seed}.{n}"} for n, fields in enumerate(rows)]}


def orders(seed: int, has_names: bool) -> dict[str, Any]:
    """Rows whose ids match nothing. Their lines are the same on both sides, or else random."""
    generator = random.Random(seed)

    def line(order: int, number: int) -> dict[str, Any]:
        if has_names:
            return {"name": f"item {order}.{number}", "count": number % 3}
        return {key: generator.randrange(3) for key in "abc"}

    return {
        "rows": [
            {"id": f"{seed}.{n}", "lines": [line(n, k) for k in range(10)]} for n in range(300)
        ]
    }


if __name__ == "__main__":
    header("Input", "Time", "Peak memory")
    stream()
    for times in (10, 100, 1000):
        measure(
            f"{300 * times:,} paragraphs", metric, *workloads.copies(workloads.documents(), times)
        )
    measure(
        "One document, 100,000 entities and relations", metric, [one_document(0)], [one_document(1)]
    )
    piles = [[[(n, 10_000 + shift, "A") for n in range(3000)]] for shift in (0, 5)]
    measure("3,000 spans a side that all overlap", metric, *piles)
    rows = [{"id": n, "name": f"item {n}", "price": n % 97} for n in range(5000)]
    for wrong in (10, 5000):
        predicted = [r | {"name": "?"} if r["id"] < wrong else r for r in reversed(rows)]
        measure(
            f"A record of 5,000 rows, {wrong:,} with an error",
            records,
            [{"rows": predicted}],
            [{"rows": rows}],
        )
    measure("A record of 3,000 rows with many ties", records, [tied_rows(0)], [tied_rows(1)])
    for has_names, errors in ((True, "only the outer id wrong"), (False, "all unrelated")):
        sides = [[orders(seed, has_names)] for seed in (0, 1)]
        measure(f"A record of 300 rows of 10 lines, {errors}", records, *sides)
