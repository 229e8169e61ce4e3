"""The last look at the input before it is matched, now that the options are final."""

from collections.abc import Iterator

import numpy as np

from ....arrays import Array, owner
from ....errors import Place
from ....inputs.items import item_error
from ....inputs.mentions import MALFORMED
from ....inputs.rows import are_given
from ....inputs.survey import SideSurvey, Survey
from ....options import Options
from ..columns import IN_PLACE, NO_OFFSET, Batch, Mentions, Side
from .chunking import Grammar
from .labels import Labels
from .spans import reaches


def inspect_batch(
    batch: Batch, grammar: Grammar, labels: Labels, options: Options, survey: Survey
) -> None:
    """Refuse what the options cannot read, and note the kinds of the items that they keep."""
    for (side, place), found in zip(batch.sides(), survey.sides().values()):
        if side.tags:
            grammar.check_convention()
            grammar.check(side.tags, place)
            grammar.survey(side.tags, place, found)
            if not found.first_with_offsets and len(side.tags.code):
                found.first_with_offsets = place.name((side.tags.counts > 0).argmax())
        if place.side == "predictions":
            _check_scores(side, place, options, found)
        for mentions, is_kept in _kept_mentions(side, labels, options.threshold):
            is_located = mentions.start != NO_OFFSET
            if found.has_generated:  # which is scored as the gold is, whatever it holds
                is_generated = are_given(side.answers).repeat(mentions.counts)
                unplaced = is_kept & is_generated & ~is_located
                if unplaced[row := unplaced.argmax()] and not found.first_generated_without_offsets:
                    found.first_generated_without_offsets = place.name(owner(mentions.counts, row))
                is_kept &= ~is_generated
            located, unplaced = is_kept & is_located, is_kept & ~is_located
            if located[row := located.argmax()]:
                found.has_listed_offsets = True
                found.first_with_offsets = found.first_with_offsets or place.name(
                    owner(mentions.counts, row)
                )
            if unplaced[row := unplaced.argmax()] and not found.first_without_offsets:
                found.first_without_offsets = place.name(owner(mentions.counts, row))


def _check_scores(side: Side, place: Place, options: Options, found: SideSurvey) -> None:
    for noun, table in (
        ("entity", side.entities),
        ("relation", side.relations),
        ("argument", side.in_place),
    ):
        if table and table.score.min() != np.inf:
            found.has_scores = True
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
    malformed = labels.codes.get(MALFORMED, -1)

    def is_kept(label: Array, ignored: Array, score: Array) -> Array:
        kept = ~ignored[label] & (label != malformed)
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
