"""`errors` pairs a wrong relation with the gold one that it misses by an argument."""

import random

import pytest
from brute_force import COREFERENCE, best_credit
from support import crowded_pair, document, symlink_folder


def relation_errors(metric, predicted, gold):
    errors = metric.analyze(predictions=[predicted], references=[gold]).errors
    return errors[errors.task == "relation"][["kind", "cause"]].values.tolist()


@pytest.mark.parametrize(
    "head, tail, kind, cause",
    [
        ((0, 3, "A"), (6, 9, "B"), "wrong_argument_boundary", "head boundary"),
        ((0, 4, "A"), (6, 9, "C"), "wrong_argument_type", "tail C for B"),
        ((0, 4, "C"), (5, 9, "B"), "wrong_argument_boundary", "head C for A; tail boundary"),
    ],
)
def test_the_cause_names_the_argument(metric, head, tail, kind, cause):
    gold = document([(0, 4, "A"), (6, 9, "B")], [(0, 1, "r")])
    assert relation_errors(metric, document([head, tail], [(0, 1, "r")]), gold) == [[kind, cause]]


def test_a_symmetric_link_is_compared_either_way_round(metric):
    link = [(0, 1, "Corefer-Symbol")]
    gold = document([(0, 9, "A"), (2, 3, "A")], link)
    predicted = document([(2, 3, "A"), (5, 9, "A")], link)
    expected = [["wrong_argument_boundary", "tail boundary"]]
    assert relation_errors(metric, predicted, gold) == expected


def test_as_many_are_paired_as_can_be(metric):
    predictions, references = crowded_pair(random.Random(5), 600)
    errors = metric.analyze(predictions=predictions, references=references).errors
    errors = errors[errors.task == "relation"]

    def links(rows, side):
        names = [f"{side}_{n}" for n in ("start", "end", "tail_start", "tail_end", "label")]
        return list(rows[names].dropna().itertuples())

    def is_near(ours, theirs):
        def meet(a, b):
            return ours[a] < theirs[b + 1] and theirs[b] < ours[a + 1]

        is_turned = ours[5] in COREFERENCE and meet(1, 3) and meet(3, 1)
        return ours[5] == theirs[5] and (is_turned or (meet(1, 1) and meet(3, 3)))

    paired = errors[errors.kind.str.startswith("wrong_argument")]
    assert len(paired) > 50 and (paired.cause.str.len() > 0).all()
    assert all(map(is_near, links(paired, "predicted"), links(paired, "gold")))
    kinds = ["wrong_argument_boundary", "spurious", "missed", "missing_argument"]
    for _, rows in errors[errors.kind.isin(kinds)].groupby("example"):
        most = best_credit(links(rows, "predicted"), links(rows, "gold"), is_near)
        assert (rows.kind == kinds[0]).sum() == most


def test_the_near_misses_of_the_winning_symlink_system(metric, corpora):
    sides = [symlink_folder(corpora / "symlink" / name) for name in ("test_jbnu", "test_gold")]
    errors = metric.analyze(predictions=sides[0], references=sides[1]).errors
    kinds = errors[errors.task == "relation"].kind.value_counts()
    # Overlap gives credit to 699 relations, and the strict scheme to 479.
    assert (kinds["wrong_argument_boundary"], kinds["spurious"]) == (699 - 479, 1122)
    assert errors.unreachable.sum() == 1930 - 574
