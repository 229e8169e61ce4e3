"""CSV, Excel and Parquet files, as pandas and `datasets` write them."""

import datetime
import io
import json
import re

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lines
from symlink_metric.frontend import read_files


def excel(frame, **settings):
    frame.to_excel(stream := io.BytesIO(), index=False, **settings)
    return stream.getvalue()


WRITERS = {
    "CSV": lambda frame: frame.to_csv(index=False),
    "CSV with an index": lambda frame: frame.to_csv(),
    "semicolons": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "TSV": lambda frame: frame.to_csv(index=False, sep="\t"),
    "a title": lambda frame: "Run 7\n\n" + frame.to_csv(index=False, quoting=1),
    "Excel": lambda frame: excel(frame, startrow=2),
    "Parquet": lambda frame: frame.to_parquet(),
}
SPAN = ["doc_id", "start", "end", "label", "score"]
TRIPLE = ["doc_id", "subject", "relation", "object"]
TOKEN = ["sentence_id", "token", "tag"]
TWO_TAGS = ["B-A", "O"]
# For each layout: its columns, the gold's rows, the predicted rows, and right, false and missed.
LAYOUTS = {
    "entities": (
        SPAN,
        [(1, 0, 3, "A", 1.0), (1, 5, 9, "B", 1.0), (2, 0, 4, "A", 1.0)],
        [(3, 0, 4, "A", 0.5), (1, 5, 9, "B", 0.25), (4, None, None, None, None)],
        (1, 1, 2),
    ),
    "triples": (
        TRIPLE,
        [("a", "Lee, A", "born", "1999"), ("b", "NA", "is", '"x"')],
        [("b", "NA", "is", '"x"'), ("a", "Lee, A", "born", "1998")],
        (1, 1, 1),
    ),
    "tokens": (
        TOKEN,
        [(1, "a", "B-A"), (1, ",", "O"), (2, "c", "I-A")],
        [(2, "c", "O"), (1, "a", "B-A"), (1, ",", "O")],
        (1, 0, 1),
    ),
    "examples": (
        ["id", "tokens", "ner_tags"],
        [(1, ["a", "it's"], TWO_TAGS), (2, ["[", "d"], TWO_TAGS)],
        [(2, ["[", "d"], ["O", "O"]), (1, ["a", "it's"], TWO_TAGS)],
        (1, 0, 1),
    ),
}


def counts(scores):
    assert isinstance(scores, dict), scores
    subject = "relation" if "relation_tp" in scores else "entity"
    return tuple(scores[f"{subject}_{name}"] for name in ("tp", "fp", "fn"))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_kind_of_file(score, layout, writer):
    columns, *sides, expected = LAYOUTS[layout]
    files = [WRITERS[writer](pd.DataFrame(rows, columns=columns)) for rows in sides]
    assert counts(score(*files)) == expected


def test_a_table_of_items_against_documents(score):
    gold = lines({"id": 1, "entities": [[0, 3, "A"]]}, {"id": 2, "entities": [[0, 3, "A"]]})
    header = "doc_id,start,end,label\n"
    assert counts(score(gold, header + "2,0,3,A\n")) == (1, 0, 1)
    assert counts(score(gold, header)) == (0, 0, 2)
    assert re.search(
        "line 3: .*references lacks, such as '9'", score(gold, header + "2,0,3,A\n9,0,3,A\n")
    )
    assert "predicted.txt, line 3: " in score(gold, header + "2,0,3,A\n1,3,0,A\n")
    assert "only by id" in score(lines([[0, 3, "A"]], []), header + "2,0,3,A\n")


def test_both_sides_in_one_table(score):
    items = "id,start,end,gold,predicted\n1,0,3,A,A\n1,5,9,B,\n2,0,1,,A\n"
    for flags in (
        ["--reference-field", "gold", "--prediction-field", "predicted"],
        ["--column", "4", "--prediction-column", "predicted"],
    ):
        assert counts(score(items, flags=flags)) == (1, 1, 1)
    assert "reference_field" in score(items)
    sentences = "tokens,tags,mine\na b,B-A O,B-A B-A\n"
    assert counts(score(sentences, flags=["--prediction-field", "mine"])) == (1, 1, 0)


