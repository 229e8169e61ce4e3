"""Schemas in the wrappers of APIs, and Pydantic's classes and instances."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pydantic
import pytest
from pydantic import AliasChoices, AliasPath, Field

SCHEMA = {"type": "object", "required": ["age"]}
TOOL = {"name": "person", "description": "Save one", "parameters": SCHEMA}
FORMAT = {"name": "person", "strict": True, "schema": SCHEMA}


def validity(records, prediction, schema):
    scores = records.compute(predictions=[prediction], references=[prediction], schema=schema)
    return scores["schema_validity"]


@pytest.mark.parametrize(
    "schema",
    [
        TOOL,
        {"type": "function", "function": TOOL},
        {"type": "function", **TOOL},
        {"name": "person", "input_schema": SCHEMA},
        {"name": "person", "inputSchema": SCHEMA},
        FORMAT,
        {"type": "json_schema", "json_schema": FORMAT},
        {"response_format": {"type": "json_schema", "json_schema": FORMAT}},
        {"format": {"type": "json_schema", **FORMAT}},
        {"required": ["age"], "properties": {"schema": {"type": "string"}}},
    ],
)
def test_a_wrapper_is_taken_off(records, schema):
    assert validity(records, {"age": 1}, schema) == 1
    assert validity(records, {"name": "Ann"}, schema) == 0


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {},
        {"name": "string", "age": {"type": "integer"}},
        {"title": "Person", "$defs": {"a": SCHEMA}},
        {"properties": {"age": {"description": "in years"}}, "required": []},
        {"name": "person", "parameters": {}},
        {"schema": SCHEMA, "parameters": {"type": "array"}},
    ],
)
def test_a_schema_that_constrains_nothing_is_refused(load, schema):
    with pytest.raises(ValueError, match="constrains nothing"):
        load("records", schema=schema)


class Aliased(pydantic.BaseModel, extra="forbid"):
    both: int = Field(alias="Both")
    read: int = Field(validation_alias="Read")
    written: int = Field(serialization_alias="Written")
    chosen: int = Field(validation_alias=AliasChoices("x", "y"))
    nested: int = Field(validation_alias=AliasPath("path", 0))
    hidden: int = Field(exclude=True)

    @pydantic.computed_field
    def double(self) -> int:
        return 2 * self.both


class Visit(pydantic.BaseModel):
    name: str = Field("Müller", pattern=r"^M\w+\b")
    stay: datetime.timedelta = -datetime.timedelta(days=400, seconds=1.5)
    hour: datetime.time = datetime.time(9, 30)
    start: datetime.datetime = datetime.datetime(2026, 1, 2, 9, 30)
    local: pydantic.NaiveDatetime | None = None
    zoned: pydantic.AwareDatetime | None = None


def test_an_instance_is_valid_against_its_own_class_and_no_other(records):
    aliased = Aliased(Both=1, Read=2, written=3, y=4, path=[5], hidden=6)
    assert validity(records, aliased, Aliased) == validity(records, Visit(), Visit) == 1
    assert validity(records, Visit(), Aliased) == 0
    # As text it is what Pydantic itself would refuse.
    assert validity(records, aliased.model_dump_json(by_alias=True), Aliased) == 0
    rows = [{"output": aliased}]
    scores = records.compute(
        predictions=rows, references=[aliased], prediction_field="output", schema=Aliased
    )
    assert scores["document_accuracy"] == 1


@pytest.mark.parametrize(
    "fields",
    [
        Visit().model_dump(mode="json"),
        {"name": "M!"},
        {"stay": "long"},
        {"hour": "25:00"},
        {"start": "Monday"},
        *({key: "2026-01-02T09:30:00" + zone} for key in ("local", "zoned") for zone in ("", "Z")),
    ],
    ids=str,
)
def test_times_and_patterns_in_text_are_judged_as_pydantic_does(records, fields):
    try:
        expected = bool(Visit.model_validate_json(json.dumps(fields)))
    except pydantic.ValidationError:
        expected = False
    assert validity(records, json.dumps(fields), Visit) == expected


class Line(pydantic.BaseModel):
    price: Decimal = Field(serialization_alias="Price")
    code: str


class Bill(pydantic.BaseModel):
    lines: list[Line]
    rates: set[Decimal]


def test_a_decimal_is_a_number(records):
    gold = {"lines": [{"Price": 12.5, "code": "12.50"}], "rates": [0.1, 10**20 + 1]}
    bill = Bill(lines=[Line(price="12.50", code="12.50")], rates={"0.10", 10**20 + 1})
    bare = gold | {"rates": [Decimal("0.10"), Decimal(10**20 + 1)]}
    scores = records.compute(predictions=[bill, bare, gold], references=[gold, gold, bill])
    assert scores["document_accuracy"] == 1
    table = pa.table({"total": [Decimal("12.50")]})
    assert records.compute(predictions=table, references=[{"total": 12.5}])["field_f1"] == 1
    broken = [{"a": Decimal(text)} for text in ("NaN", "sNaN", "1e999999")]
    assert records.compute(predictions=broken, references=[gold] * 3)["json_validity"] == 0
