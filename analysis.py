"""Why a score is what it is: tables that come from the pairing that gave it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .arrays import encode, objects
from .collection import Documents
from .containers import chunk, sliceable
from .counts import is_by_text, total
from .documents import Wanted
from .items import plain
from .judging import Judgement
from .options import Options
from .outcomes import document_outcomes, record_outcomes
from .places import InputError
from .record_collection import Records
from .report import Report, page, styled
from .report_tables import NOTHING
from .resampling import (
    Ledger,
    bootstrap,
    build_ledger,
    check_resamples,
    holm,
    randomization_p_values,
)
from .scores import STRICT, result, task_scores, tasks, used_labels
from .thresholds import threshold_table


class Analysis:
    """The result of `metric.analyze`. Each table is a pandas frame, made when first asked for."""

    def __init__(self, predictions: Any, references: Any, options: Options) -> None:
        self.options = options
        self.signature = options.signature
        self._judgements: list[Judgement] = []
        if options.config == "records":
            self._examples = examples = Records()
            aligned = examples.add(predictions, references, options)
            self._verdicts = examples.judge(options)
            labels, self._tallies = self._verdicts.labels, [(0, self._verdicts.tallies)]
            self.ids = examples.ids
        else:
            wanted = Wanted(scores=True, texts=True, sources=True, display_only=not options.match)
            self._examples = examples = Documents(wanted)
            aligned = examples.add(predictions, references, options)
            labels, judgements = examples.judge(options)
            self._judgements = list(judgements)
            self._tallies = [(part.batch.first, part.tallies) for part in self._judgements]
            self.ids = [key for part in self._judgements for key in part.batch.ids]
        self._references = aligned.references
        self._counts = total(labels, (tallies for _, tallies in self._tallies), examples.seen)
        self.scores = result(self._counts, options)
        self.tasks = tasks(self._counts, options)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Analysis of {len(self)} examples: {self.signature}>"

    def to_html(self, group_by: str | None = None) -> str:
        """The whole report as one page that loads nothing from the network."""
        return page(Report(self, group_by).whole())

    def _repr_html_(self) -> str:
        return styled(Report(self).whole())

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The rows of `errors`, and a row of kind `correct` for each right answer."""
        ids = objects(self.ids)
        if isinstance(self._examples, Records):
            return record_outcomes(self._verdicts, ids)
        by_text = is_by_text(self._counts.seen, self.options)
        labels, phrases = self._counts.labels, self._examples.phrases()
        return document_outcomes(self._judgements, labels, phrases, by_text, ids)

    @cached_property
    def errors(self) -> pd.DataFrame:
        return self.outcomes.loc[self.outcomes["kind"] != "correct"].reset_index(drop=True)

    @cached_property
    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None."""
        found = [source for part in self._judgements for source in part.batch.gold.sources]
        return found or [None] * len(self)

    @cached_property
    def by_label(self) -> pd.DataFrame:
        """The strict scores of each label, or of each field's path."""
        tables = []
        for task in self.tasks:
            scores = task_scores(self._counts, task, self.options, by_label=True)
            columns = {"label": objects(self._counts.labels)}
            for name in ("precision", "recall", "f1", "accuracy"):
                if f"{STRICT[task]}_{name}" in scores:
                    columns[name] = scores[f"{STRICT[task]}_{name}"]
            for name, count in (("correct",) * 2, ("predicted",) * 2, ("support", "gold")):
                columns[name] = self._counts[f"{task}_{count}"].astype(np.int64)
            used = used_labels(self._counts, task)
            tables.append(pd.DataFrame({"task": task} | {k: v[used] for k, v in columns.items()}))
        return pd.concat(tables, ignore_index=True)

    def by_group(self, key: str) -> pd.DataFrame:
        """The scores for each value of a reference's field, such as `topic`."""
        values = self.field(key)
        if all(value is None for value in values):
            raise ValueError(f"No reference has a field {key!r} to group by.")
        if any(isinstance(value, (dict, list)) for value in values):
            raise ValueError(f"Cannot group by {key!r}: its values must be strings or numbers.")
        codes, groups = encode([NOTHING if value is None else value for value in values])
        members = sparse.csc_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        sums = (self._ledger.matrix @ members).tocsc()
        parts = [
            self._ledger.scores(sums[:, block].toarray().astype(np.int64), self.options)
            for block in self._ledger.blocks(len(groups), 1)
        ]
        table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        table.insert(0, "examples", np.bincount(codes))
        table.index = pd.Index(groups, name=key)
        return table.iloc[sorted(range(len(groups)), key=lambda row: _sortable(groups[row]))]

    def field(self, key: str) -> list[Any]:
        """Each reference's value for a field, or None."""
        examples = self._examples
        references = examples.gold if isinstance(examples, Records) else self._references
        references = chunk(references, 0, len(self))
        return [plain(r.get(key)) if isinstance(r, Mapping) else None for r in references]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each gold label was paired with each predicted label, or with nothing."""
        rows: pd.DataFrame = self.outcomes.loc[:, ["task", "gold_label", "predicted_label"]]
        rows = rows.set_axis(["task", "gold", "predicted"], axis=1)
        rows = rows.dropna(subset=["gold", "predicted"], how="all").fillna(NOTHING)
        return rows.value_counts().sort_index().rename("count").reset_index()

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """The strict scores at each confidence that a prediction has. `threshold=` is set aside."""
        judgements = self._judgements
        if self.options.threshold is not None and isinstance(self._examples, Documents):
            judgements = list(self._examples.judge(replace(self.options, threshold=None))[1])
        return threshold_table(judgements, self.options.percent)

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> pd.DataFrame:
        """Percentile bootstrap intervals over examples, indexed by score."""
        check_resamples(resamples)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        keys = self._rates()
        draws = bootstrap(self._ledger, keys, self.options, resamples, seed)
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1)
        columns = {"value": [self.scores[key] for key in keys], "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(keys, name="score"))

    def _rates(self) -> list[str]:
        return [k for k, value in self.scores.items() if type(value) is float and "/" not in k]

    @cached_property
    def _ledger(self) -> Ledger:
        return build_ledger(self._counts, self._tallies, len(self))


def _sortable(group: Any) -> tuple[bool, Any]:
    is_number = isinstance(group, (int, float))
    return not is_number, group if is_number else str(group)


def analyze_systems(predictions: Any, references: Any, options: Options) -> dict[Any, Analysis]:
    if not isinstance(predictions, Mapping) or not predictions:
        raise ValueError('predictions must map each system\'s name to its examples: {"a": [...]}.')
    if not isinstance(references, Mapping):
        references = sliceable(references, options.config == "records")  # may be read only once
    systems = {}
    for name, examples in predictions.items():
        try:
            systems[name] = Analysis(examples, references, options)
        except InputError as error:
            raise InputError(f"System {name!r}: {error}", error.side, error.position) from None
    return systems


def compare_systems(
    systems: Mapping[Any, Analysis],
    resamples: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> pd.DataFrame:
    """A row per system and score, with each system tested against the first."""
    baseline, *others = systems.values()
    keys = [key for key in baseline._rates() if all(key in other.scores for other in others)]
    tables, tests = [], []
    for name, system in systems.items():
        progress(f"Resampling {name}")
        table = system.intervals(resamples, seed).loc[keys].reset_index()
        table.insert(0, "system", name)
        table["difference"] = table["value"] - np.array([baseline.scores[key] for key in keys])
        if tables:
            ledgers = (baseline._ledger, system._ledger)
            tests.append(randomization_p_values(*ledgers, keys, system.options, resamples, seed))
        tables.append(table)
    p_values = [np.nan, *holm(np.array(tests).reshape(-1, len(keys)))]
    return pd.concat([t.assign(p_value=p) for t, p in zip(tables, p_values)], ignore_index=True)
