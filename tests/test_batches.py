"""Runs as providers return them. Their own libraries build the objects."""

import json

import pytest

NAME, ANSWER = {"name": "Ann"}, '{"name": "Ann"}'
GOLD = [{"id": key, "record": NAME} for key in "abc"]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def openai_line(key, text):
    message = {"role": "assistant", "content": text}
    body = {"id": "chatcmpl-1", "choices": [{"message": message, "finish_reason": "stop"}]}
    return {
        "id": f"req_{key}",
        "custom_id": key,
        "response": {"status_code": 200, "body": body},
        "error": None,
    }


def responses_line(key, text):
    message = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    body = {"object": "response", "output": [{"type": "reasoning"}, message]}
    return {"id": f"req_{key}", "custom_id": key, "response": {"status_code": 200, "body": body}}


def anthropic_line(key, text):
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
    }
    return {"custom_id": key, "result": {"type": "succeeded", "message": message}}


def gemini(text):
    parts = [{"text": '{"name": "Bo"}', "thought": True}, {"text": text}]
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


REFUSED = {"status_code": 429, "body": {"error": {"code": "rate_limit", "message": "Slow down."}}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}
# By provider: a line with an answer, the line of the failed request "b", and why it failed.
BATCHES = {
    "OpenAI": (
        openai_line,
        {"id": "r", "custom_id": "b", "response": None, "error": {"code": "batch_expired"}},
        "batch_expired",
    ),
    "OpenAI Responses": (
        responses_line,
        {"id": "r", "custom_id": "b", "response": REFUSED},
        "rate_limit",
    ),
    "Anthropic": (anthropic_line, {"custom_id": "b", "result": {"type": "expired"}}, "expired"),
    "Anthropic, errored": (
        anthropic_line,
        {"custom_id": "b", "result": {"type": "errored", "error": OVERLOADED}},
        "overloaded_error",
    ),
    "Gemini": (
        lambda key, text: {"key": key, "response": gemini(text)},
        {"key": "b", "error": {"code": 3, "status": "INVALID_ARGUMENT"}},
        "INVALID_ARGUMENT",
    ),
    "Vertex": (
        lambda key, text: {"custom_id": key, "status": "", "request": {}, "response": gemini(text)},
        {"custom_id": "b", "status": "Bad Request", "request": {}, "response": {}},
        "Bad Request",
    ),
}
# By configuration: a gold example, a right answer, and a score.
TASKS = {
    "records": ({"record": NAME}, ANSWER, "field_recall"),
    "default": ({"triples": [["x", "r", "y"]]}, '[["x", "r", "y"]]', "relation_recall"),
    "labels": ({"label": "per:age"}, "per:age", "relation_recall"),
}


@pytest.mark.parametrize("provider", BATCHES)
@pytest.mark.parametrize("config", TASKS)
def test_a_batch_with_a_failed_request(load, score, provider, config):
    (line, failed, reason), (example, answer, key) = BATCHES[provider], TASKS[config]
    gold, run = (
        [{"id": name} | example for name in "abc"],
        [line("c", answer), failed, line("a", answer)],
    )
    metric = load(config)
    with pytest.warns(UserWarning, match=f"1 request failed.*{reason}"):
        scores = metric.compute(predictions=run, references=gold)
        each = metric.per_example(predictions=run, references=gold)
    assert (scores[key], scores["failed_requests"]) == (2 / 3, 1)
    assert each["failed_requests"].to_dict() == {"a": 0, "b": 1, "c": 0}
    assert score(lines(gold), lines(run), flags=[f"--{config}"] * (config != "default")) == scores


@pytest.mark.parametrize("line", [openai_line, lambda key, text: {"id": key, "record": text}])
@pytest.mark.parametrize("place", range(3))
def test_a_broken_line_is_a_wrong_answer_and_broken_gold_an_error(score, line, place):
    run = [json.dumps(line(key, ANSWER)) for key in "cba"]
    run[place] = run[place][:20]
    assert score(lines(GOLD), "\n".join(run), flags=["--records"])["document_accuracy"] == 2 / 3
    assert f"gold.txt, line {place + 1}" in score("\n".join(run), lines(GOLD), flags=["--records"])


def test_a_record_may_have_the_keys_of_a_failed_request(records):
    gold = [{"error": "E42"}]
    scores = records.compute(predictions=gold, references=gold)
    assert scores["field_f1"] == 1 and "failed_requests" not in scores


def is_right(records, output):
    return records.compute(predictions=[output], references=[NAME])["document_accuracy"] == 1


def test_gemini_s_objects(records):
    types = pytest.importorskip("google.genai.types")
    response = types.GenerateContentResponse.model_validate(gemini(ANSWER))
    call = {"candidates": [{"content": {"parts": [{"functionCall": {"name": "f", "args": NAME}}]}}]}
    for output in (
        response,
        response.model_dump(),
        response.to_json_dict(),
        response.candidates[0].content,
        types.InlinedResponse(response=response),
        types.GenerateContentResponse.model_validate(call),
    ):
        assert is_right(records, output), output
    blocked = types.GenerateContentResponse(prompt_feedback={"block_reason": "SAFETY"})
    assert records.compute(predictions=[blocked], references=[NAME])["json_validity"] == 0
    failed = types.InlinedResponse(error=types.JobError(code=3, message="Bad"))
    assert records.score_one(failed, NAME).scores["failed_requests"] == 1


