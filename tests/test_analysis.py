"""The analysis tables add up to the scores, and the statistics are what they claim to be."""

import random
from itertools import product

import numpy as np
import pandas as pd
import pytest
from brute_force import COREFERENCE, best_credit, items
from scipy.stats import binomtest
from support import DATA, crowded_pair, document
from symlink_metric.frontend import read_files
from test_records import random_pairs


@pytest.fixture
def crowded():
    return dict(zip(("predictions", "references"), crowded_pair(random.Random(13), 400)))


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 0.6}, {"symmetric": [], "ignore_labels": "B"}]
)
def test_errors_add_up_to_the_counts(metric, crowded, options):
    analysis = metric.analyze(**crowded, **options)
    scores = analysis.scores
    assert scores == metric.compute(**crowded, **options)
    for task in ("entity", "relation"):
        errors = analysis.errors[analysis.errors.task == task]
        assert errors.predicted_label.count() == scores[f"{task}_fp"]
        assert errors.gold_label.count() == scores[f"{task}_fn"]
        labels = analysis.by_label[analysis.by_label.task == task]
        assert labels.correct.sum() == scores[f"{task}_tp"]
        assert labels.f1.mean() == pytest.approx(scores[f"{task}_macro_f1"])
        cells = analysis.confusion[analysis.confusion.task == task]
        assert cells[cells.gold != "(none)"]["count"].sum() == labels.support.sum()
        assert cells[cells.predicted != "(none)"]["count"].sum() == labels.predicted.sum()
        diagonal = cells[cells.gold == cells.predicted].set_index("gold")["count"]
        assert (
            diagonal.to_dict() == labels.set_index("label").correct.loc[lambda n: n > 0].to_dict()
        )
    kinds = analysis.errors.kind.value_counts()
    credit = scores["entity_tp"] + kinds.get("wrong_type", 0) + kinds["wrong_boundary"] / 2
    assert credit / (scores["entity_tp"] + scores["entity_fn"]) == scores["entity_partial_recall"]
    unreachable = analysis.errors.unreachable.sum() / (
        scores["relation_tp"] + scores["relation_fn"]
    )
    assert unreachable == pytest.approx(1 - scores["relation_recall_ceiling"])
    assert analysis.errors.query("kind == 'missing_argument'").unreachable.all()


def test_each_kind_of_error_with_its_text(metric):
    spans = [(0, 1, "A"), (2, 3, "A"), (4, 5, "A"), (6, 9, "A"), (10, 11, "A"), (12, 13, "A")]
    gold = document(spans, [(0, 1, "r"), (1, 2, "r"), (0, 3, "r"), (0, 2, "r")])
    spans[3:] = [(6, 7, "A"), (10, 11, "B"), (14, 15, "A")]
    predicted = document(spans, [(0, 1, "s"), (2, 1, "r"), (0, 5, "r", 0.5)])
    references = {"x": {}, "y": gold | {"text": "a b c ddd e f g"}}
    errors = metric.analyze(predictions={"x": {}, "y": predicted}, references=references).errors
    assert set(zip(errors.example, errors.id)) == {(1, "y")}
    assert set(zip(errors.task, errors.kind, errors.gold_text, errors.predicted_text)) == {
        ("entity", "wrong_boundary", "ddd", "d"),
        ("entity", "wrong_type", "e", "e"),
        ("entity", "missed", "f", None),
        ("entity", "spurious", None, "g"),
        ("relation", "wrong_label", "a → b", "a → b"),
        ("relation", "reversed", "b → c", "c → b"),
        ("relation", "missing_argument", "a → ddd", None),
        ("relation", "missed", "a → c", None),
        ("relation", "spurious", None, "a → g"),
    }
    assert errors.score.dropna().tolist() == [0.5]


def test_errors_keep_their_example_over_many_batches(metric):
    references = [[(0, 1, "A")]] * 9000
    errors = metric.analyze(predictions=references[:-1] + [[]], references=references).errors
    assert (errors.example.tolist(), errors.gold_text.tolist()) == ([8999], ["[0:1]"])


