"""Several systems on one gold, each tested against the first. A system has one run or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Array
from ..errors import InputError
from ..reading.containers import reusable
from ..reading.values import id_text
from ..scorer import Scorer
from ..scores import Result
from .ledger import Ledger
from .resampling import SwapTest, bootstrap, check_resamples, holm, swap_test
from .runs import RunSummary, p_values_over_runs
from .tables import Analysis


@dataclass
class ComparedSystem:
    """One system's results. Each array has a value for each of the comparison's `keys`."""

    name: Any
    summary: RunSummary
    low: Array
    high: Array
    difference: Array  # from the first system
    p_value: Array  # Holm-corrected; NaN for the first system
    lowest_p: Array  # what `p_value` would be at best, on the examples where the two differ
    is_exact: bool  # whether every swap of those examples was tried


@dataclass
class SystemComparison:
    """What the frame, the tables and the sentences of a comparison are made from."""

    scorer: Scorer
    keys: list[str]  # the scores that all runs have
    systems: list[ComparedSystem]
    resamples: int
    names_runs: bool  # whether any system was given as (name, run)
    are_keys_chosen: bool  # by the user, who put the primary one first

    def frame(self) -> pd.DataFrame:
        """A row for each system and score."""
        tables = []
        for system in self.systems:
            columns = {"system": system.name, "score": self.keys, "value": system.summary.mean}
            if self.names_runs:
                columns |= {"sd": system.summary.sd, "runs": system.summary.runs}
            columns |= {"low": system.low, "high": system.high}
            columns |= {"difference": system.difference, "p_value": system.p_value}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)


def analyze_systems(predictions: Any, references: Any, scorer: Scorer) -> dict[Any, Analysis]:
    """An analysis for each entry of a mapping from a name, or a name and a run, to examples."""
    if not isinstance(predictions, Mapping) or not predictions:
        raise ValueError('predictions must map each system\'s name to its examples: {"a": [...]}.')
    references = reusable(references)
    systems = {}
    for name, examples in predictions.items():
        try:
            systems[name] = Analysis(examples, references, scorer)
        except InputError as error:
            raise InputError(f"System {name!r}: {error}", error.side, error.position) from None
    return systems


def compare_systems(
    analyses: Mapping[Any, Analysis],
    resamples: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
    chosen: Sequence[str] = (),
) -> SystemComparison:
    """Test each system against the first. Keys such as `("bert", 1)` are runs of one system.

    `chosen` has the scores to compare. Without it, those are all rates that every system has.
    """
    check_resamples(resamples)
    first, *later = analyses.values()
    scorer = first.scorer
    if scorer.options.only_shared and any(_scored(other) != _scored(first) for other in later):
        raise ValueError(
            "With only_shared, the systems have different examples, so they cannot be compared. "
            "Keep in the references only the ids that all systems have."
        )
    scores = {run: analysis.scores for run, analysis in analyses.items()}
    if any("/" in key for key in chosen):
        scores = {run: own.scores_under(per_label=True) for run, own in analyses.items()}
    keys = _compared_keys(list(scores.values()), chosen)
    ledger_of, runs_of = _ledgers_in_step(analyses), runs_by_system(analyses)
    ledgers = [[ledger_of[run] for run in runs] for runs in runs_of.values()]

    summaries: list[RunSummary] = []
    tests: list[SwapTest] = []
    for (name, runs), own in zip(runs_of.items(), ledgers):
        progress(f"Resampling {name}")
        values = np.array([[scores[run][key] for key in keys] for run in runs])
        summary = RunSummary.of(values, bootstrap(own, keys, scorer, resamples, seed))
        if summaries:
            test = swap_test(ledgers[0], own, keys, scorer, resamples, seed)
            if max(summary.runs, summaries[0].runs) > 1:
                # The swaps stay as a floor, since a bootstrap of few examples is too sure.
                over_runs = p_values_over_runs(summaries[0], summary, seed)
                test.p_values = np.maximum(test.p_values, over_runs)
            tests.append(test)
        summaries.append(summary)

    untested = np.full(len(keys), np.nan)
    results = [SwapTest(untested, untested, True), *_corrected(tests)]
    perfect = 100 if scorer.options.percent else 1
    systems = []
    for name, summary, test in zip(runs_of, summaries, results):
        low, high = summary.interval(seed).clip(0, perfect)
        difference = summary.mean - summaries[0].mean
        tested = (test.p_values, test.lowest, test.is_exact)
        systems.append(ComparedSystem(name, summary, low, high, difference, *tested))
    names_runs = any(isinstance(key, tuple) for key in analyses)
    return SystemComparison(scorer, keys, systems, resamples, names_runs, bool(chosen))


def _compared_keys(scores: Sequence[Result], chosen: Sequence[str]) -> list[str]:
    rates = [key for key, value in scores[0].items() if type(value) is float]
    shared = [key for key in rates if all(key in own for own in scores)]
    if not shared:
        raise ValueError("The systems have no score in common. Check that they do the same task.")
    if unknown := [key for key in chosen if key not in shared]:
        overall = ", ".join(key for key in shared if "/" not in key)
        raise ValueError(
            f"{unknown[0]!r} is no rate that all systems have. Choose from {overall}, or a "
            "label's score as per_label prints it."
        )
    return list(dict.fromkeys(chosen)) or shared


def _scored(analysis: Analysis) -> tuple[list[Any], list[float]]:
    """The ids, and the numbers of gold items, which fall if an unanswered example is left out."""
    scores, subjects = analysis.scores, analysis.scorer.task.subjects
    gold = [scores.get(f"{name}_tp", 0) + scores.get(f"{name}_fn", 0) for name in subjects]
    return analysis.ids, gold


def runs_by_system(analyses: Mapping[Any, Analysis]) -> dict[Any, list[Any]]:
    runs: dict[Any, list[Any]] = {}
    for key in analyses:
        name = key
        if isinstance(key, tuple):
            if len(key) != 2 or isinstance(key[0], tuple):
                raise ValueError(f'A run\'s key is (name, seed), such as ("bert", 1), not {key!r}.')
            name = key[0]
            if name in analyses:
                raise ValueError(f"{name!r} is given alone and as {key!r}. Give each run a seed.")
        runs.setdefault(name, []).append(key)
    return runs


def _ledgers_in_step(analyses: Mapping[Any, Analysis]) -> dict[Any, Ledger]:
    """Ledgers in which a column stands for the same example.

    A gold table of items has no row for an empty document. Such a document follows the gold's own
    in the systems that found something there, and is empty in the others.
    """
    by_id = [ids for analysis in analyses.values() if (ids := analysis.paired_ids) is not None]
    if len(set(map(len, analyses.values()))) == 1 and all(ids == by_id[0] for ids in by_id):
        return {key: analysis.ledger for key, analysis in analyses.items()}
    every_id = dict.fromkeys(id_text(key) for ids in by_id for key in ids)
    column_of = {key: column for column, key in enumerate(every_id)}
    ledgers = {}
    for key, analysis in analyses.items():
        own = columns = np.arange(len(analysis))
        if analysis.paired_ids is not None:
            columns = [column_of[id_text(key)] for key in analysis.paired_ids]
        moves = sparse.csc_matrix((np.ones(len(own)), (own, columns)), (len(own), len(column_of)))
        ledgers[key] = replace(analysis.ledger, matrix=(analysis.ledger.matrix @ moves).tocsc())
    return ledgers


def _corrected(tests: list[SwapTest]) -> list[SwapTest]:
    """Holm's correction, also of each test's lowest p-value with the others as they are."""
    p_values = np.array([test.p_values for test in tests])
    corrected = []
    for row, test in enumerate(tests):
        at_best = p_values.copy()
        at_best[row] = test.lowest
        corrected.append(SwapTest(holm(p_values)[row], holm(at_best)[row], test.is_exact))
    return corrected
