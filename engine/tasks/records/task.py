"""The records task: JSON values, compared field by field."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, integers
from ...counts import Counts, Tallies, Tally
from ...errors import Place
from ...inputs.adapters.adapter import field_option
from ...inputs.alignment import Aligned
from ...inputs.record_containers import record_container
from ...inputs.record_rows import check_rows_hold_one_side, compare_outer_keys, read_records
from ...inputs.survey import Survey, merge_surveys
from ...options import Options
from ...outcomes import CORRECT, MISSED, SPURIOUS, Kind, Rows
from ...schemes import schemes_of
from ...scores import Counted, Scores, as_items, ratio, scheme_scores
from ..task import Matching, Task
from .explain import line_columns
from .json_values import Unparsed, row_of_fields, scored_value
from .match.anls import anls_stars
from .match.fields import TooManyRows
from .match.record_matcher import RecordMatcher
from .review import review_records
from .rules.rules import BadGold
from .schemas import schema_checker


@dataclass
class RecordRun:
    first: int
    ids: list[Any]
    predicted: list[Any]  # JSON values, or Unparsed
    gold: list[Any]
    survey: Survey
    classes: list[type]  # that the predictions were given as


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
    grades: Tallies  # each example's ANLS*, if it was asked for


class RecordTask(Task[RecordRun, MatchedRecords]):
    config = "records"
    title = "JSON records"
    option_names = (
        *("schema", "ordered_lists", "prediction_field", "reference_field", "extract"),
        *("graded", "fields", "only_shared", "normalize", "per_label", "percent"),
    )
    features = ("string",)
    subjects = {"field": "Fields"}
    schemes = schemes_of("field", "row")
    score_titles = {
        "field_accuracy": "Field accuracy",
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

    @staticmethod
    def examples(examples: Any, side: str, options: Options) -> Any:
        return record_container(examples, side, bool(getattr(options, field_option(side))))

    @staticmethod
    def failed_answers(counts: Counts) -> Array:
        return counts.overall("records") - counts.overall("parsed")

    @staticmethod
    def is_scored_by_name(label: str) -> bool:
        return False

    def read(self, aligned: Aligned, options: Options) -> list[RecordRun]:
        ids = aligned.ids or [None] * len(aligned.references)
        place = Place("references", self.size, ids, self.size)
        gold, _, theirs = read_records(aligned.references, place, options)
        place = Place("predictions", self.size, ids, self.size)
        predicted, classes, ours = read_records(aligned.predictions, place, options, gold)
        check_rows_hold_one_side(aligned.predictions, gold, place, options)
        survey = Survey(ours, theirs)
        if options.prediction_field and not aligned.ids:  # or its keys would be a model's own
            compare_outer_keys(aligned.predictions, aligned.references, place, survey)
        return [RecordRun(self.size, ids, predicted, gold, survey, classes)]

    def match(self, options: Options) -> Matching[MatchedRecords]:
        check = None if options.schema is None else schema_checker(options.schema)
        matcher, failures = RecordMatcher(options), []
        pairs = (pair for run in self.runs for pair in zip(run.predicted, run.gold, run.classes))
        for example, (predicted, gold, given_as) in enumerate(pairs):
            if isinstance(predicted, Unparsed):
                failures.append(Failure(example, "invalid_json", predicted.described()))
                predicted = predicted.value
            elif check and (reason := check(predicted, given_as)):
                failures.append(Failure(example, "invalid_schema", reason))
            try:
                matcher.add(predicted, gold)
            except TooManyRows as problem:
                raise Place("predictions", 0, self.ids()).error(example, str(problem)) from None
            except BadGold as problem:
                raise Place("references", 0, self.ids()).error(example, str(problem)) from None
        labels, located = matcher.located_fields()
        survey = merge_surveys([run.survey for run in self.runs])
        survey.labels_met |= matcher.rules.met
        survey.predicted.first_ambiguous_value = matcher.predicted.first_ambiguous
        survey.predicted.has_rows, survey.gold.has_rows = matcher.has_rows()
        survey.predicted.has_strings = any(_has_strings(run.predicted) for run in self.runs)
        survey.gold.has_strings = any(_has_strings(run.gold) for run in self.runs)
        grades = self._grades() if options.graded else {}
        return Matching(labels, [MatchedRecords(matcher, located, failures, grades)], survey)

    def _grades(self) -> Tallies:
        pairs = (pair for run in self.runs for pair in zip(run.gold, run.predicted))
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
        return tallies | {name: Tally.per_example(weight) for name, weight in per_record.items()}

    def explain(self, matching: Matching[MatchedRecords]) -> list[Rows]:
        (part,) = matching.parts
        rows: list[Rows] = [
            {"example": np.array([example]), "kind": kind, "predicted_text": reason}
            for example, kind, reason in part.failures
        ]
        examples, lines = [], []
        pairs = (pair for run in self.runs for pair in zip(run.predicted, run.gold))
        for example, (predicted, gold) in enumerate(pairs):
            lines += part.matcher.lines(scored_value(predicted), gold)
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
        if options.graded:
            scores["anls_star"] = ratio(counts.overall("anls_star"), records)
        if counts.survey.predicted.has_rows or counts.survey.gold.has_rows:
            scores |= scheme_scores(schemes_of("row"), counts.overall)
        return scores | {"document_accuracy": ratio(counts.overall("perfect"), records)}

    @staticmethod
    def score_labels(counts: Counts, options: Options) -> dict[str, Scores]:
        support = as_items(counts["field_gold"])
        return {"field": _field_scores(counts.__getitem__) | {"field_support": support}}

    def reference_rows(self, aligned: Aligned) -> Iterable[Any]:
        records = (record for run in self.runs for record in run.gold)
        for row, record in zip(aligned.references, records):
            own = record if isinstance(record, dict) else {}
            # With reference_field, a row has other fields beside its record.
            is_wrapped = self.runs[0].survey.gold.has_chosen_field
            yield {**own, **row_of_fields(row)} if is_wrapped else own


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
