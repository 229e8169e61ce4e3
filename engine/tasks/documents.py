"""The default task: entities and relations, from documents, spans, tags or triples."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from ..arrays import Array
from ..counts import Counts, Tallies, Tally
from ..inputs.alignment import Aligned
from ..inputs.batches import RawBatch, Wanted, read_batch
from ..inputs.checks import check_kinds
from ..inputs.columns import Batch, Vocabularies, merge_batches
from ..inputs.containers import chunk, document_container
from ..inputs.mentions import MALFORMED
from ..inputs.survey import merge_surveys
from ..inputs.tags import tag_class_names, with_names_of_datasets
from ..inputs.unread import field_option
from ..matching.batch_matcher import BatchMatcher, MatchedBatch
from ..matching.chunking import Grammar
from ..matching.explanations import explain_batches
from ..matching.inspection import inspect_batch
from ..matching.labels import Labels
from ..matching.pairing import Match
from ..matching.sweeps import sweep_batch
from ..options import READING_OPTIONS, Options
from ..outcomes import CORRECT, MISSED, SPURIOUS, Kind, Rows, Sweep
from ..schemes import schemes_of
from ..scores import Scores
from .document_scores import document_label_scores, document_scores, review_documents
from .task import Matching, Purpose, Task

_FIRST_EXAMPLES = 512
# Later runs of examples are sized to hold about this many items, which reads fastest.
_READ_ITEMS = 32_000
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096

_ENTITY_FEATURE = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
_RELATION_FEATURE = {"head": "int64", "tail": "int64", "label": "string", "score": "float64"}


class DocumentTask(Task[Batch, MatchedBatch]):
    config = "default"
    title = "entities, relations and tags"
    option_names = (
        *("symmetric", "ignore_labels", "threshold", "match", "scheme", "suffix", "label_names"),
        *("label_map", *READING_OPTIONS, "normalize", "per_label", "percent"),
    )
    features = (
        {"entities": [_ENTITY_FEATURE], "relations": [_RELATION_FEATURE]},
        [_ENTITY_FEATURE],
        ["string"],
    )
    subjects = {"relation": "Relations", "entity": "Entities"}
    schemes = schemes_of(*subjects)
    score_titles = {
        "relation_macro_f1": "Relations, macro F1",
        "entity_macro_f1": "Entities, macro F1",
        "relation_recall_ceiling": "Relation recall ceiling",
        "overall_accuracy": "Token accuracy",
        "json_validity": "JSON validity",
    }
    headline = (
        *("relation_f1", "relation_overlap_f1", "entity_strict_f1", "entity_partial_f1"),
        *("entity_type_f1", "overall_accuracy", "relation_macro_f1"),
    )
    kinds = {
        "correct": CORRECT,
        "wrong_type": Kind("same span, other label", "near"),
        "wrong_boundary": Kind("overlaps a gold span", "near"),
        "wrong_label": Kind("same arguments, other label", "near"),
        "reversed": Kind("head and tail swapped", "near"),
        "spurious": SPURIOUS,
        "missing_argument": Kind("an argument was never predicted exactly", "absent"),
        "missed": MISSED,
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }
    no_answer = {}

    score = staticmethod(document_scores)
    score_labels = staticmethod(document_label_scores)
    review = staticmethod(review_documents)

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._merged = 0  # how many of the first runs are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        return document_container(examples, side, getattr(options, field_option(side)))

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("unparsed") + counts.overall("unanswered")

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        """That of relations if the gold has some, or says that the predicted ones do not exist."""
        denied = counts.overall("relations_listed") * counts.overall("relation_predicted")
        has_relations = counts.overall("relation_gold") + denied > 0
        return np.where(has_relations, scores["relation_f1"], scores["entity_strict_f1"])

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return label == MALFORMED

    def copy(self) -> "DocumentTask":
        twin = copy(self)
        twin.runs, twin._vocabularies = [*self.runs], copy(self._vocabularies)
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        held, sizes = self.size, self._vocabularies.sizes()
        try:
            return super().add(predictions, references, options)
        except BaseException:
            if self.size == held:  # an interrupt may also come once the examples are in
                self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        self._merge_small_runs(leave_rest=True)
        return list(self._read_in_steps(aligned, options))

    def _read_in_steps(self, aligned: Aligned, options: Options) -> Iterator[Batch]:
        wanted = Wanted(
            texts=options.match == "text" or self.purpose is not Purpose.SCORE,
            sources=self.purpose is Purpose.ANALYZE,
        )
        names = tag_class_names(aligned.class_names, options)
        start, step, held = 0, _FIRST_EXAMPLES, self.size
        while start < len(aligned.references):
            stop = start + step
            pair = (chunk(aligned.predictions, start, stop), chunk(aligned.references, start, stop))
            raw = RawBatch(
                *pair, aligned.ids and aligned.ids[start:stop], held + start, held, names
            )
            batch = read_batch(raw, self._vocabularies, wanted, options)
            self._check_tags_early(batch, options)
            yield batch
            start = stop
            if start < len(aligned.references):
                step = min(max(_READ_ITEMS * step // (batch.items() + 1), 1), _MATCH_EXAMPLES)

    def _check_tags_early(self, batch: Batch, options: Options) -> None:
        """As far as the options that are known at the call allow."""
        for side, place in batch.sides() if options.label_names or options.scheme else ():
            if side.tags and (options.label_names or side.tags.code.max(initial=-1) < 0):
                self._grammar(options).check(side.tags, place)

    def _grammar(self, options: Options) -> Grammar:
        """Kept between calls: with many labels it costs far more to make than to apply."""
        key = (options, self._vocabularies, len(self._vocabularies.tag))
        if self._last_grammar is None or self._last_grammar[0] != key:
            self._last_grammar = (key, Grammar(list(self._vocabularies.tag), options))
        return self._last_grammar[1]

    def _merge_small_runs(self, leave_rest: bool) -> None:
        while self._merged < len(self.runs):
            start = self._merged
            enough = self.runs[start].first + _MATCH_EXAMPLES
            if leave_rest and self.size < enough:
                return
            stop = bisect_left(self.runs, enough, start, key=attrgetter("first"))
            batch = merge_batches(self.runs[start:stop])
            if leave_rest:
                batch.shrink()
            self.runs[start:stop] = [batch]
            self._merged += 1

    def match(self, options: Options) -> Matching[MatchedBatch]:
        self._merge_small_runs(leave_rest=False)
        survey = merge_surveys([batch.survey for batch in self.runs])
        options = with_names_of_datasets(options, survey)
        grammar = self._grammar(options)
        labels = Labels(self._vocabularies, grammar, options)
        survey.labels_met = labels.met
        for batch in self.runs:
            inspect_batch(batch, grammar, labels, options, survey)
        check_kinds(survey, options)
        matcher = BatchMatcher(
            self._vocabularies, grammar, labels, options, survey.is_by_text(options)
        )
        parts = (part for batch in self.runs for part in matcher.match(batch))
        return Matching(labels.names, parts, survey)

    def count(self, part: MatchedBatch) -> Tallies:
        first = part.batch.first
        tallies = _unit_tallies("entity", part.entities, first)
        if triples := part.triples:
            tallies |= _unit_tallies("relation", triples.match, first, reachable=triples.reachable)
            is_listed = np.array(part.batch.gold.lists_relations, float)
            tallies["relations_listed"] = Tally.per_example(is_listed, first)
        if part.right_tags is not None and (gold := part.batch.gold.tags):
            tallies["tokens"] = Tally.per_example(gold.counts, first)
            tallies["tokens_correct"] = Tally.per_example(part.right_tags, first)
        if part.batch.survey.predicted.has_generated:
            has_failed = [bool(a and a.failure) for a in part.batch.predicted.answers]
            tallies["unparsed"] = Tally.per_example(np.array(has_failed, float), first)
        if not all(is_given := part.batch.predicted.is_given):
            tallies["unanswered"] = Tally.per_example(1.0 - np.array(is_given), first)
        tallies["examples"] = Tally.per_example(np.ones(len(part.batch)), first)
        return tallies

    def explain(self, matching: Matching[MatchedBatch]) -> list[Rows]:
        return explain_batches(matching.parts, matching.labels, list(self._vocabularies.phrase))

    def sweeps(self, matching: Matching[MatchedBatch], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [sweep for part in matching.parts for sweep in sweep_batch(part)]

    def sources(self) -> list[Any]:
        return [source for batch in self.runs for source in batch.gold.sources]

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        return chunk(aligned.references, 0, self.size)


def _unit_tallies(subject: str, match: Match, first: int, **others: Array) -> Tallies:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    example = match.example + first
    tallies = {f"{subject}_{name}": Tally(example[u], match.label[u]) for name, u in units.items()}
    for key, (found, credit) in match.regained.items():
        tallies[f"{key}_regained"] = Tally(example[found], match.label[found], credit)
    return tallies
