"""The parts of an analysis in percent as tables of text."""

from collections import Counter, defaultdict
from itertools import islice
from typing import Any

from ..analysis.tables import NOTHING, Analysis
from ..reading.containers import pandas_rows
from ..tasks.task import AnyTask
from .filters import Filter
from .score_tables import Table, figure, headline_keys, titles_of

MAX_TABLE_ROWS = 60
MAX_CONFUSION_LABELS = 12
TOP_CONFUSIONS = 10
_LISTED_TEXTS = 5


def subject_titles(task: type[AnyTask]) -> dict[str, str]:
    """The title of each value that the column `task` of `errors` can have."""
    return {**task.subjects, **task.further_subjects, "answer": "Answers"}


def error_table(analysis: Analysis) -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows, leads = [], {}
    for subject, title in subject_titles(analysis.scorer.task).items():
        for name, kind in analysis.scorer.task.kinds.items():
            if count := counts[subject, name]:
                leads[len(rows), 1] = Filter(name, subject=subject)
                rows.append([title, name.replace("_", " "), kind.meaning, f"{count:,}"])
    header = ["Task", "Kind", "Meaning", "Count"]
    return Table("Errors", header, rows, 3, "" if rows else "None.", True, leads)


def listed_kind_tables(analysis: Analysis) -> list[Table]:
    """The errors of the kinds that the task singles out, with the worst label first."""
    tables = []
    for kind, title in analysis.scorer.task.listed_kinds.items():
        errors = analysis.errors.loc[analysis.errors["kind"] == kind]
        texts: dict[str, list[str]] = defaultdict(list)
        for label, text in zip(errors["gold_label"], errors["gold_text"]):
            texts[label].append(text)
        rows = [
            [
                label,
                "; ".join(text[:80] for text in islice(dict.fromkeys(own), _LISTED_TEXTS)),
                f"{len(own):,}",
            ]
            for label, own in sorted(texts.items(), key=lambda entry: -len(entry[1]))
        ]
        header = [analysis.scorer.task.label_title, "Such as", "Count"]
        shown = rows[:MAX_TABLE_ROWS]
        leads = {(n, 0): Filter(kind, row[0]) for n, row in enumerate(shown)}
        if rows:
            tables.append(Table(title, header, shown, 2, _cut_note(len(rows)), leads=leads))
    return tables


def advice_tables(analysis: Analysis) -> list[Table]:
    task, options = analysis.scorer.task, analysis.scorer.options
    rows = [
        [advice.label, advice.setting, f"{advice.errors:,}", f"{advice.share:.0%}"]
        for advice in islice(task.advice(analysis.errors.itertuples(), options), MAX_TABLE_ROWS)
    ]
    header = [task.label_title, "Rule", "Errors", "Would vanish"]
    note = "These values differ mostly in their form. If that should not count, add the rule."
    leads = {(n, 0): Filter(label=row[0]) for n, row in enumerate(rows)}
    return [Table("Rules that would help", header, rows, 2, note, leads=leads)] if rows else []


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


def label_tables(analysis: Analysis, limit: int = MAX_TABLE_ROWS) -> list[Table]:
    tables = []
    for subject, title in analysis.scorer.task.subjects.items():
        labels = analysis.by_label.loc[analysis.by_label["task"] == subject]
        if labels.empty:
            continue
        labels = labels.sort_values(["support", "predicted"], ascending=False, kind="stable")
        rates = [rate for rate in ("accuracy", "precision", "recall", "f1") if rate in labels]
        shown = list(pandas_rows(labels.head(limit)))
        rows = [
            [
                row["label"],
                *(figure(row[rate]) for rate in rates),
                *(f"{row[count]:,}" for count in ("correct", "predicted", "support")),
                *(f"{row[count] - row['correct']:,}" for count in ("predicted", "support")),
            ]
            for row in shown
        ]
        first = analysis.scorer.task.label_title
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        header += ["False", "Missed"]
        name, note = f"{title} by {first.lower()} (%)", _cut_note(len(labels), limit)
        leads = {(n, 0): _label_filter(analysis, subject, row) for n, row in enumerate(shown)}
        has_items = subject in analysis.outcomes["task"].unique()  # concepts are only counted
        tables.append(Table(name, header, rows, 1, note, True, leads if has_items else {}))
    return tables


