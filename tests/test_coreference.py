"""Coreference, held to the definitions written out, and to the reference scorer's figures."""

import json
import random
from itertools import combinations

import datasets
import pytest
from brute_force import best_credit, divide
from support import DATA, document, json_lines, symlink_folder
from symlink_metric.frontend import read_files


@pytest.fixture
def coreference(load):
    return load("coreference")


def links(cluster):
    return set(map(frozenset, combinations(cluster, 2)))


def one_way(ours, theirs):
    """By score, the credit and the whole of recall. Swapping the sides gives precision's."""
    mentions, known = set().union(*theirs), set().union(*ours)

    def lea(cluster):
        if len(cluster) == 1:
            return cluster in ours
        return sum(len(links(cluster & other)) for other in ours) / len(links(cluster))

    def parts(cluster):
        return sum(bool(cluster & other) for other in ours) + len(cluster - known)

    together = [set().union(*map(links, side)) for side in (ours, theirs)]
    apart = [links(found) - linked for found, linked in zip((known, mentions), together)]
    return {
        "mention": (len(mentions & known), len(mentions)),
        "muc": (sum(len(c) - parts(c) for c in theirs), sum(len(c) - 1 for c in theirs)),
        "bcubed": (sum(len(c & o) ** 2 / len(c) for c in theirs for o in ours), len(mentions)),
        "ceafm": (best_credit(ours, theirs, lambda a, b: len(a & b)), len(mentions)),
        "ceafe": (
            best_credit(ours, theirs, lambda a, b: 2 * len(a & b) / (len(a) + len(b))),
            len(theirs),
        ),
        "lea": (sum(len(c) * lea(c) for c in theirs), len(mentions)),
        "together": (len(together[0] & together[1]), len(together[1])),
        "apart": (len(apart[0] & apart[1]), len(apart[1])),
    }


def by_definition(predictions, references):
    scores = {}
    for name, sides in (
        ("recall", (predictions, references)),
        ("precision", (references, predictions)),
    ):
        found = [one_way(*([set(c) for c in side] for side in pair)) for pair in zip(*sides)]
        for key in found[0]:
            scores[f"{key}_{name}"] = divide(*(sum(f[key][n] for f in found) for n in (0, 1)))
    for key in found[0]:
        precision, recall = scores[f"{key}_precision"], scores[f"{key}_recall"]
        scores[f"{key}_f1"] = divide(2 * precision * recall, precision + recall)
    for name in ("precision", "recall", "f1"):
        scores[f"blanc_{name}"] = (scores.pop(f"together_{name}") + scores.pop(f"apart_{name}")) / 2
    return scores | {"conll_f1": (scores["muc_f1"] + scores["bcubed_f1"] + scores["ceafe_f1"]) / 3}


