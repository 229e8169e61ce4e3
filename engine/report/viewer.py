"""The document viewer: choose examples, and show each with its text and its items."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.tables import Analysis
from ..arrays import Array
from ..errors import number_of
from ..reading.containers import pandas_rows
from .item_listing import item_tables
from .markup import Html, element, join, note
from .panes import text_panes
from .passages import Passage
from .shown_items import SIGNS, shown_item
from .text_tables import subject_titles

PAGE_SIZE = 5
_MAX_ITEMS = 500


class Viewer:
    """`kinds`, `labels` and `subjects` (name to title) are what the errors can be filtered by."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        errors, task = analysis.errors, analysis.scorer.task
        kinds, subjects = set(errors["kind"].unique()), set(errors["task"].unique())
        self.kinds = [kind for kind in task.kinds if kind in kinds]
        self.subjects = {k: title for k, title in subject_titles(task).items() if k in subjects}
        named = errors.loc[~errors["task"].isin(task.unnamed_subjects)]
        self.labels = sorted({*named["gold_label"].dropna(), *named["predicted_label"].dropna()})

    def ranked(
        self,
        kind: str | None = None,
        label: str | None = None,
        subject: str | None = None,
        find: str | None = None,
    ) -> list[int]:
        """The examples with the most such errors first. With no such filter, perfect ones follow.

        `find` keeps those whose id holds it, in any case. One whose id it is comes first.
        """
        errors = self._analysis.errors
        examples = errors["example"].to_numpy()[_sought(errors, kind, label, subject)]
        counts = np.bincount(examples, minlength=len(self._analysis))
        order = np.argsort(-counts, kind="stable").tolist()
        if (kind, label, subject) != (None, None, None):
            order = order[: np.count_nonzero(counts)]
        if part := (find or "").strip().casefold():
            names = {example: self._name(example).casefold() for example in order}
            order = [example for example in order if part in names[example]]
            order.sort(key=lambda example: names[example] != part)
        return order

    def show(
        self,
        examples: Sequence[int],
        kind: str | None = None,
        label: str | None = None,
        subject: str | None = None,
    ) -> Html:
        """These examples under a legend. In each, the errors that the filters ask for lead."""
        if not examples:
            return note("No example matches.")
        legend = [
            element("span", f"{SIGNS[state]} {meaning}", class_=f"sl-tag sl-{state}")
            for state, meaning in zip(SIGNS, ("right", "partly right", "spurious", "missed"))
        ]
        outcomes, filters = self._analysis.outcomes, (kind, label, subject)
        owners = outcomes["example"].to_numpy()
        bounds = [owners.searchsorted([example, example + 1]) for example in examples]
        kept = [first + _first_items(outcomes.iloc[first:last], *filters) for first, last in bounds]
        table = outcomes.iloc[np.concatenate(kept)]  # pandas is slow to give a few rows at a time
        is_sought = _sought(table, *filters) & (filters != (None, None, None))
        rows = zip(pandas_rows(table), is_sought.tolist())
        documents = [
            self._document(example, islice(rows, len(positions)), outcomes["kind"].iloc[first:last])
            for example, positions, (first, last) in zip(examples, kept, bounds)
        ]
        return join([element("p", *legend, class_="sl-legend"), *documents])

    def _name(self, example: int) -> str:
        name = self._analysis.ids[example]
        return f"Example {example}" if name is None else str(name)

    def _document(
        self, example: int, rows: Iterable[tuple[dict[str, Any], bool]], all_kinds: pd.Series
    ) -> Html:
        """Each of `rows` comes with whether it passes a filter that is set."""
        source, task = self._analysis.sources[example], self._analysis.scorer.task
        passage = None if source is None else Passage(source)
        items = [
            shown_item(row, task, passage, passes and row["kind"] != "correct")
            for row, passes in rows
        ]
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


def _first_items(rows: pd.DataFrame, *filters: str | None) -> Array:
    """The positions of the rows to show. If there are too many, right ones are dropped first."""
    is_wrong = rows["kind"].to_numpy() != "correct"
    is_sought = is_wrong & _sought(rows, *filters)
    return np.sort(np.lexsort([~is_wrong, ~is_sought])[:_MAX_ITEMS])


def _sought(
    rows: pd.DataFrame,
    kind: str | None = None,
    label: str | None = None,
    subject: str | None = None,
) -> Array:
    """Mark the rows that pass the filters."""
    passes = np.ones(len(rows), bool)
    if kind is not None:
        passes &= rows["kind"].to_numpy() == kind
    if subject is not None:
        passes &= rows["task"].to_numpy() == subject
    if label is not None:
        passes &= (rows[["gold_label", "predicted_label"]].to_numpy() == label).any(axis=1)
    return passes
