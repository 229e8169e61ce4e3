"""The numbers that people read in the report, on data small enough to work them out by hand."""

import json
import re

import pytest
from support import DATA, document
from symlink_metric.frontend import read_files


def write_lines(path, examples):
    path.write_text("\n".join(map(json.dumps, examples)))
    return path


def rows(output, title):
    """The cells of the table under that title in the terminal, without its header."""
    block = output.split(f"{title}\n")[1].split("\n\n")[0]
    return [re.split(r" {2,}", line.strip()) for line in block.splitlines()[2:]]


@pytest.fixture
def files(tmp_path):
    """Four gold entities. By falling confidence: wrong, right, right, right, mistyped, wrong."""
    gold = [(0, 1, "A"), (2, 3, "A"), (4, 5, "A"), (6, 7, "B")]
    predicted = [(8, 9, "A", 0.9), (0, 1, "A", 0.8), (2, 3, "A", 0.7), (4, 5, "A", 0.6)]
    predicted += [(6, 7, "A", 0.4), (10, 11, "A", 0.2)]
    entities = [dict(zip(("start", "end", "label", "score"), span)) for span in predicted]
    return (
        write_lines(tmp_path / "gold.jsonl", [{"entities": gold, "topic": "maths"}]),
        write_lines(tmp_path / "system.jsonl", [{"entities": entities}]),
    )


@pytest.fixture(params=[[], ["--percent"]], ids=["fractions", "percent"])
def scale(request):
    """Tables are in percent, whichever scale the scores have."""
    return request.param


def test_scores_labels_and_groups(cli, files, scale):
    output = cli("score", *files, "--report", *scale)[1]
    strict = ["Entities, strict", "50.00", "75.00", "60.00", "60.00 – 60.00"]
    assert rows(output, "Scores (%)")[0] == strict
    assert "Entities: 3 right, 3 false, 1 missed." in output
    assert rows(output, "Entities by label (%)") == [
        ["A", "50.00", "100.00", "66.67", "3", "6", "3", "3", "0"],
        ["B", "0.00", "0.00", "0.00", "0", "0", "1", "0", "1"],
    ]
    assert rows(output, "By topic (%)")[0][:3] == ["maths", "1", "60.00"]
    assert rows(cli("score", *files, *scale)[1], "Scores (%)")[0] == strict[:-1]


def test_the_best_threshold_has_the_highest_f1(cli, files, scale, tmp_path):
    output = cli("score", *files, "--report", "--html", tmp_path / "report.html", *scale)[1]
    assert rows(output, "Confidence thresholds")[:2] == [
        ["Entities, keep all", "0.2", "50.00", "75.00", "60.00", "2", "0", "1"],
        ["Entities, best F1", "0.6", "75.00", "75.00", "75.00", "1", "1", "0"],
    ]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r"best F1 at ([\d.]+)", page) == ["0.6", "0.6"]  # a mark on each chart


def test_a_comparison_shows_the_second_system_s_gain(cli, files, scale):
    output = cli("compare", *files, files[0], *scale)[1]
    strict = ["Entities, strict F1", "60.00 (60.00 – 60.00)", "100.00 (100.00 – 100.00)"]
    assert rows(output, "Comparison")[0] == [*strict, "+40.00", "1.000"]


def test_the_page_is_the_same_on_either_scale(metric):
    def page(percent):
        files = [DATA / "symlink" / name for name in ("gold.json", "predictions.json")]
        analysis = metric.analyze(**read_files(*files), percent=percent)
        # Tables that were looked at before the page is made are on the analysis's own scale.
        assert (analysis.by_label.f1.max() > 1) == (analysis.thresholds.f1.max() > 1) == percent
        html = analysis.to_html()
        labels = re.findall("<!-- (.*?) -->", html)  # where Matplotlib notes a chart's texts
        lines = re.findall(r'<path d="([^"]*)" clip-path', html)
        cells = re.findall(r"<(?:td|strong|small)\b[^>]*>([^<]+)", html)
        assert labels and lines and cells
        return labels, lines, cells

    assert page(percent=True) == page(percent=False)


@pytest.mark.parametrize("labels", [60, 61])
def test_a_table_says_when_it_is_cut(cli, tmp_path, labels):
    entities = [(n, n + 1, f"L{n:02}") for n in range(labels)]
    gold = write_lines(
        tmp_path / "gold.jsonl", [{"entities": entities}, {"entities": entities[1:]}]
    )
    output = cli("score", gold, gold, "--per-label")[1]
    shown = re.findall(r"^L\d\d", output, re.MULTILINE)
    assert len(shown) == 60
    is_cut = labels > 60
    assert ("L00" not in shown) == is_cut  # the rarest
    assert (f"The 60 most frequent of {labels} are shown." in output) == is_cut


def test_how_entity_errors_compound(cli, tmp_path, scale):
    entities = [(n, n + 1, "A") for n in range(5)]
    gold = document(entities, [(n, n + 1, "r") for n in range(4)])
    system = document(entities[:3], [(0, 1, "r")])  # these entities allow two of the relations
    files = write_lines(tmp_path / "g.jsonl", [gold]), write_lines(tmp_path / "s.jsonl", [system])
    output = cli("score", *files, "--report", *scale)[1]
    assert rows(output, "How entity errors compound (%)")[0] == ["75.00", "50.00", "25.00"]


def test_the_confusion_matrix_has_gold_in_its_rows_and_numbers_aligned(cli, files, tmp_path):
    output = cli("score", *files, "--report", "--html", tmp_path / "report.html")[1]
    assert rows(output, "Entities: confusion")[:3] == [
        ["A", "3", "·", "·"],
        ["B", "1", "·", "·"],
        ["(none)", "2", "·", "·"],
    ]
    matrix = (tmp_path / "report.html").read_text("utf-8").split("Entities: confusion")[1]
    assert re.search('<tr><td>A</td><td class="sl-number"><a [^>]*>3</a></td>', matrix)
