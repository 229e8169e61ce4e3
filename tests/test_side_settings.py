"""Each side's own encoding and sheet, and Parquet's metadata."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from symlink_metric.frontend import read_files


def test_each_side_has_its_encoding(cli, records, tmp_path):
    (gold := tmp_path / "gold.csv").write_bytes("id,name\na,José\n".encode("cp1252"))
    (predicted := tmp_path / "run.jsonl").write_bytes('{"id": "a", "name": "José"}'.encode())
    assert "--reference-encoding" in cli("score", gold, predicted, "--records")[2]
    assert "--prediction-encoding" in cli("score", predicted, gold, "--records")[2]
    for flags in ("--reference-encoding cp1252", "--encoding cp1252 --prediction-encoding utf-8"):
        printed = cli("score", gold, predicted, "--records", "--json", *flags.split())[1]
        assert json.loads(printed)["field_f1"] == 1
    data = read_files(predicted, gold, config="records", prediction_encoding="cp1252")
    assert records.compute(**data)["field_f1"] == 1


def test_sheets_are_chosen_by_name(cli, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, total in (("truth", 3), ("model", 4)):
            frame = pd.DataFrame({"id": ["a"], "name": ["Ann"], "total": [total]})
            frame.to_excel(book, sheet_name=name, index=False)
    both = ("--records", "--json", "--reference-sheet", "truth", "--prediction-sheet", "model")
    for paths in ([path], [path, path]):
        assert json.loads(cli("score", *paths, *both)[1])["field_f1"] == 0.5
    assert "Choose one with --prediction-sheet" in cli("score", path, path, *both[:4])[2]
    assert "no sheet 'x', but ['truth', 'model']" in cli("score", path, *both[:5], "x")[2]
    (other := tmp_path / "run.jsonl").write_text('{"id": "a"}')
    assert "--prediction-sheet does not apply" in cli("score", path, other, *both)[2]


@pytest.mark.parametrize(
    ("key", "metadata"),
    [
        ("pandas", "{"),
        ("pandas", "[1]"),
        ("pandas", '{"index_columns": [{"start": 0}]}'),
        ("pandas", '{"index_columns": [{"start": 0, "stop": 1, "step": 0}]}'),
        ("huggingface", b"\xff"),
        ("huggingface", '{"info": 3}'),
        ("huggingface", '{"info": {"features": {"tags": []}}}'),
        ("huggingface", '{"info": {"features": {"tags": {"_type": "ClassLabel", "names": 3}}}}'),
    ],
)
def test_odd_metadata_is_refused_by_name(cli, tmp_path, key, metadata):
    table = pa.table({"tags": [["B-A"]]}).replace_schema_metadata({key: metadata})
    pq.write_table(table, path := tmp_path / "odd.parquet")
    code, _, errors = cli("score", path, path)
    assert code == 2 and "odd.parquet: its metadata" in errors