def test_a_dataset_s_class_names(metric, tmp_path):
    for name, names, ids in (("gold", ["O", "B-A"], [1, 0]), ("run", ["B-A", "O"], [0, 1])):
        features = datasets.Features({"ner_tags": [datasets.ClassLabel(names=names)]})
        datasets.Dataset.from_dict({"ner_tags": [ids]}, features).to_parquet(tmp_path / name)
    assert counts(metric.compute(**read_files(tmp_path / "gold", tmp_path / "run"))) == (1, 0, 0)


RECORDS = [
    {"id": 1, "zip": "01234", "code": "77", "total": 12.5, "paid": True, "day": "2026-03-04"},
    {"id": 2, "zip": "99999", "code": "78", "total": None, "paid": False, "day": "2026-03-05"},
]


@pytest.mark.parametrize("writer", [name for name in WRITERS if name != "semicolons"])
def test_a_table_s_records_equal_the_same_in_json(score, writer):
    frame = pd.DataFrame(RECORDS[::-1])
    frame["day"] = list(map(datetime.date.fromisoformat, frame["day"]))
    table = WRITERS[writer](frame)
    for files in ((table, lines(*RECORDS)), (lines(*RECORDS), table), (table, table)):
        assert score(*files, flags=["--records"])["document_accuracy"] == 1
    wrong = lines(RECORDS[0] | {"zip": "1234"}, RECORDS[1] | {"total": 0})
    assert score(table, wrong, flags=["--records"])["document_accuracy"] == 0


def test_cells_of_records(score):
    def accuracy(*files):
        return score(*files, flags=["--records"])["field_accuracy"]

    assert accuracy("a,b\n3,x\n", "a,b\n3.0,x\n") == 1
    assert accuracy("a.b,c\n3,[1]\n", lines({"a": {"b": 3}, "c": [1]})) == 1
    assert accuracy("a,b\n3,x\n", lines('```json\n{"a": "3", "b": "x"}\n```')) == 1
    message = score("a;b\n12,5;x\n", lines({"a": 12.5, "b": "x"}), flags=["--records"])
    assert "line 2: references, example 0: '12,5' in the column 'a'" in message


