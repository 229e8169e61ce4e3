"""Gold that accepts one of several mentions, held to a scorer that tries every pairing."""

import random
from itertools import product

import pytest
from brute_force import COREFERENCE, best_credit, divide, items, overlap, relation_credit
from support import crowded_pair, shuffled

ENTITY_CREDIT = {
    "entity_strict": lambda p, g: p == g,
    "entity_exact": lambda p, g: p[:2] == g[:2],
    "entity_partial": lambda p, g: 1 if p[:2] == g[:2] else overlap(p, g) / 2,
    "entity_type": lambda p, g: overlap(p, g) and p[2] == g[2],
}
RELATION_CREDIT = {
    "relation": relation_credit(lambda a, b: a == b, COREFERENCE),
    "relation_boundary": relation_credit(lambda a, b: a[:2] == b[:2], COREFERENCE),
    "relation_overlap": relation_credit(overlap, COREFERENCE),
}


def with_alternatives(generator, size):
    predictions, references = crowded_pair(generator, size)
    for reference in references:
        spans = [(e["start"], e["end"], e["label"]) for e in reference["entities"]]
        others = [(s, s + generator.randint(1, 2), generator.choice("AB")) for s in range(4)]
        reference["entities"] = [
            {"$one_of": [span, *generator.sample(others, generator.randint(0, 2))]}
            for span in spans
        ]
    return predictions, references


def gold_items(reference):
    entities = [frozenset(entity["$one_of"]) for entity in reference["entities"]]
    relations = {
        frozenset(
            (*(sorted(pair) if r["label"] in COREFERENCE else pair), r["label"])
            for pair in product(entities[r["head"]], entities[r["tail"]])
        )
        for r in reference["relations"]
    }
    return set(entities), relations


def test_agrees_with_brute_force_in_any_order(metric):
    generator = random.Random(41)
    for _ in range(100):
        predictions, references = with_alternatives(generator, 3)
        scores = metric.compute(predictions=predictions, references=references, per_label=True)
        for index, schemes in enumerate((ENTITY_CREDIT, RELATION_CREDIT)):
            pairs = [
                (items(p)[index], gold_items(r)[index]) for p, r in zip(predictions, references)
            ]
            for scheme, credit in schemes.items():
                best = sum(
                    best_credit(p, g, lambda a, b, c=credit: max(c(a, one) for one in b))
                    for p, g in pairs
                )
                assert scores[f"{scheme}_recall"] == divide(best, sum(len(g) for _, g in pairs))
                assert scores[f"{scheme}_precision"] == divide(best, sum(len(p) for p, _ in pairs))
        ours, theirs = (
            [shuffled(e, generator) for e in side] for side in (predictions, references)
        )
        assert metric.compute(predictions=ours, references=theirs, per_label=True) == scores


def test_errors_and_thresholds_add_up(metric):
    data = dict(zip(("predictions", "references"), with_alternatives(random.Random(42), 200)))
    analysis = metric.analyze(**data)
    for task in ("entity", "relation"):
        errors = analysis.errors[analysis.errors.task == task]
        assert errors.predicted_label.count() == analysis.scores[f"{task}_fp"]
        assert errors.gold_label.count() == analysis.scores[f"{task}_fn"]
    assert len(analysis.thresholds) == 8
    for row in analysis.thresholds.itertuples():
        assert (
            row.true_positives == metric.compute(**data, threshold=row.threshold)[f"{row.task}_tp"]
        )


@pytest.mark.parametrize("names", [{"Ann Lee", "Lee"}, {"$one_of": ["Ann Lee", "Lee"]}])
def test_texts(metric, names):
    for gold, both in [
        ([(names, "r", "b")], [("Lee", "r", "b"), ("Ann Lee", "r", "b")]),
        ([{"head": "b", "label": "r", "tail": names}], [("b", "r", "Lee"), ("b", "r", "Ann Lee")]),
        ([(names, "PER")], [("Lee", "PER"), ("Ann Lee", "PER")]),
        ([{"name": names, "type": "PER"}], [("Lee", "PER"), ("Ann Lee", "PER")]),
    ]:
        task = "relation" if len(both[0]) == 3 else "entity"
        for predicted, false in ((both[:1], 0), (both[1:], 0), (both, 1)):
            metric.add(prediction=predicted, reference=gold)
            scores = metric.compute()
            assert [scores[f"{task}_{count}"] for count in ("tp", "fp", "fn")] == [1, false, 0]
    gold = [(names, "r", "b"), ("Lee", "r", "b")]
    predicted = [("Lee", "r", "b"), ("ann lee", "r", "b")]
    assert (
        metric.compute(predictions=[predicted], references=[gold], normalize=str.lower)[
            "relation_f1"
        ]
        == 1
    )


@pytest.mark.parametrize(
    "broken", [{"$one_of": []}, {"$one_of": "Lee"}, {"$one_of": ["Lee", None]}]
)
def test_broken_alternatives_are_refused(metric, broken):
    with pytest.raises(ValueError, match="references, example 0, entity 0"):
        metric.compute(predictions=[[]], references=[[{"text": broken, "label": "PER"}]])
