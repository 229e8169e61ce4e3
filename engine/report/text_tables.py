"""The parts of an analysis in percent as tables of text."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from ..analysis.tables import NOTHING, Analysis
from ..tasks.task import AnyTask
from .score_tables import Table, figure, headline_keys, titles_of

MAX_TABLE_ROWS = 60
MAX_CONFUSION_LABELS = 12


def error_table(analysis: Analysis) -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows = [
        [title, name.replace("_", " "), kind.meaning, f"{counts[subject, name]:,}"]
        for subject, title in {**analysis.scorer.task.subjects, "answer": "Answers"}.items()
        for name, kind in analysis.scorer.task.kinds.items()
        if counts[subject, name]
    ]
    return Table("Errors", ["Task", "Kind", "Meaning", "Count"], rows, 3, "" if rows else "None.")


def compounding(analysis: Analysis) -> dict[str, float]:
    """Entity F1, the recall that those entities allow and the recall reached, in percent."""
    names = {
        "entity_strict_f1": "Entity F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "relation_recall": "Relation recall",
    }
    if not names.keys() <= analysis.scores.keys():
        return {}
    return {name: analysis.scores[key] for key, name in names.items()}


def compounding_table(values: dict[str, float]) -> Table:
    return Table(
        "How entity errors compound (%)",
        list(values),
        [[figure(value) for value in values.values()]],
        0,
        "A relation needs both of its entities. The ceiling is the recall that a perfect relation "
        "classifier would reach on these predicted entities.",
    )


def label_tables(analysis: Analysis) -> list[Table]:
    tables = []
    for subject, title in analysis.scorer.task.subjects.items():
        labels = analysis.by_label.loc[analysis.by_label["task"] == subject]
        if labels.empty:
            continue
        labels = labels.sort_values(["support", "predicted"], ascending=False, kind="stable")
        rates = [rate for rate in ("accuracy", "precision", "recall", "f1") if rate in labels]
        rows = [
            [
                row["label"],
                *(figure(row[rate]) for rate in rates),
                *(f"{row[count]:,}" for count in ("correct", "predicted", "support")),
            ]
            for _, row in labels.head(MAX_TABLE_ROWS).iterrows()
        ]
        first = analysis.scorer.task.label_title
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        tables.append(
            Table(f"{title} by {first.lower()} (%)", header, rows, 1, _cut_note(len(labels)))
        )
    return tables


def group_table(analysis: Analysis, key: str) -> Table:
    groups = analysis.by_group(key).sort_values("examples", ascending=False, kind="stable")
    task = analysis.scorer.task
    keys = headline_keys(task, analysis.scores)
    rows = [
        [str(name), f"{int(row['examples']):,}", *(figure(row[k]) for k in keys)]
        for name, row in groups.head(MAX_TABLE_ROWS).iterrows()
    ]
    header = [key, "Examples", *(titles_of(task)[k] for k in keys)]
    return Table(f"By {key} (%)", header, rows, 1, _cut_note(len(groups)))


def confusion_tables(analysis: Analysis) -> list[Table]:
    tables = []
    for subject, title in analysis.scorer.task.subjects.items():
        cells = analysis.confusion.loc[analysis.confusion["task"] == subject]
        counts = dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"]))
        used: Counter[str] = Counter()
        for labels, count in counts.items():
            used.update({label: count for label in labels if label != NOTHING})
        if analysis.scorer.task.confuses_labels and used:
            shown = [*sorted(label for label, _ in used.most_common(MAX_CONFUSION_LABELS)), NOTHING]
            rows = [
                [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
                for gold in shown
            ]
            note = f"{NOTHING} means that the item was paired with nothing. "
            note += _cut_note(len(used), MAX_CONFUSION_LABELS)
            header = ["Gold ↓  Predicted →", *shown]
            tables.append(Table(f"{title}: confusion", header, rows, 1, note))
    return tables


def threshold_rows(analysis: Analysis) -> dict[str, pd.DataFrame]:
    table = analysis.thresholds
    found = {name: table.loc[table["task"] == name] for name in analysis.scorer.task.subjects}
    return {name: rows.reset_index(drop=True) for name, rows in found.items() if len(rows)}


def threshold_table(task: type[AnyTask], by_subject: Mapping[str, pd.DataFrame]) -> Table:
    counts = ["false_positives", "false_negatives", "type_errors"]
    rows = []
    for subject, table in by_subject.items():
        for name, index in (("keep all", 0), ("best F1", table["f1"].idxmax())):
            row = table.loc[index]
            rates = [figure(row[rate]) for rate in ("precision", "recall", "f1")]
            numbers = [f"{row[count]:,}" for count in counts]
            rows.append(
                [f"{task.subjects[subject]}, {name}", str(row["threshold"]), *rates, *numbers]
            )
    header = ["", "Threshold", "Precision", "Recall", "F1"]
    header += [count.replace("_", " ").capitalize() for count in counts]
    note = "Choose a threshold on development data, not on the data that you report."
    return Table("Confidence thresholds", header, rows, 1, note)


def _cut_note(rows: int, limit: int = MAX_TABLE_ROWS) -> str:
    return f"The {limit} most frequent of {rows:,} are shown." if rows > limit else ""
