"""What became of each item between two runs on the same gold."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, encode, objects
from ..reading.values import id_text
from ..tasks.task import AnyTask
from .tables import Analysis

_OFFSET_NAMES = ("start", "end", "tail_start", "tail_end")


def changes_between(before: Analysis, after: Analysis) -> pd.DataFrame:
    """A row for each gold item, or prediction paired with none, that is not as it was.

    An item that has no row in a run, such as a false prediction that went, was right there.
    """
    runs, task = (before, after), before.scorer.task
    if before.scorer.options.only_shared and before.ids != after.ids:
        raise ValueError(
            "With only_shared, the runs have different examples, so they cannot be compared. "
            "Keep in the references only the ids that both runs have."
        )
    rows = pd.concat([run.outcomes for run in runs], ignore_index=True)
    is_after = np.arange(len(rows)) >= len(before.outcomes)
    is_wrong = (rows["kind"] != "correct").to_numpy()
    examples = rows["example"].to_numpy()
    if before.ids != after.ids:  # a table of items has no row for an empty document
        examples = encode(list(map(id_text, rows["id"])))[0]
    kept = np.isin(examples, examples[is_wrong])
    rows, is_after, is_wrong = rows.loc[kept], is_after[kept], is_wrong[kept]
    item = _item_codes(rows, examples[kept], is_after, is_wrong, task)

    # For each item, its row in each run, or -1.
    row_of = np.full((2, item.max(initial=-1) + 1), -1)
    row_of[is_after.astype(int), item] = np.arange(len(rows))
    row_of = row_of[:, np.append(is_wrong, False)[row_of].any(axis=0)]
    return _change_frame(rows, row_of[:, _differ(rows, row_of, task)], task)


def _cells(rows: pd.DataFrame, row_of: Array, name: str) -> Array:
    """A column by run and item, with None where a run has no row."""
    return np.append(rows[name].to_numpy(object), objects([None]))[row_of]


def _predicted_labels(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> Array:
    labels = _cells(rows, row_of, "predicted_label")
    if task.unnamed_subjects:
        labels[np.isin(_cells(rows, row_of, "task"), task.unnamed_subjects)] = None
    return labels


def _differ(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> Array:
    """Mark the items whose kind of error or prediction is not the same in both runs."""
    compared = [_cells(rows, row_of, name) for name in ("kind", "predicted_text")]
    compared.append(_predicted_labels(rows, row_of, task))
    for name in _OFFSET_NAMES:
        compared.append(rows[f"predicted_{name}"].to_numpy(int, na_value=-1)[row_of])
    return np.logical_or.reduce([before != after for before, after in compared])


def _change_frame(rows: pd.DataFrame, row_of: Array, task: type[AnyTask]) -> pd.DataFrame:
    cells = partial(_cells, rows, row_of)
    kinds, gold_labels, labels = (
        cells("kind"),
        cells("gold_label"),
        _predicted_labels(rows, row_of, task),
    )
    was_wrong, is_wrong = (row_of >= 0) & (kinds != "correct")
    said = _said(cells("predicted_text"), labels, gold_labels)
    table = {
        **{name: _first_of(*cells(name)) for name in ("example", "id", "task")},
        "label": _first_of(*gold_labels, *labels),
        "change": np.where(was_wrong, np.where(is_wrong, "changed", "fixed"), "broken"),
        "gold_text": _first_of(*cells("gold_text"), *gold_labels),
        **dict(zip(("before_text", "after_text"), said)),
        **dict(zip(("before_kind", "after_kind"), kinds)),
    }
    frame = pd.DataFrame(table, dtype=object).astype({"example": int})
    return frame.sort_values("example", kind="stable", ignore_index=True)


def _item_codes(
    rows: pd.DataFrame, examples: Array, is_after: Array, is_wrong: Array, task: type[AnyTask]
) -> Array:
    """A number for each row, which the same item has in both runs."""
    is_gold = rows["gold_label"].notna().to_numpy()

    def own(name: str, **conversion: Any) -> Array:
        gold, ours = (
            rows[f"{side}_{name}"].to_numpy(**conversion) for side in ("gold", "predicted")
        )
        return np.where(is_gold, gold, ours)

    keys = {name: own(name, dtype=int, na_value=-1) for name in _OFFSET_NAMES}
    label, is_grouped = own("label"), rows["task"].isin(task.known_by_label).to_numpy()
    # A span's text may come from either side, and a failed answer's is only its reason.
    has_own_text = (keys["start"] < 0) & pd.notna(label) & ~(is_grouped & is_gold)
    keys |= {"example": examples, "task": rows["task"].to_numpy(), "is_gold": is_gold}
    keys["label"] = np.where(rows["task"].isin(task.unnamed_subjects) & ~is_gold, "", label)
    keys["text"] = np.where(has_own_text, own("text"), "")
    keys["row"] = np.where(is_gold, rows["row"].to_numpy(), "")
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in keys.items()})
    item = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    # Of equal items, such as a value that stands twice in a list, the right ones pair first.
    order = is_wrong.argsort(kind="stable")
    repeat = np.empty(len(item), int)
    repeat[order] = pd.Series(order).groupby((2 * item + is_after)[order]).cumcount()
    return pd.factorize(item * (repeat.max(initial=0) + 1) + repeat)[0]


def _said(texts: Array, labels: Array, gold_labels: Array) -> Array:
    """A prediction's text, with its label where that is not the gold's."""
    said = _first_of(texts, labels)
    is_other = pd.notna(texts) & pd.notna(labels) & pd.notna(gold_labels) & (labels != gold_labels)
    said[is_other] = texts[is_other] + " (" + labels[is_other] + ")"
    return said


def _first_of(*columns: Array) -> Array:
    """In each place, the first value that is not None."""
    found = columns[0].copy()
    for column in columns[1:]:
        found = np.where(pd.isna(found), column, found)
    return found
