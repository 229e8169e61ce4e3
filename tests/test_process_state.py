"""Scoring changes nothing that the rest of a program shares."""

import csv
import gc

from symlink_metric.frontend import read_files


def test_a_long_cell_is_read_without_raising_the_program_s_limit(records, tmp_path):
    limit, path = csv.field_size_limit(), tmp_path / "records.csv"
    path.write_text(f"name,note\nAnn,{'x' * 2 * limit}\n")
    assert records.compute(**read_files(path, path, config="records"))["field_f1"] == 1
    assert csv.field_size_limit() == limit < 10**6


def test_the_collector_keeps_running(metric):
    states = set()

    def normalize(text):
        states.add(gc.isenabled())
        return text

    for call in (metric.compute, metric.analyze):
        call(predictions=[[("a", "r", "b")]], references=[[("a", "r", "b")]], normalize=normalize)
    assert states == {True}
