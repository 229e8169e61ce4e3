"""A model's huge or odd output is scored, and rightly."""

import json
import random
import unicodedata

import pytest

COLLIDING = 2**61 - 1  # Python gives all its multiples one hash


def scored(records, predicted, gold, **options):
    return records.compute(predictions=[json.dumps(predicted)], references=[gold], **options)


def test_many_predicted_rows_reach_no_limit_against_small_gold(records):
    # Both inner rows hold values of the one gold row, so no pairing is proved by values alone.
    gold = [{"l": [{"a": 0, "b": 1, "c": n}]} for n in range(200)]
    predicted = [{"l": [{"a": 0, "c": -n}, {"b": 1}]} for n in range(1, 1301)]
    scores = scored(records, {"rows": predicted}, {"rows": gold})
    assert scores["field_recall"] == pytest.approx(1 / 3)
    assert scores["field_precision"] == pytest.approx(200 / 3900)


@pytest.mark.parametrize(
    "rule", [None, "number", "text", lambda ours, theirs: type(ours) is int and ours == theirs]
)
def test_large_integers_compare_by_value(records, rule):
    predicted = {"ids": [n * COLLIDING for n in range(-20, 20)], "round": 2**80}
    gold = {"ids": [3 * COLLIDING, -COLLIDING, 21 * COLLIDING], "round": 2.0**80}
    scores = scored(records, predicted, gold, fields=rule and {"ids[]": rule})
    assert scores["field_recall"] == 3 / 4


@pytest.mark.parametrize("ordered", [False, True])
def test_huge_keys_that_differ_in_the_middle_stay_apart(records, ordered):
    one, other = ("k" * 5000 + middle + "k" * 5000 for middle in "12")
    gold = {"rows": [{one: {"a": 1, "b": 2}}, {one: {"a": 3}}]}
    predicted = {"rows": [{one: {"a": 1}, other: {"b": 2}}, {one: {"a": 3}}]}
    scores = scored(records, predicted, gold, per_label=True, ordered_lists=ordered)
    assert scores["field_accuracy"] == 2 / 4
    assert [scores[key] for key in scores if "support" in key and key.endswith(".a")] == [2]
    assert max(map(len, scores)) < 1000
    errors = records.analyze(predictions=[predicted], references=[gold]).errors
    assert sorted(errors["kind"]) == ["missed", "spurious"]


def test_an_ignored_field_takes_huge_keys_along(records):
    predicted = {"a": 1, "k" * 400: {"notes": {"k" * 2000: {"b": {"c": 1}}}}}
    assert scored(records, predicted, {"a": 1}, fields={"*.notes": "ignore"})["field_f1"] == 1


def test_a_pile_of_accents_equals_its_normal_form(records, metric):
    text = "e" + "".join(random.Random(0).choices("\u0301\u0323\u0344\u0f73\u20ac", k=600))
    normal = unicodedata.normalize("NFC", text)
    assert normal != text
    assert scored(records, {text: text}, {normal: normal})["field_f1"] == 1
    triples = [[[(name, "is", "x")]] for name in (text, normal)]
    scores = metric.compute(predictions=triples[0], references=triples[1])
    assert scores["relation_f1"] == 1
