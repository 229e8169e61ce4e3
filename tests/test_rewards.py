"""The reward function, called as TRL calls it."""

import json
import pickle
import random
import warnings

import datasets
import pytest
from test_generated_items import any_text, said

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRIPLES = [["Titan", "orbits", "Saturn"], ["Io", "orbits", "Jupiter"]]
MENTIONS = [["Ann", "PER"], ["Oslo", "LOC"]]
LOCATED = {"text": "Ann in Oslo", "entities": [(0, 3, "PER"), (7, 11, "LOC")]}


def test_the_default_key_follows_each_completion_s_own_gold(metric):
    both = {"entities": MENTIONS, "relations": TRIPLES}
    cases = [
        (TRIPLES[:1], TRIPLES, 2 / 3),
        (MENTIONS, MENTIONS, 1),
        ({"entities": MENTIONS[:1]}, {"entities": MENTIONS, "relations": []}, 2 / 3),
        ({"entities": MENTIONS}, both, 0),
        ({"relations": TRIPLES}, both, 1),
        (both, {"entities": MENTIONS, "relations": []}, 0),
        (both, {"entities": MENTIONS, "relations": None}, 1),
        ([], [], 1),
        ([], TRIPLES, 0),
        (TRIPLES, [], 0),
        (MENTIONS, [], 0),
    ]
    answers, references, expected = map(list, zip(*cases))
    texts, reward = list(map(json.dumps, answers)), metric.reward()
    for completions in (texts, [[said(text)] for text in texts]):
        for gold in (references, list(map(json.dumps, references))):
            found = reward(prompts=texts, completions=completions, references=gold, state=None)
            assert found == pytest.approx(expected) and {*map(type, found)} == {float}


def assert_independent(reward, answers, golds):
    generator = random.Random(5)
    pairs = [(answer, gold) for answer in answers for gold in golds]
    pairs += [(any_text(generator), generator.choice(golds)) for _ in range(40)]
    generator.shuffle(pairs)
    together = reward([answer for answer, _ in pairs], references=[gold for _, gold in pairs])
    assert together == pytest.approx([reward([a], references=[gold])[0] for a, gold in pairs])
    assert len(set(together)) > 1


@pytest.mark.parametrize(
    "key", [None, "relation_f1", "entity_macro_f1", "relation_fp", "json_validity"]
)
def test_no_reward_depends_on_its_batch(metric, key):
    both = {"entities": MENTIONS, "relations": TRIPLES}
    golds = [[], TRIPLES, MENTIONS, both, both | {"relations": []}]
    assert_independent(metric.reward(key), [*map(json.dumps, golds), "", None, []], golds)


@pytest.mark.parametrize("key", [None, "entity_partial_f1"])
def test_nor_with_offsets(metric, key):
    inclusive = [{"text": "Ann", "label": "PER", "start": 0, "end": 2}]
    answers = [LOCATED["entities"], inclusive, MENTIONS, [], [[0, 1, "1"]], [[0, 99, "PER"]]]
    tagged = {"tokens": ["Ann", "in", "Oslo"], "tags": ["B-PER", "O", "B-LOC"]}
    assert_independent(metric.reward(key), list(map(json.dumps, answers)), [LOCATED, [], tagged])


@pytest.mark.parametrize("key", [None, "field_f1", "document_accuracy"])
def test_nor_for_records(records, key):
    golds = [{}, {"a": 1}, {"a": 1, "rows": [{"b": 2}, {"b": 3}]}]
    assert_independent(records.reward(key), [*map(json.dumps, golds), "", None], golds)


