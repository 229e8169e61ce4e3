"""Records in what a language model returned."""

import json
import random
import unicodedata

import numpy as np
import pytest
from test_generated_items import any_json, any_text

pytestmark = pytest.mark.filterwarnings("ignore:The sides have no field")
GOLD = {"name": "Ann", "age": 30}
ANSWER = json.dumps(GOLD)
OTHER = json.dumps({"name": "Bo", "age": 4})
CALL = {"type": "function", "id": "1", "function": {"name": "save", "arguments": ANSWER}}


def score(records, prediction, reference, **options):
    return records.compute(predictions=[prediction], references=[reference], **options)


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    "output",
    [
        ANSWER.encode(),
        f"<think>{OTHER}?</think>\n```json\n{ANSWER}\n```",
        f'<tool_call>{{"name": "save", "arguments": {ANSWER}}}</tool_call>',
        [{"role": "user", "content": OTHER}, said(ANSWER)],
        said(None, tool_calls=[CALL]),
        {"choices": [{"message": said(ANSWER)}]},
    ],
    ids=lambda output: str(output)[:30],
)
def test_envelopes_are_not_part_of_the_record(records, output):
    assert set(score(records, output, GOLD).values()) == {1}


@pytest.mark.parametrize(
    ("output", "f1"),
    [
        (f"JSON: {ANSWER}", 1),
        (f"```json\n{ANSWER}", 1),
        (f"{OTHER} No, rather {ANSWER}", 1),
        (f"{ANSWER} No, rather {OTHER}", 0),
        (f'{{"person": {ANSWER}', 0),
        ('So: {"name": "Bo", "name": "Ann"}', 0),
    ],
)
def test_prose_is_a_failure_whose_content_is_scored(records, output, f1):
    scores = score(records, output, GOLD, schema={"type": "object"})
    assert scores["field_f1"] == f1
    assert scores["json_validity"] == scores["schema_validity"] == scores["document_accuracy"] == 0
    assert score(records, output, GOLD, extract=False)["field_f1"] == 0
    with pytest.raises(ValueError, match="references, example 0: this is not valid JSON"):
        score(records, GOLD, output)


@pytest.mark.parametrize(
    "gold",
    [
        said("Hello"),
        [{"role": "user", "content": "Hi"}, said("Hello")],
        {"name": "save", "arguments": GOLD},
        [CALL],
        {"generated_text": "Hello"},
    ],
)
def test_a_record_that_looks_like_an_envelope_is_kept(records, gold):
    for prediction in (gold, json.dumps(gold)):
        for reference in (gold, json.dumps(gold)):
            assert set(score(records, prediction, reference).values()) == {1}


@pytest.mark.parametrize("offered", [{"Ann", "Bo"}, {"$one_of": ["Ann", "Bo"]}])
def test_a_model_cannot_offer_several_values(records, offered):
    assert score(records, {"name": offered}, {"name": "Ann"})["field_recall"] == 0


def test_a_few_keys_in_common_with_an_envelope_mislead_nothing(records):
    person = {"name": "Ann", "role": "assistant"}
    for output in (person, said(json.dumps(person)), np.array([said(json.dumps(person))])):
        assert score(records, output, person)["field_f1"] == 1
    article = {"title": "Tea", "content": "Hot."}
    assert score(records, [said(json.dumps(article))], article)["field_f1"] == 1
    turn = {"role": "user", "content": "Hi"}
    assert score(records, {"choices": [{"message": said(json.dumps(turn))}]}, turn)["field_f1"] == 1
    assert score(records, {"name": "Ann", "input": "hello"}, {"name": "Ann"})["field_recall"] == 1


@pytest.mark.parametrize("gold", [{"name": "A", "text": [{"type": 1}]}, [{"role": {"A", "7"}}], {}])
def test_no_output_raises(records, gold):
    generator = random.Random(41)
    outputs = [any_text(generator) for _ in range(1000)]
    outputs += [said(text) for text in outputs[:100]] + [any_json(generator, 3) for _ in range(500)]
    outputs += [piece * 20_000 for piece in ("[", '{"a":', '["\\', "[1] ", "<think>", "{ ", "` ")]
    outputs += ['{"a": 1, "a": ' * depth + "1" + "}" * depth for depth in (99, 400, 5000)]
    options = {"graded": True, "schema": {"type": "object", "required": ["name"]}}
    analysis = records.analyze(predictions=outputs, references=[gold] * len(outputs), **options)
    assert 0 < analysis.scores["schema_validity"] < analysis.scores["json_validity"] < 1
    assert analysis.to_html().encode()


@pytest.mark.parametrize(
    "offer",
    [
        "{} or {}",
        "[{}, {}]",
        "```json\n{}\n```\n```json\n{}\n```",
        "<think>{}</think>{}",
        "<answer>{}</answer><answer>{}</answer>",
        '{{"$one_of": [{}, {}]}}',
        '{{"name": "save", "arguments": {}, "arguments": {}}}',
        '{{"name": "save", "arguments": {}, "parameters": {}}}',
    ],
)
def test_two_answers_earn_no_more_than_one(records, offer):
    """Either may be the right one. A single answer would score 1 and 0."""
    output = offer.format(ANSWER, OTHER)
    both = [score(records, output, gold, graded=True) for gold in (ANSWER, OTHER)]
    for key in ("field_f1", "anls_star", "document_accuracy"):
        assert both[0][key] + both[1][key] <= 1


def test_a_long_pile_of_accents_keeps_its_meaning(records):
    marks = random.Random(42).choices("\u0301\u0300\u0316\u0344\u0f73\u2014", k=300)
    text = "a" + "".join(marks)
    schema = {"properties": {"a": {"const": unicodedata.normalize("NFC", text)}}}
    assert score(records, {"a": text}, {"a": text}, schema=schema)["document_accuracy"] == 1


def test_a_saved_response_is_no_record(records):
    gold = {"id": "E7", "type": "staff", "role": "engineer"}
    message = said([{"type": "text", "text": json.dumps(gold)}], id="m", type="message")
    assert score(records, message, gold)["field_f1"] == 1
    for choices in ([], None):
        empty = {"id": "E7", "created": 1, "model": "m", "choices": choices}
        assert score(records, empty, gold) == score(records, None, gold)
