"""JSON records: validity, fields and whole documents."""

import datetime
import json
import random
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import datasets
import numpy as np
import pandas as pd
import pydantic
import pytest
from brute_force import score_records

pytestmark = pytest.mark.filterwarnings(
    "ignore:The sides have no field", "ignore:ordered_lists had no"
)


def random_value(generator, depth):
    kind = generator.random() if depth else 1
    if kind < 0.3:
        return [random_value(generator, depth - 1) for _ in range(generator.randint(0, 3))]
    if kind < 0.65:
        return {key: random_value(generator, depth - 1) for key in generator.sample("abc", 2)}
    return generator.choice([0, 1, 1.0, "1", "", True, False, None])


def random_record(generator):
    return {"rows": [random_value(generator, 3) for _ in range(generator.randint(0, 4))]}


def changed(value, generator, rate):
    """Shuffle rows and keys, and replace a share of the values."""
    if generator.random() < rate:
        return random_value(generator, 1)
    if isinstance(value, list):
        return [changed(item, generator, rate) for item in generator.sample(value, len(value))]
    if isinstance(value, dict):
        return {
            k: changed(value[k], generator, rate) for k in generator.sample(list(value), len(value))
        }
    return value


def random_pairs(generator, size):
    references = [random_record(generator) for _ in range(size)]
    predictions = [
        {"rows": changed(r["rows"], generator, 0.2)}
        if generator.random() < 0.6
        else random_record(generator)
        for r in references
    ]
    return predictions, references


@pytest.mark.parametrize("ordered", [False, True])
def test_agrees_with_brute_force(records, ordered):
    generator = random.Random(11)
    for _ in range(250):
        predictions, references = random_pairs(generator, 3)
        scores = records.compute(
            predictions=predictions, references=references, ordered_lists=ordered
        )
        assert scores == pytest.approx(score_records(predictions, references, ordered))


def test_no_score_changes_with_the_order_of_rows_or_keys(records):
    generator = random.Random(12)
    predictions, references = random_pairs(generator, 600)
    expected = records.compute(predictions=predictions, references=references, per_label=True)
    for _ in range(3):
        for pair in zip(predictions, references):
            prediction, reference = (changed(record, generator, 0) for record in pair)
            records.add(prediction=json.dumps(prediction), reference=reference)
        assert records.compute(per_label=True) == expected


def score(records, prediction, reference, **options):
    return records.compute(predictions=[prediction], references=[reference], **options)


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        ({"a": 1}, {"a": 1, "b": 2}, {"field_f1": 2 / 3, "field_accuracy": 0.5}),
        ({}, {"n": 0}, {"field_recall": 0, "document_accuracy": 0}),
        ({"a": None, "b": [], "c": [{}]}, {}, {"document_accuracy": 1}),
        ({"a": 1.0, "b": "1", "c": True}, {"a": 1, "b": 1, "c": 1}, {"field_accuracy": 1 / 3}),
        ({"a": [1, 1, 2]}, {"a": [1, 2, 2]}, {"field_accuracy": 2 / 3}),
        ({"a.b": 1, "c[]": 2}, {"a": {"b": 1}, "c": [2]}, {"field_recall": 0}),
        ({"a": np.arange(2), "b": (np.float32(1),)}, {"a": [1, 0], "b": [1]}, {"field_f1": 1}),
        ('```json\n{"a": 1}\n```\n', {"a": 1}, {"document_accuracy": 1}),
        ('```{"a": "```"}```', '{"a": "```"}', {"document_accuracy": 1}),
        ("[1]", {"a": 1}, {"json_validity": 1, "field_accuracy": 0}),
        ("42", {"a": 42}, {"json_validity": 1, "field_accuracy": 0}),
    ],
)
def test_cases(records, predicted, gold, expected):
    scores = score(records, predicted, gold)
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    ['{"city":["Os', '{"a": NaN}', '{"a": 1e999}', "", None]
    + ["[" * 100_000, "[" * 150 + "]" * 150, '{"a": ' + "9" * 5000 + "}", {"a": float("nan")}],
    ids=lambda text: str(text)[:20],
)
def test_a_model_s_mistake_is_a_score_and_a_user_s_is_an_error(records, text):
    scores = records.compute(predictions=[text, {"a": 1}], references=[{"a": 1}] * 2)
    assert scores["json_validity"] == scores["document_accuracy"] == scores["field_recall"] == 0.5
    assert scores["field_precision"] == 1
    with pytest.raises(ValueError, match="references, example 1: this is not valid JSON"):
        records.add_batch(predictions=[{}, {}], references=[{}, text])
    assert len(records) == 0


