"""The same items in every shape, and awkward data, beside plain documents."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datasets
import workloads
from numpy import int64
from timing import duration, header, load, row, seconds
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


if __name__ == "__main__":
    metric = load()
    found: dict[str, list[float]] = {}
    for times in (1, 100):
        for name, (predictions, references) in shapes(times):
            call = partial(metric.compute, predictions=predictions, references=references)
            found.setdefault(name, []).append(seconds(call))
    header("Shape", "300 paragraphs", "30,000 paragraphs")
    for name, both in found.items():
        plain = found["Plain documents"]
        row(name, *(f"{duration(own)} ({own / base:.1f}x)" for own, base in zip(both, plain)))
