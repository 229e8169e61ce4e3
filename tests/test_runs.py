"""Systems with several runs: their means, intervals and tests, and the tables for a paper."""

import json
import random
import runpy
import shutil
import statistics
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import DATA, ROOT, crowded_pair
from symlink_metric.engine.tasks.table import TASKS

from symlink_metric import SymlinkMetric

GOLD, FIRST, SECOND = (
    DATA / "symlink" / f"{name}.json" for name in ("gold", "predictions", "second")
)
SPANS = [(n, n + 1, "A") for n in range(50)]


def recall_rows(metric, **found):
    """Runs that find so many of the 50 entities of every example, so that only seeds matter."""
    systems = {
        (name, seed): [SPANS[:count]] * 30
        for name, counts in found.items()
        for seed, count in enumerate(counts)
    }
    table = metric.compare(predictions=systems, references=[SPANS] * 30, resamples=10_000)
    return table[table.score == "entity_strict_recall"].set_index("system")


def test_a_system_s_row_has_the_mean_and_deviation_of_its_runs(metric):
    generator = random.Random(1)
    first, gold = crowded_pair(generator, 30)
    runs = [gold[:n] + first[n:] for n in (3, 9, 20)]
    systems = {("b", 7): runs[0], "a": first, ("b", "x"): runs[1], ("b", 1): runs[2]}
    table = metric.compare(predictions=systems, references=gold)
    assert list(table.columns[:5]) == ["system", "score", "value", "sd", "runs"]
    several, single = table[table.score == "relation_macro_f1"].itertuples()
    values = [metric.compute(predictions=run, references=gold)["relation_macro_f1"] for run in runs]
    assert (several.system, several.runs, single.system, single.runs) == ("b", 3, "a", 1)
    assert several.value == pytest.approx(statistics.mean(values))
    assert several.sd == pytest.approx(statistics.stdev(values)) and np.isnan(single.sd)
    assert single.difference == pytest.approx(single.value - several.value)
    alone = metric.analyze(predictions=first, references=gold).intervals().loc["relation_macro_f1"]
    assert (single.low, single.high) == pytest.approx((alone.low, alone.high))
    assert table.low.min() >= 0 and table.high.max() <= 1


def test_where_only_seeds_matter_the_answers_are_student_s(metric):
    counts = np.array([24, 25, 27, 28])
    rows = recall_rows(metric, several=counts, fixed=[23, 23])
    expected = stats.ttest_1samp(counts / 50, 23 / 50)
    assert rows.p_value["fixed"] == pytest.approx(expected.pvalue, abs=0.001)
    interval = rows.loc["several", ["low", "high"]].tolist()
    assert interval == pytest.approx(list(expected.confidence_interval()), abs=0.001)


@pytest.mark.parametrize("order", [1, -1])
def test_a_single_run_is_taken_to_vary_as_the_other_system_does(metric, order):
    found = {"several": [24, 25, 27, 28], "single": [32]}
    rows = recall_rows(metric, **dict(list(found.items())[::order]))
    assert rows.p_value.iloc[1] == pytest.approx(stats.ttest_ind(*found.values()).pvalue, abs=0.001)


def test_runs_that_agree_are_no_more_evidence_than_one(metric):
    gold = [SPANS[:1]] * 4
    plain = {"a": [[]] * 4, "b": gold}
    repeated = {(name, seed): plain[name] for name, n in (("a", 2), ("b", 5)) for seed in range(n)}
    pd.testing.assert_frame_equal(
        metric.compare(predictions=repeated, references=gold).drop(columns=["sd", "runs"]),
        metric.compare(predictions=plain, references=gold),
    )


def test_simulated_seeds_rarely_pass_for_a_better_system():
    simulation = runpy.run_path(str(ROOT / "benchmarks" / "seeds.py"))
    simulate, tagger, metric = simulation["simulate"], simulation["Tagger"], SymlinkMetric()
    false_positives, coverage = simulate(metric, (tagger(80, 6), tagger(80, 3)), (3, 3), 100, 100)
    assert false_positives <= 0.06 and coverage >= 0.93
    # Without an effect of the seed, the test must still find a real gain.
    assert simulate(metric, (tagger(80, 0), tagger(86, 0)), (5, 5), 30, 100)[0] >= 0.7


