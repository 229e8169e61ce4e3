"""Events beside a plain loop over sets, and what links and coverage add to a call."""

import json
from functools import partial
from typing import Any

import workloads
from timing import duration, header, load, row, seconds
from workloads import Pair


def rows_of(name: str) -> list[Any]:
    return list(map(json.loads, (workloads.CORPORA / name).read_text("utf-8").splitlines()))


def six_scores(pair: Pair) -> list[int]:
    """The right keys of each of TextEE's scores, with a pass and a set for each, as it has."""

    def keys(side: list[Any], of_arguments: bool, size: slice) -> set[Any]:
        found = set()
        for n, example in enumerate(side):
            for event in example["event_mentions"]:
                own = ((event["trigger"]["start"], event["trigger"]["end"]), event["event_type"])
                if not of_arguments:
                    found.add((n, own[size]))
                    continue
                for argument in event["arguments"]:
                    span = (argument["start"], argument["end"])
                    found.add((n, (*own, span, argument["role"])[size]))
        return found

    schemes = [(False, slice(1)), (False, slice(2))]
    schemes += [(True, slice(start, stop)) for start in (1, 0) for stop in (3, 4)]
    return [len(keys(pair[0], *scheme) & keys(pair[1], *scheme)) for scheme in schemes]


def events() -> None:
    kept = ("tokens", "event_mentions")
    sides = (rows_of(f"phee/{name}.jsonl") for name in ("pred", "gold"))
    pair = workloads.copies([[{k: own[k] for k in kept} for own in side] for side in sides], 715)
    compute = partial(load("events").compute, predictions=pair[0], references=pair[1])
    assert compute()["argument_tp"] == six_scores(pair)[3]
    ours, theirs = seconds(compute, 1), seconds(partial(six_scores, pair), 1)
    header("Sentences of PHEE", "Seven scores", "Six, by a loop over sets", "Ratio")
    row(f"{len(pair[1]):,}", duration(ours), duration(theirs), f"{ours / theirs:.1f}x")


def links_and_coverage() -> None:
    sides = (rows_of(f"linking/{name}.jsonl") for name in ("pred", "gold"))
    pair = [
        [
            {"text": own["text"], "entities": [e | {"label": "A"} for e in own["entities"]]}
            for own in side
        ]
        for side in sides
    ]
    data = dict(zip(("predictions", "references"), workloads.copies(pair, 200)))
    compute = partial(load().compute, **data)
    plain = [
        [
            own
            | {"entities": [{k: e[k] for k in ("start", "end", "label")} for e in own["entities"]]}
            for own in side
        ]
        for side in pair
    ]
    bare = partial(load().compute, **dict(zip(data, workloads.copies(plain, 200))))
    base = seconds(bare)
    header(f"{len(data['references']):,} tweets", "Time", "Ratio")
    row("entities alone", duration(base), "")
    for name, call in (("with links", compute), ("with `coverage`", partial(bare, coverage=True))):
        took = seconds(call)
        row(name, duration(took), f"{took / base:.2f}x")


if __name__ == "__main__":
    events()
    links_and_coverage()
