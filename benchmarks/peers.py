"""The metric, with all its default scores, beside each peer on the same data."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import workloads
from anls_star import anls_score
from nervaluate import Evaluator
from seqeval.metrics import classification_report
from stickler import ComparableField, ExactComparator, StructuredModel
from timing import duration, header, in_batches, load, row, seconds
from workloads import Pair

metric, records = load(), load("records")


def beside(name: str, ours: Callable[[], Any], peer: str, theirs: float) -> None:
    own = seconds(ours, 7)
    row(name, duration(own), peer, duration(theirs), f"{theirs / own:.3g}x")


def compute(module: Any, pair: Pair) -> Callable[[], Any]:
    return partial(module.compute, predictions=pair[0], references=pair[1])


def documents(times: int) -> None:
    pair = workloads.copies(workloads.documents(), times)
    predicted, gold = (
        [
            [entity | {"end": entity["end"] - 1} for entity in example["entities"]]
            for example in side
        ]
        for side in pair
    )
    labels = ["SYMBOL", "PRIMARY", "ORDERED"]
    peer = seconds(lambda: Evaluator(gold, predicted, labels, loader="dict").evaluate())
    name = f"{len(gold):,} paragraphs"
    paragraphs = workloads.copies(workloads.paragraphs(), times)
    for way, call in (
        ("`compute`", compute(metric, paragraphs)),
        ("`compute`, as plain documents", compute(metric, pair)),
        ("`add_batch` of 8", partial(in_batches, metric, *paragraphs, 8)),
        ("`add`", partial(in_batches, metric, *paragraphs, 1)),
    ):
        beside(f"{name}, {way}", call, "nervaluate", peer)
    if times == 1:
        peer = seconds(
            lambda: [
                Evaluator([g], [p], labels, loader="dict").evaluate()
                for p, g in zip(predicted, gold)
            ]
        )
        beside(
            f"{name}, `compute` on each",
            lambda: [metric.compute(predictions=[p], references=[g]) for p, g in zip(*paragraphs)],
            "nervaluate on each",
            peer,
        )


def tags(times: int) -> None:
    pair = workloads.copies(workloads.tags(), times)
    name = f"{sum(map(len, pair[1])):,} tokens"
    peer = seconds(lambda: classification_report(pair[1], pair[0], output_dict=True))
    beside(f"{name}, `compute`", compute(metric, pair), "seqeval", peer)
    beside(f"{name}, `add_batch` of 8", partial(in_batches, metric, *pair, 8), "seqeval", peer)

    names = sorted({tag for side in pair for sentence in side for tag in sentence})
    predicted, gold = np.full((2, len(pair[1]), max(map(len, pair[1]))), -100)
    for ids, side in zip((predicted, gold), pair):
        for number, sentence in enumerate(side):
            ids[number, : len(sentence)] = [names.index(tag) for tag in sentence]
    predicted = predicted.clip(0)

    def recipe() -> Any:
        ours, theirs = (
            [[names[t] for t, g in zip(*rows) if g != -100] for rows in zip(side, gold)]
            for side in (predicted, gold)
        )
        return classification_report(theirs, ours, output_dict=True)

    adapter = metric.for_trainer(names)

    def batch_by_batch() -> None:
        for start in range(0, len(gold), 8):
            rows = slice(start, start + 8)
            adapter((predicted[rows], gold[rows]), compute_result=rows.stop >= len(gold))

    peer = seconds(recipe)
    beside(f"{name}, `for_trainer`", lambda: adapter((predicted, gold)), "recipe", peer)
    beside(f"{name}, `for_trainer`, batches of 8", batch_by_batch, "recipe", peer)


def triples() -> None:
    pair = workloads.triples(100_000)

    def bare_loop(clean: Callable[[list[Any]], set[Any]]) -> tuple[int, int, int]:
        right = predicted = gold = 0
        for ours, theirs in zip(*pair):
            ours, theirs = clean(ours), clean(theirs)
            right, predicted, gold = (
                right + len(ours & theirs),
                predicted + len(ours),
                gold + len(theirs),
            )
        return right, predicted, gold

    def stripped(row: list[Any]) -> set[Any]:
        return {(s.strip(), p.strip(), o.strip()) for s, p, o in row}

    def full_loop() -> tuple[Any, ...]:
        """Also count what the macro score and the recall ceiling need."""
        right, predicted, gold, reachable = [], [], [], 0
        for ours, theirs in zip(*pair):
            ours, theirs = stripped(ours), stripped(theirs)
            right += ours & theirs
            predicted += ours
            gold += theirs
            found = {argument for s, _, o in ours for argument in (s, o)}
            reachable += sum(s in found and o in found for s, _, o in theirs)
        return *(Counter(p for _, p, _ in side) for side in (right, predicted, gold)), reachable

    assert bare_loop(stripped)[0] == compute(metric, pair)()["relation_tp"]
    for peer, loop in (
        ("bare loop over sets", partial(bare_loop, stripped)),
        ("a loop that gives all our scores", full_loop),
    ):
        beside("100,000 sentences of triples", compute(metric, pair), peer, seconds(loop))


class Item(StructuredModel):
    nm: str | None = ComparableField(ExactComparator())
    cnt: str | None = ComparableField(ExactComparator())
    price: str | None = ComparableField(ExactComparator())


class Receipt(StructuredModel):
    menu: list[Item] = ComparableField()


def receipts() -> None:
    pair = workloads.receipts()
    peer = seconds(lambda: [anls_score(gold, predicted) for predicted, gold in zip(*pair)])
    beside("1,000 receipts", compute(records, pair), "anls_star", peer)

    def menu(receipt: dict[str, Any]) -> dict[str, Any]:
        rows = receipt.get("menu", [])
        rows = rows if isinstance(rows, list) else [rows]
        names = ("nm", "cnt", "price")
        return {"menu": [{k: r[k] for k in names if isinstance(r.get(k), str)} for r in rows]}

    menus = [list(map(menu, side)) for side in pair]
    peer = seconds(lambda: [Receipt(**g).compare_with(Receipt(**p)) for p, g in zip(*menus)])
    beside("Their menus alone", compute(records, menus), "stickler-eval", peer)


if __name__ == "__main__":
    header("Input", "Ours", "Peer", "Theirs", "Speed-up")
    documents(1)
    documents(10)
    documents(100)
    tags(1)
    tags(43)
    triples()
    receipts()