def test_values_that_json_lacks_are_refused(records):
    with pytest.raises(ValueError, match="predictions, example 0.*not a JSON value"):
        score(records, {"a": 1j}, {"a": 1})


def test_lines_per_field(records):
    gold = {"menu": [{"name": "Tea", "price": 2}, {"name": "Bun", "price": 3}], "a.b": 1}
    predicted = {"menu": [{"name": "bun", "price": 3}, {"name": "tea", "price": 9}], "a": {"b": 1}}
    scores = score(records, predicted, gold, per_label=True, normalize=str.lower)
    lines = {
        key.split("/")[1]: value
        for key, value in scores.items()
        if key.startswith("field_accuracy/")
    }
    assert lines == {"menu[].name": 1, "menu[].price": 0.5, "a.b": 0, '["a.b"]': 0}
    assert (
        score(records, predicted, gold, per_label=True, ordered_lists=True)[
            "field_support/menu[].name"
        ]
        == 2
    )


def test_datasets_columns_and_mappings(records):
    gold = [{"a": [{"b": 1}]}, {"c": "x"}]
    column = datasets.Dataset.from_dict({"x": gold})["x"]
    assert records.compute(predictions=gold, references=column)["document_accuracy"] == 1
    frame = pd.DataFrame(gold)
    assert records.compute(predictions=frame, references=gold)["document_accuracy"] == 1
    with pytest.warns(UserWarning, match="1 of 2"):
        assert (
            records.compute(predictions={1: gold[1]}, references=dict(enumerate(gold)))[
                "field_recall"
            ]
            == 0.5
        )


def test_long_and_deep_records(records):
    gold = [{"id": n, "name": f"row {n}"} for n in range(20_000)]
    predicted = [row | {"name": "?"} if row["id"] < 10 else row for row in reversed(gold)]
    assert score(records, {"rows": predicted}, {"rows": gold})["field_accuracy"] == 1 - 10 / 40_000
    with pytest.raises(ValueError, match=r"example 0: 20,000 predicted.*rows\[\].*limit"):
        score(records, {"rows": [row | {"name": "?"} for row in gold]}, {"rows": gold})

    def chain(leaf):
        value = {"leaf": leaf}
        for _ in range(45):
            value = {"n": 1, "next": [value, {"leaf": leaf}]}
        return value

    assert score(records, chain(1), chain(2))["field_accuracy"] == 45 / 91


class Receipt(pydantic.BaseModel):
    total: float
    day: datetime.date


@pytest.mark.parametrize("schema", [Receipt, Receipt.model_json_schema()])
def test_schema_validity(records, schema):
    good, bad = {"total": 1, "day": "2020-01-01"}, {"total": 1, "day": "Monday"}
    predictions = [Receipt(**good), bad, "{", '{"total": 1, "day": "\\ud800"}']
    scores = records.compute(
        predictions=predictions, references=[good, bad, good, good], schema=schema
    )
    assert (scores["json_validity"], scores["schema_validity"], scores["document_accuracy"]) == (
        0.75,
        0.25,
        0.25,
    )
    assert "schema_validity" not in score(records, good, good)


def test_an_invalid_schema_is_an_error(load):
    with pytest.raises(ValueError, match="schema cannot be used"):
        load("records", schema={"type": "strnig"})


def test_a_missing_validator_gets_an_install_hint(records, monkeypatch):
    monkeypatch.setitem(sys.modules, "jsonschema_rs", None)
    assert score(records, {"a": 1}, {"a": 1})["field_f1"] == 1
    with pytest.raises(ImportError, match="pip install jsonschema-rs"):
        score(records, {}, {}, schema={})


def test_a_schema_fetches_nothing(records, tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

    (tmp_path / "schema.json").write_text("{}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            for uri in (
                f"http://127.0.0.1:{server.server_port}/s",
                (tmp_path / "schema.json").as_uri(),
            ):
                for keyword in ("$ref", "$schema"):
                    with pytest.raises(ValueError, match="schema cannot be used"):
                        score(records, {}, {}, schema={keyword: uri})
        finally:
            server.shutdown()
    assert requests == []
    local = {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a"}
    local["definitions"] = {"a": {"required": ["x"]}}
    assert score(records, {}, {}, schema=local)["schema_validity"] == 0
