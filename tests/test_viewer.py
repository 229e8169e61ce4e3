"""What the report's viewer and tables say, read from their HTML."""

import html
import random
import re

import numpy as np
import pytest
from support import document
from symlink_metric.engine.report.filters import Filter
from symlink_metric.engine.report.page import Report

from symlink_metric import SymlinkMetric


def report_of(predictions, references, config=None, **options):
    metric = SymlinkMetric(config) if config else SymlinkMetric()
    return Report(metric.analyze(predictions=predictions, references=references, **options))


def shown(predicted, gold, config=None):
    return report_of([predicted], [gold], config).viewer.show([0])


def plain(markup):
    """The text without the marks' labels, with brackets around what is marked."""
    markup = re.sub('<span class="sl-label">.*?</span>', "", markup)
    markup = re.sub("</(mark|b)>", "]", re.sub("<(mark|b) [^>]*>", "[", markup))
    return html.unescape(re.sub("<[^>]*>", "", markup))


def texts(markup):
    return list(map(plain, re.findall('<p class="sl-text">(.*?)</p>', markup)))


def spans_of(name, markup):
    return list(map(plain, re.findall(f'<span class="sl-{name}">(.*?)</span>', markup)))


def table(report, title):
    return next(found for found in report.tables() if found.title == title)


def test_a_near_miss_stands_beside_its_gold_link_in_their_sentence():
    text = "It is cold. Let $x$ be the mean speed. Nothing else matters."
    gold = document([(17, 18, "S"), (27, 37, "P")], [(1, 0, "r")]) | {"text": text}
    page = shown(document([(17, 18, "S"), (32, 37, "P")], [(1, 0, "r")]), gold)
    assert spans_of("cause", page) == ["head boundary"]
    assert spans_of("sentence", page) == [
        "… Let $[x]$ be the [mean speed]. …",
        "… Let $[x]$ be the mean [speed]. …",
    ]


def test_distant_arguments_are_shown_without_what_lies_between():
    tokens = ["Ada", *["and"] * 500, "Bob"]
    gold = document([(0, 1, "A"), (501, 502, "A")], [(0, 1, "r")]) | {"tokens": tokens}
    (sentence,) = spans_of("sentence", shown({"entities": gold["entities"]}, gold))
    assert re.fullmatch(r"\[Ada\]( and){5,15} …( and){5,15} \[Bob\]", sentence)


def test_errors_past_the_shown_part_of_a_text_are_listed():
    text = "Ada " + "and " * 9000 + "Bob met Eve"
    bob, eve = (36004, 36007, "A"), (36012, 36015, "A")
    page = shown([eve], document([(0, 3, "A"), bob, eve]) | {"text": text})
    assert texts(page)[0].startswith("[Ada] and") and "Bob" not in texts(page)[0]
    assert spans_of("quote", page) == ["Bob"]
    assert spans_of("sentence", page)[0].endswith("and [Bob] met Eve")
    assert "of 36,015 are shown" in page


def test_a_discontinuous_span_is_marked_without_its_gap():
    gold = {"text": "left and right arm", "entities": [{"spans": [[0, 4], [15, 18]], "label": "A"}]}
    page = shown([(0, 18, "A")], gold)
    assert texts(page) == ["[left] and right [arm]", "[left and right arm]"]


def test_mentions_are_marked_with_their_cluster_and_torn_clusters_listed():
    gold = {"text": "Ada said she left", "clusters": [[[0, 3], [9, 12]]]}
    report = report_of([[[[0, 3]], [[9, 12]]]], [gold], "coreference")
    page = report.viewer.show([0])
    assert texts(page) == ["[Ada] said [she] left"] * 2
    assert spans_of("label", page) == ["✓ C1", "◐ C1", "✓ C1", "◐ C2"]
    assert spans_of("quote", page) == ["{Ada; she}", "C1 {Ada} C2 {she}"]
    assert (report.viewer.subjects, report.viewer.labels) == ({"cluster": "Clusters"}, [])


def test_an_example_of_the_labels_task_shows_its_text_and_both_labels():
    page = shown("born_in", {"text": "Ada died in London", "label": "died_in"}, "labels")
    assert texts(page) == ["Ada died in London"]
    assert "<td>died_in</td><td>born_in</td>" in page


def test_an_answer_that_does_not_parse_is_listed():
    report = report_of(["I found nothing."], [[("Ada", "knows", "Bob")]])
    assert report.viewer.subjects == {"relation": "Relations", "answer": "Answers"}
    first = spans_of("quote", report.viewer.show([0], Filter(subject="answer")))[0]
    assert "I found nothing." in first