def random_clusters(generator, mentions=12, most=5):
    clusters = [[] for _ in range(most)]
    for start in generator.sample(range(mentions), generator.randint(mentions // 2, mentions)):
        generator.choice(clusters).append((start, start + 1 + start % 2))
    return list(filter(None, clusters))


def as_links(clusters, generator):
    """A document in which a random tree of links joins each cluster."""
    spans, relations = [], []
    for cluster in clusters:
        first = len(spans)
        for span in cluster:
            if len(spans) > first:
                relations.append(
                    (generator.randrange(first, len(spans)), len(spans), "Corefer-Symbol")
                )
            spans.append((*span, generator.choice("AB")))
    return document(spans, [*relations, (0, len(spans) - 1, "Direct")])


@pytest.mark.parametrize("singletons", [True, False])
def test_agrees_with_the_definitions(coreference, singletons):
    generator = random.Random(60)
    for _ in range(60):
        sides = [[random_clusters(generator) for _ in range(4)] for _ in range(2)]
        kept = [[[c for c in own if singletons or len(c) > 1] for own in side] for side in sides]
        expected = by_definition(*kept)
        scores = coreference.compute(
            predictions=sides[0], references=sides[1], singletons=singletons
        )
        assert {key: scores[key] for key in expected} == pytest.approx(expected)
        for prediction, reference in zip(*sides):
            shape = generator.choice(
                [lambda c: {"clusters": c[::-1]}, lambda c: as_links(c, generator)]
            )
            coreference.add(prediction=shape(prediction), reference=as_links(reference, generator))
        assert coreference.compute(singletons=singletons) == pytest.approx(scores)


def test_a_long_document_agrees_with_a_dense_assignment(coreference):
    from scipy.optimize import linear_sum_assignment

    generator = random.Random(61)
    ours, theirs = (random_clusters(generator, 1500, 300) for _ in range(2))
    shared = [[len({*a} & {*b}) for b in theirs] for a in ours]
    best = sum(
        shared[row][column] for row, column in zip(*linear_sum_assignment(shared, maximize=True))
    )
    scores = coreference.compute(predictions=[ours], references=[theirs])
    assert scores["ceafm_recall"] == best / sum(map(len, theirs))


A, B, C, D = ([n, n + 1] for n in range(4))


def test_errors_name_split_and_merged_clusters(coreference):
    gold = {"tokens": list("abcde"), "clusters": [[A, B], [C, D]]}
    analysis = coreference.analyze(predictions=[[[A], [B, C, [4, 5]]]], references=[gold])
    assert {(e.kind, e.gold_text, e.predicted_text) for e in analysis.errors.itertuples()} == {
        ("split", "{a; b}", "C1 {a} C2 {b}"),
        ("merged", "C1 {b} C2 {c}", "{b; c}"),
        ("spurious", None, "e"),
        ("missed", "d", None),
    }
    assert "CoNLL F1" in analysis.to_html()


def test_intervals_groups_and_comparison(coreference):
    generator = random.Random(62)
    references = [{"clusters": random_clusters(generator), "topic": "ab"[n % 2]} for n in range(20)]
    predictions = [random_clusters(generator) for _ in references]
    analysis = coreference.analyze(predictions=predictions, references=references)
    alone = coreference.compute(predictions=predictions[::2], references=references[::2])
    assert analysis.by_group("topic").loc["a"].drop("examples").to_dict() == pytest.approx(alone)
    each = coreference.per_example(
        predictions=[*predictions[:2], [], None], references=[*references[:2], [], []]
    )
    first = coreference.compute(predictions=predictions[:1], references=references[:1])
    assert each.iloc[0].to_dict() == pytest.approx(first) and each.conll_f1.tolist()[2:] == [1, 0]
    row = analysis.intervals().loc["conll_f1"]
    assert row.low < row.value < row.high
    table = coreference.compare(
        predictions={"a": predictions, "b": references}, references=references
    )
    assert table.query("system == 'b' and score == 'conll_f1'").p_value.item() < 0.01


def test_rows_that_hold_both_sides(coreference):
    row = {"doc_key": "d", "sentences": [list("abcd")], "clusters": [[[0, 0], [1, 1], [2, 2]]]}
    both = row | {"predicted_clusters": [[[0, 0], [1, 1]]]}
    for rows in ([both], datasets.Dataset.from_list([both])):
        for options in ({}, {"inclusive_ends": "both"}, {"prediction_field": "predicted_clusters"}):
            assert (
                coreference.compute(predictions=rows, references=rows, **options)["muc_recall"]
                == 0.5
            )
    assert coreference.compute(predictions=[row], references=[[[A, B, C]]])["conll_f1"] == 1
    for predictions, message in [
        ([both, row], "example 1 has only 'clusters'.*'predicted_clusters'"),
        ([row | {"system_clusters": []}] * 2, "'system_clusters'"),
        ([[[A, B]]] * 2, "inclusive_ends"),
    ]:
        with pytest.raises(ValueError, match=message):
            coreference.compute(predictions=predictions, references=[row, row])


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ([A, B], "is not a span"),
        ([["he", "Ann"]], "is not a span"),
        ([[[2, 2]]], "inclusive_ends"),
        ("text", "list of clusters"),
        ([[["a", "b"]]], "whole numbers"),
    ],
)
def test_bad_examples(coreference, example, message):
    with pytest.raises(ValueError, match=f"predictions, example 0.*{message}"):
        coreference.compute(predictions=[example], references=[[[A, B]]])


