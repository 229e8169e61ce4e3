"""`symlink-metric score`."""

import argparse

from ...engine.errors import number_of
from ...engine.report.score_tables import score_tables
from ..exports import to_csv, to_json
from .checks import shortfalls_of
from .in_and_out import (
    checked_options,
    described_inputs,
    gold_and_scorer,
    input_paths,
    open_inputs,
    prints_tables,
    write_output,
)
from .terminal import print_tables, say_what_was_read


def run_score(arguments: argparse.Namespace, shortfalls: list[str]) -> None:
    (gold_files, *systems), progress = open_inputs(arguments)
    progress("Reading")
    gold, scorer = gold_and_scorer(arguments, gold_files, has_both=not systems)
    predictions = gold.predictions(next(iter(systems), None))
    progress(f"Scoring {number_of(len(gold.rows), 'row')}")
    in_full = arguments.report or arguments.group_by
    is_percent = bool(arguments.percent)
    checked = checked_options(arguments, arguments.fail_under)
    if (
        in_full
        or arguments.html
        or arguments.errors
        or (scorer.options.per_label and not arguments.json)
    ):
        from ...engine.analysis.tables import Analysis
        from ...engine.report.page import Report, page
        from ...engine.report.text_tables import label_tables

        analysis = Analysis(predictions, gold.rows, scorer)
        scores, reading = analysis.scores, analysis.reading
        if arguments.fail_under:
            shortfalls += shortfalls_of(
                analysis.scores_under(**checked), arguments.fail_under, is_percent
            )
        tables = score_tables(scorer.task, scores)
        tables += label_tables(analysis) if scorer.options.per_label else []
        if in_full or arguments.html:
            progress("Making the report")
            report = Report(
                analysis, arguments.group_by, described_inputs(reading, *input_paths(arguments))
            )
            tables = report.tables() if in_full else tables
            if arguments.html:
                write_output(arguments.html, page(report.whole()))
        if arguments.errors:
            write_output(arguments.errors, to_csv(analysis.errors))
    else:  # which spares the import of pandas, the larger part of a small run
        counts = scorer.count(predictions, gold.rows)
        scores, reading = scorer.result(counts), scorer.reading(counts)
        if arguments.fail_under:
            shortfalls += shortfalls_of(
                scorer.updated(checked).flat_scores(counts), arguments.fail_under, is_percent
            )
        tables = score_tables(scorer.task, scores)
    read = [f"{title}: {line}" for title, line in reading.lines().items()]
    if arguments.json:
        write_output("-", to_json(scores))
    if prints_tables(arguments):
        print_tables(tables, [*read, scorer.signature])
    else:
        say_what_was_read(read)
