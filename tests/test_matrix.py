"""Every task and shape, in every container and format, against one count made with sets."""

import json
import random

import datasets
import pandas as pd
import pyarrow as pa
import pytest

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
WORDS = ["Ann", "met", "Bo", "in", "Rome", "today"]
SIZE = 40  # enough that `compute` reads a run together, and `add` each by itself


def random_items(generator):
    """Distinct words of the sentence, each with a label."""
    return {
        (word, generator.choice("AB"))
        for word in generator.sample(range(6), generator.randint(1, 3))
    }


def placed(word):
    start = len(" ".join([*WORDS[:word], ""]))
    return start, start + len(WORDS[word])


def spans(items, names=("start", "end", "label")):
    return [dict(zip(names, (*placed(word), label))) for word, label in sorted(items)]


def tags(items):
    return [f"B-{label}" if (label := dict(items).get(word)) else "O" for word in range(6)]


def linked(items):
    words = spans((word, "W") for word in range(6))
    relations = [{"head": w, "tail": (w + 1) % 6, "label": label} for w, label in sorted(items)]
    return {"entities": words, "relations": relations}


def triples(items):
    return [[WORDS[word], label, "x"] for word, label in sorted(items)]


def fields(items):
    return {"found": [f"{word}{label}" for word, label in sorted(items)]}


OWN_KEYS = {"entities": "marks", "entity.start": "a", "entity.end": "b", "entity.label": "kind"}
TEXT = " ".join(WORDS)
# By name: the configuration, the score that is checked, options, and how items are written.
SHAPES = {
    "spans": ("default", "entity_strict", {}, lambda i: {"text": TEXT, "entities": spans(i)}),
    "own keys": (
        "default",
        "entity_strict",
        {"keys": OWN_KEYS},
        lambda i: {"marks": spans(i, ("a", "b", "kind"))},
    ),
    "mentions": (
        "default",
        "entity_strict",
        {},
        lambda i: {"entities": [{"text": WORDS[w], "label": k} for w, k in sorted(i)]},
    ),
    "tags": ("default", "entity_strict", {}, lambda i: {"tokens": WORDS, "tags": tags(i)}),
    "relations": ("default", "relation", {}, linked),
    "triples": ("default", "relation", {}, lambda i: {"triples": triples(i)}),
    "records": ("records", "field", {}, fields),
    "labels": ("labels", "relation", {}, lambda i: {"label": "r{}{}".format(*min(i))}),
    "clusters": (
        "coreference",
        "mention",
        {},
        lambda i: {"clusters": [[list(placed(w)) for w, _ in sorted(i)]]},
    ),
}
CONTAINERS = {
    "list": list,
    "mapping": lambda rows: {row["id"]: row for row in rows},
    "frame": pd.DataFrame,
    "series": pd.Series,
    "arrow": pa.Table.from_pylist,
    "dataset": datasets.Dataset.from_list,
}
FORMATS = {
    "json": json.dumps,
    "json by id": lambda rows: json.dumps({row["id"]: row for row in rows}, indent=1),
    "jsonl": lambda rows: "\n".join(map(json.dumps, rows)),
    "jsonl from Windows": lambda rows: "\ufeff" + "\r\n".join(map(json.dumps, rows)) + "\r\n",
    "csv": lambda rows: pd.DataFrame(rows).to_csv(index=False),
    "parquet": lambda rows: pd.DataFrame(rows).to_parquet(),
}


def sides_and_f1(shape, seed):
    """Shuffled predictions, the gold, and the F1 of their items."""
    generator, write = random.Random(seed), SHAPES[shape][3]
    gold = [random_items(generator) for _ in range(SIZE)]
    predicted = [own if generator.random() < 0.4 else random_items(generator) for own in gold]
    rows = [[{"id": f"d{n}"} | write(own) for n, own in enumerate(s)] for s in (predicted, gold)]
    scored = {"labels": lambda own: {min(own)}, "clusters": lambda own: set(dict(own))}.get(
        shape, set
    )
    ours, theirs = (list(map(scored, side)) for side in (predicted, gold))
    right = sum(len(own & other) for own, other in zip(ours, theirs))
    return generator.sample(rows[0], SIZE), rows[1], 2 * right / sum(map(len, ours + theirs))


@pytest.mark.parametrize("shape", SHAPES)
def test_containers(load, shape):
    config, scheme, options, _ = SHAPES[shape]
    metric = load(config, **options)
    for seed, (ours, theirs) in enumerate((a, b) for a in CONTAINERS for b in CONTAINERS):
        predicted, gold, f1 = sides_and_f1(shape, seed)
        scores = metric.compute(
            predictions=CONTAINERS[ours](predicted), references=CONTAINERS[theirs](gold)
        )
        assert scores[f"{scheme}_f1"] == pytest.approx(f1), (ours, theirs)


@pytest.mark.parametrize("shape", SHAPES)
def test_formats(score, shape):
    config, scheme, options, _ = SHAPES[shape]
    flags = [f"--{config}"] * (config != "default")
    flags += ["--keys", ",".join(map("=".join, OWN_KEYS.items()))] if options else []
    for seed, (ours, theirs) in enumerate((a, b) for a in FORMATS for b in FORMATS):
        predicted, gold, f1 = sides_and_f1(shape, seed)
        scores = score(FORMATS[theirs](gold), FORMATS[ours](predicted), flags=flags)
        if shape == "records" and "json by id" in (ours, theirs):
            assert "one record or records by id" in scores
            continue
        assert isinstance(scores, dict), (ours, theirs, scores)
        assert scores[f"{scheme}_f1"] == pytest.approx(f1), (ours, theirs)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_splits_and_unread_fields_change_nothing(load, shape, seed):
    config, scheme, options, _ = SHAPES[shape]
    metric, generator = load(config, **options), random.Random(seed)
    predicted, gold, f1 = sides_and_f1(shape, seed)
    whole = metric.compute(predictions=predicted, references=gold)
    by_id = {row["id"]: row for row in predicted}
    for row in generator.sample(gold, 5) if config != "records" else ():
        row["meta"] = generator.choice([None, "x", {"entities": [[0, 1, "A"]]}])
    while gold:
        size = generator.choice([1, 1, 2, 8])
        part, gold = gold[:size], gold[size:]
        if size == 1:
            metric.add(prediction=by_id[part[0]["id"]], reference=part[0])
        else:
            metric.add_batch(predictions=[by_id[row["id"]] for row in part[::-1]], references=part)
    assert metric.compute() == pytest.approx(whole)
    assert whole[f"{scheme}_f1"] == pytest.approx(f1)


@pytest.mark.parametrize("size", [1, SIZE])
def test_what_was_read(metric, size):
    gold = [
        {"id": n, "topic": "t", "ents": [{"start": 0, "end": 1, "type": "A", "by": "x"}]}
        for n in range(size)
    ]
    predicted = {n: [(0, 1, "A"), (1, 2, "A")] for n in range(size)}
    reading = metric.analyze(predictions=predicted, references=gold).reading
    assert reading.references.read == ["ents", "id", "entity.end", "entity.start", "entity.type"]
    assert reading.references.unread == ["entity.by", "topic"]
    assert reading.references.counts == {"example": size, "entity": size}
    assert reading.predictions.counts == {"example": size, "entity": 2 * size}
    assert reading.paired_by == "the mapping's key and id"
