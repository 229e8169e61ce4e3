"""A comparison of systems in percent, as sentences and tables of text."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..analysis.changes import changes_between
from ..analysis.comparison import ComparedSystem, SystemComparison, runs_by_system
from ..analysis.tables import Analysis
from ..errors import number_of
from ..scores import is_better_lower
from .change_tables import change_sentence, change_table, loss_tables
from .markup import Html, element, join
from .page import Report, table_html
from .score_tables import Table, figure, headline_keys, interval, score_title, titles_of

SIGNIFICANCE_LEVEL = 0.05
_NO_DIFFERENCE = 1e-9  # in points; less is rounding


def changes_by_system(runs: Mapping[Any, Analysis]) -> dict[Any, pd.DataFrame]:
    """What each later system changed. Of several runs, the first stands for its system."""
    first, *later = ((name, runs[keys[0]]) for name, keys in runs_by_system(runs).items())
    return {name: changes_between(first[1], analysis) for name, analysis in later}


def compared_html(comparison: SystemComparison, changes: Mapping[Any, pd.DataFrame]) -> Html:
    """The verdict, the table behind it, and what each later system changed."""
    parts, task = (
        [verdict_html(comparison), table_html(comparison_table(comparison))],
        comparison.scorer.task,
    )
    for name, own in changes.items():
        sentence = change_sentence(own, comparison.systems[0].name, name)
        lead = element("p", sentence, class_="sl-quote")
        parts += [
            table_html(change_table(own, task), lead),
            *map(table_html, loss_tables(own, task)),
        ]
    return join(parts)


def comparison_report(comparison: Html, reports: Iterable[tuple[str, Report]]) -> Html:
    """The comparison, and then each system's whole report under its name."""
    own = (join([element("h2", name), report.whole()]) for name, report in reports)
    return join([comparison, *own])


def verdict_html(comparison: SystemComparison) -> Html:
    return join(
        element("p", element("b", text), class_="sl-quote") for text in verdicts(comparison)
    )


def verdicts(comparison: SystemComparison) -> list[str]:
    """For each system after the first: how far it is from that, and whether it could be chance."""
    first, *later = comparison.systems
    primary, title = next(iter(_shown_scores(comparison).items()))
    sentences = []
    for system in later:
        names = [_name_with_runs(comparison, side) for side in (system, first)]
        ours, theirs = (figure(side.summary.mean[primary]) for side in (system, first))
        gap = system.difference[primary]
        if abs(gap) < _NO_DIFFERENCE:
            size = f"{names[0]} and {names[1]} both score {ours}"
        else:
            direction = (
                "better" if (gap > 0) != is_better_lower(comparison.keys[primary]) else "worse"
            )
            points = figure(abs(gap)) if abs(gap) >= 0.005 else "less than 0.01"
            size = f"{names[0]} is {points} points {direction} than {names[1]}"
            size += f", {ours} against {theirs}"
        sentences.append(f"{title}: {size}. {_chance(comparison, system, primary)}")
    return sentences


def _chance(comparison: SystemComparison, system: ComparedSystem, primary: int) -> str:
    first, *later = comparison.systems
    p_value, p_text = system.p_value[primary], _p_text(system.p_value[primary])
    p = f"p < {p_text[1:]}" if p_text.startswith("<") else f"p = {p_text}"
    if abs(system.difference[primary]) < _NO_DIFFERENCE:
        return f"There is no difference to test ({p})."
    if p_value < SIGNIFICANCE_LEVEL:
        finding = f"That is unlikely to be chance ({p})."
    elif system.lowest_p[primary] < SIGNIFICANCE_LEVEL:
        finding = f"That could be chance ({p})."
    elif not system.is_exact and len(later) / (comparison.resamples + 1) >= SIGNIFICANCE_LEVEL:
        return f"There are too few resamples for any result to be significant ({p})."
    else:
        return (
            "The sample is too small to tell: they differ on too few examples for any result to "
            f"be significant ({p})."
        )
    fewer, more = sorted((first, system), key=lambda side: side.summary.runs)
    if fewer.summary.runs == 1 < more.summary.runs:
        return f"{finding} The test takes {fewer.name} to vary between runs as {more.name} does."
    if more.summary.runs == 1 and comparison.names_runs:
        return f"{finding} With one run each, another seed could change this."
    if fewer.summary.runs == 2 and p_value >= SIGNIFICANCE_LEVEL:
        return f"{finding} Two runs can show only a very large difference."
    return finding


