"""ANLS*, against the anls_star package and real outputs."""

import json
import random

import pytest
from anls_star import anls_score

pytestmark = pytest.mark.filterwarnings("ignore:The sides have no field")
LEAVES = ["", " ", "tea", " T  ea", "teas", "team", "steam", "é", "12", "12.0", "true"]
LEAVES += [0, 12, 12.0, 12.5, 125, True, False, None]


def graded(records, predictions, references):
    return records.compute(predictions=predictions, references=references, graded=True)["anls_star"]


def random_value(generator, depth, has_choices):
    def some(least):
        size = generator.randint(least, 3)
        return [random_value(generator, depth - 1, has_choices) for _ in range(size)]

    kind = generator.random() if depth else 1
    if kind < 0.3:
        return some(0)
    if kind < 0.6:
        return dict(zip(generator.sample("abc", 3), some(0)))
    if kind < 0.7 and has_choices:
        return {"$one_of": generator.sample(LEAVES[:-1], 2)}  # no null, which lists refuse
    return generator.choice(LEAVES)


def retold(value, generator, rate):
    """Shuffle the lists, and replace a share of the values."""
    if generator.random() < rate:
        return random_value(generator, 1, False)
    if isinstance(value, list):
        return [retold(item, generator, rate) for item in generator.sample(value, len(value))]
    if isinstance(value, dict) and "$one_of" in value and rate:
        return generator.choice(value["$one_of"])
    if isinstance(value, dict):
        return {key: retold(item, generator, rate) for key, item in value.items()}
    return value


def with_tuples(gold):
    return json.loads(
        json.dumps(gold),
        object_hook=lambda found: tuple(found["$one_of"]) if "$one_of" in found else found,
    )


def test_agrees_with_the_package_unless_its_score_depends_on_order(records):
    generator, ties = random.Random(3), 0
    for _ in range(500):
        gold = {key: random_value(generator, 3, True) for key in "ab"}
        predicted = {key: retold(value, generator, 0.25) for key, value in gold.items()}
        ours = graded(records, [predicted], [gold])
        orders = ([retold(side, generator, 0) for side in (gold, predicted)] for _ in range(200))
        shuffled_gold, shuffled = next(orders)
        assert graded(records, [shuffled], [shuffled_gold]) == pytest.approx(ours)
        if ours != pytest.approx(anls_score(with_tuples(gold), predicted)):
            ties += 1
            theirs = (anls_score(with_tuples(gold), predicted) for gold, predicted in orders)
            assert pytest.approx(ours) in theirs, (gold, predicted)
    assert ties < 25


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_real_receipts_and_the_package_s_own_cases(records, corpora):
    pairs = lines(corpora / "cord_qwen/pairs.jsonl")
    predictions, references = ([pair[side] for pair in pairs] for side in ("pred", "gold"))
    assert round(100 * graded(records, predictions, references), 4) == 79.3365
    cases = lines(corpora / "cord_qwen/anls_star_cases.jsonl")
    cases += [pair | {"score": anls_score(pair["gold"], pair["pred"])} for pair in pairs]
    for case in cases:  # under a key, because some are bare values
        score = graded(records, [{"v": case["pred"]}], [{"v": case["gold"]}])
        assert score == pytest.approx(case["score"]), case


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ({"a": "hallo", "b": ["y"], "c": 1}, 0.45),
        ('Sure: {"a": "Hi", "b": ["y", "x"]}', 1),
        ({"a": {"Hello", "Hi"}}, 0),
        ('{"a": {"$one_of": ["Hello", "Hi"]}}', 0),
        ('{"a": "Hello", "b": ["x"', 0),
        (None, 0),
    ],
)
def test_what_a_model_wrote(records, predicted, expected):
    gold = {"a": {"Hello", "Hi"}, "b": ["x", "y"]}
    assert graded(records, [predicted], [gold]) == pytest.approx(expected)


def test_it_is_a_mean_with_intervals(records):
    gold = [{"a": "abcd"}] * 40
    predicted = [{"a": "abcd"}, {"a": "abxy"}] * 20
    analysis = records.analyze(predictions=predicted, references=gold, graded=True)
    assert analysis.scores["anls_star"] == 0.75
    interval = analysis.intervals().loc["anls_star"]
    assert 0.65 < interval.low < 0.75 < interval.high < 0.85
    assert "ANLS*" in analysis.to_html()
    assert "anls_star" not in records.compute(predictions=predicted, references=gold)


def test_only_the_gold_can_be_too_long(records):
    assert graded(records, [list(range(30_000))], [[5, 7]]) == pytest.approx(2 / 30_000)
    with pytest.raises(ValueError, match="references, example 0: ANLS.*limit is 10,000,000"):
        graded(records, [[]], [list(range(3200))])


def test_long_lists_and_many_records_score_as_they_do_alone(records):
    generator = random.Random(4)
    gold = [{key: random_value(generator, 3, True) for key in "ab"} for _ in range(60)]
    predicted = [retold(record, generator, 0.2) for record in gold]
    gold.append([{"id": n, "name": "abcd"} for n in range(500)])
    predicted.append([row | {"name": "abxy"} for row in reversed(gold[-1])])
    predicted = list(map(json.dumps, predicted))
    alone = [graded(records, [ours], [theirs]) for ours, theirs in zip(predicted, gold)]
    assert alone[-1] == 0.75
    assert graded(records, predicted, gold) == pytest.approx(sum(alone) / 61)


def test_deep_records(records):
    def chain(leaf):
        value = leaf
        for _ in range(49):
            value = {"next": [value, "same"]}
        return value

    assert graded(records, [chain("abcd")], [chain("abxy")]) == pytest.approx(49.5 / 50)
