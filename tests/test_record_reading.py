"""The four rules of reading, for records."""

import json
import random
import unicodedata
import warnings

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from brute_force import score_records

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NFC, NFD = "caf\u00e9", "cafe\u0301"


def receipt(generator):
    """Each key keeps to one type, so that a table can hold it."""

    def some(fields):
        return {key: value for key, value in fields.items() if generator.random() < 0.75}

    def line():
        return some({"name": generator.choice([NFC, "th\u00e9"]), "n": generator.randrange(3)})

    optional = {
        "count": generator.choice([0, 1, 2**24 + 1]),
        "price": generator.choice([0.1, 2.0]),
        "paid": generator.random() < 0.5,
        "codes": generator.choices([1, 2, None], k=generator.randrange(3)),
        "lines": [line() for _ in range(generator.randrange(3))],
        "first": line(),
    }
    return {NFC: generator.choice([NFC, "bar"])} | some(optional)


def receipts(seed, size=25):
    generator = random.Random(seed)
    return [[receipt(generator) for _ in range(size)] for _ in range(2)]


def containers(rows):
    array = pa.array(rows)
    table = pa.Table.from_struct_array(array)
    dataset = datasets.Dataset(table)
    column = datasets.Dataset(pa.table({"record": array}))
    yield from (tuple(rows), iter(rows), np.array(rows), array, table, table.to_pandas())
    yield from (pd.DataFrame(rows), pd.DataFrame(rows).convert_dtypes(), pd.Series(rows))
    yield from (pd.Series(map(json.dumps, rows)), array.to_pandas())
    for form in (None, "numpy", "pandas", "arrow"):
        yield from (dataset.with_format(form), column.with_format(form)["record"])


@pytest.mark.parametrize("seed", range(3))
def test_every_container_and_every_split_gives_the_same(records, seed):
    ours, theirs = receipts(seed)
    expected = pytest.approx(score_records(ours, theirs, False))
    for held in containers(ours):
        assert records.compute(predictions=held, references=theirs) == expected, type(held)
    for held in containers(theirs):
        assert records.compute(predictions=ours, references=held) == expected, type(held)
    cut = random.Random(seed).randrange(2, 20)
    records.add(prediction=ours[0], reference=theirs[0])
    records.add_batch(predictions=pd.DataFrame(ours[1:cut]), references=pa.array(theirs[1:cut]))
    assert records.compute(predictions=ours[cut:], references=theirs[cut:]) == expected


def test_a_float32_is_the_number_that_it_prints_as(records):
    gold = [{"a": 0.1, "b": [{"c": 0.7}], "d": [0.3]}, {"d": [1]}]
    number = pa.float32()
    fields = {"a": number, "b": pa.list_(pa.struct({"c": number})), "d": pa.list_(number)}
    table = pa.Table.from_pylist(gold, pa.schema(fields))
    frame = table.to_pandas().assign(b=[[{"c": np.float32(0.7)}], None])
    for held in (table, datasets.Dataset(table), frame):
        assert records.compute(predictions=held, references=gold)["document_accuracy"] == 1


def test_an_arrow_map_is_an_object(records):
    gold = [{"a": {"x": 1}}]
    table = pa.Table.from_pylist(gold, pa.schema({"a": pa.map_(pa.string(), pa.int64())}))
    assert records.compute(predictions=table, references=gold)["document_accuracy"] == 1


def test_a_frame_that_would_lose_values_is_refused(records):
    rows = [{"n": 2**53 + 1}, {}]
    with pytest.raises(ValueError, match="column 'n'.*Int64"):
        records.compute(predictions=pd.DataFrame(rows), references=rows)
    cured = pd.DataFrame({"n": pd.array([2**53 + 1, None], dtype="Int64")})
    assert records.compute(predictions=cured, references=rows)["field_f1"] == 1
    with pytest.raises(ValueError, match="two columns named 'a'"):
        records.compute(predictions=pd.DataFrame([[1, 2]], columns=["a", "a"]), references=[{}])


def test_canonically_equivalent_keys_and_values_are_equal(records):
    warnings.filterwarnings("ignore", "The schema rejects")
    generator = random.Random(4)

    def respelled(row):
        text = json.dumps(row, ensure_ascii=False)
        text = "".join(unicodedata.normalize(generator.choice(["NFC", "NFD"]), c) for c in text)
        return generator.choice([text, json.loads(text)])

    ours, theirs = receipts(4, 60)
    schema = {"required": [NFD], "properties": {NFD: {"enum": [NFD]}}}
    options = {"per_label": True, "schema": schema}
    expected = records.compute(predictions=ours, references=theirs, **options)
    assert expected["schema_validity"] == sum(row[NFC] == NFC for row in ours) / 60
    ours, theirs = (list(map(respelled, side)) for side in (ours, theirs))
    assert records.compute(predictions=ours, references=theirs, **options) == expected


