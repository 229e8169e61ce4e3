"""The objects that the openai and anthropic clients return. A mock transport answers them."""

import importlib
import json

import pydantic
import pytest

openai = pytest.importorskip("openai")
anthropic = pytest.importorskip("anthropic")
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:No prediction is plain")

GOLD = {"triples": [["Io", "orbits", "Jupiter"]]}
ANSWER, OTHER = json.dumps(GOLD), json.dumps({"triples": [["a", "b", "c"]]})


class Found(pydantic.BaseModel):
    triples: list[list[str]]


def client(library, kind, body):
    http = importlib.import_module(library.DefaultHttpxClient.__mro__[1].__module__.split(".")[0])
    transport = http.MockTransport(lambda request: http.Response(200, json=body))
    return kind(api_key="none", http_client=http.Client(transport=transport))


def chat(message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    calls = client(openai, openai.OpenAI, body).chat.completions
    plain = calls.create(model="m", messages=[])
    yield from (plain, plain.choices, plain.choices[0], plain.choices[0].message)
    yield from (plain.model_dump(), body, [{"role": "user", "content": OTHER}, choice["message"]])
    if found := plain.choices[0].message.tool_calls:
        yield from (found, found[-1])
    else:
        yield calls.parse(model="m", messages=[], response_format=Found)


def response(*output):
    body = {"id": "1", "object": "response", "created_at": 0, "model": "m", "output": output}
    calls = client(openai, openai.OpenAI, body).responses
    plain = calls.create(model="m", input="")
    yield from (plain, plain.output, plain.model_dump())
    yield calls.parse(model="m", input="", text_format=Found)


def message(*content):
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": content}
    calls = client(anthropic, anthropic.Anthropic, body).messages
    plain = calls.create(model="m", messages=[], max_tokens=9)
    yield from (plain, plain.content, plain.model_dump())
    yield [{"role": "assistant", "content": plain.content}]
    yield calls.parse(model="m", messages=[], max_tokens=9, output_format=Found)


def call(arguments):
    return {"id": "1", "type": "function", "function": {"name": "save", "arguments": arguments}}


def said(block):
    return {"id": "1", "type": "message", "role": "assistant", "content": [block]}


REASONING = {"id": "1", "type": "reasoning", "summary": [{"type": "summary_text", "text": OTHER}]}
THINKING = {"type": "thinking", "thinking": OTHER, "signature": ""}
CUSTOM = {"id": "1", "type": "custom", "custom": {"name": "save", "input": ANSWER}}
FUNCTION_CALL = {"type": "function_call", "call_id": "1", "name": "save", "arguments": ANSWER}
CASES = [
    (1, chat, [{"content": ANSWER}]),
    (1, chat, [{"content": None, "tool_calls": [call(OTHER), call(ANSWER)]}]),
    (1, chat, [{"content": "Saving.", "tool_calls": [CUSTOM]}]),
    (0, chat, [{"content": None, "refusal": "No."}]),
    (0, chat, [{"content": None, "tool_calls": [call(ANSWER[:-1])]}]),
    (1, response, [REASONING, said({"type": "output_text", "text": ANSWER, "annotations": []})]),
    (1, response, [REASONING, FUNCTION_CALL]),
    (0, response, [REASONING]),
    (0, response, [said({"type": "refusal", "refusal": "No."})]),
    (1, message, [THINKING, {"type": "text", "text": ANSWER}]),
    (1, message, [THINKING, {"type": "tool_use", "id": "1", "name": "save", "input": GOLD}]),
    (0, message, [THINKING]),
]


@pytest.mark.parametrize(("expected", "api", "parts"), CASES)
def test_a_response_and_each_part_of_it(metric, records, expected, api, parts):
    for output in api(*parts):
        scores = records.compute(predictions=[output], references=[GOLD])
        assert scores["json_validity"] == scores["document_accuracy"] == expected, output
        scores = metric.compute(predictions=[output], references=[GOLD["triples"]])
        assert scores["json_validity"] == scores["relation_f1"] == expected, output


def test_the_schemas_that_openai_sends(records):
    tool = openai.pydantic_function_tool(Found)
    scores = records.compute(predictions=[GOLD, {"triples": 1}], references=[GOLD] * 2, schema=tool)
    assert scores["schema_validity"] == 0.5
