"""The coreference task: clusters of spans, or documents whose symmetric links make clusters."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from ...arrays import objects
from ...counts import Counts, Tallies, Tally
from ...errors import InputError, Place
from ...inputs.adapters.adapter import Unreadable
from ...inputs.alignment import Aligned
from ...inputs.checks import check_conventions, check_kinds
from ...inputs.clusters import clusters_as_document, has_both_sides
from ...inputs.containers import example_list
from ...notices import notify
from ...options import READING_OPTIONS, Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, Rows
from ...schemes import schemes_of
from ...scores import Counted, Scores, precision_recall_f1, ratio, scheme_scores, strict_counts
from ..documents.columns import Batch
from ..documents.mention_task import MentionTask
from ..documents.notices import idle_option_notices, unscored_notices
from ..task import Matching
from .credit import cluster_credits
from .explain import explain_clusters
from .match import MatchedClusters, match_clusters

_CONLL_PARTS = ("muc_f1", "bcubed_f1", "ceafe_f1")


class CoreferenceTask(MentionTask[MatchedClusters]):
    config = "coreference"
    title = "coreference clusters"
    option_names = (
        *("singletons", "symmetric", "ignore_labels", "label_map", "threshold"),
        *(name for name in READING_OPTIONS if name != "extract"),
        "percent",
    )
    features = ([[["int64"]]],)
    subjects = {"cluster": "Clusters", "mention": "Mentions"}
    schemes = schemes_of("muc", "bcubed", "ceafm", "ceafe", "blanc", "lea", "mention")
    score_titles = {"conll_f1": "CoNLL F1"}
    headline = ("conll_f1", *_CONLL_PARTS)
    kinds = {
        "correct": CORRECT,
        "split": Kind("a gold cluster lies in several predicted ones", "near"),
        "merged": Kind("a predicted cluster joins several gold ones", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
    }
    confuses_labels = False
    reads_generated_text = False

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        if isinstance(examples, Mapping) and "clusters" in examples:
            raise InputError(f"{side} looks like a single example. Put it in a list.", side)
        return example_list(examples)

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        ids = aligned.ids or [None] * len(aligned.references)
        sides: dict[str, list[Any]] = {"predictions": [], "references": []}
        for side, documents in sides.items():
            golds = aligned.references if side == "predictions" else repeat(None)
            try:
                for example, gold in zip(getattr(aligned, side), golds):
                    documents.append(clusters_as_document(example, side, options, gold))
            except Unreadable as problem:
                raise Place(side, self.size, ids, self.size).error(
                    len(documents), str(problem)
                ) from None
        batches = super().read(
            Aligned(sides["predictions"], sides["references"], aligned.ids), options
        )
        if batches and not options.prediction_field:
            _note_own_predictions(
                aligned, batches[0], Place("predictions", self.size, ids, self.size)
            )
        return batches

    def match(self, options: Options) -> Matching[MatchedClusters]:
        matcher, survey = self.inspected(options)
        if survey.is_by_text(options):
            where = survey.gold.first_without_offsets or survey.predicted.first_without_offsets
            raise InputError(f"{where} has a mention without offsets. Coreference needs them.")
        parts = (match_clusters(b, matcher.spans(b), matcher.labels, options) for b in self.runs)
        return Matching(["mentions"], parts, survey)

    def count(self, part: MatchedClusters) -> Tallies:
        if part.gold.repeats:
            notify("Some gold mentions stand in several clusters. Each counts in the first.")
        credits = cluster_credits(part) | {
            "unanswered": 1.0 - np.array(part.batch.predicted.is_given)
        }
        return {
            name: Tally.per_example(values, part.batch.first) for name, values in credits.items()
        }

    def explain(self, matching: Matching[MatchedClusters]) -> list[Rows]:
        phrases = objects([*self.phrases(), None])
        return [rows for part in matching.parts for rows in explain_clusters(part, phrases)]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        scores = scheme_scores(CoreferenceTask.schemes, counts.overall) | _blanc(counts.overall)
        conll_f1 = np.add.reduce([scores[key] for key in _CONLL_PARTS]) / len(_CONLL_PARTS)
        return {"conll_f1": conll_f1} | scores | strict_counts("mention", counts.overall)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        return {"mention": scheme_scores(schemes_of("mention"), counts.__getitem__)}

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        survey = counts.survey
        check_kinds(survey, options)
        check_conventions(survey, options)
        if survey.predicted.has_both_sides and (where := survey.predicted.first_with_gold_only):
            raise InputError(
                f"{where} has 'clusters' but no 'predicted_clusters', unlike other predictions. "
                "Give it an empty list there if nothing was found.",
                "predictions",
            )
        for notice in (*unscored_notices(survey, options), *idle_option_notices(survey, options)):
            notify(notice)
        if survey.gold.has_relations and not counts.overall("muc_gold"):
            notify("No gold relation joins two mentions. Name the labels that do in symmetric=.")


def _note_own_predictions(aligned: Aligned, batch: Batch, place: Place) -> None:
    """Among rows that hold both sides, one that lacks its predictions would be its own gold."""
    found = batch.survey.predicted
    for position, example in enumerate(aligned.predictions):
        if has_both_sides(example):
            found.has_both_sides = True
        elif (
            not found.first_with_gold_only
            and isinstance(example, Mapping)
            and "clusters" in example
        ):
            found.first_with_gold_only = place.name(position)


def _blanc(counted: Counted) -> Scores:
    """The mean over links and non-links, or one of them alone if the gold has none of the other."""
    kinds = ("coreferent", "apart")
    has = [counted(f"{kind}_gold") > 0 for kind in kinds]
    scores = [
        precision_recall_f1(
            *(counted(f"{kind}_{name}") for name in ("correct", "predicted", "gold"))
        )
        for kind in kinds
    ]
    return {
        f"blanc_{name}": ratio(
            scores[0][name] * has[0] + scores[1][name] * has[1], 1 * has[0] + has[1]
        )
        for name in scores[0]
    }