@pytest.mark.parametrize(
    "record", [{NFC: 1, NFD: 2}, {NFC: 1, NFD: True}, {1: "a", "1": "b"}, '[{"a": 1, "a": 2}]']
)
def test_two_values_for_one_key_are_not_lost_in_silence(records, record):
    assert records.compute(predictions=[record], references=[{NFC: 1}])["json_validity"] == 0
    with pytest.raises(ValueError, match="references, example 0.*two values for the key"):
        records.compute(predictions=[{}], references=[record])


def test_a_repeated_key_with_one_value_is_read(records):
    predictions = [{NFC: 1, NFD: None}, {NFC: None, NFD: 1}, {NFC: 1, NFD: 1.0}]
    scores = records.compute(predictions=predictions, references=[{NFC: 1}] * 3)
    assert scores["document_accuracy"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_options_choose_the_fields_that_hold_the_records(records, seed):
    ours, theirs = receipts(seed)
    rows = [
        {"output": json.dumps(a), "gold": b, "half": n % 2, "day": pd.Timestamp(2020, 1, 1)}
        for n, (a, b) in enumerate(zip(ours, theirs))
    ]
    fields = {"prediction_field": "output", "reference_field": "gold"}
    for held in (rows, pd.DataFrame(rows), datasets.Dataset.from_list(rows), dict(enumerate(rows))):
        analysis = records.analyze(predictions=held, references=held, **fields)
        assert analysis.scores == pytest.approx(score_records(ours, theirs, False))
        odd = score_records(ours[1::2], theirs[1::2], False)["field_f1"]
        assert analysis.by_group("half").loc[1, "field_f1"] == pytest.approx(odd)
        assert set(analysis.by_group(NFD).index) == {NFC, "bar"}
    with pytest.raises(ValueError, match="prediction_field='output'"):
        records.compute(predictions=[{"output": r["output"]} for r in rows], references=theirs)


def test_a_missing_field_is_a_mistake_in_one_prediction_and_else_an_error(load):
    records, gold = load("records", prediction_field="output"), [{"a": 1}] * 3
    generator = random.Random(5)
    for _ in range(10):
        rows = [{"output": '{"a": 1}'}, *generator.sample([{}, None, '{"out', {"output": "{"}], 2)]
        for row in generator.sample(rows, 3):
            records.add(prediction=row, reference=gold[0])
        assert records.compute()["field_recall"] == 1 / 3
    with pytest.raises(ValueError, match="the field 'output'. The predictions have 'a'"):
        records.compute(predictions=gold, references=gold)
    with pytest.raises(ValueError, match="references, example 0: reference_field names 'gold'"):
        records.compute(predictions=rows, references=gold, reference_field="gold")
    with pytest.raises(ValueError, match="must name the one key"):
        records.compute(predictions=gold, references=gold, prediction_field=["a", "b"])


@pytest.mark.parametrize(
    ("option", "value", "record"),
    [("ordered_lists", True, {"A": [1]}), ("normalize", str.lower, {"A": "x"})],
)
def test_an_option_without_effect_gets_a_warning(records, option, value, record):
    rows = [{"A": 1}, record]
    assert not records.analyze(predictions=rows, references=rows, **{option: value}).notices
    with pytest.warns(UserWarning, match=f"{option} had no effect"):
        records.compute(predictions=rows[:1], references=rows[:1], **{option: value})


def test_rows_that_hold_both_sides_need_the_field_of_each(records):
    record = {"shop": "Deli", "total": 3}
    for output in (record, json.dumps(record), f"Sure: {json.dumps(record)}"):
        rows = [record | {"output": output}]
        with pytest.raises(ValueError, match="references, example 0.*'output'.*reference_field"):
            records.compute(predictions=rows, references=rows, prediction_field="output")
    rows = [record | {"gold": record}]
    with pytest.raises(ValueError, match="predictions, example 0.*'gold'.*prediction_field"):
        records.compute(predictions=rows, references=rows, reference_field="gold")


def test_a_record_may_have_a_field_named_like_the_other_side_s_column(records):
    gold = [{"answer": "yes", "page": 3}]
    rows = [{"answer": json.dumps(gold[0])}]
    assert (
        records.compute(predictions=rows, references=gold, prediction_field="answer")["field_f1"]
        == 1
    )
    scores = records.compute(predictions=gold, references=rows, reference_field="answer")
    assert scores["field_f1"] == 1


def test_one_answer_that_is_wrapped_in_the_gold_s_key_is_only_wrong(records):
    rows = [{"invoice": {"n": n}} for n in (1, 2)]
    scores = records.compute(
        predictions=[rows[0], {"n": 2}], references=rows, reference_field="invoice"
    )
    assert scores["document_accuracy"] == 0.5