def test_gold_as_a_dataset_pads_it(metric, records):
    mention, triple = {"text": "Ann", "label": "PER"}, {"head": "a", "label": "r", "tail": "b"}
    for scorer, golds in [
        (metric, [{"entities": [mention]}, {"relations": [triple]}, {}]),
        (metric, [[mention], [triple], []]),
        (metric, [{"PER": ["Ann"]}, {"LOC": ["Oslo"]}, {}]),
        (records, [{"a": 1, "rows": [{"b": "x"}, {"c": 2.5}]}, {"d": {"e": True}}, {}]),
    ]:
        features = datasets.Features.from_arrow_schema(
            datasets.table.InMemoryTable.from_pydict({"gold": golds}).schema
        )
        column = datasets.Dataset.from_dict({"gold": golds}, features)[:]["gold"]
        assert "None" in str(column)
        reward, texts = scorer.reward(column="gold"), list(map(json.dumps, golds))
        assert reward(texts, gold=column) == [1, 1, 1]
        assert reward(texts[1:] + texts[:1], gold=column) == [0, 0, 0]


def test_name_pickle_and_options(metric, records):
    reward = pickle.loads(pickle.dumps(records.reward("field_f1", "gold", normalize=str.lower)))
    assert reward(['{"a": "X", "b": 1}'], gold=['{"a": "x"}']) == [pytest.approx(2 / 3)]
    assert (reward.__name__, metric.reward().__name__) == ("field_f1_gold", "extraction_score")
    prose = [f"Sure: {json.dumps(TRIPLES)}"]
    assert metric.reward()(prose, references=[TRIPLES]) == [1]
    assert metric.reward(extract=False)(prose, references=[TRIPLES]) == [0]


def test_rewards_that_differ_are_logged_apart(metric):
    options = [{}, {"normalize": str.lower}, {"extract": False}, {}, {"name": "lenient"}]
    rewards = [metric.reward("entity_exact_f1", **own) for own in options]
    assert [reward.__name__.removeprefix("entity_exact_f1") for reward in rewards] == [
        *("", "_2", "_3", "", "lenient")
    ]


def test_a_row_without_gold_gets_no_reward(metric, records):
    answers = ["[]", json.dumps(TRIPLES), "[]"]
    assert metric.reward()(answers, references=[None, TRIPLES, TRIPLES]) == [None, 1, 0]
    assert records.reward()(["{}", "{}"], references=[None, None]) == [None, None]
    with pytest.raises(ValueError, match="references.*id 1"):
        metric.reward()(["[]", "[]"], references=[None, [("a",)]])


def test_only_the_first_batch_warns(metric):
    reward = metric.reward("relation_f1")
    for expected in (2, 0):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert reward(["junk"], references=[MENTIONS]) == [0]
        assert len(caught) == expected


def test_a_completion_past_a_limit_earns_nothing(records):
    gold = {"rows": [{"a": n, "b": 0} for n in range(1000)]}
    flood = json.dumps({"rows": [{"a": n, "b": 1} for n in range(51_000)]})
    with pytest.raises(ValueError):
        records.compute(predictions=[flood], references=[gold])
    assert records.reward()([flood, json.dumps(gold)], references=[gold] * 2) == [0, 1]


def test_the_user_s_mistakes_are_errors(metric, records):
    with pytest.raises(ValueError, match=r"column 'references'.*\['gold'\]"):
        metric.reward()(["[]"], gold=[[]])
    for key in ("relation_f2", "entity_partial_f1"):
        with pytest.raises(ValueError, match=f"no score '{key}'.*entity_strict_f1"):
            metric.reward(key)(["[]"], references=[MENTIONS])
    with pytest.raises(ValueError, match="no score 'schema_validity'"):
        records.reward("schema_validity")(["{}"], references=[{}])
    for scorer in (metric, records):
        for broken in ('[["a", "r", "b"]', "Answer: []"):
            with pytest.raises(ValueError, match="references, example 1"):
                scorer.reward()(["[]", "[]"], references=["[]", broken])
        with pytest.raises(ValueError, match="length"):
            scorer.reward()(["[]", "[]"], references=["[]"])
    with pytest.raises(ValueError, match="references, example 0"):
        metric.reward()(["[]"], references=[[("a", "r", "b"), ("a",)]])
    with pytest.raises(ValueError, match="Call it"):
        metric.reward(["a completion"])
