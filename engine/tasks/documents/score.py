"""The default task's scores. Which of them are given depends on the kinds of input."""

from ...arrays import Array
from ...counts import Counts
from ...errors import InputError
from ...notices import notify
from ...options import Options
from ...reading.findings import Found, Survey
from ...reading.keys import keys_cure
from ...schemes import Scheme, schemes_of
from ...scores import Counted, Scores, as_items, macro_f1, ratio, scheme_scores, strict_counts
from ..label_review import review_labels
from ..renaming import MALFORMED
from .answers import answer_scores
from .checks import check_conventions, check_kinds, is_by_text, refuse_outside_labels
from .links.match import CONCEPTS, LINK_SCHEMES
from .match.short_spans import check_short_spans
from .notices import answer_notices, idle_option_notices, offset_notices, unscored_notices
from .read.document import Seen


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
    if Seen.LINKS in counts.survey:
        for scheme in LINK_SCHEMES:
            scores |= scheme_scores([scheme], counts.overall) | strict_counts(
                scheme.key, counts.overall
            )
    if options.coverage:
        scores |= scheme_scores(schemes_of("character"), counts.overall) | strict_counts(
            "character", counts.overall
        )
        scores["covered_recall"] = _covered_recall(counts.overall)
        scores["leak_rate"] = ratio(
            counts.overall("examples_leaking"), counts.overall("examples_with_gold")
        )
    has_tags = [Seen.TAGS in found for found in counts.survey.sides()]
    if any(has_tags):  # under seqeval's names too
        for name in ("precision", "recall", "f1"):
            scores[f"overall_{name}"] = scores[f"entity_strict_{name}"]
    if all(has_tags):
        right, tokens = counts.overall("tokens_correct"), counts.overall("tokens")
        scores["overall_accuracy"] = ratio(right, tokens)
    has_generated = Found.ANSWER in counts.survey
    scores |= answer_scores(counts)
    if has_generated or is_by_text(counts.survey, options) or MALFORMED in counts.labels:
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
    if options.coverage and "entity" in found:
        found["entity"]["covered_recall"] = _covered_recall(counts.__getitem__)
    if Seen.LINKS in counts.survey:
        found["concept"] = scheme_scores([CONCEPTS], counts.__getitem__) | strict_counts(
            "concept", counts.__getitem__
        )
    return found


def _covered_recall(counted: Counted) -> Array:
    return ratio(counted("entity_covered"), counted("entity_gold"))


def review_documents(counts: Counts, options: Options) -> None:
    check_kinds(counts.survey, options)
    check_conventions(counts.survey, options)
    has_gold = counts.overall("entity_gold") + counts.overall("relation_gold")
    if Found.DECODED in counts.survey.gold and not (
        has_gold or options.ignore_labels or options.label_map
    ):
        raise InputError(
            "the gold has no annotations at all. It may be an unlabelled release, or the files "
            "may be swapped. If it holds clusters, pass --coreference.",
            "references",
            0,
        )
    refuse_outside_labels(counts, options)
    check_short_spans(counts, options)
    if options.coverage and is_by_text(counts.survey, options):
        raise InputError("coverage needs offsets on both sides. Give them, and leave out match.")
    for subject in _subjects_met(counts.survey):
        if not (options.coverage and subject == "entity"):  # which ignores labels
            review_labels(counts, subject)
    if (
        Seen.LINKS in counts.survey
        and counts.overall("link_or_nil_predicted")
        and not counts.overall("link_predicted")
    ):
        cure = keys_cure("predictions", {"entity.link": "..."})
        notify(
            f"The gold has links, and no prediction has one. If they have another key, pass {cure}."
        )
    for notice in (
        *unscored_notices(counts.survey, options),
        *offset_notices(counts),
        *answer_notices(counts, options, ("entity", "relation")),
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
    relations, entities = Seen.RELATIONS in survey, Seen.ENTITIES in survey or Seen.TAGS in survey
    if not entities and not relations:
        relations = Seen.ANSWERED_RELATIONS in survey
        entities = not relations
    return ["entity"] * entities + ["relation"] * relations


def _usable_schemes(subject: str, counts: Counts, options: Options) -> list[Scheme]:
    has_offsets = not is_by_text(counts.survey, options)
    return [scheme for scheme in schemes_of(subject) if has_offsets or not scheme.needs_offsets]