KEY = "#begin document (d); part 0\nd 0 0 a (1\nd 0 1 b 1)|(2)\n\nd 0 0 # (1)\n#end document\n"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (KEY.replace("\n", "\r\n"), None),
        (KEY.replace("1)|", ""), "line 2: (1 opens a mention that is never closed"),
        (KEY.replace("a (1", "a -"), "line 3: 1) closes"),
        (KEY.replace("a (1", "a B-PER"), "line 2: the last column is 'B-PER'"),
        (KEY.replace("d 0 0 # (1)\n", ""), "2 tokens, but the gold's has 3"),
        (KEY[:-14], "cut off"),
    ],
)
def test_conll_2012_files(cli, tmp_path, response, message):
    (tmp_path / "key").write_text(KEY)
    (tmp_path / "response").write_bytes(response.encode())
    code, output, errors = cli(
        "score", tmp_path / "key", tmp_path / "response", "--coreference", "--json"
    )
    assert message in errors if message else json.loads(output)["conll_f1"] == 1
    assert code == (2 if message else 0)


def test_the_command_line_reports_and_compares(cli):
    files = [DATA / "coreference" / f"{name}.jsonl" for name in ("gold", "predictions", "second")]
    assert "merged" in cli("score", *files[:2], "--coreference", "--report")[1]
    assert "CoNLL F1" in cli("compare", *files, "--coreference")[1]


def test_the_reference_scorer_s_cases(coreference, corpora):
    folder = corpora / "coref_suite"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 36
    for name, case in cases.items():
        data = read_files(folder / case["key"], folder / case["response"], config="coreference")
        scores = coreference.compute(**data)
        found = {key: scores[key] for key in case["scores"]}
        assert found == pytest.approx(case["scores"], abs=1e-5), name


def test_ontogum(coreference, corpora):
    folder, rows = corpora / "ontogum", json_lines(corpora / "ontogum" / "spanbert.jsonl")
    expected = {
        "muc": 65.3096,
        "bcubed": 56.7525,
        "ceafm": 60.1113,
        "ceafe": 53.9347,
        "lea": 53.4304,
    }
    for data in (
        {"predictions": rows, "references": rows},
        read_files(folder / "spanbert.jsonl", config="coreference"),
        read_files(folder / "key.conll", folder / "response.conll", config="coreference"),
    ):
        scores = coreference.compute(**data, percent=True)
        assert {name: round(scores[f"{name}_f1"], 4) for name in expected} == expected
        assert int(scores["blanc_f1"] * 100) == 5064  # the reference scorer cuts off its figures


def test_symlink_s_links_as_clusters(coreference, corpora):
    def clusters(paragraph):
        found = []
        for relation in paragraph["relation"].values():
            if relation["label"].startswith("Corefer"):
                entities = [paragraph["entity"][relation[name]] for name in ("arg0", "arg1")]
                cluster = {(entity["start"], entity["end"]) for entity in entities}
                found = [c for c in found if not c & cluster] + [
                    cluster.union(*(c for c in found if c & cluster))
                ]
        return [cluster for cluster in found if len(cluster) > 1]

    ours, theirs = (
        symlink_folder(corpora / "symlink" / name) for name in ("test_jbnu", "test_gold")
    )
    scores = coreference.compute(predictions=ours, references=theirs, singletons=False)
    expected = by_definition(*([clusters(side[key]) for key in theirs] for side in (ours, theirs)))
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_two_columns_of_clusters_are_refused(score):
    def conll(*rows):
        return (
            "#begin document (a)\n"
            + "".join(f"d 0 0 w {row}\n" for row in rows)
            + "#end document\n"
        )

    gold = conll("- (0)", "- (0)")
    assert score(gold, gold, flags=["--coreference"])["conll_f1"] == 1
    assert "both hold clusters" in score(gold, conll("(0) (0)", "- (0)"), flags=["--coreference"])
