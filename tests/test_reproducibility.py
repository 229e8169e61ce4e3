"""What people publish and compare between runs does not vary."""

from support import document


def test_fields_are_listed_by_name(records):
    examples = [dict.fromkeys("qwertyuiop", 1)]
    table = records.analyze(predictions=examples, references=examples).by_label
    assert table.label.tolist() == sorted("qwertyuiop")


def test_the_signature_spells_out_its_options(metric):
    options = {"symmetric": [], "ignore_labels": ["b", "a"], "threshold": 0.5}
    examples = [document([(0, 1, "a", 0.9), (2, 3, "b", 0.9), (4, 5, "c", 0.9)])]
    parts = metric.analyze(predictions=examples, references=examples, **options).signature.split(
        "|"
    )
    assert {"symmetric:none", 'ignore_labels:["a","b"]', "threshold:0.5"} <= set(parts)
