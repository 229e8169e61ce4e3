"""The default task's scores. Which of them are given depends on the kinds of input."""

from ...arrays import Array
from ...counts import Counts
from ...inputs.checks import check_conventions, check_kinds
from ...inputs.mentions import MALFORMED
from ...inputs.survey import Survey
from ...notices import notify
from ...options import Options
from ...schemes import Scheme, schemes_of
from ...scores import Scores, as_items, macro_f1, ratio, scheme_scores, strict_counts
from ..label_review import refuse_outside_labels, review_labels
from .notices import answer_notices, idle_option_notices, offset_notices, unscored_notices


def document_scores(counts: Counts, options: Options) -> Scores:
    scores = {}
    for subject in _subjects_met(counts.survey):
        scores |= scheme_scores(_usable_schemes(subject, counts, options), counts.overall)
        scores |= strict_counts(subject, counts.overall)
        scores[f"{subject}_macro_f1"] = macro_f1(subject, counts)
    if "relation_f1" in scores:
        reachable, gold = counts.overall("relation_reachable"), counts.overall("relation_gold")
        scores["relation_recall_ceiling"] = ratio(reachable, gold)
        if options.seen_facts is not None:
            scores["relation_ign_f1"] = _ign_f1(counts, scores["relation_recall"])
    has_tags = [side.has_tags for side in counts.survey.sides().values()]
    if any(has_tags):  # under seqeval's names too
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if all(has_tags):
        right, tokens = counts.overall("tokens_correct"), counts.overall("tokens")
        scores["overall_accuracy"] = ratio(right, tokens)
    has_generated = counts.survey.predicted.has_generated
    if has_generated:
        examples = counts.overall("examples")
        scores["json_validity"] = ratio(
            examples - counts.overall("unparsed") - counts.overall("unanswered"), examples
        )
    if has_generated or counts.survey.is_by_text(options) or MALFORMED in counts.labels:
        predicted = counts["entity_predicted"] + counts["relation_predicted"]
        is_malformed = [label == MALFORMED for label in counts.labels]
        scores["malformed_items"] = as_items(predicted[..., is_malformed].sum(axis=-1))
    return scores


def document_label_scores(counts: Counts, options: Options) -> dict[str, Scores]:
    found = {}
    for subject in _subjects_met(counts.survey):
        schemes = [s for s in _usable_schemes(subject, counts, options) if s.uses_labels]
        found[subject] = {
            **scheme_scores(schemes, counts.__getitem__),
            **strict_counts(subject, counts.__getitem__),
            f"{subject}_support": as_items(counts[f"{subject}_gold"]),
        }
    return found


def review_documents(counts: Counts, options: Options) -> None:
    check_kinds(counts.survey, options)
    check_conventions(counts.survey, options)
    refuse_outside_labels(counts, options)
    for subject in _subjects_met(counts.survey):
        review_labels(counts, subject)
    for notice in (
        *unscored_notices(counts.survey, options),
        *offset_notices(counts),
        *answer_notices(counts, options),
        *idle_option_notices(counts.survey, options),
    ):
        notify(notice)


def _ign_f1(counts: Counts, recall: Array) -> Array:
    """As DocRED's script has it, facts of the training data leave precision but stay in recall."""
    seen = counts.overall("relation_seen")
    correct, predicted = counts.overall("relation_correct"), counts.overall("relation_predicted")
    precision = ratio(correct - seen, predicted - seen)
    return ratio(2 * precision * recall, precision + recall)


def _subjects_met(survey: Survey) -> list[str]:
    sides = survey.sides().values()
    relations = any(side.has_relations for side in sides)
    entities = any(side.has_entities or side.has_tags for side in sides)
    if not entities and not relations:
        relations = survey.predicted.has_generated_relations
        entities = not relations
    return ["entity"] * entities + ["relation"] * relations


def _usable_schemes(subject: str, counts: Counts, options: Options) -> list[Scheme]:
    has_offsets = not counts.survey.is_by_text(options)
    return [scheme for scheme in schemes_of(subject) if has_offsets or not scheme.needs_offsets]
