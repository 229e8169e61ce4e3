"""Entities and relations with offsets: the definitions, and faults that other scorers have had."""

import json
import random
from itertools import permutations

import pytest
from brute_force import score_documents
from support import crowded_pair, document, shuffled


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"symmetric": []},
        {"symmetric": ["r"]},
        {"threshold": 0.4},
        {"ignore_labels": ["B", "s"]},
    ],
)
def test_agrees_with_brute_force(metric, options):
    generator = random.Random(1)
    for _ in range(120):
        predictions, references = crowded_pair(generator, 4)
        scores = metric.compute(predictions=predictions, references=references, **options)
        assert scores == pytest.approx(score_documents(predictions, references, **options))


def test_agrees_with_brute_force_over_many_batches(metric):
    predictions, references = crowded_pair(random.Random(2), 5000)
    scores = metric.compute(predictions=predictions, references=references, threshold=0.4)
    assert scores == pytest.approx(score_documents(predictions, references, threshold=0.4))
    metric.add_batch(predictions=predictions, references=references)
    assert metric.compute(threshold=0.4) == scores


def test_order_batches_and_sides_change_nothing(metric):
    generator = random.Random(3)
    for _ in range(30):
        predictions, references = crowded_pair(generator, 12)
        expected = metric.compute(predictions=predictions, references=references, per_label=True)
        pairs = generator.sample(list(zip(predictions, references)), 12)
        while pairs:
            batch = [pairs.pop() for _ in range(generator.randint(0, min(4, len(pairs))))]
            metric.add_batch(
                predictions=[shuffled(p, generator) for p, _ in batch],
                references=[shuffled(r, generator) for _, r in batch],
            )
        assert metric.compute(per_label=True) == expected

        swapped = metric.compute(predictions=references, references=predictions)
        for key in (key for key in swapped if key.endswith("_precision")):
            assert swapped[key] == expected[key.replace("_precision", "_recall")]


def test_scores_do_not_depend_on_how_large_offsets_are(metric):
    predictions, references = crowded_pair(random.Random(4), 50)
    expected = metric.compute(predictions=predictions, references=references)
    for example in predictions + references:
        for entity in example["entities"]:
            entity.update(start=entity["start"] * 2**58, end=entity["end"] * 2**58)
    assert metric.compute(predictions=predictions, references=references) == expected


@pytest.mark.parametrize(
    ("gold", "predicted", "key", "value"),
    [
        ([(0, 2, "A"), (3, 5, "A")], [(1, 4, "A"), (4, 5, "A")], "entity_partial_f1", 0.5),
        ([(2, 5, "A")], [(2, 4, "B"), (2, 5, "A")], "entity_strict_f1", 2 / 3),
        ([(0, 4, "A")], [(4, 8, "A")], "entity_partial_f1", 0),
        ([(0, 4, "A")], [(4, 8, "A")], "entity_type_f1", 0),
        ([(0, 2, "A")], [(0, 2, "A"), (5, 7, "Z")], "entity_strict_precision", 0.5),
        ([(0, 3, "A"), (0, 1, "A")], [(0, 3, "A"), (2, 3, "A")], "entity_type_f1", 1),
    ],
)
def test_span_cases_in_every_order(metric, gold, predicted, key, value):
    for references in permutations(gold):
        for predictions in permutations(predicted):
            scores = metric.compute(predictions=[predictions], references=[references])
            assert scores[key] == pytest.approx(value)


SPANS = [(0, 1, "A"), (2, 3, "B"), (4, 5, "A"), (6, 7, "B")]


def score_relations(metric, predicted, gold, spans=SPANS, **options):
    predictions, references = [document(spans, predicted)], [document(SPANS, gold)]
    return metric.compute(predictions=predictions, references=references, **options)


def test_a_wrong_entity_label_fails_only_the_strict_relation_score(metric):
    scores = score_relations(metric, [(0, 1, "r")], [(0, 1, "r")], [(0, 1, "B"), (2, 3, "B")])
    assert (scores["relation_f1"], scores["relation_boundary_f1"]) == (0, 1)


def test_direction(metric):
    both_ways, gold = [(0, 1, "r"), (1, 0, "r")], [(0, 1, "r")]
    directed = score_relations(metric, both_ways, gold)
    assert (directed["relation_precision"], directed["relation_recall"]) == (0.5, 1)
    symmetric = score_relations(metric, both_ways, gold, symmetric=["r"])
    assert (symmetric["relation_f1"], symmetric["relation_fp"]) == (1, 0)


def test_both_spellings_of_coreference_are_one_symmetric_label(metric):
    scores = score_relations(
        metric, [(1, 0, "Coref-Symbol")], [(0, 1, "Corefer-Symbol")], per_label=True
    )
    assert scores["relation_f1/Corefer-Symbol"] == 1


