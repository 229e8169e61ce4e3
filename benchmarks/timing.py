"""Load the metric as users do, time calls, and print Markdown tables."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import evaluate

ROOT = Path(__file__).parent.parent


def load(*config: str, **options: Any) -> Any:
    return evaluate.load(str(ROOT / "symlink_metric.py"), *config, **options)


def seconds(call: Callable[[], Any], runs: int = 5) -> float:
    """The best of several runs. A call that takes over three seconds is run only twice."""
    times: list[float] = []
    while len(times) < min(runs, 2 if times and min(times) > 3 else runs):
        gc.collect()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_batches(metric: Any, predictions: Any, references: Any, size: int) -> Any:
    for start in range(0, len(references), size):
        if size == 1:
            metric.add(prediction=predictions[start], reference=references[start])
        else:
            stop = start + size
            metric.add_batch(predictions=predictions[start:stop], references=references[start:stop])
    return metric.compute()


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.1f} ms"
