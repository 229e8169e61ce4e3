"""What changed between two runs, as a sentence and tables of text."""

from collections import Counter

import pandas as pd

from ..tasks.task import AnyTask
from .score_tables import Table

_WORST_LABELS = 5
_MAX_LISTED_CHANGES = 200
_MAX_CHANGED_TEXT = 200
_CHANGE_ORDER = ("broken", "fixed", "changed")


def change_sentence(changes: pd.DataFrame, before: object, after: object) -> str:
    counts = Counter(changes["change"])
    return (
        f"From {before} to {after}: {counts['fixed']:,} fixed, {counts['broken']:,} broken, and "
        f"{counts['changed']:,} wrong in another way."
    )


def loss_tables(changes: pd.DataFrame, task: type[AnyTask]) -> list[Table]:
    """The labels that have more items broken than fixed."""
    named = changes.loc[changes["label"].notna() & ~changes["task"].isin(task.unnamed_subjects)]
    counts = Counter(zip(named["label"], named["change"]))
    losses = Counter(
        {label: counts[label, "broken"] - counts[label, "fixed"] for label, _ in sorted(counts)}
    )
    rows = [
        [label, f"{counts[label, 'broken']:,}", f"{counts[label, 'fixed']:,}"]
        for label, loss in losses.most_common(_WORST_LABELS)
        if loss > 0
    ]
    return [Table("Lost most", [task.label_title, "Broken", "Fixed"], rows)] if rows else []


def change_table(changes: pd.DataFrame, task: type[AnyTask]) -> Table:
    """The items themselves, with what broke first."""
    order = changes["change"].map(_CHANGE_ORDER.index).argsort(kind="stable")
    listed = changes.iloc[order[:_MAX_LISTED_CHANGES]]
    rows = [
        [
            str(cell)[:_MAX_CHANGED_TEXT] if cell is not None else "–"
            for cell in (change, example if key is None else key, *texts)
        ]
        for change, example, key, *texts in listed.loc[
            :, ["change", "example", "id", "label", "gold_text", "before_text", "after_text"]
        ].itertuples(index=False)
    ]
    header = ["Change", "Example", task.label_title, "Gold", "Before", "After"]
    is_cut = len(changes) > len(rows)
    note = f"The first {len(rows)} of {len(changes):,} are shown." if is_cut else ""
    return Table("What changed", header, rows, len(header), note, is_sortable=True)
