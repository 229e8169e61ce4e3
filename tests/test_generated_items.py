"""Entities and triples in what a language model returned."""

import json
import random
import warnings

import numpy as np
import pandas as pd
import pydantic
import pytest

GOLD = [("Titan", "orbits", "Saturn"), ("Io", "orbits", "Jupiter")]
ANSWER = json.dumps(GOLD)
OBJECT = json.dumps({"triples": GOLD})
OTHER = json.dumps([["x", "y", "z"]])
MENTIONS = [("Ann", "PER"), ("Oslo", "LOC")]
CALL = {"type": "function", "id": "1", "function": {"name": "save", "arguments": OBJECT}}


def score(metric, prediction, reference, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return metric.compute(predictions=[prediction], references=[reference], **options)


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    "output",
    [
        ANSWER,
        ANSWER.encode(),
        f"```json\n{OBJECT}\n```",
        f"<think>{OTHER}?</think>\n```\n{ANSWER}```",
        f"maybe {OTHER}</think>{ANSWER}",
        f"{ANSWER}<reasoning>or {OTHER}</reasoning>",
        f"<think>a</think><answer>{ANSWER}</answer>",
        f'<tool_call>\n{{"name": "save", "arguments": {OBJECT}}}\n</tool_call>',
        said(ANSWER),
        [{"role": "user", "content": OTHER}, said(OTHER), said(ANSWER)],
        [said(None, tool_calls=[CALL]), {"role": "tool", "content": OTHER}],
        said([{"type": "thinking", "thinking": OTHER}, {"type": "text", "text": ANSWER}]),
        said([{"type": "tool_use", "name": "save", "input": json.loads(OBJECT)}]),
        CALL,
        [CALL],
        {"choices": [{"message": said(ANSWER)}]},
        [{"generated_text": ANSWER}],
        json.dumps({"facts": [{"source": s, "type": p, "target": o} for s, p, o in GOLD]}),
    ],
    ids=lambda output: str(output)[:30],
)
def test_envelopes_are_not_part_of_the_answer(metric, output):
    scores = score(metric, output, GOLD)
    assert (scores["relation_f1"], scores["json_validity"], scores["malformed_items"]) == (1, 1, 0)


@pytest.mark.parametrize(
    ("output", "right"),
    [
        (f"JSON: {ANSWER}", 2),
        (f"See [the note] and {{this}}:\n```json\n{ANSWER}\n```\nDone.", 2),
        (f"{OTHER} No, rather {ANSWER}", 2),
        (f"{ANSWER} No, rather {OTHER}", 0),
        (f"```json\n{ANSWER}", 2),
        (f"{ANSWER} or {OTHER[:-2]}", 2),
        (OBJECT[:-1], 0),
        (ANSWER[:-12], 0),
        (f"{{'triples': {ANSWER}}}", 0),
        (f"<think>{ANSWER}", 0),
        ("", 0),
    ],
)
def test_prose_is_a_failure_and_only_its_last_value_counts(metric, output, right):
    scores = score(metric, output, GOLD)
    assert (scores["relation_tp"], scores["json_validity"]) == (right, 0)
    assert score(metric, output, GOLD, extract=False)["relation_tp"] == 0


class Mention(pydantic.BaseModel):
    name: str
    type: str


class Found(pydantic.BaseModel):
    entities: list[Mention]


@pytest.mark.parametrize(
    "answer",
    [
        MENTIONS,
        [{"name": text, "type": label} for text, label in MENTIONS],
        {"PER": ["Ann"], "LOC": ["Oslo"], "ORG": []},
        {"entities": {"PER": ["Ann"], "LOC": ["Oslo"]}},
    ],
)
def test_ways_to_write_mentions(metric, answer):
    found = Found(entities=[Mention(name=text, type=label) for text, label in MENTIONS])
    for prediction in (answer, json.dumps(answer), found, found.entities):
        for reference in (answer, found):
            assert score(metric, prediction, reference)["entity_strict_f1"] == 1


