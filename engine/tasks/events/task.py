"""The events task, with TextEE's six scores and one for whole events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, distinct, mask, objects
from ...counts import Counts, Tallies
from ...notices import notify
from ...options import READING_OPTIONS, Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, OutcomeRows, Sweep
from ...pairing.key_sets import KeyedItems, key_set_tallies
from ...reading.keys import names_of_role
from ...reading.rows import Rows
from ...reading.values import first_given, plain
from ...schemes import Scheme, key_scheme
from ...scores import Scores, as_items, scheme_scores, strict_counts
from ..documents.answers import answer_scores, answer_tallies, failed_answers
from ..documents.checks import check_conventions, check_kinds
from ..documents.match.spans import best_scores
from ..documents.mention_task import MentionTask
from ..documents.notices import answer_notices, idle_option_notices, unscored_notices
from ..documents.rows.examples import holds_documents
from ..label_review import review_labels
from ..task import Matching
from .explain import explain_events
from .match import MatchedEvents, match_events
from .read import EventReader

_TRIGGER = key_scheme("trigger", "Triggers (TC)", ("trigger", "label"), "label")
_ARGUMENT = key_scheme("argument", "Arguments (AC)", ("label", "argument", "role"), "role")
_EVENT_SCHEMES = (
    key_scheme("trigger_identification", "Triggers, identified (TI)", ("trigger",)),
    _TRIGGER,
    key_scheme(
        "argument_identification", "Arguments, identified (AI)", ("label", "argument"), "label"
    ),
    _ARGUMENT,
    key_scheme(
        "attached_argument_identification",
        "Attached arguments, identified (AI+)",
        ("trigger", "label", "argument"),
        "label",
    ),
    key_scheme(
        "attached_argument",
        "Attached arguments (AC+)",
        ("trigger", "label", "argument", "role"),
        "role",
    ),
    key_scheme("event", "Whole events", ("trigger", "label", "arguments"), "label"),
)


class EventTask(MentionTask[MatchedEvents]):
    config = "events"
    title = "events and their arguments"
    option_names = (
        *("ignore_labels", "label_map", "threshold", "match", "normalize"),
        *READING_OPTIONS,
        "beta",
        "per_label",
        "percent",
    )
    features = ("string",)
    subjects = {"argument": "Arguments", "trigger": "Triggers"}
    schemes = _EVENT_SCHEMES
    score_titles = {"json_validity": "JSON validity"}
    headline = ("argument_f1", "trigger_f1", "attached_argument_f1", "event_f1")
    kinds = {
        "correct": CORRECT,
        "wrong_event_label": Kind("the right trigger, in an event of another label", "near"),
        "wrong_role": Kind("the right span and event, in another role", "near"),
        "wrong_trigger": Kind("right, but on another trigger with the same label", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
        "invalid_json": Kind("the prediction is not just JSON", "false"),
    }
    linking_subjects = ("argument",)

    side_reader = EventReader
    failed_answers = staticmethod(failed_answers)

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, Mapping):
            return value.keys().isdisjoint(_event_names(options)) and holds_documents(
                value, options
            )
        return not (isinstance(value[0], dict) and "trigger" in value[0])

    @staticmethod
    def fits(gold: Rows, options: Options) -> bool:
        names = _event_names(options)
        groups = (plain(first_given(row, names)) for row in gold.values if isinstance(row, dict))
        return any(isinstance(group, (list, str)) and any(group) for group in groups)

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    @classmethod
    def primary_score(cls, scores: Scores, counts: Counts) -> Array:
        return np.where(
            counts.overall("argument_gold"), scores["argument_f1"], scores["trigger_f1"]
        )

    def match(self, options: Options) -> Matching[MatchedEvents]:
        matcher, survey = self.inspected(options)
        parts = (match_events(b, matcher.spans(b), matcher.labels, options) for b in self.batches())
        return Matching(matcher.labels.names, parts, survey)

    def count(self, part: MatchedEvents) -> Tallies:
        tallies = answer_tallies(part.batch)
        for scheme in self.schemes:
            tallies |= key_set_tallies(scheme, _items_of(scheme, part), part.batch.first)
        return tallies

    def explain(self, matching: Matching[MatchedEvents]) -> list[OutcomeRows]:
        labels, phrases = objects(matching.labels), objects([*self.phrases(), None])
        return [rows for part in matching.parts for rows in explain_events(part, labels, phrases)]

    def sweeps(self, matching: Matching[MatchedEvents], options: Options) -> list[Sweep]:
        if options.threshold is not None:
            matching = self.match(replace(options, threshold=None))
        return [
            _swept_keys(scheme, part) for part in matching.parts for scheme in (_ARGUMENT, _TRIGGER)
        ]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        scores = {}
        for scheme in _EVENT_SCHEMES:
            scores |= scheme_scores([scheme], counts.overall) | strict_counts(
                scheme.key, counts.overall
            )
        return scores | answer_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        """The lines of arguments are by role, and those of triggers by the event's label."""
        return {
            scheme.subject: scheme_scores([scheme], counts.__getitem__)
            | strict_counts(scheme.key, counts.__getitem__)
            | {f"{scheme.key}_support": as_items(counts[f"{scheme.key}_gold"])}
            for scheme in (_TRIGGER, _ARGUMENT)
        }

    @staticmethod
    def review(counts: Counts, options: Options) -> None:
        survey = counts.survey
        check_kinds(survey, options)
        check_conventions(survey, options)
        for subject in EventTask.subjects:
            review_labels(counts, subject)
        for notice in (
            *unscored_notices(survey, options),
            *answer_notices(counts, options, EventTask.subjects),
            *idle_option_notices(survey, options),
        ):
            notify(notice)


def _event_names(options: Options) -> tuple[str, ...]:
    return (*options.reference_field, *names_of_role("events", options.keys_of("references")))


def _items_of(scheme: Scheme, part: MatchedEvents) -> KeyedItems:
    return part.arguments if "argument" in scheme.parts else part.events


def _swept_keys(scheme: Scheme, part: MatchedEvents) -> Sweep:
    items = _items_of(scheme, part)
    unit, rows = distinct(items.key(scheme.parts))
    score = best_scores(len(rows), unit[~items.is_gold], items.parts["score"][~items.is_gold])
    is_predicted, is_gold = (mask(len(rows), unit[own]) for own in (~items.is_gold, items.is_gold))
    hits = is_gold[is_predicted]
    return Sweep(
        scheme.subject, score[is_predicted], hits, np.zeros(len(hits), int), int(is_gold.sum())
    )
