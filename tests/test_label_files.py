"""Files of relation labels, and the figures of the official scorers."""

import json

import pytest
from symlink_metric.frontend import read_files

from symlink_metric import SymlinkMetric

A, B = "A(e1,e2)", "born in"
SENTENCES = "".join(
    f'{n}\t"A <e1>b</e1> and "<e2>c</e2>"."\r\n{label}\r\nComment: x\r\n\r\n'
    for n, label in enumerate((A, "Other", B), 1)
)
GOLDS = [
    f"{A}\nOther\n{B}\n\n",
    f"1\t{A}\r\n2\tOther\r\n\r\n3\t{B}",
    f"1 {A}\n2 Other\n3 {B}\n",
    SENTENCES,
    f'id,text,label\n1,x,"{A}"\n2,y,Other\n3,z,{B}\n',
    f"label\n{A}\nOther\n{B}\n".replace(A, f'"{A}"'),
    f'["{A}", "Other", "{B}"]',
    f'{{"1": "{A}", "2": "Other", "3": "{B}"}}',
    json.dumps([{"id": n, "relation": label} for n, label in enumerate((A, "Other", B), 1)]),
]
PREDICTED = [
    f"{A}\n\n{A}\n",
    "0\n1\n0\n",
    "[3, 1, 2]\n[0.1, 0.8, 0.1]\n[0.9, 0, 0]\n",
    f"id\tprediction\n1\t{A}\n2\t\n3\t{A}\n",
]
FLAGS = ["--labels", "--label-names", f"{A},Other,{B}"]
EXPECTED = {"relation_tp": 1, "relation_fp": 1, "relation_fn": 1, "accuracy": 2 / 3}


@pytest.mark.parametrize("gold", GOLDS)
@pytest.mark.parametrize("predicted", PREDICTED)
def test_every_layout_gives_the_same_scores(score, gold, predicted):
    assert score(gold, predicted, flags=FLAGS).items() >= EXPECTED.items()


def test_ids_pair_in_any_order_and_one_file_may_hold_both_sides(score):
    assert score(SENTENCES, f"3\t{A}\n1\t{A}\n", flags=FLAGS).items() >= EXPECTED.items()
    both = f"y\tz\n{A}\t0\nOther\t1\n{B}\t0\n"
    fields = ["--reference-field", "y", "--prediction-field", "z"]
    assert score(both, flags=FLAGS + fields).items() >= EXPECTED.items()


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        ("r\n\ns\n", "r\nr\nr\n", "gold.txt, line 2"),
        ("r\ns\n", "r\n", "has length 1 but"),
        ("1\tr\n2\ts\n", "1\tr\n1\ts\n", "repeated"),
        ("1\tr\n2\ts\n", "1\tr\ns\n", "predicted.txt, line 2"),
        ("1\tr\n", "1\tr\t0.9\n", "needs a header"),
        ("r\n", "0.1 0.9\n", "logits as a JSON list"),
        ('1\t"<e1>a</e1>"\n2\t"<e1>b</e1>"\n', "1\tr\n", "no label follows"),
    ],
)
def test_refusals(score, gold, predicted, message):
    assert message in score(gold, predicted, flags=["--labels"])


@pytest.mark.parametrize(
    ("system", "f1"), [("spanbert", 70.8252), ("tre", 67.4157), ("knowbert_wordnet_wiki", 71.5230)]
)
def test_tacred(corpora, system, f1):
    paths = (corpora / "tacred" / name for name in ("gold.txt", f"{system}_tacred_test.txt"))
    scores = SymlinkMetric("labels").compute(**read_files(*paths, config="labels"), percent=True)
    assert round(scores["relation_f1"], 4) == f1


@pytest.mark.filterwarnings("ignore:.*have no prediction")
@pytest.mark.parametrize(("sample", "f1"), [(1, 64.09), (2, 6.35), (3, 11.11)])
def test_semeval_2010(corpora, sample, f1):
    paths = (
        corpora / "semeval2010" / f"{n}{sample}.txt" for n in ("answer_key", "proposed_answer")
    )
    scores = SymlinkMetric("labels").compute(**read_files(*paths, config="labels"), percent=True)
    assert round(scores["semeval_f1"], 2) == f1