def test_a_record_s_rows_stay_together_with_the_wrong_one_first():
    def menu(*rows):
        return {"menu": [{"name": name, "price": price} for name, price in rows]}

    predicted = menu(("Tea", "9"), ("Bun", "5"), ("Ale", "7"))
    page = shown(predicted, menu(("Ale", "7"), ("Tea", "2"), ("Bun", "5")), "records")
    rows = re.findall('<tbody class="sl-row">(.*?)</tbody>', page)
    assert [spans_of("verdict", row) + spans_of("quote", row) for row in rows] == [
        ["1 of 2 wrong", '"Tea"', '"Tea"', '"[2]"', '"[9]"'],
        ["right", '"Ale"', '"Ale"', '"7"', '"7"'],
        ["right", '"Bun"', '"Bun"', '"5"', '"5"'],
    ]


def test_long_values_show_where_they_differ():
    def value(first, second):
        return {"terms": f"{'lorem ' * 400}{first} days or {second}{' ipsum' * 400}"}

    page = shown(value("ten", "cash"), value("sixty", "credit"), "records")
    gold, predicted = spans_of("quote", page)
    assert "lorem [sixty] days or [credit] ipsum" in gold and len(gold) < 250
    assert "lorem [ten] days or [cash] ipsum" in predicted


def test_examples_are_found_by_task_and_by_id():
    linked = document([(0, 1, "A"), (2, 3, "A")], [(0, 1, "r")])
    references = dict.fromkeys(["Doc-1", "doc-10", "other"], linked)
    predictions = {"Doc-1": linked, "doc-10": {}, "other": {"entities": linked["entities"]}}
    viewer = report_of(predictions, references).viewer
    assert viewer.ranked() == [1, 2, 0]
    assert viewer.ranked(Filter(subject="relation")) == [1, 2]
    assert viewer.ranked(Filter(subject="entity")) == viewer.ranked(Filter(label="A")) == [1]
    assert viewer.ranked(find="DOC") == [1, 0]
    assert viewer.ranked(find="doc-1") == [0, 1]
    assert viewer.ranked(Filter("missed", subject="relation"), find="doc") == []


def test_the_commonest_confusion_is_listed_among_many_labels():
    common = [(n, n + 1, f"L{n % 80}") for n in range(800)]
    rare = [(n, n + 1, "rare") for n in range(900, 904)]
    mistaken = [(start, end, "scarce") for start, end, _ in rare[:3]]
    report = report_of([common + mistaken], [common + rare])
    assert table(report, "Entities: top confusions").rows == [["rare", "scarce", "3", "75.00"]]
    assert ">rare</a></td>" in report.breakdown.split("top confusions")[0]


@pytest.mark.parametrize("low, high", [(0, 1), (0.9989, 0.9991), (-9, 9), (0, 1e-7)])
@pytest.mark.parametrize("number", [float, np.float32])
def test_a_threshold_that_is_typed_in_gives_the_promised_score(low, high, number):
    generator, metric = random.Random(3), SymlinkMetric()
    scores = sorted(number(generator.uniform(low, high)) for _ in range(60))
    data = {"predictions": [document([(n, n + 1, "A", s) for n, s in enumerate(scores)])]}
    data["references"] = [[(n, n + 1, "A") for n in range(60) if generator.random() < n / 60]]
    report = report_of(**data)
    for _, typed, _, _, promised, *_ in table(report, "Confidence thresholds").rows:
        f1 = metric.compute(**data, threshold=float(typed), percent=True)["entity_strict_f1"]
        assert f"{f1:.2f}" == promised
        assert len(typed) < 10
    assert re.findall(r"best F1 at (\S+)", report.thresholds) == [typed] * 2


@pytest.mark.parametrize(
    "wrong, right, typed",
    [(0.7312, 0.7389, "0.738"), (0.31, 0.7389, "0.7"), (0.89, np.float32(0.9), "0.9")]
    # 0.7 lies between these two, but the float32 that prints as 0.7 reaches it.
    + [(np.float32(0.7), 0.7123, "0.71")],
)
def test_a_threshold_is_as_short_as_it_can_be(wrong, right, typed):
    predicted = document([(0, 1, "A", float(wrong)), (2, 3, "A", float(right))])
    report = report_of([predicted], [[(2, 3, "A")]])
    assert table(report, "Confidence thresholds").rows[1][1] == typed


def test_a_report_names_its_inputs_and_repeats_its_warnings(cli, tmp_path):
    for name, label in (("gold", "A"), ("run<1>", "B")):
        (tmp_path / f"{name}.jsonl").write_text(f'{{"entities": [[0, 1, "{label}"]]}}')
    files = tmp_path / "gold.jsonl", tmp_path / "run<1>.jsonl"
    _, output, errors = cli("score", *files, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>Gold</b>: gold.jsonl" in page and "<b>Predictions</b>: run&lt;1&gt;.jsonl" in page
    warning = re.search("warning: (.*)", errors)[1]
    assert warning in html.unescape(page)
    assert "1 example." in page and "1 example, 1 entity." in output