@pytest.mark.parametrize(
    ("keys", "message"),
    [([("a", "large", 1)], r"key is \(name, seed\)"), (["a", ("a", 1)], "given alone and as")],
)
def test_keys_that_are_no_runs_are_refused(metric, keys, message):
    with pytest.raises(ValueError, match=message):
        metric.compare(predictions=dict.fromkeys(keys, [SPANS]), references=[SPANS])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "lr=0.1,b=8.json", "x,y"):
        shutil.copy(FIRST, name)
    shutil.copy(SECOND, "b")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "systems"),
    [
        (["one=a,b", "b"], {"one": 2, "b": 1}),
        (["one=a", "two=b", "one=b"], {"one": 2, "two": 1}),
        (["lr=0.1,b=8.json", "x,y"], {"lr=0.1,b=8": 1, "x,y": 1}),
        (["one=x,y,lr=0.1,b=8.json,b"], {"one": 3}),
        (["lr=3e-5=a,b"], {"lr=3e-5": 2}),
        (["a=b", "./a"], {"a": 1, "./a": 1}),
    ],
)
def test_runs_on_the_command_line(cli, folder, arguments, systems):
    rows = json.loads(cli("compare", GOLD, *arguments, "--json")[1])
    assert {row["system"]: row.get("runs", 1) for row in rows} == systems


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["one=a,nowhere"], "nowhere: cannot be read"),
        (["one=nowhere"], "nor is there nowhere"),
        (["one=a,./a"], "given twice"),
        (["one=a,", "b"], "without spaces"),
        (["=a"], "lacks a name"),
        (["one=a,b", "--latex", "b"], "not overwritten"),
    ],
)
def test_mistakes_in_a_list_of_runs(cli, folder, arguments, message):
    code, output, errors = cli("compare", GOLD, *arguments)
    assert (code, output) == (2, "") and message in errors


def test_a_paper_s_table_has_a_row_for_each_system(cli, folder):
    lines = cli("compare", GOLD, "one=a,b", "b", "--markdown")[1].splitlines()
    header, _, one, single = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines[:4]
    )
    assert header[:6] == [
        "System",
        "Runs",
        "Relations, strict F1",
        "95% interval",
        "Difference",
        "p",
    ]
    assert one[:3] == ["one", "2", "78.48 ± 17.90"]  # of 65.82 and 91.14
    assert single[:3] == ["b", "1", "91.14"] and single[4] == "+12.66"
    assert "takes b to vary between runs as one does" in lines[-1]


def test_the_latex_compiles_with_awkward_names(cli, folder):
    names = ["[a]_b&c%d$e#f", "*{g}~^\\input{h}", "i\nj <k>|--l!`é"]
    output = cli("compare", GOLD, *(f"{name}=a,b" for name in names), "--latex")[1]
    comment, table = output.split(r"\begingroup")
    assert all(line.startswith("%") for line in comment.splitlines())
    assert r"{*}\{g\}\textasciitilde{}\textasciicircum{}\textbackslash{}input\{h\} & 2" in table
    if shutil.which("pdflatex"):
        caption = comment.splitlines()[1].lstrip("% ")
        (folder / "paper.tex").write_text(
            r"\documentclass{article}\usepackage{booktabs}\begin{document}\begin{table}"
            f"\n{output}\\caption{{{caption}}}\\end{{table}}\\end{{document}}",
            "utf-8",
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("config", TASKS)
def test_every_task_compares_runs(cli, config):
    folder = DATA / config.replace("default", "tags")
    gold, first = (next(folder.glob(f"{name}.*")) for name in ("gold", "predictions"))
    flags = [] if config == "default" else [f"--{config}"]
    values = [json.loads(cli("score", gold, run, "--json", *flags)[1]) for run in (first, gold)]
    key = next(key for key in TASKS[config].headline if key in values[0])
    mean = 100 * statistics.mean(scores[key] for scores in values)
    line = cli("compare", gold, first, f"both={first},{gold}", *flags)[1].splitlines()[0]
    assert f"better than predictions (1 run), {mean:.2f} against {100 * values[0][key]:.2f}" in line
