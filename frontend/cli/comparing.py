"""`symlink-metric compare`. It is imported only when it runs, as it needs pandas."""

import argparse

import pandas as pd

from ...engine.analysis.comparison import SystemComparison, compare_systems, runs_by_system
from ...engine.analysis.tables import Analysis
from ...engine.reading.containers import pandas_rows
from ...engine.report.change_tables import change_sentence, loss_tables
from ...engine.report.comparisons import (
    changes_by_system,
    compared_html,
    comparison_report,
    comparison_table,
    paper_table,
    verdicts,
)
from ...engine.report.markup import one_line
from ...engine.report.page import Report, page
from ...engine.report.paper import PAPER_FORMATS
from ..exports import to_csv, to_json
from ..typed_options import typed_list
from .checks import losses_of
from .in_and_out import (
    checked_options,
    described_inputs,
    gold_and_scorer,
    input_paths,
    open_inputs,
    prints_tables,
    write_output,
)
from .system_paths import SystemKey, run_title, system_paths
from .terminal import Progress, print_tables, say_what_was_read


def run_compare(arguments: argparse.Namespace, shortfalls: list[str]) -> None:

    (gold_files, *systems), progress = open_inputs(arguments)
    gold, scorer = gold_and_scorer(arguments, gold_files, has_both=False)
    runs, read = {}, []
    for key, files in zip(system_paths(arguments.predictions), systems):
        progress(f"Scoring {run_title(key)}")
        runs[key] = analysis = Analysis(gold.predictions(files), gold.rows, scorer)
        reading = analysis.reading
        read = read or [f"Gold: {reading.references}"]
        read.append(f"{run_title(key)}: {reading.predictions}. Paired by: {reading.paired_by}")
    if margins := arguments.fail_if_worse:
        checked = checked_options(arguments, margins)
        scores = {
            name: [runs[key].scores_under(**checked) for key in keys]
            for name, keys in runs_by_system(runs).items()
        }
        shortfalls += losses_of(scores, margins, bool(arguments.percent))
    changes = {}
    if arguments.changes or arguments.html or prints_tables(arguments):
        progress("Finding what changed")
        changes = changes_by_system(runs)
    if arguments.changes:
        _write_changes(arguments.changes, changes)
    draws = (arguments.resamples, arguments.seed, progress, typed_list(",".join(arguments.scores)))
    if arguments.html or arguments.markdown or arguments.latex or not arguments.json:
        shown = {key: analysis.as_percent() for key, analysis in runs.items()}
        comparison = compare_systems(shown, *draws)
        _write_comparison(arguments, comparison, shown, changes, progress)
        if prints_tables(arguments):
            for sentence in verdicts(comparison):
                print(one_line(sentence), end="\n\n")
            print_tables([comparison_table(comparison)], [*read, comparison.scorer.signature])
            _print_changes(comparison, changes)
    if not prints_tables(arguments):
        say_what_was_read(read)
    if arguments.json:
        write_output("-", to_json(pandas_rows(compare_systems(runs, *draws).frame())))


def _write_changes(path: str, changes: dict[str, pd.DataFrame]) -> None:

    if not changes:
        raise ValueError("--changes needs a second system to hold against the first.")
    frame = pd.concat([own.assign(system=name) for name, own in changes.items()])
    write_output(path, to_csv(frame.astype({"system": object})))


def _print_changes(comparison: SystemComparison, changes: dict[str, pd.DataFrame]) -> None:

    for name, own in changes.items():
        print(f"\n{one_line(change_sentence(own, comparison.systems[0].name, name))}")
        print_tables(loss_tables(own, comparison.scorer.task), [])


def _write_comparison(
    arguments: argparse.Namespace,
    comparison: SystemComparison,
    runs: dict[SystemKey, Analysis],
    changes: dict[str, pd.DataFrame],
    progress: Progress,
) -> None:

    if arguments.html:
        reports = []
        for (key, analysis), given in zip(runs.items(), input_paths(arguments)[1:]):
            progress(f"Making the report of {run_title(key)}")
            inputs = described_inputs(analysis.reading, arguments.gold, given)
            reports.append((run_title(key), Report(analysis, arguments.group_by, inputs)))
        whole = comparison_report(compared_html(comparison, changes), reports)
        write_output(arguments.html, page(whole))
    for format, render in PAPER_FORMATS.items():
        if path := getattr(arguments, format):
            write_output(path, render(paper_table(comparison)))
