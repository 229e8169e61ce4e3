"""A row of scores for each example."""

import json
import random
import tracemalloc

import pytest
from support import crowded_pair

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRIPLE = ("Io", "orbits", "Jupiter")


def assert_rows_equal_compute(metric, predictions, references, **options):
    sides = {"predictions": predictions, "references": references}
    frame = metric.per_example(**sides, **options)
    assert list(frame) == list(metric.compute(**sides, **options))
    assert frame.equals(metric.analyze(**sides, **options).per_example)
    for row, ours, theirs in zip(frame.to_dict("records"), predictions, references, strict=True):
        alone = metric.compute(predictions=[ours], references=[theirs], **options)
        assert {key: row[key] for key in alone} == pytest.approx(alone)


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5, "percent": True}])
def test_documents(metric, options):
    pairs = zip(*crowded_pair(random.Random(1), 80))
    assert_rows_equal_compute(metric, *zip(*[p for p in pairs if p[1]["entities"]]), **options)


def test_generated_triples_with_many_labels(metric):
    generator = random.Random(2)
    references = [[("a", f"r{generator.randrange(150)}", "b") for _ in range(4)] for _ in range(90)]
    extras = [["stray"], [("a", "A", "c")], [("a", "𝄞", "c"), ["x"]], []]
    answers = [gold[: generator.randrange(5)] + generator.choice(extras) for gold in references]
    predictions = [generator.choice(["", "So: "]) + json.dumps(answer) for answer in answers]
    assert_rows_equal_compute(metric, predictions, references)


def test_tags(metric):
    generator = random.Random(3)
    tags = [["B-A", *generator.choices(["O", "B-A", "I-A", "B-B"], k=6)] for _ in range(60)]
    assert_rows_equal_compute(metric, tags[:30], tags[30:])


def test_records(records):
    generator = random.Random(4)

    def record():
        rows = [{"n": generator.randrange(3), "p": 1} for _ in range(generator.randrange(3))]
        return {generator.choice("abc"): generator.randrange(2), "rows": rows}

    predictions = [generator.choice([record(), json.dumps(record()), "{", None]) for _ in range(60)]
    references = [record() for _ in predictions]
    assert_rows_equal_compute(records, predictions, references, schema={"required": ["a"]})


def test_only_a_right_empty_answer_scores_one(metric):
    right = [[], "[]", '{"entities": [], "relations": []}']
    wrong = [None, "", "None found.", "Here: []", "[", '["x"]', json.dumps([TRIPLE]), [TRIPLE]]
    wrong.append('[["Ann", "PER"]]')
    predictions = [*right, *wrong, "[]", "[]"]
    references = [[]] * len(right + wrong) + [[TRIPLE], [("Ann", "PER")]]
    frame = metric.per_example(predictions=predictions, references=references, percent=True)
    expected = [100] * len(right) + [0] * (len(wrong) + 2)
    for key in frame.filter(regex="precision|recall|f1"):
        assert frame[key].tolist() == expected, key
    assert {"relation_macro_f1", "relation_recall_ceiling", "entity_strict_f1"} <= set(frame)
    assert not frame.filter(regex="_tp|_fp|_fn|malformed")[: len(right)].any(axis=None)


def test_an_empty_answer_keeps_its_other_faults(metric, records):
    frame = records.per_example(
        predictions=['{"a": null}', "{}", "", None, '{"a": 1}'],
        references=[{"a": None}] * 5,
        schema={"required": ["a"]},
    )
    assert frame.field_accuracy.tolist() == frame.field_f1.tolist() == [1, 1, 0, 0, 0]
    assert frame.document_accuracy.tolist() == [1, 0, 0, 0, 0]
    assert frame.schema_validity.tolist() == [1, 0, 0, 0, 1]
    tags = {"predictions": [["I-A", "O"]], "references": [["O", "O"]], "scheme": "IOB2"}
    row = metric.per_example(**tags).iloc[0]
    assert (row.overall_f1, row.overall_accuracy) == (1, 0.5)


def test_the_index(metric):
    gold = {"b": [TRIPLE], ("a", 1): [TRIPLE]}
    frame = metric.per_example(predictions={("a", 1): [TRIPLE], "b": []}, references=gold)
    assert frame.relation_f1.to_dict() == {"b": 0, ("a", 1): 1}
    documents = [{"id": "x", "relations": [TRIPLE]}]
    assert list(metric.per_example(predictions=[[]], references=documents).index) == ["x"]
    assert list(metric.per_example(predictions=[[], []], references=[[], []]).index) == [0, 1]
    assert metric.per_example(predictions=[], references=[]).empty
    with pytest.raises(ValueError, match="per_label does not apply"):
        metric.per_example(predictions=[[]], references=[[]], per_label=True)


@pytest.mark.parametrize("by_name", [False, True])
def test_memory_does_not_grow_as_labels_times_examples(metric, monkeypatch, by_name):
    if by_name:  # as for a task that does not say which labels it singles out
        monkeypatch.setattr(metric._scorer.task, "is_scored_by_name", lambda label: True)
    references = [[(0, 1, f"L{n}"), (1, 2, f"L{n + 1}")] for n in range(5000)]
    predictions = [gold[: n % 3] for n, gold in enumerate(references)]
    tracemalloc.start()
    frame = metric.per_example(predictions=predictions, references=references)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame.entity_macro_f1.tolist() == [n % 3 / 2 for n in range(5000)]
    assert peak < 20e6  # one dense count would take 200 MB