def two_sheets():
    with pd.ExcelWriter(stream := io.BytesIO()) as book:
        for name in ("dev", "test"):
            pd.DataFrame(LAYOUTS["entities"][1], columns=SPAN).to_excel(book, sheet_name=name)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,start,end,label\n1,0,3,A\n1,5", "line 3: the row has 2 cell(s)"),
        ('id,start,end,label\n1,0,3,"A\n', "a quote is not closed"),
        ('id,start,end,label\n1,0,"1,000",A\n', "line 2: '1,000' in the column 'end'"),
        ("id,start,end,label,label\n1,0,3,A,B\n", "column 5 is headed 'label'"),
        ("start,end,label\n0,3,A\n", "no column says which document"),
        ("id,token,tag\n1,a,B-A\n2,b,I-A\n3,c,O\n4,d,O\n", "numbers the tokens"),
        ("id,ner_tags\n1,['B-A' 'O']\n", "expected a list of tags"),
        (two_sheets(), "the sheets ['dev', 'test']"),
        (two_sheets()[:-99], "damaged or cut off"),
        (pd.DataFrame(RECORDS).to_parquet()[:-99], "the Parquet file cannot be read"),
        (b"\x89PNG\r\n\x1a\n", "a PNG image"),
        (b"\x1f\x8b\x08", "gzip"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_messages_name_the_file_and_the_true_cause(score, content, message):
    found = score(content, content)
    assert message in found and ".txt" in found and "UTF-8" not in found


def test_an_id_that_a_table_lacks_is_an_empty_document(metric, tmp_path, recwarn):
    for name, key in (("gold", 2), ("run", 3)):
        (tmp_path / name).write_text(f"id,start,end,label\n1,0,3,A\n{key},0,3,A\n")
    assert counts(metric.compute(**read_files(tmp_path / "gold", tmp_path / "run"))) == (1, 1, 1)
    assert not recwarn


def test_ids_as_floats_trailing_tabs_and_a_sheet_of_notes(score):
    plain = "sentence_id\ttoken\ttag\n1\ta\tB-A\n2\tb\tB-A\n"
    saved = "sentence_id\ttoken\ttag\t\n2.0\tb\tB-A\t\n1.0\ta\tB-A\t\n"
    assert counts(score(plain, saved)) == (2, 0, 0)
    with pd.ExcelWriter(stream := io.BytesIO()) as book:
        pd.DataFrame({"Notes": ["Run 7"]}).to_excel(book, sheet_name="Read me", index=False)
        pd.DataFrame(RECORDS).to_excel(book, index=False)
    assert score(lines(*RECORDS), stream.getvalue(), flags=["--records"])["field_accuracy"] == 1


GOOD_ANSWER = '[{"text": "Ann", "label": "PER"}]'
ODD_ANSWERS = [
    '{"results": [["Ann", "PER"]]}',
    '{"id": 9, "entities": "none"}',
    '{"text": "Ann", "label": "PER"}',
    '[{"text": "Ann", "label": "PER", "start": 5, "end": 2}]',
    '[{"text": "An',
    "[{'text': 'Ann', 'label': 'PER'}",
    '["O", "B-PER"]',
    None,
]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("column", ["output", "mine", "entities"])
def test_a_model_s_text_scores_the_same_in_every_table(score, metric, writer, column):
    answers = [*ODD_ANSWERS, *[GOOD_ANSWER] * 8]
    gold = [{"id": n, "entities": [["Ann", "PER"]]} for n in range(len(answers))]
    table = WRITERS[writer](pd.DataFrame({"id": range(len(answers)), column: answers}))
    scores = score(lines(*gold), table, flags=["--prediction-field", column])
    assert scores == metric.compute(predictions=answers, references=gold)
    assert (scores["entity_tp"], scores["json_validity"]) == (11, 13 / 16)


def test_each_cell_is_read_by_itself(score):
    row = {"text": "Ann ran", "tokens": ["Ann", "ran"], "tags": ["B-A", "O"]}
    gold = lines(*(row | {"id": n} for n in range(3)))

    def scored(*cells):
        table = pd.DataFrame({"id": range(3), "output": cells}).to_csv(index=False)
        return score(gold, table, flags=["--prediction-field", "output"])

    def spans(start, end):
        return json.dumps([{"start": start, "end": end, "label": "A", "text": "Ann"}])

    assert "is given as 0 to 2" in scored(*[spans(0, 2)] * 3)
    assert counts(scored(spans(0, 3), spans(-1, -1), '[{"start": 0, "e')) == (1, 1, 2)
    assert counts(scored(*[json.dumps(row)] * 3)) == (3, 0, 0)
    assert "as NumPy prints it" in scored(spans(0, 3), spans(0, 3), "[{'start': 0} {'end': 3}]")


def test_arrays_as_numpy_prints_them_are_not_taken_for_broken_answers(score):
    mentions = [{"text": "Ann", "label": "A"}, {"text": "Bob", "label": "A"}]
    rows = [{"id": n, "entities": mentions[: n // 2 + 1]} for n in range(3)]
    frame = pd.read_parquet(io.BytesIO(pd.DataFrame(rows).to_parquet()))
    table = frame.rename(columns={"entities": "mine"}).to_csv(index=False)
    message = score(lines(*rows), table, flags=["--prediction-field", "mine"])
    assert "predicted.txt, line 4" in message and "Parquet" in message


def test_a_float32_at_any_depth_of_parquet_is_the_number_that_it_prints_as(score):
    record = {"a": 0.1, "b": [{"c": 0.7}], "d": {"e": 0.3}}
    number = pa.float32()
    kinds = {"a": number, "b": pa.list_(pa.struct({"c": number})), "d": pa.map_(pa.utf8(), number)}
    pq.write_table(pa.Table.from_pylist([record], pa.schema(kinds)), stream := io.BytesIO())
    assert score(lines(record), stream.getvalue(), flags=["--records"])["document_accuracy"] == 1


@pytest.mark.parametrize("writer", WRITERS)
def test_records_in_one_table_need_the_field_of_each_side(score, writer):
    table = WRITERS[writer](pd.DataFrame({"shop": ["Deli"], "output": ['{"shop": "Deli"}']}))
    assert "--reference-field" in score(table, flags=["--records", "--prediction-field", "output"])
