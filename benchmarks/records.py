"""Time records on real model output, with a rule on every field, beside stickler-eval."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import create_model
from stickler import ComparableField, LevenshteinComparator, NumericComparator, StructuredModel
from timing import duration, header, load, row, seconds
from workloads import CORPORA

SIMILARITY, TOLERANCE = 0.85, 0.01
# Gold has amounts such as "@11000" elsewhere, which the rule for numbers refuses.
AMOUNTS = ("subtotal_price", "discount_price", "service_price", "sub_price", "changeprice")
NUMBER = {"as": "number", "tolerance": TOLERANCE, "decimal_separator": "."}
RULES = {"*": {"as": "text", "similarity": SIMILARITY}} | {f"*.{key}": NUMBER for key in AMOUNTS}


def receipts() -> tuple[list[Any], list[Any]]:
    """Qwen-VL's output for 100 CORD receipts and their gold, ten times over."""
    lines = (CORPORA / "cord_qwen/pairs.jsonl").read_text("utf-8").splitlines()
    pairs = list(map(json.loads, lines * 10))
    return [pair["pred"] for pair in pairs], [pair["gold"] for pair in pairs]


def stickler_model(records: list[Any]) -> Any:
    """A model with every key that the records have, under the same rules."""
    keys: dict[str, set[str]] = {}
    for record in records:
        for section, rows in record.items():
            keys.setdefault(section, set()).update(*rows)

    def field(key: str) -> tuple[Any, Any]:
        if key in AMOUNTS:
            return Any, ComparableField(NumericComparator(absolute_tolerance=TOLERANCE))
        return Any, ComparableField(LevenshteinComparator(), threshold=SIMILARITY)

    def model(name: str, fields: dict[str, Any]) -> Any:
        return create_model(name, __base__=StructuredModel, **fields)

    sections = {name: model(name, {key: field(key) for key in keys[name]}) for name in keys}
    return model("Receipt", {n: (list[m] | None, ComparableField()) for n, m in sections.items()})


def main() -> None:
    predicted, gold = receipts()
    receipt = stickler_model(predicted + gold)
    peer = seconds(
        lambda: [receipt(**g).compare_with(receipt(**p)) for p, g in zip(predicted, gold)]
    )
    compute: Callable[..., Any] = partial(
        load("records").compute, predictions=predicted, references=gold
    )
    header("1,000 receipts", "Time", "Speed-up")
    row("stickler-eval, a rule on every field", duration(peer), "")
    for name, rules in (("a rule on every field", RULES), ("no rules", None)):
        own = seconds(partial(compute, fields=rules), 7)
        row(f"ours, {name}", duration(own), f"{peer / own:.3g}x")


if __name__ == "__main__":
    main()
