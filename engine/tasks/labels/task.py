"""The labels task: relation classification, with one label for each example."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array, encode, integers, look_up, objects
from ...counts import Counts, Tallies, Tally
from ...errors import Place
from ...options import FIELD_OPTIONS, Options
from ...outcomes import CORRECT, Kind, OutcomeRows
from ...reading.answers.requests import FAILED_REQUESTS, request_scores
from ...reading.findings import Found, Survey
from ...reading.join.sides import Joined
from ...reading.rows import Rows, is_lazy
from ...reading.spellings import LABEL_NAMES, USUAL_KEYS
from ...reading.values import first_given, joined
from ...schemes import schemes_of
from ...scores import Counted, Scores, as_items, ratio, scheme_scores, strict_counts
from ...texts import canonical
from ..renaming import DROPPED, renamer
from ..task import Matching, Task
from .read import WRITTEN_ID, LabelColumn, named_values, read_label_column
from .review import review_classification
from .rows import LabelJoin, label_rows

_DIRECTION = re.compile(r"\s*\(e(1, ?e2|2, ?e1)\)$")
_DIRECTED_LABELS = "directed labels"  # a finding: gold has such as Cause-Effect(e1,e2)
_NO_LABEL = ""  # what a missing or a dropped label is called. It sorts first, so its code is 0

# A row with one of these is an entity or a token, though it has a label too.
_OF_ITEMS = frozenset((*USUAL_KEYS["entity.start"], "token", "word"))


@dataclass
class LabelRun:
    first: int
    ids: list[Any]
    predicted: LabelColumn
    gold: LabelColumn
    survey: Survey


@dataclass
class MatchedLabels:
    predicted: Array  # per example: an index into the labels
    gold: Array
    is_positive: Array  # per label: whether it names a relation

    def is_right(self) -> Array:
        """The negative labels are one class, and giving no label is giving that."""
        are_negative = ~(self.is_positive[self.predicted] | self.is_positive[self.gold])
        return (self.predicted == self.gold) | are_negative


class LabelTask(Task[LabelRun, MatchedLabels]):
    config = "labels"
    title = "relation labels, one for each example"
    option_names = (
        *("negative_labels", "label_names", "label_map", *FIELD_OPTIONS),
        *("only_shared", "beta", "per_label", "percent"),
    )
    features = ("string", "int64")
    subjects = {"relation": "Relations"}
    schemes = schemes_of("relation")[:1]
    score_titles = {
        "semeval_f1": "SemEval-2010 F1",
        "relation_macro_f1": "Relations, macro F1",
        "accuracy": "Accuracy",
    }
    headline = ("relation_f1", *score_titles)
    kinds = {
        "correct": CORRECT,
        "reversed": Kind("the right relation in the other direction", "near"),
        "wrong_label": Kind("another label", "near"),
        "spurious": Kind("a relation where gold has none", "false"),
        "missed": Kind("no relation where gold has one", "absent"),
    }
    class_id_axes = 1

    review = staticmethod(review_classification)

    join_rules = LabelJoin
    rows = staticmethod(label_rows)

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        own = (*LABEL_NAMES, "id", *options.prediction_field, *options.reference_field)
        return isinstance(value, list) or value.keys().isdisjoint(own)

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        """A name on each line or in each row. Text with spaces may as well be anything else."""
        names = options.reference_field or LABEL_NAMES
        rows = label_rows(gold, "references", options).values
        if any("." in role for role in options.keys_of("references")):  # which only items have
            return False
        if any(isinstance(row, dict) and not _OF_ITEMS.isdisjoint(row) for row in rows[:1]):
            return False
        labels = (first_given(row, names) if isinstance(row, dict) else row for row in rows)
        return all(isinstance(label, str) and len(label.split()) == 1 for label in labels)

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        names = list(map(renamer(options), map(str.strip, options.label_names or ())))
        is_default = options.negative_labels == Options.negative_labels
        if names and is_default and all(map(WRITTEN_ID.fullmatch, names)):
            raise ValueError(
                f"label_names such as {names[0]!r} do not show which class means no relation. "
                f"Give the classes' real names, or negative_labels={names[:1]}, or [] for none."
            )
        return sorted({*names} - {DROPPED, *_negative_labels(options)})

    def read(self, sides: Joined, options: Options) -> list[LabelRun]:
        survey, ids, columns = Survey(), sides.ids, []
        for rows, found in zip((sides.predicted, sides.gold), survey.sides()):
            examples = list(rows.values) if is_lazy(rows.values) else rows.values
            column = read_label_column(
                examples, Place(found.side, self.size, ids, self.size), options, found
            )
            column.class_names = (rows.class_names or {}).get(min(column.fields, default=""))
            columns.append(column)
        ours, theirs = columns
        for column in columns:  # so that a bad class id is refused at the call
            named_values(column, _names_for(column, options, theirs.class_names))
        return [LabelRun(self.size, ids, ours, theirs, survey)]

    def match(self, options: Options) -> Matching[MatchedLabels]:
        survey = self.survey_of([run.survey for run in self.runs])
        columns = [run.gold for run in self.runs] + [run.predicted for run in self.runs]
        borrowed = next((column.class_names for column in columns if column.class_names), None)
        given = [named_values(column, _names_for(column, options, borrowed)) for column in columns]
        rename = renamer(options)
        renamed = {name: rename(name) for name in set(joined(given)) - {None}}
        renamed = {name: new for name, new in renamed.items() if new != DROPPED}
        labels = sorted({_NO_LABEL, *renamed.values(), *self.named_labels(options)})
        code_of = {label: code for code, label in enumerate(labels)}
        codes = [
            look_up([renamed.get(name, _NO_LABEL) for name in names], code_of)[column.codes]
            for column, names in zip(columns, given)
        ]
        gold, predicted = np.split(np.concatenate([np.zeros(0, np.int64), *codes]), 2)
        is_positive = ~np.isin(objects(labels), objects([_NO_LABEL, *_negative_labels(options)]))

        in_gold = {renamed.get(name, _NO_LABEL) for name in joined(given[: len(self.runs)])}
        if any(map(_DIRECTION.search, in_gold)):
            survey.gold.note(_DIRECTED_LABELS)
        named = {*map(canonical, options.negative_labels)} & {*renamed.values()}
        survey.gold.note_all(
            Found.NAMED_LABEL, named | dict(options.label_map).keys() & joined(given)
        )
        return Matching(labels, [MatchedLabels(predicted, gold, is_positive)], survey)

    def count(self, part: MatchedLabels) -> Tallies:
        is_right, is_relation = part.is_right(), part.is_positive[part.gold]
        counted = {
            "relation_predicted": (part.is_positive[part.predicted], part.predicted),
            "relation_gold": (is_relation, part.gold),
            "relation_correct": (is_relation & is_right, part.gold),
            "negative_gold": (~is_relation, part.gold),
            "negative_correct": (~is_relation & is_right, part.gold),
        }
        tallies = {}
        for name, (is_counted, label) in counted.items():
            examples = is_counted.nonzero()[0]
            tallies[name] = Tally(examples, label[examples])
        blank = [np.zeros(0, np.int64)]
        for run in self.runs:
            if None in (column := run.predicted).values:
                blank.append(run.first + (column.codes == column.values.index(None)).nonzero()[0])
        failed = [
            run.first + n for run in self.runs for n, why in run.predicted.requests.items() if why
        ]
        for name, examples in (
            ("unanswered", np.concatenate(blank)),
            (FAILED_REQUESTS, integers(failed)),
        ):
            tallies[name] = Tally(examples, np.zeros(len(examples), np.int64))
        return tallies

    def explain(self, matching: Matching[MatchedLabels]) -> list[OutcomeRows]:
        (part,) = matching.parts
        ours, theirs = part.is_positive[part.predicted], part.is_positive[part.gold]
        relation = _undirected(matching.labels)
        is_directed = np.array([bool(_DIRECTION.search(label)) for label in matching.labels])
        is_reversed = relation[part.predicted] == relation[part.gold]
        kinds = {  # the first that applies
            "correct": part.is_right(),
            "spurious": ours & ~theirs,
            "missed": theirs & ~ours,
            "reversed": is_reversed & is_directed[part.predicted] & is_directed[part.gold],
        }
        names = objects([label or None for label in matching.labels])
        rows = {
            "example": np.arange(self.size),
            "task": "relation",
            "kind": np.select(list(kinds.values()), list(kinds), "wrong_label"),
            "gold_label": names[part.gold],
            "predicted_label": names[part.predicted],
        }
        return [rows]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        total = counts.overall
        scores = _relation_scores(total) | {"relation_macro_f1": _macro_f1(counts, options)}
        if _DIRECTED_LABELS in counts.survey:
            scores["semeval_f1"] = _semeval_f1(counts)
        right = total("relation_correct") + total("negative_correct")
        scores["accuracy"] = ratio(right, total("relation_gold") + total("negative_gold"))
        return scores | request_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["relation_gold"])
        return {"relation": _relation_scores(counts.__getitem__) | {"relation_support": support}}

    def sources(self) -> list[Any]:
        return joined(run.gold.texts or [None] * len(run.ids) for run in self.runs)


def _negative_labels(options: Options) -> list[str]:
    return list(map(canonical, options.negative_labels))


def _names_for(
    column: LabelColumn, options: Options, borrowed: Sequence[str] | None
) -> Sequence[str] | None:
    """A `ClassLabel` column knows its own order, unless `label_names` renames all its classes."""
    own, given = column.class_names, options.label_names
    if own and not (given and set(own).isdisjoint(given)):
        return own
    return given or borrowed


def _relation_scores(counted: Counted) -> Scores:
    return scheme_scores(LabelTask.schemes, counted) | strict_counts("relation", counted)


def _macro_f1(counts: Counts, options: Options) -> Array:
    """A stray text that a model wrote is no class."""
    listed = set(LabelTask.named_labels(options))
    is_listed = np.array([label in listed for label in counts.labels])
    predicted, gold = counts["relation_predicted"], counts["relation_gold"]
    f1 = ratio(2 * counts["relation_correct"], predicted + gold)
    return ratio(f1.sum(axis=-1), (gold + predicted * is_listed > 0).sum(axis=-1))


def _undirected(labels: list[str]) -> Array:
    """A number for each label, which both directions of a relation share."""
    return encode([_DIRECTION.sub("", label) for label in labels])[0]


def _semeval_f1(counts: Counts) -> Array:
    """The mean F1 over gold's undirected relations. A wrong direction is false and missed."""
    relation = _undirected(counts.labels)
    order = relation.argsort()
    firsts = relation[order].searchsorted(np.arange(relation.max() + 1))
    correct, predicted, gold = (
        np.add.reduceat(counts[f"relation_{name}"][..., order], firsts, axis=-1)
        for name in ("correct", "predicted", "gold")
    )
    return ratio(ratio(2 * correct, predicted + gold).sum(axis=-1), (gold > 0).sum(axis=-1))
