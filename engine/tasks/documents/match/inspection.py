"""The last look at the input before it is matched, now that the options are final."""

from collections.abc import Iterator

import numpy as np

from ....arrays import Array, owner
from ....errors import Place
from ....options import Options
from ....reading.findings import Findings, Found, Survey
from ....reading.values import are_given
from ...renaming import MALFORMED
from ..columns import IN_PLACE, NO_OFFSET, Batch, Mentions, Side, item_error
from ..links.linked_labels import CONCEPT, UNLABELLED
from ..read.document import Seen
from .chunking import Grammar
from .labels import Labels
from .spans import reaches


def inspect_batch(
    batch: Batch, grammar: Grammar, labels: Labels, options: Options, survey: Survey
) -> None:
    """Refuse what the options cannot read, and note the kinds of the items that they keep."""
    for (side, place), found in zip(batch.sides(), survey.sides()):
        if side.tags:
            grammar.check_convention()
            grammar.check(side.tags, place)
            grammar.survey(side.tags, place, found)
            if len(side.tags.code):
                found.note(Seen.WITH_OFFSETS, at=(place, int((side.tags.counts > 0).argmax())))
        if place.side == "predictions":
            _check_scores(side, place, options, found)
        elif labels.links and side.entities:
            if labels.links.of_entity[side.entities.label].any():
                found.note(Seen.LINKS)
                labels.links.is_in_gold = True
            unlabelled = labels.codes.get(UNLABELLED)
            if (labels.of_entity[side.entities.label] == unlabelled).any():
                labels.links.unlabelled = unlabelled
        for mentions, is_kept in _kept_mentions(side, labels, options.threshold):
            is_located = mentions.start != NO_OFFSET
            marks = {}
            if Found.ANSWER in found:  # which is scored as the gold is, whatever it holds
                is_written = are_given(side.answers).repeat(mentions.counts)
                marks[Seen.ANSWER_WITHOUT_OFFSETS] = is_kept & is_written & ~is_located
                is_kept &= ~is_written
            marks[Seen.WITH_OFFSETS] = marks[Seen.LISTED_OFFSETS] = is_kept & is_located
            marks[Seen.WITHOUT_OFFSETS] = is_kept & ~is_located
            for kind, marked in marks.items():
                if kind not in found and marked[row := marked.argmax()]:
                    found.note(kind, at=(place, owner(mentions.counts, row)))


def _check_scores(side: Side, place: Place, options: Options, found: Findings) -> None:
    for noun, table in (
        ("entity", side.entities),
        ("relation", side.relations),
        ("argument", side.in_place),
    ):
        if table and table.score.min() != np.inf:
            found.note(Seen.SCORES)
            is_unreadable = np.isnan(table.score)
            if options.threshold is not None and is_unreadable.any():
                problem = (
                    "the score is not a number, so no threshold applies. Give a number, or none."
                )
                raise item_error(table.counts, place, noun, int(is_unreadable.argmax()), problem)


def _kept_mentions(
    side: Side, labels: Labels, threshold: float | None
) -> Iterator[tuple[Mentions, Array]]:
    """The side's tables of mentions, each with a mark on the sound ones that no option drops."""
    malformed, concept = (labels.codes.get(name, -1) for name in (MALFORMED, CONCEPT))

    def is_kept(label: Array, ignored: Array, score: Array) -> Array:
        kept = ~ignored[label] & (label != malformed) & (label != concept)
        return kept if threshold is None else kept & reaches(score, threshold)

    if entities := side.entities:
        label = labels.of_entity[entities.label]
        yield entities, is_kept(label, labels.ignored_entity, entities.score)
    if variants := side.variants:
        yield (
            variants,
            is_kept(labels.of_entity[variants.label], labels.ignored_entity, variants.score),
        )
    if (arguments := side.in_place) and (relations := side.relations):
        label = labels.of_relation[relations.label]
        has_relation = is_kept(label, labels.ignored_relation, relations.score).repeat(2)
        own = is_kept(labels.of_entity[arguments.label], labels.ignored_entity, arguments.score)
        yield arguments, own & has_relation[relations.arguments.ravel() == IN_PLACE]
