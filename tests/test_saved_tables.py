"""A table scores the same however it was saved, and none of its columns goes unread in silence."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from support import counts, lines

SPAN = ["doc_id", "start", "end", "label"]


def jsonl(rows):
    return lines(*rows)


def csv(rows, **settings):
    return pd.DataFrame(rows).to_csv(index=False, **settings)


def excel(rows):
    pd.DataFrame(rows).to_excel(stream := io.BytesIO(), index=False)
    return stream.getvalue()


@pytest.fixture
def field_f1(score, tmp_path):
    def run(gold, predicted, *flags, rules=None):
        if rules:
            (path := tmp_path / "rules.json").write_text(json.dumps(rules))
            flags = [*flags, "--fields", path]
        found = score(gold, predicted, flags=["--records", *flags])
        return found if isinstance(found, str) else found["field_f1"]

    return run


@pytest.mark.parametrize("save", [csv, excel])
def test_a_cell_is_text_wherever_the_answer_stands(field_f1, save):
    gold = save([{"zip": "10115", "address.city": "Rome"}])
    answer = json.dumps({"zip": "10115", "address": {"city": "Rome"}})
    for given in (answer, f"Sure: {answer}", [{"role": "assistant", "content": answer}]):
        assert field_f1(gold, jsonl([{"output": given}]), "--prediction-field", "output") == 1
    assert field_f1(gold, jsonl([f"Sure: {answer}"])) == 1


def test_a_cell_against_alternatives(field_f1):
    gold = jsonl([{"zip": {"$one_of": ["D-10115", "10115"]}, "n": {"$one_of": ["two", 2]}}] * 2)
    assert field_f1(gold, csv([{"zip": "10115", "n": 2}] * 2)) == 1


def test_a_rule_reads_a_cell_as_it_reads_json(field_f1):
    rules = {"total": {"as": "number", "decimal_separator": ","}}
    for save in (csv, excel, jsonl):
        gold = save([{"total": "1.250", "shop": "a"}])
        for total, expected in ((1250, 1), (1.25, 0.5)):
            assert field_f1(gold, jsonl([{"total": total, "shop": "a"}]), rules=rules) == expected
    number = [{"total": 1.125, "shop": "a"}]
    assert field_f1(excel(number), jsonl(number), rules=rules) == 1
    gold, predicted = csv([{"total": "$1,250.00", "zip": "02139"}]), [{"total": 1250, "zip": 2139}]
    assert field_f1(gold, jsonl(predicted), rules={"total": "number"}) == 0.5


def test_an_id_is_a_field_only_where_it_is_wrong(field_f1):
    answers = [{"name": f"n{n}"} for n in range(4)]
    gold = jsonl({"id": n} | answer for n, answer in enumerate(answers))
    rows = [{"id": n, "output": json.dumps(answer)} for n, answer in enumerate(answers)]
    assert field_f1(gold, jsonl(rows[::-1]), "--prediction-field", "output") == 1
    rows[0]["output"] = '{"name": "n0", "id": "INV-7"}'
    assert field_f1(gold, jsonl(rows), "--prediction-field", "output") == 0.8


def test_python_s_spelling_is_not_taken_for_a_model_s_failure(field_f1, metric, records):
    rows = [{"gold": '{"a": "x"}', "pred": {"a": "x"}}] * 2
    flags = ["--prediction-field", "pred", "--reference-field", "gold"]
    assert "Python's spelling" in field_f1(csv(rows), csv(rows), *flags)
    with pytest.warns(UserWarning, match="2 prediction.*ast.literal_eval"):
        records.compute(predictions=["{'a': 'x'}"] * 2, references=[{"a": "x"}] * 2)
    with pytest.warns(UserWarning, match="1 prediction.*ast.literal_eval"):
        metric.compute(predictions=["[(0, 3, 'A')]", "[]"], references=[[(0, 3, "A")]] * 2)


def test_a_pipeline_s_output_that_pandas_wrote(score):
    found = {"entity_group": "A", "score": np.float32(0.9), "word": "Ann", "start": 0, "end": 3}
    rows = [{"text": "Ann", "entities": [(0, 3, "A")], "mine": mine} for mine in ([found], [])]
    assert counts(score(csv(rows), flags=["--prediction-field", "mine"])) == (1, 0, 1)


@pytest.mark.parametrize("first", [None, '\n[["s", "r", "o"]]\n', '[\n\t["s",\t"r", "o"]\n]'])
def test_no_answer_makes_a_tsv_unreadable(score, first):
    good = '[["s", "r", "o"]]'
    rows = [{"id": n, "gold": good, "output": answer} for n, answer in enumerate([first, good])]
    flags = ["--prediction-field", "output", "--reference-field", "gold"]
    assert score(csv(rows, sep="\t"), flags=flags)["relation_tp"] == (2 if first else 1)


def test_stray_quotes_in_a_tsv_swallow_no_rows(score):
    table = 'id\ttext\tlabel\n1\t"Hi, he said\t{}\n2\tIt is late\t{}\n3\tGo home"\ta\n4\tFine\tb\n'
    assert score(table.format(*"ab"), table.format(*"ba"), flags=["--labels"])["accuracy"] == 0.5


@pytest.mark.parametrize(("name", "index"), [(None, False), ("class", False), (None, True)])
def test_a_label_file_s_header_is_no_example(score, name, index):
    table = pd.Series(["a", "b"], name=name).to_csv(index=index)
    assert "line 1" in (message := score(table, table, flags=["--labels"])), message
    assert "may be a header" in message


def test_a_label_that_looks_like_a_header(score):
    flags = ["--labels", "--format", "labels"]
    assert score("class\nb\n", "class\na\n", flags=flags)["accuracy"] == 0.5


@pytest.mark.parametrize("as_lines", [False, True])
def test_json_with_a_row_for_each_span(score, as_lines):
    gold = pd.DataFrame([("a", 0, 3, "A"), ("b", 0, 3, "A"), ("b", 9, 12, "B")], columns=SPAN)
    predicted = pd.DataFrame([("b", 0, 3, "A"), ("a", 9, 12, "B")], columns=SPAN)
    files = [side.to_json(orient="records", lines=as_lines) for side in (gold, predicted)]
    assert counts(score(*files)) == (1, 1, 2)


@pytest.mark.parametrize("save", [jsonl, csv])
def test_the_offsets_of_a_passage_beside_an_answer_are_no_span(score, save):
    gold = [{"doc_id": n, "entities": [["Ann", "A"]]} for n in (1, 2)]
    rows = [{"doc_id": n, "start": 0, "end": 90, "output": '[["Ann", "A"]]'} for n in (1, 2)]
    assert counts(score(jsonl(gold), save(rows), flags=["--prediction-field", "output"])) == (
        2,
        0,
        0,
    )


def test_doccano_s_rows_keep_their_offsets(score):
    row = {"id": 1, "text": "😀 Ann", "label": [[3, 6, "A"]], "Comments": []}
    for save in (csv, excel):
        assert counts(score(save([row]), jsonl([{"id": 1, "entities": [[2, 5, "A"]]}]))) == (
            1,
            0,
            0,
        )


@pytest.mark.parametrize("name", ["prediction", "pred", "y_pred"])
def test_predictions_beside_a_copy_of_the_gold(load, metric, name):
    spans = pd.DataFrame([("a", 0, 3, "A")], columns=SPAN)
    with pytest.raises(ValueError, match=f"'{name}' is not read.*prediction_field"):
        metric.compute(predictions=spans.assign(**{name: "B"}), references=spans)
    rated = spans.assign(**{f"{name}_score": 0.5, f"is_{name}": "yes"})
    assert metric.compute(predictions=rated, references=spans)["entity_tp"] == 1
    row = {"clusters": [[(0, 1), (2, 3)]]}
    with pytest.raises(ValueError, match=f"prediction_field='{name}'"):
        load("coreference").compute(predictions=[row | {name: []}], references=[row])


def test_a_second_column_of_tags_in_a_table_of_tokens(metric):
    gold = pd.DataFrame({"sentence_id": 1, "token": ["Ann", "ran"], "tag": ["B-A", "O"]})
    chunked = gold.assign(chunk=["B-NP", "B-VP"], pos=["NNP", "VBD"])
    assert metric.compute(predictions=chunked, references=gold)["entity_tp"] == 1
    with pytest.raises(ValueError, match="prediction_field='predicted'"):
        metric.compute(predictions=gold.assign(predicted="O"), references=gold)


@pytest.mark.parametrize("part", ["sentence", "chunk_id", "page"])
def test_offsets_that_count_within_a_part_of_the_document(metric, part):
    rows = [("d", 0, 3, "A", 1), ("d", 0, 3, "B", 2)]
    table = pd.DataFrame(rows, columns=[*SPAN, part])
    with pytest.raises(ValueError, match=f"anew for each '{part}'.*sentence_id"):
        metric.compute(predictions=table, references=table)
    table.loc[1, ["start", "end"]] = 3, 6
    assert metric.compute(predictions=table, references=table)["entity_tp"] == 2


def test_o_is_not_scored_as_a_label_where_it_may_mean_none(metric):
    tags = [["B-A", "B-MISC"]]
    with pytest.raises(ValueError, match="map it to None"):
        metric.compute(predictions=tags, references=tags, label_map={"MISC": "O"})
    rows = [("a", 0, 3, "A", "A"), ("a", 5, 8, "B", "O"), ("a", 9, 12, "O", "O")]
    table = pd.DataFrame(rows, columns=[*SPAN[:3], "gold", "pred"])
    sides = {"predictions": table, "references": table}
    sides |= {"prediction_field": "pred", "reference_field": "gold"}
    with pytest.raises(ValueError, match="ignore_labels"):
        metric.compute(**sides)
    assert counts(metric.compute(**sides, ignore_labels=["O"])) == (1, 0, 1)


def test_a_gap_does_not_turn_years_into_floats(metric):
    gold = {"a": [("A", "year", "1969")], "b": [("B", "year", "1970")]}
    rows = {
        "doc_id": ["a", "b"],
        "subject": ["A", "B"],
        "predicate": "year",
        "object": [1969, None],
    }
    with pytest.raises(ValueError, match="'object' has gaps.*dtype=str"):
        metric.compute(predictions=pd.DataFrame(rows), references=gold)
    as_text = pd.read_csv(io.StringIO(csv(rows | {"object": ["1969", None]})), dtype=str)
    assert metric.compute(predictions=as_text, references=gold)["relation_tp"] == 1


def test_a_tsv_with_its_answers_first_and_a_line_of_spaces(score):
    gold = jsonl({"id": n, "entities": [["Ann", "A"]]} for n in (1, 2))
    table = 'output\tid\n[["Ann", "A"]]\t1\n  \n[["Bob", "A"]]\t2\n'
    assert counts(score(gold, table, flags=["--prediction-field", "output"])) == (1, 1, 1)
