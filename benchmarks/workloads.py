"""Inputs for the benchmarks, made from the public corpora. Every copy is a separate object."""

import json
import os
import random
import warnings
from itertools import batched
from pathlib import Path
from typing import Any

from symlink_metric.frontend import read_files

CORPORA = Path(os.environ["SYMLINK_METRIC_CORPORA"])
Pair = list[list[Any]]  # predictions, then references

warnings.simplefilter("ignore")


def copies(pair: Pair, times: int) -> Pair:
    """A list that repeats the same objects would stay in the processor's cache."""
    return [json.loads(json.dumps(side * times)) for side in pair]


def paragraphs() -> Pair:
    data = read_files(CORPORA / "symlink/test_gold", CORPORA / "symlink/test_jbnu")
    # 57 paragraphs stand in two files, and the later one counts.
    ours, theirs = (
        {row["id"]: row for row in data[side]} for side in ("predictions", "references")
    )
    return [[ours[key] for key in theirs], list(theirs.values())]


def documents(ids: bool = False) -> Pair:
    """The Symlink test set, with relations that name entities by index or by id."""

    def convert(paragraph: dict[str, Any]) -> dict[str, Any]:
        names = {name: name if ids else index for index, name in enumerate(paragraph["entity"])}
        return {
            "entities": [
                {"start": e["start"], "end": e["end"], "label": e["label"]}
                | ({"id": name} if ids else {})
                for name, e in paragraph["entity"].items()
            ],
            "relations": [
                {"head": names[r["arg0"]], "tail": names[r["arg1"]], "label": r["label"]}
                for r in paragraph["relation"].values()
            ],
        }

    return [list(map(convert, side)) for side in paragraphs()]


def joined(pair: Pair, size: int) -> Pair:
    """Join every `size` documents into one long one."""

    def join(parts: tuple[dict[str, Any], ...]) -> dict[str, Any]:
        entities, relations = [], []
        for number, part in enumerate(parts):
            first, shift = len(entities), 10_000 * number
            entities += [
                e | {"start": e["start"] + shift, "end": e["end"] + shift} for e in part["entities"]
            ]
            relations += [
                r | {"head": r["head"] + first, "tail": r["tail"] + first}
                for r in part["relations"]
            ]
        return {"entities": entities, "relations": relations}

    return [list(map(join, batched(side, size, strict=False))) for side in pair]


def tags() -> Pair:
    data = read_files(CORPORA / "wnut17/emerging.test.annotated", CORPORA / "wnut17/arcada")
    return [[row["tags"] for row in data[side]] for side in ("predictions", "references")]


def triples(sentences: int) -> Pair:
    """Text2KGBench over and over, with other subjects each time round."""
    references, answers = (
        {row["id"]: row["triples"] for row in map(json.loads, path.read_text("utf-8").splitlines())}
        for path in sorted((CORPORA / "text2kgbench").glob("*.jsonl"))
    )
    gold = [[(t["sub"], t["rel"], t["obj"]) for t in own] for own in references.values()]
    predicted = [answers[key] for key in references]
    pair = [
        [
            [(f"{s} {n // len(side)}", p, o) for s, p, o in side[n % len(side)]]
            for n in range(sentences)
        ]
        for side in (predicted, gold)
    ]
    return [[list(map(tuple, row)) for row in side] for side in copies(pair, 1)]


def receipts() -> Pair:
    """1,000 CORD receipts with shuffled rows, 10% of values changed and 5% of fields dropped."""
    generator = random.Random(0)

    def perturbed(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: perturbed(item) for key, item in value.items() if generator.random() > 0.05
            }
        if isinstance(value, list):
            return list(map(perturbed, generator.sample(value, len(value))))
        return f"{value}x" if generator.random() < 0.1 else value

    lines = (CORPORA / "cord/cord_v2_test.jsonl").read_text("utf-8").splitlines()
    gold = [json.loads(line)["gt_fields"] for line in lines * 10]
    return [list(map(perturbed, gold)), gold]
