"""The coreference task: clusters of spans, or documents whose symmetric links make clusters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...arrays import objects
from ...counts import Counts, Tallies, Tally
from ...notices import notify
from ...options import READING_OPTIONS, Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, OutcomeRows
from ...reading.keys import names_of_role
from ...reading.rows import Rows
from ...reading.values import all_of, first_given
from ...schemes import schemes_of
from ...scores import Counted, Scores, precision_recall_f1, ratio, scheme_scores, strict_counts
from ..documents.checks import check_conventions, check_kinds
from ..documents.mention_task import MentionTask
from ..documents.notices import idle_option_notices, unscored_notices
from ..documents.read.document import Seen
from ..documents.rows.examples import document_rows, holds_documents
from ..task import Matching
from .credit import cluster_credits
from .explain import explain_clusters
from .match import MatchedClusters, match_clusters
from .read import ClusterReader, is_clusters

_CONLL_PARTS = ("muc_f1", "bcubed_f1", "ceafe_f1")


class CoreferenceTask(MentionTask[MatchedClusters]):
    config = "coreference"
    title = "coreference clusters"
    option_names = (
        *("singletons", "symmetric", "ignore_labels", "label_map", "threshold"),
        *(name for name in READING_OPTIONS if name != "extract"),
        *("beta", "percent"),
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
    unnamed_subjects = ("mention", "cluster")
    known_by_label = ("cluster",)
    reads_generated_text = False

    side_reader = ClusterReader

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, Mapping):
            return holds_documents(value, options)
        first = next(filter(None, value), None)  # of one example, that is a cluster of spans
        return not (
            type(first) is list and type(first[0]) is list and all_of(first[0][:1] or [None], int)
        )

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        names = (
            *options.reference_field,
            *names_of_role("clusters", options.keys_of("references")),
            "conll_clusters",
        )
        rows = document_rows(gold, "references", options).values
        groups = (first_given(row, names) if isinstance(row, dict) else row for row in rows)
        return any(group and is_clusters(group) for group in groups)

    def match(self, options: Options) -> Matching[MatchedClusters]:
        matcher, survey = self.inspected(options)
        if unplaced := survey.gold.first(Seen.WITHOUT_OFFSETS) or survey.predicted.first(
            Seen.WITHOUT_OFFSETS
        ):
            raise unplaced.error(
                f"{unplaced.place} has a mention without offsets. Coreference needs them."
            )
        parts = (
            match_clusters(b, matcher.spans(b), matcher.labels, options) for b in self.batches()
        )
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

    def explain(self, matching: Matching[MatchedClusters]) -> list[OutcomeRows]:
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
        for notice in (*unscored_notices(survey, options), *idle_option_notices(survey, options)):
            notify(notice)
        if Seen.RELATIONS in survey.gold and not counts.overall("muc_gold"):
            notify("No gold relation joins two mentions. Name the labels that do in symmetric=.")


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
