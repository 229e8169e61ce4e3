"""Records as people keep them: doubtful amounts, spellings of nothing, weights and sheets."""

import itertools
import json
import random

import pydantic
import pytest


def scores_of(records, predicted, gold, **options):
    return records.compute(predictions=[predicted], references=[gold], **options)


def test_gold_with_two_readings_needs_the_setting_only_where_the_verdict_does(records):
    fields, gold = {"v": "number"}, {"v": "1.250"}
    with pytest.raises(ValueError, match="references, example 0.*decimal_separator"):
        scores_of(records, {"v": 1.25}, gold, fields=fields)
    assert scores_of(records, {"v": 7}, gold, fields=fields)["field_f1"] == 0
    with pytest.raises(ValueError, match="decimal_separator"):
        records.score_one(gold, gold, fields=fields)
    with pytest.raises(ValueError, match="decimal_separator"):
        records.reward(fields=fields)([""], references=[gold])


def test_gold_that_a_rule_cannot_read_is_counted(records):
    with pytest.warns(UserWarning, match="cannot read 2 gold values, such as '19%' in v"):
        scores_of(records, {"v": ["19 %"]}, {"v": ["19%", "19%", "5"]}, fields={"v[]": "number"})


def test_rows_pair_by_their_currencies(records):
    gold = {"rows": [{"n": "x", "p": "$5"}, {"n": "x", "p": "€5"}, {"n": "y", "p": 5}]}
    predicted = {"rows": [{"n": "x", "p": "5 EUR"}, {"n": "x", "p": 5}, {"n": "y", "p": "£5"}]}
    assert scores_of(records, predicted, gold, fields={"*.p": "number"})["field_f1"] == 1


@pytest.mark.filterwarnings("ignore:Their rules cannot read")
def test_all_of_cord_scores_under_a_number_rule(records, corpora):
    rows = list(
        map(json.loads, (corpora / "cord_qwen/pairs.jsonl").read_text("utf-8").splitlines())
    )
    data = {
        "predictions": [row["pred"] for row in rows],
        "references": [row["gold"] for row in rows],
    }
    rule = {"as": "number", "decimal_separator": "none"}
    exact = records.compute(**data)["field_f1"]
    assert (
        records.compute(**data, fields={"*price": rule})["field_f1"]
        > exact
        == pytest.approx(0.7669, abs=5e-5)
    )


def test_spellings_of_nothing(records):
    predicted, gold = {"a": 1, "b": None, "c": ["-"]}, {"a": 1, "b": " N/A"}
    assert scores_of(records, predicted, gold, null_values=["N/A", "-"])["document_accuracy"] == 1
    assert scores_of(records, predicted, gold)["field_accuracy"] == 1 / 3


@pytest.mark.parametrize("seed", range(20))
def test_weights_settle_ties_as_brute_force_does(records, seed):
    generator, weights = random.Random(seed), {"a": 1, "b": 2.5, "c": 7}
    ours, theirs = (
        [{key: generator.randrange(3) for key in weights} for _ in range(4)] for _ in "12"
    )

    def merit(order):
        right = [
            key for own, other in zip(order, theirs) for key in weights if own[key] == other[key]
        ]
        return len(right), sum(a == b for a, b in zip(order, theirs)), sum(map(weights.get, right))

    right, _, weight = max(map(merit, itertools.permutations(ours)))
    fields = {f"rows[].{key}": {"weight": weights[key]} for key in "bc"}
    data = {"predictions": [{"rows": ours}], "references": [{"rows": theirs}], "fields": fields}
    scores = records.compute(**data)
    assert scores["field_accuracy"] == right / 12
    assert scores["weighted_field_accuracy"] == pytest.approx(weight / 42)
    assert records.per_example(**data).iloc[0].to_dict() == pytest.approx(scores)