def test_errors_of_tags_triples_and_records(metric, records):
    def rows(module, folder, suffix, **options):
        files = [DATA / folder / f"{name}.{suffix}" for name in ("gold", "predictions")]
        errors = module.analyze(**read_files(*files, config=module.config_name), **options).errors
        return set(zip(errors.kind, errors.gold_text, errors.predicted_text))

    assert ("wrong_boundary", "Charles Babbage", "Babbage") in rows(metric, "tags", "conll")
    reversed_ = ("reversed", "Uranus → William Herschel", "William Herschel → Uranus")
    assert reversed_ in rows(metric, "triples", "jsonl")
    found = rows(records, "records", "jsonl", schema={"properties": {"total": {"type": "number"}}})
    assert {("wrong_value", '"Leeks"', '"Leek"'), ("missed", '"Walnuts"', None)} <= found
    assert {"invalid_json", "invalid_schema"} <= {row[0] for row in found}


def test_the_report_takes_spans_that_all_cross(metric):
    stairs = [(n, n + 600, "A") for n in range(600)]
    analysis = metric.analyze(
        predictions=[[]], references=[{"text": "x" * 1200, "entities": stairs}]
    )
    assert 0 < analysis.to_html().count("<mark") < 10_000


def test_field_errors_add_up(records):
    predictions, references = random_pairs(random.Random(14), 200)
    analysis = records.analyze(predictions=predictions, references=references)
    right = analysis.by_label.correct.sum()
    assert right / (right + len(analysis.errors)) == analysis.scores["field_accuracy"]
    assert right / (right + analysis.errors.gold_label.count()) == analysis.scores["field_recall"]
    assert analysis.thresholds.empty


def other_label(p, g):
    if isinstance(p[0], int):
        return p[:2] == g[:2]
    either_way = p[2] in COREFERENCE or g[2] in COREFERENCE
    return p[:2] == g[:2] or (either_way and p[:2] == (g[1], g[0]))


def test_each_threshold_row_is_what_compute_gives(metric, crowded):
    table = metric.analyze(**crowded, threshold=0.6).thresholds
    assert table.threshold.tolist() == [0.2, 0.4, 0.6, 0.8] * 2
    for row in table.itertuples():
        analysis = metric.analyze(**crowded, threshold=row.threshold)
        scores = metric.compute(**crowded, threshold=row.threshold)
        scheme, kind = (
            ("entity_strict", "wrong_type") if row.task == "entity" else ("relation", "wrong_label")
        )
        assert (row.precision, row.recall, row.f1) == tuple(
            scores[f"{scheme}_{k}"] for k in ("precision", "recall", "f1")
        )
        assert row.true_positives == scores[f"{row.task}_tp"]
        assert row.false_positives + row.type_errors == scores[f"{row.task}_fp"]
        assert row.false_negatives + row.type_errors == scores[f"{row.task}_fn"]
        index = row.task == "relation"
        pairs = [
            (items(p, threshold=row.threshold)[index], items(g)[index])
            for p, g in zip(*crowded.values())
        ]
        type_errors = sum(best_credit(p - g, g - p, other_label) for p, g in pairs)
        assert row.type_errors == type_errors == (analysis.errors.kind == kind).sum()


def test_each_group_scores_as_it_would_alone(metric, crowded):
    for position, reference in enumerate(crowded["references"]):
        reference["topic"] = "abc"[position % 3]
    analysis = metric.analyze(**crowded)
    groups = analysis.by_group("topic")
    for first, topic in enumerate("abc"):
        alone = metric.compute(**{side: examples[first::3] for side, examples in crowded.items()})
        assert groups.loc[topic].drop("examples").to_dict() == pytest.approx(alone)
    with pytest.raises(ValueError, match="No reference has a field 'genre'"):
        analysis.by_group("genre")


