"""The formulas that tasks share: from counts to named scores."""

from collections.abc import Callable, Iterable

import numpy as np

from .arrays import Array
from .counts import Counts
from .options import Options
from .schemes import Scheme

# Float arrays are rates, from 0 to 1 until `in_percent`. Integer arrays are numbers of items.
type Scores = dict[str, Array]
type Result = dict[str, float | int]  # what `compute` returns
# Gives a count by its name: `counts.overall`, or `counts.__getitem__` for each label.
type Counted = Callable[[str], Array]


def ratio(part: Array, whole: Array) -> Array:
    """Divide, with 0 where the whole is 0."""
    return part / np.where(whole, whole, np.inf)


def precision_recall_f1(credit: Array, predicted: Array, gold: Array) -> Scores:
    return {
        "precision": ratio(credit, predicted),
        "recall": ratio(credit, gold),
        "f1": ratio(2 * credit, predicted + gold),
    }


def scheme_scores(schemes: Iterable[Scheme], counted: Counted) -> Scores:
    """Each scheme's precision, recall and F1."""
    scores = {}
    for scheme in schemes:
        credit = counted(f"{scheme.key}_regained")
        for kind, weight in scheme.credit.items():
            credit = credit + weight * counted(f"{scheme.subject}_{kind}")
        predicted, gold = counted(f"{scheme.subject}_predicted"), counted(f"{scheme.subject}_gold")
        rates = precision_recall_f1(credit, predicted, gold)
        if scheme.recall_kind:
            precision, recall = (
                rates["precision"],
                ratio(counted(f"{scheme.subject}_{scheme.recall_kind}"), gold),
            )
            rates |= {"recall": recall, "f1": ratio(2 * precision * recall, precision + recall)}
        for name, value in rates.items():
            scores[f"{scheme.key}_{name}"] = value
    return scores


def with_fbeta(scores: Scores, beta: float | None) -> Scores:
    """Put an F-beta after each F1 that has a precision and a recall."""
    if beta is None:
        return scores
    found = {}
    for key, value in scores.items():
        found[key], scheme = value, key.removesuffix("_f1")
        if f"{scheme}_precision" in scores and f"{scheme}_recall" in scores and scheme != key:
            precision, recall = scores[f"{scheme}_precision"], scores[f"{scheme}_recall"]
            found[f"{scheme}_fbeta"] = ratio(
                (1 + beta**2) * precision * recall, beta**2 * precision + recall
            )
    return found


def strict_counts(subject: str, counted: Counted) -> Scores:
    """The numbers of right, false and missed items."""
    correct = as_items(counted(f"{subject}_correct"))
    return {
        f"{subject}_tp": correct,
        f"{subject}_fp": as_items(counted(f"{subject}_predicted")) - correct,
        f"{subject}_fn": as_items(counted(f"{subject}_gold")) - correct,
    }


def macro_f1(subject: str, counts: Counts) -> Array:
    """The mean strict F1 over the labels on either side."""
    used = counts[f"{subject}_predicted"] + counts[f"{subject}_gold"]
    f1 = ratio(2 * counts[f"{subject}_correct"], used)
    return ratio(f1.sum(axis=-1), (used > 0).sum(axis=-1))


def used_labels(counts: Counts, subject: str) -> Array:
    """The codes of the labels that either side has."""
    return (counts[f"{subject}_predicted"] + counts[f"{subject}_gold"]).nonzero()[0]


def is_better_lower(key: str) -> bool:
    """Whether a score, or a label's, counts faults."""
    name = key.partition("/")[0]
    return name.endswith(("_fp", "_fn")) or name in (
        "leak_rate",
        "malformed_items",
        "failed_requests",
    )


def as_items(count: Array) -> Array:
    """Mark a count of whole items as one, so that it is never scaled to percent."""
    return count.astype(np.int64)


def in_percent(scores: Scores, options: Options) -> Scores:
    """The one place where `percent` is applied. All scores pass it on their way out."""
    if not options.percent:
        return scores
    return {key: value * 100 if value.dtype.kind == "f" else value for key, value in scores.items()}
