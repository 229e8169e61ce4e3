"""Say what was given and yet had no part in the scores."""

from collections.abc import Iterator

from ...counts import Counts
from ...inputs.items import RELATION
from ...inputs.mentions import MALFORMED
from ...inputs.survey import Survey
from ...options import Options
from ...reading.answers import PYTHON_NOTICE


def unscored_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Annotations of other tasks, examples without an answer, and pairs whose texts differ."""
    for name in sorted({*survey.predicted.other_tasks, *survey.gold.other_tasks}):
        yield f"The field {name!r} holds another task's annotations, which are not scored here."
    for name in sorted({*survey.predicted.uncompared_fields, *survey.gold.uncompared_fields}):
        yield f'{name!r} is not compared. For that, write the argument as {{"text", "label"}}.'
    if count := survey.gold.unanswered:
        yield (
            f"{count} reference(s) were rejected, cancelled or never annotated. They are left "
            "out, with their predictions."
        )
    if count := survey.predicted.unanswered:
        fate = "are left out, with their references" if options.only_shared else "count as empty"
        yield f"{count} prediction(s) were rejected, cancelled or never annotated. They {fate}."
    if count := survey.gold.partly_annotated:
        yield (
            f"{count} reference(s) have tokens that spaCy marks as not annotated. Predictions "
            "there count as false, whereas spaCy's own scorer leaves them out."
        )
    differing = len(survey.predicted.differing_texts)
    if 2 * differing > survey.predicted.texts_compared:
        yield f"The text of {differing} predictions differs from gold's. They pair by position."
    elif where := survey.predicted.first_other_text:
        yield f"{where} has another text than its reference, so their offsets may not agree."


def offset_notices(counts: Counts) -> Iterator[str]:
    """Without any text, this is the only sign of a convention that differs."""
    exact = counts.overall("entity_correct") + counts.overall("entity_wrong_type")
    near, survey = counts.overall("entity_wrong_boundary"), counts.survey
    is_unchecked = survey.predicted.has_listed_offsets and not survey.predicted.spans_probed
    if is_unchecked and not exact and near >= max(5, counts.overall("entity_predicted") / 2):
        yield (
            "Most predicted spans overlap a gold one, but none is the same. If one side's ends are "
            "inclusive, pass inclusive_ends."
        )


def answer_notices(counts: Counts, options: Options) -> Iterator[str]:
    """Generated output can never be refused, so what would refuse other input is a warning."""
    survey = counts.survey
    where = survey.predicted.first_generated_without_offsets
    if where and survey.gold.first_with_offsets and not survey.is_by_text(options):
        yield (
            f"{where} has a mention without offsets, which is wrong against gold with offsets. "
            'Pass match="text" to compare by surface text.'
        )
    has_items = counts.overall("entity_predicted") + counts.overall("relation_predicted")
    if (in_python := survey.predicted.answers_in_python) > has_items:
        yield PYTHON_NOTICE.format(in_python)
    elif counts.overall("unparsed") == counts.overall("examples") > 0 and not has_items:
        yield "No prediction is plain JSON. If the model writes another notation, convert it first."
    if MALFORMED in counts.labels and not survey.predicted.has_sound_items:
        yield f"No predicted item can be read. {RELATION.cure} A mention is (text, label)."


def idle_option_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Options that can have had no effect."""
    named = {
        "ignore_labels": options.ignore_labels,
        "symmetric": [label for label in options.symmetric if label not in Options.symmetric],
        "label_map": dict(options.label_map),
    }
    for option, labels in named.items():
        if unknown := [label for label in labels if label not in survey.labels_met]:
            yield f"{option} names {', '.join(map(repr, unknown))}, which neither side has."
    ours, theirs = survey.predicted, survey.gold
    has_tags = survey.has_any_tags()
    has_text = survey.is_by_text(options) or ours.has_relations or theirs.has_relations
    has_inclusive_ends = any(
        (side.has_listed_offsets or side.has_generated) and options.has_inclusive_ends(name)
        for name, side in survey.sides().items()
    )
    needs = {
        "threshold": (ours.has_scores, "no prediction has a 'score'"),
        "seen_facts": (ours.has_relations or theirs.has_relations, "there are no relations"),
        "scheme": (has_tags, "there are no tags"),
        "suffix": (has_tags, "there are no tags"),
        "label_names": (has_tags, "there are no tags"),
        "normalize": (has_text, 'entities are compared by their offsets, unless match="text"'),
        "inclusive_ends": (has_inclusive_ends, "that side lists no spans with offsets"),
        "prediction_offsets": (ours.has_listed_offsets, "that side lists no spans with offsets"),
        "reference_offsets": (theirs.has_listed_offsets, "that side lists no spans with offsets"),
    }
    for option, (is_met, reason) in needs.items():
        if not is_met and options.is_in_effect(option):
            yield f"{option} had no effect: {reason}."