def test_intervals_are_seeded_and_cover_the_truth(metric):
    generator = np.random.default_rng(15)
    gold, covered = [(n, n + 1, "A") for n in range(4)], 0
    for _ in range(200):
        # Examples differ in difficulty, so resampling entities would give too narrow an interval.
        found = generator.binomial(4, generator.choice([0.2, 1.0], 80))
        analysis = metric.analyze(predictions=[gold[:n] for n in found], references=[gold] * 80)
        row = analysis.intervals(300).loc["entity_strict_recall"]
        covered += row.low <= 0.6 <= row.high
    assert 0.90 <= covered / 200 <= 0.99
    assert row.value == analysis.scores["entity_strict_recall"]
    pd.testing.assert_frame_equal(analysis.intervals(), analysis.intervals())
    assert not analysis.intervals().equals(analysis.intervals(seed=1))


def test_p_values_equal_exact_enumeration(metric):
    generator = random.Random(16)
    first, references = crowded_pair(generator, 7)
    second = references[:4] + crowded_pair(generator, 3)[0]
    keys = ["entity_partial_f1", "entity_macro_f1", "relation_f1", "relation_recall_ceiling"]

    def gaps(swaps):
        sides = [
            [pair[swap ^ side] for pair, swap in zip(zip(first, second), swaps)] for side in (0, 1)
        ]
        a, b = (metric.compute(predictions=side, references=references) for side in sides)
        return np.array([b[key] - a[key] for key in keys])

    every = np.array([gaps(swaps) for swaps in product((0, 1), repeat=7)])
    exact = (abs(every) >= abs(every[0]) - 1e-12).mean(axis=0)

    found = metric.compare(predictions={"a": first, "b": second}, references=references)
    table = found.set_index(["system", "score"]).loc["b"].loc[keys]
    assert table.p_value.tolist() == pytest.approx(exact)
    assert table.difference.tolist() == pytest.approx(every[0])


def test_sampled_p_values_equal_the_sign_test(metric):
    gold = [[(0, 1, "A")]] * 60
    systems = {"a": gold[:25] + [[]] * 35, "b": [[]] * 25 + gold[:35]}
    table = metric.compare(predictions=systems, references=gold, resamples=20_000)
    p_value = table[table.score == "entity_strict_recall"].p_value.iloc[1]
    assert p_value == pytest.approx(binomtest(25, 60).pvalue, abs=0.01)


def test_identical_systems_and_holm_s_correction(metric):
    gold = [[(0, 1, "A")]] * 8
    systems = {"none": [[]] * 8, "same": [[]] * 8, "all": gold, "five": gold[:5] + [[]] * 3}
    table = metric.compare(predictions=systems, references=iter(gold))
    p_values = table[table.score == "entity_strict_recall"].p_value.tolist()
    assert np.isnan(p_values[0])
    assert p_values[1:] == [1, 3 * 2 / 2**8, 2 * 2 / 2**5]
    with pytest.raises(ValueError, match="System 'short'.*length"):
        metric.compare(predictions={"short": gold[:1]}, references=gold)


def test_the_signature_changes_with_every_option_that_matters(metric):
    variants = [
        {},
        {"symmetric": []},
        {"ignore_labels": "A"},
        {"threshold": 0.5},
        {"match": "text"},
    ]
    variants += [{"scheme": "IOB2"}, {"suffix": True}, {"label_names": ["O"]}, {"percent": True}]
    variants += [{"normalize": lambda text: text.lower()}, {"normalize": lambda text: text.upper()}]
    signatures = {metric.analyze(predictions=[], references=[], **v).signature for v in variants}
    assert len(signatures) == len(variants)


@pytest.mark.parametrize("examples", [[], [{}], [{"relations": []}]])
def test_nothing_to_analyze(metric, records, examples):
    for module in (metric, records):
        analysis = module.analyze(predictions=examples, references=examples)
        assert analysis.errors.empty and analysis.by_label.empty and analysis.confusion.empty
        assert "Scores" in analysis._repr_html_()
        assert len(module.compare(predictions={"a": examples, "b": examples}, references=examples))
