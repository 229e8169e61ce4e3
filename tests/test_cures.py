"""Apply the cure that each refusal names, in Python and on the command line."""

import ast
import json
import re
import shlex

import pytest

TEXT = "Ann flew to Rome"
SPANS = [[0, 3, "PER"], [12, 16, "LOC"]]
PLACED = {"text": TEXT, "entities": SPANS}
LINKS = [{"head": 0, "tail": 1, "label": "r"}]
LINKED = {"entities": SPANS, "relations": LINKS}
TAGGED = {"tokens": TEXT.split(), "tags": ["B-PER", "O", "O", "B-LOC"]}
DOCUMENTS = [
    {"content": text, "entities": [span]} for text, span in zip("abc", [*SPANS, [4, 8, "X"]])
]
_OPTION = re.compile(r"""\b(\w+)=(\{.*?\}|\[.*?\]|"[^"]*"|'[^']*')(?: \((--[^)]*)\))?""")


def ann(**fields):
    return [{"start": 0, "end": 3, "label": "PER"} | fields]


# By name: the configuration, predictions, references, what a user puts for "...", and a score.
CASES = {
    "another field": ("default", [{"found": SPANS}], [PLACED], [], {"entity_tp": 2}),
    "another field of gold": ("default", [SPANS], [{"truth": SPANS}], [], {"entity_tp": 2}),
    "a copy of the gold": (
        "default",
        [PLACED | {"output": "I found nothing."}],
        [PLACED],
        [],
        {"entity_fn": 2},
    ),
    "a copy beside null": ("default", [PLACED | {"output": None}], [PLACED], [], {"entity_fn": 2}),
    "other keys of items": (
        "default",
        [{"entities": [{"kind": "PER", "a": 0, "b": 3}]}],
        [PLACED],
        ["a", "b", "kind"],
        {"entity_tp": 1},
    ),
    "another key of the end": (
        "default",
        [{"entities": [{"start": 0, "stop": 3, "label": "PER"}]}],
        [PLACED],
        ["stop"],
        {"entity_tp": 1},
    ),
    "other positions": (
        "default",
        [{"entities": [[0, 3, 0.5, "PER", "Ann"]]}],
        [PLACED],
        ["0", "1", "3"],
        {"entity_tp": 1},
    ),
    "other keys of relations": (
        "default",
        [LINKED | {"relations": [{"a": 0, "b": 1, "label": "r"}]}],
        [LINKED],
        ["a", "b"],
        {"relation_tp": 1},
    ),
    "relations elsewhere": (
        "default",
        [{"entities": SPANS, "links": LINKS}],
        [LINKED],
        [],
        {"relation_tp": 1},
    ),
    "a second label": (
        "default",
        [{"entities": ann(label="X", pred_label="PER")}],
        [PLACED],
        [],
        {"entity_tp": 1},
    ),
    "two starts": (
        "default",
        [{"entities": ann(start=3, end=4, start_char=0, end_char=3)}],
        [PLACED],
        [],
        {"entity_tp": 1},
    ),
    "inclusive ends": (
        "default",
        [{"entities": ann(end=2, text="Ann")}],
        [PLACED],
        [],
        {"entity_tp": 1},
    ),
    "inclusive ends in an answer": (
        "default",
        [json.dumps(ann(end=2, text="Ann"))],
        [TAGGED | {"text": TEXT}],
        [],
        {"entity_tp": 1},
    ),
    "characters against tags": ("default", [{"entities": SPANS}], [TAGGED], [], {"entity_tp": 2}),
    "UTF-16": (
        "default",
        [{"entities": ann(start=3, end=6, text="Ann")}],
        [{"text": "😀 Ann sat", "entities": [[2, 5, "PER"]]}],
        [],
        {"entity_tp": 1},
    ),
    "bytes": (
        "default",
        [{"entities": ann(start=5, end=8, text="Ann")}],
        [{"text": "éé Ann sat", "entities": [[3, 6, "PER"]]}],
        [],
        {"entity_tp": 1},
    ),
    "no offsets": ("default", [{"entities": [["Ann", "PER"]]}], [PLACED], [], {"entity_tp": 1}),
    "entities and tags": (
        "default",
        [TAGGED | {"entities": [[0, 1, "PER"]]}],
        [TAGGED],
        [],
        {"entity_fn": 1},
    ),
    "an outside tag": (
        "default",
        *[[TAGGED | {"tags": ["B-PER", "OTHER", "OTHER", "B-LOC"]}]] * 2,
        [],
        {"entity_tp": 2},
    ),
    "a predicted outside tag": (
        "default",
        [{"tags": ["B-PER", "_", "_", "_"]}],
        [TAGGED],
        [],
        {"entity_fp": 0},
    ),
    "ids that differ": (
        "default",
        [PLACED | {"id": 1}],
        [PLACED | {"id": 2}],
        [],
        {"entity_tp": 2},
    ),
    "row numbers in another order": (
        "default",
        *([{"idx": n, "entities": SPANS} for n in order] for order in ((0, 1), (1, 0))),
        [],
        {"entity_tp": 4},
    ),
    "a text of another name in another order": (
        "default",
        DOCUMENTS[::-1],
        DOCUMENTS,
        [],
        {"entity_tp": 3},
    ),
    "inclusive ends that no text shows": (
        "default",
        [{"entities": [[n, n + 3, "A"] for n in range(0, 50, 10)]}],
        [{"entities": [[n, n + 2, "A"] for n in range(0, 50, 10)]}],
        [],
        {"entity_tp": 5},
    ),
    "arguments named by their text": (
        "default",
        *[
            [
                {
                    "entities": ann(text="Ann") + ann(start=5, end=7, text="Bo"),
                    "relations": [{"head": "Ann", "tail": "Bo", "label": "r"}],
                }
            ]
        ]
        * 2,
        [],
        {"relation_tp": 1},
    ),
    "an object around a text": (
        "default",
        [{"triples": [["a", "r", "b"]]}],
        [{"triples": [{"subject": "a", "predicate": "r", "object": {"@value": "b"}}]}],
        [],
        {"relation_tp": 1},
    ),
    "a wrapped record": (
        "records",
        [{"id": 1, "response": '{"a": 1}'}],
        [{"id": 1, "a": 1}],
        [],
        {"field_f1": 1},
    ),
    "a predicted label": (
        "labels",
        [{"label": "r", "pred": "s"}],
        [{"label": "r"}],
        [],
        {"accuracy": 0},
    ),
    "other clusters": (
        "coreference",
        [{"clusters": [[[0, 1], [2, 3]]], "system_clusters": []}],
        [{"clusters": [[[0, 1], [2, 3]]]}],
        [],
        {"muc_f1": 0},
    ),
}


def first_cure(message, blanks):
    """The first option that a message names, with its flag, and with the blanks filled in."""
    name, value, flag = _OPTION.search(message).groups()
    for blank in blanks:
        value, flag = (part.replace("...", blank, 1) for part in (value, flag))
    value = ast.literal_eval(value)
    return {name: value}, shlex.split(flag) if flag else [f"--{name.replace('_', '-')}", value]


@pytest.mark.parametrize("case", CASES)
def test_the_cure_gives_the_right_score(load, score, case):
    config, predictions, references, blanks, expected = CASES[case]
    metric, data = load(config), {"predictions": predictions, "references": references}
    with pytest.raises(ValueError) as refusal:
        metric.compute(**data)
    options, flags = first_cure(str(refusal.value), blanks)
    scores = metric.compute(**data, **options)
    assert {key: scores[key] for key in expected} == expected

    files = ["\n".join(map(json.dumps, side)) for side in (references, predictions)]
    task = ["--format", "jsonl", *[f"--{config}"] * (config != "default")]
    assert first_cure(score(*files, flags=task), blanks)[0] == options
    assert score(*files, flags=task + flags) == scores