def test_the_gold_says_what_is_wanted(metric):
    miscounted = [
        {"text": "Ann", "label": "PER", "start": 3, "end": 1},
        {"text": "Oslo", "label": "LOC", "start": 0, "end": 2},
    ]
    assert score(metric, json.dumps(miscounted), MENTIONS)["entity_strict_f1"] == 1
    with_relations = json.dumps({"entities": MENTIONS, "relations": GOLD})
    assert "relation_f1" not in score(metric, with_relations, MENTIONS)
    assert score(metric, [("a", "b")], GOLD)["relation_fp"] == 1
    located = {"text": "Ann in Oslo", "entities": [(0, 3, "PER"), (7, 11, "LOC")]}
    assert score(metric, json.dumps(located["entities"]), located)["entity_strict_f1"] == 1
    assert score(metric, json.dumps(MENTIONS), located, match="text")["entity_strict_f1"] == 1
    with pytest.warns(UserWarning, match='match="text"'):
        metric.compute(predictions=[json.dumps(MENTIONS)], references=[located])


def test_malformed_items_are_false_and_shown_as_written(metric):
    predicted = ["stray", GOLD[0], ["a"], {"subject": "a", "object": "b"}, ("a", "r", {"x": 1})]
    for prediction in (predicted, json.dumps(predicted)):
        analysis = metric.analyze(predictions=[prediction, None], references=[GOLD, GOLD])
        counts = [analysis.scores[key] for key in ("relation_tp", "relation_fp", "malformed_items")]
        assert counts == [1, 4, 4]
        assert analysis.errors.predicted_text.dropna().str.contains("stray").sum() == 1
    assert score(metric, [{"text": "Ann", "label": None}], MENTIONS)["malformed_items"] == 1
    errors = metric.analyze(predictions=[ANSWER, "Sorry."], references=[GOLD, GOLD]).errors
    assert "Sorry." in errors[errors.kind == "invalid_json"].predicted_text.item()


def test_a_model_cannot_offer_several_answers(metric):
    offered = {"$one_of": ["Titan", "Io"]}
    for prediction in ([(offered, "orbits", "Saturn")], [({"Titan", "Io"}, "orbits", "Saturn")]):
        assert score(metric, prediction, GOLD)["relation_tp"] == 0
    assert score(metric, json.dumps([[offered, "orbits", "Saturn"]]), GOLD)["relation_tp"] == 0
    assert (
        score(metric, json.dumps([{"text": {"$one_of": ["Ann"]}, "label": "PER"}]), MENTIONS)[
            "entity_tp"
        ]
        == 0
    )


KEYS = "entities relations triples tags text label type name start end head tail subject object"
KEYS += " source target score id role content spans $one_of arg2 arguments function choices word"
LEAVES = [None, True, 0, 1, -1, 2.5, 10**30, 10**400, "", "A", "7", "O", "\ud800", "assistant"]
LEAVES += [float("nan"), float("inf")]


def any_json(generator, depth):
    kind = generator.random() if depth else 1
    if kind < 0.35:
        return [any_json(generator, depth - 1) for _ in range(generator.randint(0, 4))]
    if kind < 0.7:
        keys = generator.sample(KEYS.split(), generator.randint(0, 5))
        return {key: any_json(generator, depth - 1) for key in keys}
    return generator.choice(LEAVES)


def any_text(generator):
    text = json.dumps(any_json(generator, generator.randint(1, 4)))
    for _ in range(generator.choice([0, 0, 0, 1, 3])):
        at = generator.randint(0, len(text))
        noise = generator.choice(['"', "\\", "[", "}", "```", "<think>", "</think>", "\0", ""])
        text = text[:at] + noise + text[at + generator.randint(0, 2) :]
    return text


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{}, {"match": "text", "threshold": 0.5}])
@pytest.mark.parametrize(
    "gold",
    [
        GOLD,
        [({"A", "7"}, "A")],
        [],
        {
            "text": "A 7",
            "entities": [(0, 1, "A")],
            "relations": [{"head": 0, "tail": 0, "label": "A"}],
        },
        {"tokens": ["A", "7"], "tags": ["B-A", "O"]},
    ],
)
def test_no_text_raises(metric, gold, options):
    generator = random.Random(40)
    texts = [any_text(generator) for _ in range(1500)]
    analysis = metric.analyze(predictions=texts, references=[gold] * len(texts), **options)
    assert 0 < analysis.scores["json_validity"] < 1 and len(analysis.errors)
    alone = [score(metric, text, gold, **options) for text in texts[:100]]
    together = metric.compute(predictions=texts[:100], references=[gold] * 100, **options)
    for key in ("entity_fp", "relation_fp") if gold else ():
        assert sum(scores.get(key, 0) for scores in alone) == together.get(key, 0)


