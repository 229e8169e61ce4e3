"""Say what was given and yet had no part in the scores."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...counts import Counts
from ...options import Options
from ...reading.checks import python_notices, reading_notices
from ...reading.findings import Found, Survey
from ..label_review import idle_label_notices
from ..renaming import MALFORMED
from .checks import has_any_tags, is_by_text
from .read.document import Seen
from .read.relations import RELATION_CURE


def unscored_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Annotations of other tasks, examples without an answer, and pairs whose texts differ."""
    yield from reading_notices(survey)
    for name in sorted(
        {name for found in survey.sides() for name in found.details(Seen.UNCOMPARED)}
    ):
        yield (
            f"{name!r} is not compared. For that, write the argument as a mention such as "
            '{"text", "label"}, or name the key of its span as the role relation.head or '
            "relation.tail in keys."
        )
    if size := survey.gold.count(Seen.UNANSWERED):
        yield (
            f"{size} reference(s) were rejected, cancelled or never annotated. They are left "
            "out, with their predictions."
        )
    if size := survey.predicted.count(Seen.UNANSWERED):
        fate = "are left out, with their references" if options.only_shared else "count as empty"
        yield f"{size} prediction(s) were rejected, cancelled or never annotated. They {fate}."
    if size := survey.gold.count(Seen.PARTLY_ANNOTATED):
        yield (
            f"{size} reference(s) have tokens that spaCy marks as not annotated. Predictions "
            "there count as false, whereas spaCy's own scorer leaves them out."
        )
    if other := survey.predicted.first(Seen.UNLIKE_TEXT):
        yield f"{other.place} has another text than its reference, so their offsets may not agree."


def offset_notices(counts: Counts) -> Iterator[str]:
    """Without any text, this is the only sign of a convention that differs."""
    exact = counts.overall("entity_correct") + counts.overall("entity_wrong_type")
    near, found = counts.overall("entity_wrong_boundary"), counts.survey.predicted
    is_unchecked = Seen.LISTED_OFFSETS in found and Seen.PROBED not in found
    if is_unchecked and not exact and near >= max(5, counts.overall("entity_predicted") / 2):
        yield (
            "Most predicted spans overlap a gold one, but none is the same. If one side's ends are "
            "inclusive, pass inclusive_ends."
        )


def answer_notices(counts: Counts, options: Options, subjects: Iterable[str]) -> Iterator[str]:
    """What would refuse other input is a warning for generated output."""
    survey = counts.survey
    unplaced = survey.predicted.first(Seen.ANSWER_WITHOUT_OFFSETS)
    if unplaced and Seen.WITH_OFFSETS in survey.gold and not is_by_text(survey, options):
        yield (
            f"{unplaced.place} has a mention without offsets, which is wrong against gold with "
            'offsets. Pass match="text" to compare by surface text.'
        )
    predicted = np.sum([counts[f"{subject}_predicted"] for subject in subjects], axis=0)
    if in_python := list(python_notices(survey, predicted.sum())):
        yield from in_python
    elif counts.overall("unparsed") == counts.overall("examples") > 0 and not predicted.any():
        yield "No prediction is plain JSON. If the model writes another notation, convert it first."
    if (
        MALFORMED in counts.labels
        and 0 < predicted[counts.labels.index(MALFORMED)] == predicted.sum()
    ):
        forms = f" {RELATION_CURE} A mention is (text, label)." if "relation" in subjects else ""
        yield f"No predicted item can be read.{forms}"


def idle_option_notices(survey: Survey, options: Options) -> Iterator[str]:
    """Options that can have had no effect."""
    named = {
        "ignore_labels": options.ignore_labels,
        "symmetric": [label for label in options.symmetric if label not in Options.symmetric],
        "label_map": dict(options.label_map),
    }
    yield from idle_label_notices(survey, named)
    ours, theirs = survey.sides()
    has_tags, has_relations = has_any_tags(survey), Seen.RELATIONS in survey
    has_inclusive_ends = any(
        (Seen.LISTED_OFFSETS in found or Found.ANSWER in found)
        and options.has_inclusive_ends(found.side)
        for found in survey.sides()
    )
    no_spans = "that side lists no spans with offsets"
    needs = {
        "threshold": (Seen.SCORES in ours, "no prediction has a 'score'"),
        "seen_facts": (has_relations, "there are no relations"),
        "scheme": (has_tags, "there are no tags"),
        "suffix": (has_tags, "there are no tags"),
        "label_names": (has_tags, "there are no tags"),
        "normalize": (
            has_relations or is_by_text(survey, options),
            'entities are compared by their offsets, unless match="text"',
        ),
        "inclusive_ends": (has_inclusive_ends, no_spans),
        "prediction_offsets": (Seen.LISTED_OFFSETS in ours or Found.ANSWER in ours, no_spans),
        "reference_offsets": (Seen.LISTED_OFFSETS in theirs, no_spans),
    }
    for option, (is_met, reason) in needs.items():
        if not is_met and options.is_in_effect(option):
            yield f"{option} had no effect: {reason}."
