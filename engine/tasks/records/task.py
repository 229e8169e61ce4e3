"""The records task: JSON values, compared field by field."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, integers
from ...counts import Counts, Tallies, Tally
from ...errors import Place, Unreadable
from ...options import FIELD_OPTIONS, Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, OutcomeRows
from ...reading.answers.requests import FAILED_REQUESTS, request_scores
from ...reading.findings import Found, Survey
from ...reading.join.sides import Joined
from ...reading.rows import is_untyped
from ...reading.spellings import ONE_OF
from ...reading.values import joined
from ...schemes import schemes_of
from ...scores import Counted, Scores, as_items, ratio, scheme_scores
from ..task import Matching, Task
from .advice import rule_advice
from .explain import line_columns, with_causes
from .json_values import Unparsed, row_of_fields, scored_value
from .match.anls import anls_stars
from .match.fields import FIELD_KINDS, TooManyRows
from .match.record_matcher import RecordMatcher
from .read import InRecords, RecordJoin, RecordPair, RecordReader, record_rows
from .reshaping import KeyPath, single_against_list
from .review import review_records
from .rules.rules import BadGold
from .schemas import schema_checker


@dataclass
class RecordRun:
    first: int
    ids: list[Any]
    pairs: list[RecordPair]
    survey: Survey


class Failure(NamedTuple):
    """A prediction that is not JSON, or that breaks the schema."""

    example: int
    kind: str
    reason: str


@dataclass
class MatchedRecords:
    matcher: RecordMatcher
    located: Tallies  # for each kind of field: the example and the path of each
    failures: list[Failure]
    grades: Tallies  # each example's ANLS*, and the fields' weights, if they were asked for
    mismatches: dict[int, set[KeyPath]]  # by example: where an object stands against a list


class RecordTask(Task[RecordRun, MatchedRecords]):
    config = "records"
    title = "JSON records"
    option_names = (
        *("schema", "ordered_lists", *FIELD_OPTIONS, "extract"),
        *(
            "graded",
            "fields",
            "null_values",
            "single_as_list",
            "only_shared",
            "normalize",
            "beta",
            "per_label",
            "percent",
        ),
    )
    features = ("string",)
    subjects = {"field": "Fields"}
    schemes = schemes_of("field", "row")
    score_titles = {
        "field_accuracy": "Field accuracy",
        "weighted_field_accuracy": "Weighted field accuracy",
        "document_accuracy": "Document accuracy",
        "anls_star": "ANLS*",
        "json_validity": "JSON validity",
        "schema_validity": "Schema validity",
    }
    headline = tuple(score_titles)
    kinds = {
        "correct": CORRECT,
        "wrong_value": Kind("populated on both sides, with different values", "near"),
        "spurious": SPURIOUS,
        "missed": MISSED,
        "invalid_json": Kind("the prediction does not parse", "false"),
        "invalid_schema": Kind("the prediction breaks the schema", "false"),
    }
    label_title = "Path"
    confuses_labels = False

    review = staticmethod(review_records)
    advice = staticmethod(rule_advice)

    join_rules = RecordJoin
    rows = staticmethod(record_rows)
    takes_repeated_keys = True

    @staticmethod
    def holds_examples(value: list[Any] | Mapping[Any, Any], options: Options) -> bool | str:
        if isinstance(value, list):
            return True
        chosen = (*options.prediction_field, *options.reference_field)
        if not value or any(name.partition(".")[0] in value for name in chosen):
            return False
        return (
            all(isinstance(member, dict) for member in value.values())
            and "one record or records by id"
        )

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("records") - counts.overall("parsed")

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    def read(self, sides: Joined, options: Options) -> list[RecordRun]:
        reader, pairs = RecordReader(options), []
        try:
            for prediction, reference in zip(sides.predicted.values, sides.gold.values):
                pairs.append(reader.read(prediction, reference))
        except Unreadable as problem:
            place = Place(problem.side or "predictions", self.size, sides.ids, self.size)
            raise place.error(len(pairs), str(problem)) from None
        return [RecordRun(self.size, sides.ids, pairs, reader.finished_survey(len(pairs)))]

    def _pairs(self) -> list[RecordPair]:
        return joined(run.pairs for run in self.runs)

    def match(self, options: Options) -> Matching[MatchedRecords]:
        check = None if options.schema is None else schema_checker(options.schema)
        matcher, failures = RecordMatcher(options), []
        pairs, survey = self._pairs(), self.survey_of([run.survey for run in self.runs])
        place, mismatches = Place("references", 0, self.ids()), {}
        for example, pair in enumerate(pairs):
            predicted, gold = pair.predicted, pair.gold
            if isinstance(predicted, Unparsed):
                failures.append(Failure(example, "invalid_json", predicted.described()))
                predicted = predicted.value
            elif check and (reason := check(pair.as_written, pair.given_as)):
                failures.append(Failure(example, "invalid_schema", reason))
            try:
                matcher.add(predicted, gold)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids()).error(example, str(problem)) from None
            except BadGold as problem:
                raise place.error(example, str(problem)) from None
            if matcher.last_has_strays() and not options.single_as_list:
                mismatches[example] = paths = single_against_list(predicted, gold)
                survey.gold.note_all(InRecords.SINGLE_AGAINST_LIST, map(".".join, paths))
            if check and (reason := check(pair.whole_gold, dict)) and ONE_OF not in repr(gold):
                survey.gold.note(InRecords.GOLD_BREAKS_SCHEMA, at=(place, example), remark=reason)
        labels, located = matcher.located_fields()
        survey.gold.note_all(Found.NAMED_LABEL, matcher.rules.met)
        for found, flattener in zip(survey.sides(), (matcher.predicted, matcher.gold)):
            if flattener.first_ambiguous:
                found.note(InRecords.AMBIGUOUS_VALUE, remark=flattener.first_ambiguous)
        if unread := matcher.gold.unread_gold:
            survey.gold.note(InRecords.UNREAD_GOLD, count=len(unread), remark=unread[0])
        if any(matcher.has_rows()):
            survey.gold.note(InRecords.ROWS)
        if any(_has_strings([pair.predicted, pair.gold]) for pair in pairs):
            survey.gold.note(InRecords.STRINGS)
        grades = self._grades() if options.graded else {}
        if matcher.rules.has_weights:
            weights = np.array(list(map(matcher.rules.weight_at, labels)))
            grades |= {
                f"weighted_{kind}": own._replace(weight=weights[own.label])
                for kind, own in located.items()
            }
        return Matching(
            labels, [MatchedRecords(matcher, located, failures, grades, mismatches)], survey
        )

    def _grades(self) -> Tallies:
        pairs = ((pair.gold, pair.predicted) for pair in self._pairs())
        scores = anls_stars(pairs, Place("references", 0, self.ids()))
        return {"anls_star": Tally.per_example(scores)}

    def count(self, part: MatchedRecords) -> Tallies:
        tallies = {f"field_{kind}": tally for kind, tally in part.located.items()}
        tallies |= part.grades | part.matcher.row_tallies()
        for side, alone in (("predicted", "spurious"), ("gold", "missed")):
            parts = [part.located[kind] for kind in ("correct", "wrong_value", alone)]
            tallies[f"field_{side}"] = Tally(
                np.concatenate([tally.example for tally in parts]),
                np.concatenate([tally.label for tally in parts]),
            )
        every, parsed, valid = np.ones((3, self.size))
        parsed[[f.example for f in part.failures if f.kind == "invalid_json"]] = 0
        valid[[failure.example for failure in part.failures]] = 0
        perfect = valid.copy()
        for kind in ("wrong_value", "spurious", "missed"):
            perfect[part.located[kind].example] = 0
        per_record = {"records": every, "parsed": parsed, "valid": valid, "perfect": perfect}
        per_record[FAILED_REQUESTS] = np.array([p.is_failed_request for p in self._pairs()], float)
        return tallies | {name: Tally.per_example(weight) for name, weight in per_record.items()}

    def explain(self, matching: Matching[MatchedRecords]) -> list[OutcomeRows]:
        (part,) = matching.parts
        rows: list[OutcomeRows] = [
            {"example": np.array([example]), "kind": kind, "predicted_text": reason}
            for example, kind, reason in part.failures
        ]
        examples, lines = [], []
        for example, pair in enumerate(self._pairs()):
            own = part.matcher.lines(scored_value(pair.predicted), pair.gold)
            lines += with_causes(own, paths) if (paths := part.mismatches.get(example)) else own
            examples += [example] * (len(lines) - len(examples))
        rows.append({"example": integers(examples)} | line_columns(lines))
        return [found | {"task": "field"} for found in rows]

    @staticmethod
    def score(counts: Counts, options: Options) -> Scores:
        records = counts.overall("records")
        scores = {"json_validity": ratio(counts.overall("parsed"), records)}
        if options.schema is not None:
            scores["schema_validity"] = ratio(counts.overall("valid"), records)
        scores |= _field_scores(counts.overall)
        if any(
            isinstance(rule, dict) and "weight" in rule for rule in (options.fields or {}).values()
        ):
            weights = [counts.overall(f"weighted_{kind}") for kind in FIELD_KINDS]
            scores["weighted_field_accuracy"] = ratio(weights[0], np.sum(weights, axis=0))
        if options.graded:
            scores["anls_star"] = ratio(counts.overall("anls_star"), records)
        if InRecords.ROWS in counts.survey:
            scores |= scheme_scores(schemes_of("row"), counts.overall)
        scores["document_accuracy"] = ratio(counts.overall("perfect"), records)
        return scores | request_scores(counts)

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["field_gold"])
        return {"field": _field_scores(counts.__getitem__) | {"field_support": support}}

    def reference_rows(self, sides: Joined) -> Iterable[Any]:
        """A row may have other fields beside its record."""
        for row, pair in zip(sides.gold.values, self._pairs()):
            own = pair.gold if isinstance(pair.gold, dict) else {}
            yield (
                {**row_of_fields(row), **own} if is_untyped(row) else {**own, **row_of_fields(row)}
            )


def _has_strings(value: Any) -> bool:
    if isinstance(value, Unparsed):
        return _has_strings(value.value)
    if isinstance(value, (dict, list)):
        return any(map(_has_strings, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)


def _field_scores(counted: Counted) -> Scores:
    populated = counted("field_predicted") + counted("field_missed")
    accuracy = ratio(counted("field_correct"), populated)
    return {"field_accuracy": accuracy} | scheme_scores(schemes_of("field"), counted)
