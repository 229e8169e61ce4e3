"""The default task: entities and relations, from documents, spans, tags or triples."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...counts import Counts, Tallies, Tally
from ...options import READING_OPTIONS, Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, OutcomeRows, Sweep
from ...pairing.pairs import Match
from ...reading.rows import Rows
from ...schemes import schemes_of
from ...scores import Scores
from ..renaming import DROPPED, MALFORMED
from ..task import Matching
from .answers import answer_tallies, failed_answers
from .coverage.match import coverage_tallies
from .explain.outcomes import explain_batches
from .explain.sweeps import sweep_batch
from .links.match import LINK_SCHEMES, link_tallies
from .match.batch_matcher import MatchedBatch
from .match.chunking import Grammar
from .match.seen_facts import SeenFacts
from .match.short_spans import note_short_spans
from .mention_task import MentionTask
from .read.document import Seen
from .rows.examples import has_own_annotations
from .score import document_label_scores, document_scores, review_documents

_ENTITY_FEATURE = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
_RELATION_FEATURE = {"head": "int64", "tail": "int64", "label": "string", "score": "float64"}


class DocumentTask(MentionTask[MatchedBatch]):
    config = "default"
    title = "entities, relations and tags"
    option_names = (
        *("symmetric", "ignore_labels", "threshold", "match", "scheme", "suffix", "label_names"),
        *("label_map", *READING_OPTIONS, "normalize", "beta", "per_label", "percent"),
        *("seen_facts", "coverage"),
    )
    features = (
        {"entities": [_ENTITY_FEATURE], "relations": [_RELATION_FEATURE]},
        [_ENTITY_FEATURE],
        ["string"],
    )
    subjects = {
        "relation": "Relations",
        "entity": "Entities",
        "link": "Links",
        "concept": "Concepts",
    }
    schemes = (*schemes_of("relation", "entity"), *LINK_SCHEMES, *schemes_of("character"))
    score_titles = {
        "relation_ign_f1": "Relations, Ign F1",
        "relation_macro_f1": "Relations, macro F1",
        "entity_macro_f1": "Entities, macro F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "covered_recall": "Entities wholly covered",
        "leak_rate": "Examples that leak",
        "overall_accuracy": "Token accuracy",
        "json_validity": "JSON validity",
    }
    headline = (
        *(
            "relation_f1",
            "relation_ign_f1",
            "relation_overlap_f1",
            *("covered_recall", "leak_rate", "character_f1", "link_f1", "concept_f1"),
            "entity_strict_f1",
            "entity_partial_f1",
        ),
        *("entity_type_f1", "overall_accuracy", "relation_macro_f1"),
    )
    kinds = {
        "correct": CORRECT,
        "wrong_type": Kind("same span, other label", "near"),
        "wrong_boundary": Kind("overlaps a gold span", "near"),
        "wrong_label": Kind("same arguments, other label", "near"),
        "reversed": Kind("head and tail swapped", "near"),
        "wrong_argument_type": Kind("same label and spans, an argument of another label", "near"),
        "wrong_argument_boundary": Kind("same label, arguments that only overlap gold's", "near"),
        "spurious": SPURIOUS,
        "missing_argument": Kind("an argument was never predicted exactly", "absent"),
        "missed": MISSED,
        "wrong_id": Kind("the right mention, linked to another id", "near"),
        "wrong_nil": Kind("the right mention, which only one side links", "near"),
        "missed_mention": Kind("the mention was not predicted exactly", "absent"),
        "leaked": Kind("the predictions do not cover all of it", "absent"),
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }

    linking_subjects = ("relation", "link", "coverage")
    unnamed_subjects = ("link",)
    further_subjects = {"coverage": "Coverage"}
    listed_kinds = {"leaked": "What would have leaked"}
    findings_of_all_scores = (Seen.ENTITIES, Seen.RELATIONS)

    score = staticmethod(document_scores)
    score_labels = staticmethod(document_label_scores)
    failed_answers = staticmethod(failed_answers)
    review = staticmethod(review_documents)

    _seen_facts: SeenFacts | None = None  # as of the last `match`

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        return has_own_annotations(gold, options)

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        """That of relations if the gold has some, or says that the predicted ones do not exist."""
        denied = counts.overall("relations_listed") * counts.overall("relation_predicted")
        has_relations = counts.overall("relation_gold") + denied > 0
        return np.where(has_relations, scores["relation_f1"], scores["entity_strict_f1"])

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return label == MALFORMED

    @staticmethod
    def named_labels(options: Options) -> list[str]:
        grammar = Grammar([], options)
        grammar.check_convention()
        return sorted({*grammar.labels} - {DROPPED, *options.ignore_labels})

    def match(self, options: Options) -> Matching[MatchedBatch]:
        matcher, survey = self.inspected(options)
        self._seen_facts = None
        if options.seen_facts is not None:
            phrases = list(self._vocabularies.phrase)
            self._seen_facts = SeenFacts(options, matcher.labels.names, phrases)
        parts = (
            note_short_spans(part, survey)
            for batch in self.batches()
            for part in matcher.match(batch)
        )
        return Matching(matcher.labels.names, parts, survey)

    def count(self, part: MatchedBatch) -> Tallies:
        first = part.batch.first
        tallies = _unit_tallies("entity", part.entities, first)
        if triples := part.triples:
            others = {"reachable": triples.reachable}
            if self._seen_facts:
                others["seen"] = self._seen_facts.among_correct(part, triples)
            tallies |= _unit_tallies("relation", triples.match, first, **others)
            is_listed = np.array(part.batch.gold.lists_relations, float)
            tallies["relations_listed"] = Tally.per_example(is_listed, first)
        if part.right_tags is not None and (gold := part.batch.gold.tags):
            tallies["tokens"] = Tally.per_example(gold.counts, first)
            tallies["tokens_correct"] = Tally.per_example(part.right_tags, first)
        if part.links:
            tallies |= link_tallies(part.links, first)
        if part.coverage:
            tallies |= coverage_tallies(part.coverage, first, len(part.batch))
        return tallies | answer_tallies(part.batch)

    def explain(self, matching: Matching[MatchedBatch]) -> list[OutcomeRows]:
        return explain_batches(matching.parts, matching.labels, self.phrases())

    def sweeps(self, matching: Matching[MatchedBatch], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [sweep for part in matching.parts for sweep in sweep_batch(part)]


def _unit_tallies(subject: str, match: Match, first: int, **others: Array) -> Tallies:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    example = match.example + first
    tallies = {f"{subject}_{name}": Tally(example[u], match.label[u]) for name, u in units.items()}
    for key, (found, credit) in match.regained.items():
        tallies[f"{key}_regained"] = Tally(example[found], match.label[found], credit)
    return tallies