def comparison_table(comparison: SystemComparison) -> Table:
    """A row for each score, with the systems side by side."""
    first, *later = comparison.systems
    header = ["Score", _name_with_runs(comparison, first)]
    for system in later:
        header += [_name_with_runs(comparison, system), "Difference", "p"]
    rows = []
    for score, title in _shown_scores(comparison).items():
        cells = [title]
        for system in comparison.systems:
            cells.append(f"{_mean_text(system, score)} ({_interval_text(system, score)})")
            if system is not first:
                cells += _test_cells(system, score, is_primary=not rows)
        rows.append(cells)
    return Table("Comparison", header, rows, 1, _method_note(comparison))


def paper_table(comparison: SystemComparison) -> Table:
    """A row for each system: the primary score with its test, and the next headline scores."""
    task, titles = comparison.scorer.task, _shown_scores(comparison)
    headline = headline_keys(task, dict.fromkeys(comparison.keys, 0.0))[:3]  # what a page holds
    primary = next(iter(titles))
    columns = titles if comparison.are_keys_chosen else map(comparison.keys.index, headline)
    others = [score for score in columns if score != primary]
    header = ["System", "Runs", titles[primary], "95% interval", "Difference", "p"]
    header += [titles[score] for score in others]
    rows = []
    for system in comparison.systems:
        cells = [str(system.name), str(system.summary.runs)]
        cells += [_mean_text(system, primary), _interval_text(system, primary)]
        cells += _test_cells(system, primary, is_primary=True) if rows else ["", ""]
        rows.append(cells + [_mean_text(system, score) for score in others])
    if not comparison.names_runs:
        for cells in (header, *rows):
            del cells[1]
    note = " ".join([_method_note(comparison), *verdicts(comparison)])
    return Table("Comparison", header, rows, 1, note)


def _shown_scores(comparison: SystemComparison) -> dict[int, str]:
    """The titles of the scores by their place in `keys`, with the primary one first."""
    task, keys = comparison.scorer.task, comparison.keys
    shown = keys
    if not comparison.are_keys_chosen:
        overall = [*headline_keys(task, dict.fromkeys(keys, 0.0))[:1], *titles_of(task)]
        with_labels = {key.partition("/")[0] for key in keys if "/" in key}
        stem = next((f"{key}/" for key in overall if key in with_labels), "/")
        shown = [key for key in overall if key in keys] + [k for k in keys if k.startswith(stem)]
    places = {key: place for place, key in enumerate(keys)}
    return {places[key]: score_title(task, key) for key in shown}


def _name_with_runs(comparison: SystemComparison, system: ComparedSystem) -> str:
    if not comparison.names_runs:
        return str(system.name)
    return f"{system.name} ({number_of(system.summary.runs, 'run')})"


def _mean_text(system: ComparedSystem, score: int) -> str:
    mean = figure(system.summary.mean[score])
    return mean if system.summary.runs == 1 else f"{mean} ± {figure(system.summary.sd[score])}"


def _interval_text(system: ComparedSystem, score: int) -> str:
    return interval({"low": system.low[score], "high": system.high[score]})


def _test_cells(system: ComparedSystem, score: int, is_primary: bool) -> list[str]:
    """Only the primary score is marked: a star elsewhere would read as a win for the worse side."""
    p_value = system.p_value[score]
    mark = "*" if is_primary and p_value < SIGNIFICANCE_LEVEL else ""
    return [f"{system.difference[score]:+.2f}".replace("-0.00", "+0.00"), _p_text(p_value) + mark]


def _p_text(p_value: float) -> str:
    """Three decimals, unless rounding would reach 0 or cross the level of significance."""
    if p_value < 0.001:
        return "<0.001"
    if p_value < SIGNIFICANCE_LEVEL <= float(f"{p_value:.3f}"):
        return f"<{SIGNIFICANCE_LEVEL}"
    return f"{p_value:.3f}"


def _method_note(comparison: SystemComparison) -> str:
    if any(system.summary.runs > 1 for system in comparison.systems):
        method = (
            "Percent: mean ± standard deviation over runs. The 95% intervals and p allow for both "
            "examples and runs; a single run's interval covers only examples. p is against"
        )
    else:
        method = "Percent, with 95% bootstrap intervals. p is from a paired randomization test with"
    corrected = ", Holm-corrected over systems" if len(comparison.systems) > 2 else ""
    title = next(iter(_shown_scores(comparison).values()))
    return (
        f"{method} the first system{corrected}. * marks p below {SIGNIFICANCE_LEVEL}, for better "
        f"or worse, on the primary score only ({title})."
    )
