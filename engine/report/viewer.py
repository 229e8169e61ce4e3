"""The document viewer: choose examples, and show each with its text and its items."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.tables import NOTHING, Analysis
from ..arrays import Array
from ..errors import number_of
from ..reading.containers import pandas_rows
from .filters import Filter
from .item_listing import item_tables
from .markup import Html, element, join, note
from .panes import text_panes
from .passages import Passage
from .shown_items import SIGNS, shown_item
from .text_tables import subject_titles

PAGE_SIZE = 5
_MAX_ITEMS = 500
_MAX_OFFERED_LABELS = 500
_ANY_ERROR = Filter()


class Viewer:
    """`kinds`, `labels` and `subjects` (name to title) are what the errors can be filtered by.

    It holds only what it shows, and not the analysis, so that it can be pickled.
    """

    def __init__(self, analysis: Analysis) -> None:
        errors, task = analysis.errors, analysis.scorer.task
        self._task, self._outcomes = task, analysis.outcomes
        self._ids, self._sources = analysis.ids, analysis.sources
        kinds, subjects = set(errors["kind"].unique()), set(errors["task"].unique())
        self.kinds = [kind for kind in task.kinds if kind in kinds]
        self.subjects = {k: title for k, title in subject_titles(task).items() if k in subjects}
        named = errors.loc[~errors["task"].isin(task.unnamed_subjects)]
        used = Counter([*named["gold_label"].dropna(), *named["predicted_label"].dropna()])
        self.labels = sorted(label for label, _ in used.most_common(_MAX_OFFERED_LABELS))

    def ranked(self, asked: Filter = _ANY_ERROR, find: str | None = None) -> list[int]:
        """The examples with the most such errors first. With no filter, perfect ones follow.

        `find` keeps those whose id holds it, in any case. One whose id it is comes first.
        """
        examples = self._outcomes["example"].to_numpy()[_passing(self._outcomes, asked)]
        counts = np.bincount(examples, minlength=len(self._ids))
        order = np.argsort(-counts, kind="stable").tolist()
        if asked.is_set:
            order = order[: np.count_nonzero(counts)]
        if part := (find or "").strip().casefold():
            names = {example: self._name(example).casefold() for example in order}
            order = [example for example in order if part in names[example]]
            order.sort(key=lambda example: names[example] != part)
        return order

    def show(self, examples: Sequence[int], asked: Filter = _ANY_ERROR) -> Html:
        """These examples under a legend. In each, the errors that the filters ask for lead."""
        if not examples:
            return note("No example matches.")
        legend = [
            element("span", f"{SIGNS[state]} {meaning}", class_=f"sl-tag sl-{state}")
            for state, meaning in zip(SIGNS, ("right", "partly right", "spurious", "missed"))
        ]
        outcomes = self._outcomes
        owners = outcomes["example"].to_numpy()
        bounds = [owners.searchsorted([example, example + 1]) for example in examples]
        kept = [first + _first_items(outcomes.iloc[first:last], asked) for first, last in bounds]
        table = outcomes.iloc[np.concatenate(kept)]  # pandas is slow to give a few rows at a time
        is_sought = _passing(table, asked) & asked.is_set
        rows = zip(pandas_rows(table), is_sought.tolist())
        documents = [
            self._document(example, islice(rows, len(positions)), outcomes["kind"].iloc[first:last])
            for example, positions, (first, last) in zip(examples, kept, bounds)
        ]
        return join([element("p", *legend, class_="sl-legend"), *documents])

    def _name(self, example: int) -> str:
        name = self._ids[example]
        return f"Example {example}" if name is None else str(name)

    def _document(
        self, example: int, rows: Iterable[tuple[dict[str, Any], bool]], all_kinds: pd.Series
    ) -> Html:
        """Each of `rows` comes with whether it passes a filter that is set."""
        source, task = self._sources[example], self._task
        passage = None if source is None else Passage(source)
        items = [shown_item(row, task, passage, passes) for row, passes in rows]
        text = None
        if passage is not None:
            text, items = text_panes(passage, items)
        errors = number_of(int((all_kinds.to_numpy() != "correct").sum()), "error")
        heading = element("h4", self._name(example), element("span", errors, class_="sl-count"))
        cut = None
        if len(all_kinds) > _MAX_ITEMS:
            cut = note(f"{_MAX_ITEMS} of {len(all_kinds):,} items are shown, the errors first.")
        listing = item_tables(items, passage)
        return element("article", heading, text, listing, cut, class_="sl-document")


def _first_items(rows: pd.DataFrame, asked: Filter) -> Array:
    """The positions of the rows to show. If there are too many, right ones are dropped first."""
    is_right = (rows["kind"].to_numpy() == "correct") & rows["cause"].isna().to_numpy()
    is_cluster = rows["task"].to_numpy() == "cluster"
    is_sought = _passing(rows, asked) & asked.is_set
    return np.sort(np.lexsort([is_right, ~is_cluster, ~is_sought])[:_MAX_ITEMS])


def _passing(rows: pd.DataFrame, asked: Filter) -> Array:
    kinds = rows["kind"].to_numpy()
    gold, predicted = (rows[f"{side}_label"].to_numpy() for side in ("gold", "predicted"))
    is_right = kinds == "correct"
    passes = _in_cell(asked, gold, predicted, is_right) if asked.gold else ~is_right
    if asked.kind is not None:
        passes &= kinds == asked.kind
    if asked.subject is not None:
        passes &= rows["task"].to_numpy() == asked.subject
    if asked.label is not None:
        passes &= (gold == asked.label) | (predicted == asked.label)
    return passes


def _in_cell(asked: Filter, gold: Array, predicted: Array, is_right: Array) -> Array:
    """As in `Analysis.confusion`, a near miss with gold's label is paired with nothing."""
    is_near = (gold == predicted) & ~is_right
    if asked.predicted == NOTHING:
        return (gold == asked.gold) & (pd.isna(predicted) | is_near)
    if asked.gold == NOTHING:
        return (predicted == asked.predicted) & (pd.isna(gold) | is_near)
    return np.asarray((gold == asked.gold) & (predicted == asked.predicted) & ~is_near)
