"""The report's content as tables of text, which the terminal, the page and the Space all show."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # plain scores are printed without importing pandas
    import pandas as pd

    from .analysis import Analysis

NOTHING = "(none)"
MAX_ROWS = 60
MAX_CONFUSION_LABELS = 12

TASKS = {"relation": "Relations", "entity": "Entities", "field": "Fields"}
_SCHEMES = {
    "relation": "Relations, strict",
    "relation_boundary": "Relations, boundaries",
    "relation_overlap": "Relations, overlap",
    "entity_strict": "Entities, strict",
    "entity_exact": "Entities, exact",
    "entity_partial": "Entities, partial",
    "entity_type": "Entities, type",
    "field": "Fields",
}
NAMES = {
    "field_accuracy": "Field accuracy",
    **{f"{scheme}_f1": f"{name} F1" for scheme, name in _SCHEMES.items()},
    "relation_macro_f1": "Relations, macro F1",
    "entity_macro_f1": "Entities, macro F1",
    "relation_recall_ceiling": "Relation recall ceiling",
    "overall_accuracy": "Token accuracy",
    "document_accuracy": "Document accuracy",
    "json_validity": "JSON validity",
    "schema_validity": "Schema validity",
}
KINDS = {
    "correct": "right",
    "wrong_type": "same span, other label",
    "wrong_boundary": "overlaps a gold span",
    "wrong_label": "same arguments, other label",
    "reversed": "head and tail swapped",
    "wrong_value": "populated on both sides, with different values",
    "spurious": "predicted, and not in gold",
    "missing_argument": "an argument was never predicted exactly",
    "missed": "in gold, and not predicted",
    "invalid_json": "the prediction does not parse",
    "invalid_schema": "the prediction breaks the schema",
}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the columns after these hold numbers
    note: str = ""


def percent(value: Any, already: bool) -> str:
    return f"{value if already else 100 * value:.2f}"


def interval(row: Any, already: bool) -> str:
    return f"{percent(row['low'], already)} – {percent(row['high'], already)}"


def score_tables(
    scores: Mapping[str, Any], already: bool, intervals: "pd.DataFrame | None" = None
) -> list[Table]:
    """The primary score first. `already` says that the scores are in percent."""

    def with_interval(key: str) -> list[str]:
        bounds = [] if intervals is None else [interval(intervals.loc[key], already)]
        return [percent(scores[key], already), *bounds]

    bounds = [] if intervals is None else ["95% interval"]
    schemes = [
        [
            name,
            *(percent(scores[f"{scheme}_{part}"], already) for part in ("precision", "recall")),
            *with_interval(f"{scheme}_f1"),
        ]
        for scheme, name in _SCHEMES.items()
        if f"{scheme}_f1" in scores
    ]
    others = [
        [name, *with_interval(key)]
        for key, name in NAMES.items()
        if key in scores and key.removesuffix("_f1") not in _SCHEMES
    ]
    counts = "".join(
        f"{name}: {scores[f'{task}_tp']:,} right, {scores[f'{task}_fp']:,} false, "
        f"{scores[f'{task}_fn']:,} missed. "
        for task, name in TASKS.items()
        if f"{task}_tp" in scores
    )
    tables = [
        Table("Scores (%)", ["Scheme", "Precision", "Recall", "F1", *bounds], schemes, 1, counts),
        Table("Summary (%)", ["Score", "Value", *bounds], others),
    ]
    return tables[::-1] if "field_accuracy" in scores else tables


def error_table(analysis: "Analysis") -> Table:
    counts = Counter(zip(analysis.errors["task"], analysis.errors["kind"]))
    rows = [
        [name, kind.replace("_", " "), meaning, f"{counts[task, kind]:,}"]
        for task, name in TASKS.items()
        for kind, meaning in KINDS.items()
        if counts[task, kind]
    ]
    return Table("Errors", ["Task", "Kind", "Meaning", "Count"], rows, 3, "" if rows else "None.")


def compounding(analysis: "Analysis") -> dict[str, float]:
    """Entity F1, the recall that those entities allow and the recall reached, in percent."""
    names = {
        "entity_strict_f1": "Entity F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "relation_recall": "Relation recall",
    }
    if not names.keys() <= analysis.scores.keys():
        return {}
    scale = 1 if analysis.options.percent else 100
    return {name: scale * analysis.scores[key] for key, name in names.items()}


def compounding_table(values: dict[str, float]) -> Table:
    return Table(
        "How entity errors compound (%)",
        list(values),
        [[percent(value, True) for value in values.values()]],
        0,
        "A relation needs both of its entities. The ceiling is the recall that a perfect relation "
        "classifier would reach on these predicted entities.",
    )


def label_tables(analysis: "Analysis") -> list[Table]:
    tables = []
    for task in _tasks(analysis):
        labels = analysis.by_label.loc[analysis.by_label["task"] == task]
        labels = labels.sort_values(["support", "predicted"], ascending=False, kind="stable")
        rates = ["accuracy"] * (task == "field") + ["precision", "recall", "f1"]
        rows = [
            [
                row["label"],
                *(percent(row[rate], analysis.options.percent) for rate in rates),
                *(f"{row[count]:,}" for count in ("correct", "predicted", "support")),
            ]
            for _, row in labels.head(MAX_ROWS).iterrows()
        ]
        first = "Path" if task == "field" else "Label"
        header = [first, *map(str.capitalize, rates), "Right", "Predicted", "Gold"]
        title = f"{TASKS[task]} by {first.lower()} (%)"
        tables.append(Table(title, header, rows, 1, _cut_note(len(labels))))
    return tables


def group_table(analysis: "Analysis", key: str) -> Table:
    groups = analysis.by_group(key).sort_values("examples", ascending=False, kind="stable")
    keys = headline_keys(analysis.scores)
    already = analysis.options.percent
    rows = [
        [str(name), f"{int(row['examples']):,}", *(percent(row[k], already) for k in keys)]
        for name, row in groups.head(MAX_ROWS).iterrows()
    ]
    header = [key, "Examples", *(NAMES[k] for k in keys)]
    return Table(f"By {key} (%)", header, rows, 1, _cut_note(len(groups)))


def headline_keys(scores: Mapping[str, Any]) -> list[str]:
    keys = (
        *("relation_f1", "relation_overlap_f1", "entity_strict_f1", "entity_partial_f1"),
        *("entity_type_f1", "overall_accuracy", "relation_macro_f1", "field_accuracy"),
        *("document_accuracy", "json_validity", "schema_validity"),
    )
    return [key for key in keys if key in scores][:4]


def confusion_tables(analysis: "Analysis") -> list[Table]:
    tables = []
    for task in _tasks(analysis):
        cells = analysis.confusion.loc[analysis.confusion["task"] == task]
        counts = dict(zip(zip(cells["gold"], cells["predicted"]), cells["count"]))
        used: Counter[str] = Counter()
        for labels, count in counts.items():
            used.update({label: count for label in labels if label != NOTHING})
        if task != "field" and used:
            shown = [*sorted(label for label, _ in used.most_common(MAX_CONFUSION_LABELS)), NOTHING]
            rows = [
                [gold, *(f"{counts[gold, p]:,}" if (gold, p) in counts else "·" for p in shown)]
                for gold in shown
            ]
            note = f"{NOTHING} means that the item was paired with nothing. "
            note += _cut_note(len(used), MAX_CONFUSION_LABELS)
            header = ["Gold ↓  Predicted →", *shown]
            tables.append(Table(f"{TASKS[task]}: confusion", header, rows, 1, note))
    return tables


def threshold_rows(analysis: "Analysis") -> dict[str, "pd.DataFrame"]:
    table = analysis.thresholds
    found = {task: table.loc[table["task"] == task] for task in _tasks(analysis)}
    return {task: rows.reset_index(drop=True) for task, rows in found.items() if len(rows)}


def threshold_table(by_task: Mapping[str, "pd.DataFrame"], already: bool) -> Table:
    counts = ["false_positives", "false_negatives", "type_errors"]
    rows = []
    for task, table in by_task.items():
        for name, index in (("keep all", 0), ("best F1", table["f1"].idxmax())):
            row = table.loc[index]
            rates = [percent(row[rate], already) for rate in ("precision", "recall", "f1")]
            numbers = [f"{row[count]:,}" for count in counts]
            rows.append([f"{TASKS[task]}, {name}", str(row["threshold"]), *rates, *numbers])
    header = ["", "Threshold", "Precision", "Recall", "F1"]
    header += [count.replace("_", " ").capitalize() for count in counts]
    note = "Choose a threshold on development data, not on the data that you report."
    return Table("Confidence thresholds", header, rows, 1, note)


def comparison_table(comparison: "pd.DataFrame", already: bool) -> Table:
    """Systems side by side, with the later ones tested against the first."""
    systems = list(dict.fromkeys(comparison["system"]))
    cells = {(row["system"], row["score"]): row for _, row in comparison.iterrows()}
    header = ["Score", str(systems[0])]
    for system in systems[1:]:
        header += [str(system), "Difference", "p"]
    rows = []
    for key, name in NAMES.items():
        if (systems[0], key) in cells:
            rows.append([name])
            for system in systems:
                cell = cells[system, key]
                rows[-1].append(f"{percent(cell['value'], already)} ({interval(cell, already)})")
                if system != systems[0]:
                    gap, p = cell["difference"] * (1 if already else 100), cell["p_value"]
                    rows[-1] += [f"{gap:+.2f}", f"{max(p, 0.001):.3f}" + "*" * int(p < 0.05)]
    note = (
        "Percent, with 95% bootstrap intervals. p is from a paired randomization test against the "
        "first system, Holm-corrected over systems; * marks p below 0.05."
    )
    return Table("Comparison", header, rows, 1, note)


def _tasks(analysis: "Analysis") -> list[str]:
    return [task for task in TASKS if task in analysis.tasks]


def _cut_note(rows: int, limit: int = MAX_ROWS) -> str:
    return f"The {limit} most frequent of {rows:,} are shown." if rows > limit else ""