def _label_filter(analysis: Analysis, subject: str, row: dict[str, Any]) -> Filter:
    """A label's errors, or if it has none, the examples in which it is right."""
    label = row["label"]
    if subject in analysis.scorer.task.unnamed_subjects:
        return Filter(subject=subject)
    if row["correct"] == row["predicted"] == row["support"]:
        return Filter(subject=subject, gold=label, predicted=label)
    return Filter(label=label, subject=subject)


def group_table(analysis: Analysis, key: str) -> Table:
    groups = analysis.by_group(key).sort_values("examples", ascending=False, kind="stable")
    task = analysis.scorer.task
    keys = headline_keys(task, analysis.scores)
    rows = [
        [str(name), f"{int(row['examples']):,}", *(figure(row[k]) for k in keys)]
        for name, row in groups.head(MAX_TABLE_ROWS).to_dict("index").items()
    ]
    header = [key, "Examples", *(titles_of(task)[k] for k in keys)]
    return Table(f"By {key} (%)", header, rows, 1, _cut_note(len(groups)), is_sortable=True)


def confusion_tables(
    analysis: Analysis, pairs: int = TOP_CONFUSIONS, labels: int = MAX_CONFUSION_LABELS
) -> list[Table]:
    """For each subject, the labels that are most often taken for each other, and the matrix."""
    task, tables = analysis.scorer.task, []
    for subject, title in task.subjects.items() if task.confuses_labels else ():
        if subject in task.unnamed_subjects:
            continue
        cells = analysis.confusion.loc[analysis.confusion["task"] == subject]
        counts = Counter(dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"])))
        tables += [
            _top_confusions(subject, title, counts, pairs),
            _confusion_matrix(subject, title, counts, labels),
        ]
    return [table for table in tables if table.rows]


def _top_confusions(
    subject: str, title: str, counts: Counter[tuple[str, str]], limit: int
) -> Table:
    support: Counter[str] = Counter()
    for (gold, _), count in counts.items():
        support[gold] += count
    pairs = [pair for pair, _ in counts.most_common() if pair[0] != pair[1] and NOTHING not in pair]
    rows, leads = [], {}
    for gold, predicted in pairs[:limit]:
        count = counts[gold, predicted]
        leads[len(rows), 1] = Filter(subject=subject, gold=gold, predicted=predicted)
        rows.append([gold, predicted, f"{count:,}", figure(100 * count / support[gold])])
    header = ["Gold", "Taken for", "Count", "% of gold"]
    name, note = f"{title}: top confusions", _cut_note(len(pairs), limit)
    return Table(name, header, rows, 2, note, True, leads)


def _confusion_matrix(
    subject: str, title: str, counts: Counter[tuple[str, str]], limit: int
) -> Table:
    used: Counter[str] = Counter()
    for labels, count in counts.items():
        used.update({label: count for label in labels if label != NOTHING})
    shown = [*sorted(label for label, _ in used.most_common(limit)), NOTHING]
    rows = [
        [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
        for gold in shown
    ]
    note = (
        f"The diagonal is what was right. {NOTHING} means paired with nothing, or with a near miss "
        f"of the same label. {_cut_note(len(used), limit)}"
    )
    header = ["Gold ↓  Predicted →", *shown]
    leads = {
        (row, column): Filter(subject=subject, gold=gold, predicted=predicted)
        for row, gold in enumerate(shown)
        for column, predicted in enumerate(shown, 1)
        if (gold, predicted) in counts
    }
    name, rows = f"{title}: confusion", rows if used else []
    return Table(name, header, rows, 1, note, leads=leads, is_matrix=True)


def _cut_note(rows: int, limit: int = MAX_TABLE_ROWS) -> str:
    return f"The {limit} most frequent of {rows:,} are shown." if rows > limit else ""