@pytest.mark.parametrize("flip", [1, -1])
def test_an_object_against_a_list_of_one(records, flip):
    sides = [
        {"menu": {"name": "Tea", "sub": {"n": 1}}, "at": {"x": 1}},
        {"menu": [{"name": "Tea", "sub": [{"n": 1}]}], "at": {"x": 1}},
    ][::flip]
    data = {"predictions": sides[:1], "references": sides[1:]}
    with pytest.warns(UserWarning, match="'menu'.*single_as_list=True"):
        errors = records.analyze(**data).errors
    assert len(errors) == 4 and errors["cause"].str.contains("single_as_list").all()
    scores = records.compute(**data, single_as_list=True, per_label=True)
    assert scores["field_f1"] == scores["field_f1/at.x"] == scores["field_f1/menu[].name"] == 1


@pytest.mark.parametrize(
    "sheet",
    [
        "id,city,total\n1, Oslo ,1250\n",
        "ID,City,TOTAL\n1,Oslo,1250\n",
        'id;city;total\r\n1;Oslo;"1,250.00"\r\n',
    ],
)
def test_a_sheet_as_people_type_it(score, tmp_path, sheet):
    (rules := tmp_path / "rules.json").write_text('{"total": "number"}')
    run = json.dumps({"id": 1, "record": {"city": "Oslo", "total": 1250}})
    assert score(sheet, run, flags=["--records", "--fields", rules])["document_accuracy"] == 1


def test_the_report_names_rules_that_work(cli, tmp_path):
    gold = [
        {"shop": f"Shop {n}", "sum": f"{n}0.000", "day": f"2026-04-0{n}", "code": n}
        for n in range(1, 6)
    ]
    run = [
        {"shop": f"SHOP {n}", "sum": f"{n}0,000", "day": f"0{n}/04/2026", "code": -n}
        for n in range(1, 6)
    ]
    paths = [tmp_path / name for name in ("gold", "run", "rules")]
    for path, rows in zip(paths, (gold, run)):
        path.write_text(json.dumps(rows))
    rules = {}
    for line in cli("score", *paths[:2], "--records", "--report")[1].splitlines():
        if '{"' in line:
            rules |= json.loads(line[line.index("{") : line.rindex("}") + 1])
    assert rules.keys() == {"shop", "sum", "day"}
    paths[2].write_text(json.dumps(rules))
    output = cli("score", *paths[:2], "--records", "--json", "--fields", paths[2])[1]
    assert json.loads(output)["field_accuracy"] == 0.75


class Link(pydantic.BaseModel):
    url: pydantic.HttpUrl
    low: int = 0

    @pydantic.field_validator("low")
    @classmethod
    def is_known(cls, low):
        return {0: 0, 1: 1}[low]


def test_a_pydantic_class_validates_as_in_the_user_s_program(records):
    answers = [
        {"url": "https://example.org", "low": "1"},
        {"url": "ftp://example.org"},
        {"url": "http://example.org", "low": 2},
    ]
    each = records.per_example(
        predictions=list(map(json.dumps, answers)), references=answers[:1] * 3, schema=Link
    )
    assert each["schema_validity"].tolist() == [1, 0, 0]


def test_nullable_and_gold_that_breaks_the_schema(records):
    name = {"type": "string", "enum": ["Ann"], "nullable": True}
    schema = {"properties": {"name": name, "nullable": {"type": "integer"}}}
    answers = [{"name": None}, {"name": "Ann"}, {"name": "Bo"}, {"nullable": None}]
    with pytest.warns(UserWarning, match="rejects 2 gold records.*example 2"):
        each = records.per_example(predictions=answers, references=answers, schema=schema)
    assert each["schema_validity"].tolist() == [1, 1, 0, 0]


def test_the_order_of_alternatives_changes_no_grade(records):
    choices = [["abcd"], ["abcd", "wxyz", "q", "r"]]
    grades = {
        scores_of(
            records, {"t": ["abcd", "wxyz"], "n": 1}, {"t": {"$one_of": own}, "n": 1}, graded=True
        )["anls_star"]
        for own in (choices, choices[::-1])
    }
    assert len(grades) == 1