def test_ollama_s_objects(records):
    ollama = pytest.importorskip("ollama")
    call = {"function": {"name": "f", "arguments": NAME}}
    for output in (
        ollama.GenerateResponse(model="m", done=True, response=ANSWER, thinking="[1]"),
        ollama.ChatResponse(model="m", message={"role": "assistant", "content": ANSWER}),
        ollama.ChatResponse(model="m", message={"role": "assistant", "tool_calls": [call]}),
    ):
        assert is_right(records, output) and is_right(records, output.model_dump()), output
    assert records.score_one({"error": "no such model"}, NAME).scores["failed_requests"] == 1


def test_anthropic_s_batch_with_a_server_tool(records):
    types = pytest.importorskip("anthropic.types.messages")
    line = anthropic_line("a", ANSWER)
    message = line["result"]["message"]
    message |= {"model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}
    message["content"][:0] = [
        {"type": "text", "text": "I will look that up."},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "Ann"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
    ]
    expired = {"custom_id": "b", "result": {"type": "expired"}}
    run = list(map(types.MessageBatchIndividualResponse.model_validate, (expired, line)))
    with pytest.warns(UserWarning, match="expired"):
        each = records.per_example(predictions=run, references=GOLD[:2])
    assert each["document_accuracy"].to_dict() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{ANSWER}\n```\nSee note [1].",
        f'```json\n{{"name": "Bo"}}\n```\nOr rather:\n```\n{ANSWER}\n```\n```\n{{"cut\n```',
        f'<answer>{ANSWER}</answer> and not\n```json\n{{"name": "Bo"}}\n```',
    ],
)
def test_where_the_answer_stands_in_prose(records, text):
    scores = records.compute(predictions=[text], references=[NAME])
    assert (scores["field_f1"], scores["json_validity"]) == (1, 0)


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_a_folder_of_raw_answers(cli, tmp_path, suffix):
    (gold := tmp_path / "gold.jsonl").write_text(lines(GOLD))
    (run := tmp_path / "run").mkdir()
    for name, text in {"c": f"```json\n{ANSWER}\n```", "b": '{"name": "A', "a": ""}.items():
        (run / f"{name}{suffix}").write_text(text)
    assert json.loads(cli("score", gold, run, "--records", "--json")[1])["json_validity"] == 1 / 3


def test_gliner2(metric):
    bare = {"entities": {"person": ["Ann"]}, "relation_extraction": {"visited": [("Ann", "Rome")]}}
    assert (
        metric.compute(predictions=[bare], references=[[("Ann", "visited", "Rome")]])["relation_f1"]
        == 1
    )
    ann, rome = (
        {"text": t, "start": n, "end": n + len(t), "confidence": 0.9}
        for t, n in (("Ann", 0), ("Rome", 8))
    )
    placed = {"entities": {"person": [ann], "city": [rome], "day": []}}
    linked = placed | {"relation_extraction": {"visited": [{"head": ann, "tail": rome}]}}
    gold = {
        "entities": [(0, 3, "person"), (8, 12, "city")],
        "relations": [{"head": 0, "tail": 1, "label": "visited"}],
    }
    assert metric.compute(predictions=[placed], references=[gold])["entity_strict_f1"] == 1
    assert metric.compute(predictions=[linked], references=[gold])["relation_f1"] == 1


def test_real_batches_and_donut_s_metadata(cli, corpora, tmp_path):
    def scored(gold, run, *flags):
        return json.loads(cli("score", gold, run, "--records", "--json", "--per-label", *flags)[1])

    def fields(scores):
        return sum(value for key, value in scores.items() if key.startswith("field_support/"))

    folder, gold = corpora / "field_files", tmp_path / "gold.jsonl"
    rows = list(map(json.loads, (folder / "openai_batch.jsonl").read_text("utf-8").splitlines()))
    answers = {
        r["custom_id"]: r["response"]["body"]["choices"][0]["message"]["content"] for r in rows
    }
    gold.write_text(lines({"id": key, "record": answers[key]} for key in sorted(answers)))
    scores = scored(gold, folder / "openai_batch.jsonl")
    assert (scores["field_f1"], fields(scores), scores["failed_requests"]) == (1, 60, 0)

    vertex = folder / "gemini_vertex_batch.jsonl"
    gold.write_text(
        lines(
            {"id": json.loads(line)["custom_id"], "a": 1}
            for line in vertex.read_text("utf-8").splitlines()
        )
    )
    assert scored(gold, vertex)["json_validity"] == 0

    donut, path = folder / "donut_metadata.jsonl", "ground_truth.gt_parse"
    scores = scored(donut, donut, "--reference-field", path, "--prediction-field", path)
    assert (scores["field_f1"], fields(scores)) == (1, 119)
