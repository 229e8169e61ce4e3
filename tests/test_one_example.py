"""`score_one` and rewards: no answer raises, and none is paid for nothing."""

import json
import random
import warnings

import pytest

TRIPLE = ["Io", "orbits", "Jupiter"]
PLACED = {"text": "Io orbits", "entities": [{"start": 0, "end": 2, "label": "MOON"}]}
# The configuration, gold that is right as a prediction too, and options.
CASES = [
    ("default", [TRIPLE], {}),
    ("default", PLACED, {}),
    ("default", {"tokens": ["Io", "orbits"], "tags": ["B-MOON", "O"]}, {}),
    ("default", [], {}),
    (
        "records",
        {"a": 1, "rows": [{"d": "2026-04-03"}]},
        {"fields": {"a": "number", "*.d": "date"}, "graded": True},
    ),
    ("events", [{"trigger": "Io", "label": "A", "arguments": [["orbits", "r"]]}], {}),
    ("default", PLACED | {"entities": [{"start": 0, "end": 2, "link": "Q1"}]}, {"coverage": True}),
    ("labels", "per:age", {}),
    ("labels", "no_relation", {}),
    ("labels", "per:age", {"label_names": ["no_relation", "per:age"]}),
    ("coreference", [[[0, 1], [2, 3]]], {}),
]
KEYS = [
    "entities",
    "relations",
    "start",
    "end",
    "label",
    "text",
    "head",
    "tail",
    "a",
    "rows",
    "d",
    "tags",
]
KEYS += [
    "role",
    "content",
    "choices",
    "error",
    "response",
    "output",
    "candidates",
    "result",
    "$one_of",
    "parts",
]
KEYS += ["events", "trigger", "arguments", "entity_id", "link"]
LEAVES = [
    None,
    True,
    -1,
    0,
    3,
    2**70,
    0.5,
    "",
    " ",
    "3",
    "LABEL_7",
    "O",
    "B-X",
    "Io",
    "assistant",
    "model",
    "1.250",
    "\0",
]


def random_value(generator, depth=3):
    size = generator.randrange(4)
    if not depth or generator.random() < 0.3:
        return generator.choice(LEAVES)
    if generator.random() < 0.5:
        return [random_value(generator, depth - 1) for _ in range(size)]
    return {key: random_value(generator, depth - 1) for key in generator.sample(KEYS, size)}


def random_completion(generator):
    value = random_value(generator)
    text = json.dumps(value)
    chat = [{"role": "assistant", "content": text}]
    return generator.choice([value, text, text[:-1], f"So: {text}", str(value), chat])


@pytest.mark.parametrize(("config", "gold", "options"), CASES)
def test_no_prediction_makes_score_one_warn_or_raise(load, config, gold, options):
    metric, generator = load(config, **options), random.Random(1)
    with warnings.catch_warnings(action="error"):
        right = metric.score_one(gold, gold)
        assert (right.value, right.feedback) == (1, "No errors.")
        for nothing in (None, "", " \n"):
            assert metric.score_one(nothing, gold).value == 0
        for _ in range(250):
            assert 0 <= metric.score_one(random_completion(generator), gold).value <= 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("config", "gold", "options"), CASES[:-1])
def test_no_completion_makes_a_reward_raise_or_changes_another_s(load, config, gold, options):
    reward, generator = load(config, **options).reward(), random.Random(2)
    assert reward(["", " ", None, "<think>Hm</think>"], references=[gold] * 4) == [0] * 4
    for _ in range(25):
        completions = [random_completion(generator) for _ in range(6)]
        alone = [reward([completion], references=[gold])[0] for completion in completions]
        assert reward(completions, references=[gold] * 6) == alone


def test_empty_text_earns_no_accuracy_as_a_reward(load):
    reward = load("labels").reward("accuracy")
    assert reward(["", "NA", "3"], references=["no_relation"] * 3) == [0, 1, 0]


def test_a_stray_text_is_no_class_of_the_macro_mean(load):
    data = {"predictions": ["r", "r", "I think so", "s"], "references": ["r"] * 4}
    assert load("labels").compute(**data)["relation_macro_f1"] == 2 / 3
    assert load("labels").compute(**data, label_names=["r", "s"])["relation_macro_f1"] == 1 / 3


def test_the_scores_are_those_of_per_example_and_the_value_the_reward(metric):
    answer, gold = json.dumps([TRIPLE, ["Io", "orbits", "Mars"]]), [TRIPLE, ["a", "r", "b"]]
    result = metric.score_one(answer, gold)
    assert (
        result.scores
        == metric.per_example(predictions=[answer], references=[gold]).iloc[0].to_dict()
    )
    assert [result.value] == metric.reward()([answer], references=[gold]) == [0.5]
    assert result.feedback == "Spurious: got orbits Io → Mars\nMissing argument: expected r a → b"


def test_broken_gold_is_an_error(metric):
    with pytest.raises(ValueError, match="references, example 0"):
        metric.score_one("[]", [(3, 1, "A")])
