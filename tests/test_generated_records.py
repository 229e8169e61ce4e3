"""Records in what a language model returned."""

import json

import pytest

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
