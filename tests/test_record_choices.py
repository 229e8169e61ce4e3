"""Under rules and `$one_of`, rows still get the best pairing, and `analyze` shows that pairing."""

import random

import pytest
from brute_force import best_outcomes, divide, leaves, rows_in, same_leaf

RULES = {"*.n*": {"as": "number", "tolerance": 1}, "*.f*": lambda ours, theirs: ours > theirs}


def agrees(path, ours, theirs):
    if ".n" in path:
        return abs(ours - theirs) <= 1
    return ours >= theirs if ".f" in path else same_leaf(path, ours, theirs)


def random_row(generator, depth, is_gold):
    def offered(make, *others):
        if not is_gold or generator.random() < 0.75:
            return make()
        return {"$one_of": [make(), generator.choice([make(), *others])]}

    def leaf():
        return generator.randrange(4)

    def plain_list():
        return [offered(leaf) for _ in range(generator.randrange(4))]

    def rows():
        return [
            offered(lambda: random_row(generator, depth - 1, is_gold), None)
            for _ in range(generator.randrange(5 if depth == 1 else 4))
        ]

    row = {key: offered(leaf, None, {"a": 1}) for key in "anf" if generator.random() < 0.6}
    if generator.random() < 0.3:
        row[generator.choice(["as", "ns", "fs"])] = offered(plain_list, 1)
    return row | ({"rows": offered(rows)} if depth else {})


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(item) for item in reversed(value)] if isinstance(value, list) else value


@pytest.mark.filterwarnings("ignore:.*(matched no field|no field in common)")
@pytest.mark.parametrize(
    ("depth", "ordered", "rules"), [(1, 0, RULES), (2, 0, RULES), (1, 0, {}), (2, 1, RULES)]
)
def test_agrees_with_brute_force_in_any_order(records, depth, ordered, rules):
    generator = random.Random(depth)
    options = {"fields": rules, "ordered_lists": ordered, "per_label": True}
    for _ in range(150):
        ours, theirs = ({"r": random_row(generator, depth, is_gold)} for is_gold in (False, True))
        theirs = generator.choice([theirs, theirs, {"r": random_row(generator, depth, False)}])
        outcomes = best_outcomes(ours, theirs, ordered, agrees if rules else same_leaf)
        right, gold, lined_up, most_rows, _ = max(outcomes)
        analysis = records.analyze(predictions=[ours], references=[theirs], **options)
        scores = analysis.scores
        assert scores["field_f1"] == pytest.approx(divide(2 * right, leaves(ours) - gold))
        assert scores["field_accuracy"] == divide(right, leaves(ours) - gold - lined_up)
        row_f1s = {divide(2 * whole, rows_in(ours) + rows) for *_, whole, rows in outcomes}
        assert scores.get("row_f1", 0) in row_f1s
        if depth == 1:
            assert scores.get("row_precision", 0) == divide(most_rows, rows_in(ours))
        kinds = analysis.outcomes["kind"].tolist()
        assert (kinds.count("correct"), len(kinds)) == (right, leaves(ours) - gold - lined_up)
        if not ordered:
            turned = {"predictions": [reordered(ours)], "references": [reordered(theirs)]}
            assert records.compute(**turned, **options) == scores


def test_equal_values_are_parted_when_that_makes_more_right(records):
    for wrap in (lambda n: n, lambda n: {"n": n}):
        ours, theirs = ([{"a": [wrap(n), wrap(n + 1)]}] for n in (1, 2))
        rules = {"*": {"as": "number", "tolerance": 1}}
        assert records.compute(predictions=ours, references=theirs, fields=rules)["field_f1"] == 1


def test_long_lists_under_a_tolerance(records):
    gold = [{"n": 3 * n, "tag": {"$one_of": [f"t{n}", None]}} for n in range(600)]
    predicted = [{"n": 3 * n + 1} for n in reversed(range(600))]
    rules = {"*.n": {"as": "number", "tolerance": 1}}
    assert records.compute(predictions=[predicted], references=[gold], fields=rules)["row_f1"] == 1


def test_a_set_is_a_choice_in_gold_and_a_prediction_has_none(records):
    gold = [{"a": {"x", "y"}}] * 3
    predicted = [{"a": "y"}, {"a": {"$one_of": ["x", "y"]}}, {"a": ["x", "y"]}]
    scores = records.compute(predictions=predicted, references=gold)
    assert (scores["field_recall"], scores["field_precision"]) == (1 / 3, 1 / 5)


@pytest.mark.parametrize(
    "value", [{"$one_of": []}, {"$one_of": "x"}, {"$one_of": [1], "b": 2}, [{"$one_of": [1, None]}]]
)
def test_a_malformed_choice_is_refused(records, value):
    with pytest.raises(ValueError, match=r"references, example 0: \$one_of in a"):
        records.compute(predictions=[{}], references=[{"a": value}])


def test_analyze_shows_values_as_written_and_keeps_a_row_together(records):
    gold = {
        "z": "Shop",
        "rows": [{"n": n, "in": [{"s": {"$one_of": ["a", "b"]}}]} for n in range(11)],
    }
    rows = [{"n": f"${n}", "in": [{"s": "B"}]} for n in reversed(range(11))]
    predicted = {"rows": [{"other": 1}, *rows], "z": "SHOP"}
    analysis = records.analyze(
        predictions=[predicted], references=[gold], fields={"*.n": "number"}, normalize=str.lower
    )
    expected = [[None, '"SHOP"', '"Shop"']]
    for n in range(11):
        expected.append([f"rows[{n}]", f'"${n}"', str(n)])
        expected.append([f"rows[{n}].in[0]", '"B"', '{"$one_of": ["a", "b"]}'])
    shown = analysis.outcomes[["row", "predicted_text", "gold_text"]].values.tolist()
    assert shown == [*expected, ["rows[+0]", "1", None]]