def test_repeats_count_once(metric):
    scores = score_relations(metric, [(0, 1, "r")] * 3, [(0, 1, "r")])
    assert (scores["relation_precision"], scores["relation_recall"]) == (1, 1)


def test_micro_macro_and_per_label(metric):
    found = [(0, 1, "r"), (0, 2, "r"), (0, 3, "r")]
    scores = score_relations(metric, found, [*found, (1, 2, "s")], per_label=True, percent=True)
    assert scores["relation_f1"] == pytest.approx(600 / 7)
    assert scores["relation_macro_f1"] == 50
    assert (scores["relation_f1/r"], scores["relation_f1/s"]) == (100, 0)
    assert (scores["relation_support/r"], scores["entity_support/A"], scores["relation_tp"]) == (
        3,
        2,
        3,
    )
    assert {type(value) for value in scores.values()} == {int, float}
    assert json.loads(json.dumps(scores)) == scores


def test_keys_follow_the_fields_and_not_their_content(metric):
    def tasks(prediction, reference):
        scores = metric.compute(predictions=[prediction], references=[reference])
        return {key.split("_")[0] for key in scores}

    assert tasks([], []) == tasks({"entities": []}, {}) == {"entity"}
    assert tasks({"relations": []}, {"relations": []}) == {"relation"}
    assert tasks(SPANS, {"entities": SPANS, "relations": []}) == {"entity", "relation"}
    full = document(SPANS, [(0, 1, "r")])
    empty = metric.compute(predictions=[{}], references=[full])
    assert empty.keys() == metric.compute(predictions=[full], references=[full]).keys()
    assert empty["relation_f1"] == empty["entity_partial_precision"] == 0


def test_no_examples_score_zero(metric):
    scores = metric.compute(predictions=[], references=[])
    assert set(scores.values()) == {0}
    assert (type(scores["entity_tp"]), type(scores["entity_strict_f1"])) == (int, float)


def test_labels_that_differ_only_in_case_get_one_warning(metric):
    with pytest.warns(UserWarning, match="'per' and 'PER'") as caught:
        scores = metric.compute(predictions=[[(0, 1, "per")]] * 3, references=[[(0, 1, "PER")]] * 3)
    assert (len(caught), scores["entity_strict_f1"]) == (1, 0)


def test_one_huge_document_with_a_hub(metric):
    size = 30_000
    spans = [(2 * n, 2 * n + 3, "A") for n in range(size)]
    relations = [(0, n, "r") for n in range(size)]
    moved = [(start + 1, end + 1, label) for start, end, label in spans]
    scores = metric.compute(
        predictions=[document(moved, relations)], references=[document(spans, relations)]
    )
    assert (scores["relation_overlap_f1"], scores["entity_partial_f1"]) == (1, 0.5)


def test_the_limit_on_overlaps_is_per_example(metric):
    def pile(size):
        return [(start, 10_000, "A") for start in range(size)]

    with pytest.raises(ValueError, match=r"example 1.*10,000,000 pairs"):
        metric.compute(predictions=[[], pile(4000)], references=[[], pile(4000)])
    piles = [pile(1000)] * 11
    assert metric.compute(predictions=piles, references=piles)["entity_type_f1"] == 1


def test_thousands_of_nested_spans_are_paired(metric):
    dense = [(start, start + size, "A") for start in range(500) for size in range(1, 9)]
    generator = random.Random(0)
    predicted, gold = generator.sample(dense, 2000), generator.sample(dense, 2000)
    assert metric.compute(predictions=[predicted], references=[gold])["entity_type_f1"] == 0.989


@pytest.mark.parametrize("hub_side", [0, 1])
def test_a_long_head_with_thousands_of_relations(metric, hub_side):
    size = 4000
    tails = [(10_000 + 4 * n, 10_002 + 4 * n, "A") for n in range(size)]
    hub = document([(0, size, "A"), *tails], [(0, n + 1, "r") for n in range(size)])
    moved = [(start + 2 - (start < 10_040), end + 2, label) for start, end, label in tails]
    heads = [(n, n + 1, "A") for n in range(size)]
    many = document(heads + moved, [(n, size + n, "r") for n in range(size)])
    sides = [[many], [many]]
    sides[hub_side] = [hub]
    scores = metric.compute(predictions=sides[0], references=sides[1])
    assert scores["relation_overlap_recall"] == 10 / size


def test_hubs_agree_with_brute_force(metric):
    generator = random.Random(30)
    for _ in range(60):
        predictions, references = crowded_pair(generator, 1)
        spans = [(s, s + generator.randint(1, 3), "A") for s in generator.choices(range(7), k=25)]
        labels = generator.choices(["r", "s", "Corefer-Symbol"], k=25)
        hub = [document(spans, [(n % 8 // 7, n, label) for n, label in enumerate(labels)])]
        scores = metric.compute(predictions=hub, references=references)
        assert scores == pytest.approx(score_documents(hub, references))
