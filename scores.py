"""The formulas: from counts to named scores."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array
from .counts import Counts, check_kinds, is_by_text
from .notices import notify
from .options import Options
from .places import InputError

# A scheme's credit, as a weight for each kind of pair.
SCHEMES: dict[str, dict[str, float]] = {
    "entity_strict": {"correct": 1},
    "entity_exact": {"correct": 1, "wrong_type": 1},
    "entity_partial": {"correct": 1, "wrong_type": 1, "wrong_boundary": 0.5},
    "entity_type": {"type": 1},
    "relation": {"correct": 1},
    "relation_boundary": {"correct": 1, "wrong_argument_type": 1},
    "relation_overlap": {"overlap": 1},
    "field": {"correct": 1},
}
STRICT = {"entity": "entity_strict", "relation": "relation", "field": "field"}
_NEED_OFFSETS = ("entity_partial", "entity_type", "relation_overlap")
_IGNORE_LABELS = ("entity_exact", "entity_partial")


def ratio(part: Any, whole: Any) -> Array:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.asarray(whole) > 0)


def precision_recall_f1(credit: Any, predicted: Any, gold: Any) -> dict[str, Array]:
    return {
        "precision": ratio(credit, predicted),
        "recall": ratio(credit, gold),
        "f1": ratio(2 * credit, predicted + gold),
    }


def tasks(counts: Counts, options: Options) -> list[str]:
    if options.config == "records":
        return ["field"]
    relations = counts.either("relations")
    entities = counts.either("entities") or counts.either("tags") or not relations
    return ["entity"] * entities + ["relation"] * relations


def task_scores(counts: Counts, task: str, options: Options, by_label: bool) -> dict[str, Array]:
    """A task's scores, summed over labels or for each label. Integer arrays are counts."""

    def get(name: str) -> Array:
        values = counts[f"{task}_{name}"]
        return values if by_label else values.sum(axis=-1)

    by_text = is_by_text(counts.seen, options)
    predicted, gold, correct = get("predicted"), get("gold"), get("correct")
    scores = {}
    if task == "field":
        scores["field_accuracy"] = ratio(correct, predicted + gold - correct - get("wrong_value"))
    for scheme, weights in SCHEMES.items():
        unavailable = (by_text and scheme in _NEED_OFFSETS) or (
            by_label and scheme in _IGNORE_LABELS
        )
        if scheme.startswith(task) and not unavailable:
            credit = sum(weight * get(kind) for kind, weight in weights.items())
            for name, value in precision_recall_f1(credit, predicted, gold).items():
                scores[f"{scheme}_{name}"] = value
    if task != "field":
        scores |= {
            f"{task}_tp": correct,
            f"{task}_fp": predicted - correct,
            f"{task}_fn": gold - correct,
        }
    if by_label:
        scores[f"{task}_support"] = gold
    elif task != "field":
        used = counts[f"{task}_predicted"] + counts[f"{task}_gold"]
        f1 = ratio(2 * counts[f"{task}_correct"], used)
        scores[f"{task}_macro_f1"] = ratio(f1.sum(axis=-1), (used > 0).sum(axis=-1))
    if task == "relation" and not by_label:
        scores["relation_recall_ceiling"] = ratio(get("reachable"), gold)
    return _scaled(scores, options)


def overall_scores(counts: Counts, options: Options) -> dict[str, Array]:
    def share(part: str, whole: str) -> Array:
        value = ratio(counts[part].sum(axis=-1), counts[whole].sum(axis=-1))
        return value * 100 if options.percent else value

    scores = {}
    if options.config == "records":
        scores["json_validity"] = share("parsed", "records")
        if options.schema is not None:
            scores["schema_validity"] = share("valid", "records")
    for task in tasks(counts, options):
        scores |= task_scores(counts, task, options, by_label=False)
    if options.config == "records":
        scores["document_accuracy"] = share("perfect", "records")
    if counts.either("tags"):
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if "predictions tags" in counts.seen and "references tags" in counts.seen:
        scores["overall_accuracy"] = share("tokens_correct", "tokens")
    return scores


def used_labels(counts: Counts, task: str) -> Array:
    return (counts[f"{task}_predicted"] + counts[f"{task}_gold"]).nonzero()[0]


def result(counts: Counts, options: Options, always: Iterable[str] = ()) -> dict[str, float | int]:
    """The flat dict that users get. `always` lists entity labels that get lines even if unused."""
    check_kinds(counts.seen, options.match == "text")
    _check_fields(counts)
    scores = {key: value.item() for key, value in overall_scores(counts, options).items()}
    for task in tasks(counts, options):
        if task != "field":
            _warn_of_lookalikes(counts, task)
        if options.per_label:
            codes = set(used_labels(counts, task).tolist())
            codes.update(map(counts.labels.index, always if task == "entity" else ()))
            lines = {k: v.tolist() for k, v in task_scores(counts, task, options, True).items()}
            for code in sorted(codes):
                scores |= {f"{k}/{counts.labels[code]}": v[code] for k, v in lines.items()}
    return scores


def _scaled(scores: dict[str, Array], options: Options) -> dict[str, Array]:
    if not options.percent:
        return scores
    return {key: value * 100 if value.dtype.kind == "f" else value for key, value in scores.items()}


def _check_fields(counts: Counts) -> None:
    """Annotations under a name that is not read would otherwise score as a silent zero."""
    for side in ("references", "predictions"):
        known = any(f"{side} {field}" in counts.seen for field in ("entities", "relations", "tags"))
        if not known and (stray := counts.seen.get(f"{side} stray")):
            raise InputError(
                f"{stray}, and no example there has 'entities', 'relations' or 'tags'. Rename the "
                'field, or score JSON records with evaluate.load(path, "records") or --records.',
                side,
            )


def _warn_of_lookalikes(counts: Counts, task: str) -> None:
    def fold(label: str) -> str:
        return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", label)).casefold()

    predicted, gold = (
        {counts.labels[code] for code in counts[f"{task}_{side}"].nonzero()[0].tolist()}
        for side in ("predicted", "gold")
    )
    if not (strangers := sorted(predicted - gold)):
        return
    folded = {fold(label): label for label in sorted(gold)}
    if alike := [label for label in strangers if fold(label) in folded]:
        notify(
            f"{len(alike)} predicted {task} label(s) differ from a gold one only in case, spacing "
            f"or Unicode form, such as {alike[0]!r} and {folded[fold(alike[0])]!r}. "
            "They count as wrong."
        )
    elif {(all(map(str.isdigit, s)), any(map(str.isdigit, s))) for s in (predicted, gold)} == {
        (True, True),
        (False, False),
    }:
        raise InputError(
            f"One side's {task} labels are all numbers and the other's are all names, such as "
            f"{strangers[0]!r} and {min(gold)!r}. Turn the class ids into their names."
        )
