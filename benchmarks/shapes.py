"""The same items in every shape, and awkward data, beside plain documents."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datasets
import workloads
from numpy import int64
from timing import duration, header, in_batches, load, row, seconds
from workloads import Pair, copies

Example = dict[str, Any]


def each(pair: Pair, change: Callable[[Example], Example]) -> Pair:
    return [list(map(change, side)) for side in pair]


def in_place(example: Example) -> Example:
    spans = example["entities"]
    relations = [
        r | {"head": spans[r["head"]], "tail": spans[r["tail"]]} for r in example["relations"]
    ]
    return example | {"relations": relations}


def as_tuples(example: Example) -> Example:
    return example | {"entities": [tuple(entity.values()) for entity in example["entities"]]}


def by_columns(example: Example) -> Example:
    return {
        k: {name: [item[name] for item in v] for name in (v or [{}])[0]} for k, v in example.items()
    }


def with_numpy_offsets(example: Example) -> Example:
    entities = [
        e | {"start": int64(e["start"]), "end": int64(e["end"])} for e in example["entities"]
    ]
    return example | {"entities": entities}


def relabelled(label: Callable[[Example], str]) -> Callable[[Example], Example]:
    return lambda example: {k: [i | {"label": label(i)} for i in v] for k, v in example.items()}


def shapes(times: int) -> Iterator[tuple[str, Any]]:
    base, generator = workloads.documents(), random.Random(0)
    plain = copies(base, times)
    yield "Plain documents", plain
    yield "String ids", copies(workloads.documents(ids=True), times)
    yield "Symlink paragraphs", copies(workloads.paragraphs(), times)
    yield "Entities as tuples", each(plain, as_tuples)
    yield "NumPy offsets", each(plain, with_numpy_offsets)
    yield "Arguments in place", copies(each(base, in_place), times)
    yield "Dicts of lists", copies(each(base, by_columns), times)
    yield "`datasets` columns", [datasets.Dataset.from_dict({"x": side})["x"] for side in plain]
    yield (
        "5,000 labels",
        copies(each(plain, relabelled(lambda _: f"L{generator.randrange(5000)}")), 1),
    )
    yield "Long documents (100 paragraphs)", copies(workloads.joined(base, 100), times)
    empty = {"entities": [], "relations": []}
    mostly_empty = [[e if n % 20 == 0 else empty for n, e in enumerate(side)] for side in base]
    yield "95% of documents empty", copies(mostly_empty, times)
    yield (
        "All predictions wrong",
        copies([each(base, relabelled(lambda _: "X"))[0], base[1]], times),
    )


def analyze(predictions: Any, references: Any) -> Any:
    return metric.analyze(predictions=predictions, references=references).errors


def compute(predictions: Any, references: Any) -> Any:
    return metric.compute(predictions=predictions, references=references)


if __name__ == "__main__":
    metric = load()
    ways: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
        "`compute`, 300": (1, compute),
        "`compute`, 30,000": (100, compute),
        "`add_batch` of 8, 3,000": (10, partial(in_batches, metric, size=8)),
        "`add`, 3,000": (10, partial(in_batches, metric, size=1)),
        "`analyze` and `errors`, 3,000": (10, analyze),
    }
    found: dict[str, list[float]] = {}
    for times, call in ways.values():
        for name, pair in shapes(times):
            found.setdefault(name, []).append(seconds(partial(call, *pair), 3))
    plain = found.pop("Plain documents")
    header("Shape", *ways)
    row("Plain documents", *map(duration, plain))
    for name, times_taken in found.items():
        row(name, *(f"{own / base:.1f}x" for own, base in zip(times_taken, plain)))
