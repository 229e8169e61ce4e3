"""Why a score is what it is: tables that come from the pairing that gave it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import encode, objects
from ..counts import add_up
from ..errors import number_of
from ..notices import record_notices
from ..reading.summary import Reading
from ..reading.values import plain
from ..scorer import Scorer
from ..scores import Result, as_items, used_labels
from ..tasks.task import Purpose
from ..texts import canonical
from .example_scores import example_frame
from .frames import outcome_frame, threshold_frame
from .ledger import Ledger, build_ledger
from .resampling import bootstrap, check_resamples

NOTHING = "(none)"


class Analysis:
    """Scores, and the tables that explain them. Each is a frame, made when first asked for."""

    def __init__(self, predictions: Any, references: Any, scorer: Scorer) -> None:
        self.scorer = scorer
        self._examples = examples = scorer.task(Purpose.ANALYZE)
        with record_notices() as self.notices:
            self._sides = examples.add(predictions, references, scorer.options)
            with examples.locating():
                matching = examples.match(scorer.options)
                self._matching = replace(matching, parts=list(matching.parts))
                self._tallies = list(map(examples.count, self._matching.parts))
                self._counts = add_up(matching.labels, self._tallies, matching.survey)
                self.scores = scorer.result(self._counts)
        self.ids = examples.ids()

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Analysis of {number_of(len(self), 'example')}: {self.signature}>"

    @property
    def signature(self) -> str:
        """One line with the version and every option that affects the scores."""
        return self.scorer.signature

    @cached_property
    def reading(self) -> Reading:
        """Each side's shape, fields read and not read, and counts; and what paired them."""
        return self.scorer.reading(self._counts)

    @property
    def paired_ids(self) -> list[Any] | None:
        """The ids that paired the two sides, or None if their positions did."""
        return self.ids if self._sides.is_by_id else None

    def as_percent(self) -> Analysis:
        """The same analysis with `percent=True`, as reports show it. Nothing is matched again."""
        if self.scorer.options.percent:
            return self
        twin = copy(self)
        twin.scorer = self.scorer.updated({"percent": True})
        twin.scores = twin.scorer.flat_scores(self._counts)
        for table_of_rates in ("by_label", "per_example", "thresholds"):
            vars(twin).pop(table_of_rates, None)
        return twin

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The rows of `errors`, and a row of kind `correct` for each right answer."""
        return outcome_frame(self._examples.explain(self._matching), objects(self.ids))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each error, with its kind and both sides' label, text and offsets."""
        return self.outcomes.loc[self.outcomes["kind"] != "correct"].reset_index(drop=True)

    @cached_property
    def sources(self) -> list[Any]:
        """Each example's text or tokens, or None."""
        return self._examples.sources()

    @cached_property
    def by_label(self) -> pd.DataFrame:
        """The strict scores of each label, or of each field's path."""
        counts, tables = self._counts, []
        for subject, scores in self.scorer.label_scores(counts).items():
            strict = next(s.key for s in self.scorer.task.schemes if s.subject == subject)
            columns = {"label": objects(counts.labels)}
            for name in ("precision", "recall", "f1", "accuracy"):
                if f"{strict}_{name}" in scores:
                    columns[name] = scores[f"{strict}_{name}"]
            columns["correct"] = as_items(counts[f"{subject}_correct"])
            columns["predicted"] = as_items(counts[f"{subject}_predicted"])
            columns["support"] = as_items(counts[f"{subject}_gold"])
            used = used_labels(counts, subject)
            tables.append(
                pd.DataFrame({"task": subject} | {k: v[used] for k, v in columns.items()})
            )
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def per_example(self) -> pd.DataFrame:
        """A row of scores for each example. A right empty answer scores 1."""
        return example_frame(self.ledger, self.ids, self.scorer)

    def by_group(self, key: str) -> pd.DataFrame:
        """The scores for each value of a reference's field, such as `topic`."""
        values = self.field(key)
        if all(value is None for value in values):
            raise ValueError(f"No reference has a field {key!r} to group by.")
        if any(isinstance(value, (dict, list)) for value in values):
            raise ValueError(f"Cannot group by {key!r}: its values must be strings or numbers.")
        codes, groups = encode([NOTHING if value is None else value for value in values])
        parts = self.ledger.group_scores(codes, self.scorer)
        table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        table.insert(0, "examples", np.bincount(codes))
        table.index = pd.Index(groups, name=key)
        return table.iloc[sorted(range(len(groups)), key=lambda row: _sortable(groups[row]))]

    def field(self, key: str) -> list[Any]:
        """Each reference's value for a field, or None."""
        references = self._examples.reference_rows(self._sides)
        rows = (row if isinstance(row, Mapping) else {} for row in references)
        values = (plain(row.get(key, row.get(canonical(key)))) for row in rows)
        return [canonical(value) if isinstance(value, str) else value for value in values]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each gold label was paired with each predicted label, or with nothing.

        Only right answers are on the diagonal: a near miss with gold's label counts as unpaired.
        """
        rows: pd.DataFrame = self.outcomes.loc[:, ["task", "gold_label", "predicted_label"]]
        rows = rows.set_axis(["task", "gold", "predicted"], axis=1)
        is_near = (rows["gold"] == rows["predicted"]) & (self.outcomes["kind"] != "correct")
        near = rows.loc[is_near]
        rows = pd.concat([rows.loc[~is_near], near.assign(gold=None), near.assign(predicted=None)])
        rows = rows.dropna(subset=["gold", "predicted"], how="all").fillna(NOTHING)
        return rows.value_counts().sort_index().rename("count").reset_index()

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """The strict scores at each confidence that a prediction has. `threshold=` is set aside."""
        options = self.scorer.options
        return threshold_frame(self._examples.sweeps(self._matching, options), options)

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> pd.DataFrame:
        """Percentile bootstrap intervals over examples, indexed by score."""
        check_resamples(resamples)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        keys = self.rates()
        (draws,) = bootstrap([self.ledger], keys, self.scorer, resamples, seed)
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1)
        columns = {"value": [self.scores[key] for key in keys], "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(keys, name="score"))

    def scores_under(self, **options: bool) -> Result:
        """The scores with `per_label` or `percent` set otherwise. Nothing is matched again."""
        return self.scorer.updated(options).flat_scores(self._counts)

    def rates(self) -> list[str]:
        """The keys of the overall scores that are not numbers of items."""
        return [k for k, value in self.scores.items() if type(value) is float and "/" not in k]

    @cached_property
    def ledger(self) -> Ledger:
        """The counts of each example."""
        return build_ledger(self._counts, self._tallies, len(self))


def _sortable(group: Any) -> tuple[bool, Any]:
    is_number = isinstance(group, (int, float))
    return not is_number, group if is_number else str(group)