@pytest.mark.parametrize(
    "piece", ["[", "{", '{"a":', '"', '["\\', "[1] ", "<think>", "</think>", "` ", "{ ", "[1,] "]
)
def test_long_repetitions_are_just_wrong(metric, piece):
    assert score(metric, piece * 100_000, GOLD)["relation_tp"] == 0
    assert score(metric, "[" * 900 + "]" * 900, GOLD)["malformed_items"] == 1


def test_half_a_surrogate_pair_can_be_reported(metric, records):
    analysis = metric.analyze(predictions=[[("a\ud83d", "r\ud83d", "b"), *GOLD]], references=[GOLD])
    assert analysis.scores["relation_fp"] == 1 and "ud83d" in analysis.to_html()
    analysis = records.analyze(predictions=[{"a": "\ud83d", "\ud83d": 1}], references=[{"a": "b"}])
    assert "ud83d" in analysis.to_html()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_content_passes_for_an_empty_answer(metric):
    full = [
        '{"entities": [], "facts": [["a", "r", "b"]]}',
        '{"Ann": "PER"}',
        '{"tags": ["B-X"]}',
        None,
    ]
    empty = ['{"entities": [], "reasoning": "none here"}', "{}", "[]", '{"PER": []}']
    data = {"predictions": full + empty, "references": [[]] * 8}
    assert metric.reward()(data["predictions"], references=data["references"]) == [0] * 4 + [1] * 4
    assert metric.compute(**data)["json_validity"] == 7 / 8


def test_a_graph_s_nodes_are_entities_and_not_false_triples(metric):
    output = """{"nodes": [{"id": "Io", "type": "Moon"},
        {"id": 2, "name": "Jupiter", "type": "Planet"}],
        "relationships": [{"source": "Io", "target": 2, "type": "orbits"}]}"""
    gold = {"relations": [("Io", "orbits", "Jupiter")]}
    assert metric.compute(predictions=[output], references=[gold])["relation_f1"] == 1
    gold["entities"] = [("Io", "Moon"), ("Jupiter", "Planet")]
    scores = metric.compute(predictions=[output], references=[gold])
    assert scores["entity_strict_f1"] == scores["relation_f1"] == 1


@pytest.mark.parametrize("row", [{"id": 0, "output": None}, {"id": 0}])
def test_a_row_without_its_answer_is_no_answer(metric, row):
    rows, gold = [row, {"id": 1, "output": "[]"}], [{"entities": []}] * 2
    for held in (rows, pd.DataFrame(rows)):
        sides = {"predictions": held, "references": gold, "prediction_field": "output"}
        assert metric.compute(**sides)["json_validity"] == 0.5
        assert metric.per_example(**sides)["entity_strict_f1"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        (("Apollo", "year", "1970"), [{"source": "Apollo", "type": "year", "target": 1970}]),
        (("Apollo", "year", "1970"), [{"head": "Apollo", "label": "year", "tail": 1970}]),
        (("1970", "DATE"), [[1970, "DATE"]]),
        (("1970", "DATE"), {"DATE": [1970]}),
        (("1970", "DATE"), {"entities": {"DATE": [1970]}}),
    ],
)
def test_a_number_is_read_as_its_text_in_every_spelling(metric, gold, answer):
    assert metric.reward()([json.dumps(answer)], references=[[gold]]) == [1]


@pytest.mark.parametrize("gap", [float("nan"), pd.NA])
def test_a_gap_from_pandas_is_no_answer(metric, gap):
    answers, gold = [gap, '[["Ann", "PER"]]'], [[("Ann", "PER")]] * 2
    expected = metric.compute(predictions=[None, answers[1]], references=gold)
    assert metric.compute(predictions=answers, references=gold) == expected
    rows = [{"output": answer} for answer in answers]
    assert metric.compute(predictions=rows, references=gold, prediction_field="output") == expected
    assert metric.reward()(answers, references=gold) == [0, 1]


def test_a_reward_for_chats_as_pandas_holds_them(metric):
    chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": '[["Ann", "PER"]]'}]
    assert metric.reward()([np.array(chat)], references=[[("Ann", "PER")]]) == [1]
