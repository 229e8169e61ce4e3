"""Turn a batch's events and arguments into the parts that the schemes make their keys of."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, distinct, first_rows, owners, pack
from ...options import Options
from ...pairing.key_sets import KeyedItems
from ..documents.columns import Batch, known_scores, no_relations
from ..documents.match.labels import Labels
from ..documents.match.spans import Spans, reaches


@dataclass
class MatchedEvents:
    batch: Batch
    spans: Spans
    # Beside the parts of keys, each has `score`, and the units of `spans` that show it.
    events: KeyedItems
    arguments: KeyedItems


def match_events(batch: Batch, spans: Spans, labels: Labels, options: Options) -> MatchedEvents:
    sides = (spans.predicted, spans.gold)
    relations = [
        side.relations or no_relations(len(batch)) for side in (batch.predicted, batch.gold)
    ]
    unit = np.concatenate([side.of_entities for side in sides])
    score = np.concatenate([side.mentions.entities.score for side in sides])
    is_gold = np.arange(len(unit)) >= len(spans.predicted.of_entities)
    parts = {"trigger": spans.span[unit], "label": spans.label[unit], "score": score}
    events = KeyedItems(spans.example[unit], is_gold, parts)

    # Each argument's event, as a row of `events`.
    event = np.concatenate(
        [
            first_rows(side.mentions.entities.counts)[owners(own.counts)]
            + own.arguments[:, 0]
            + offset
            for side, own, offset in zip(sides, relations, (0, len(spans.predicted.of_entities)))
        ]
    )
    own_parts = {
        "argument": spans.span[np.concatenate([side.of_in_place for side in sides])],
        "role": labels.of_relation[np.concatenate([own.label for own in relations])],
        "score": np.minimum(
            score[event], known_scores(np.concatenate([own.score for own in relations]))
        ),
        "event": event,
    }
    inherited = {name: parts[name][event] for name in ("trigger", "label")}
    arguments = KeyedItems(events.example[event], is_gold[event], inherited | own_parts)

    is_kept = ~labels.ignored_entity[parts["label"]]
    is_argument_kept = is_kept[event] & ~labels.ignored_relation[own_parts["role"]]
    if options.threshold is not None:
        is_kept &= reaches(score, options.threshold)
        is_argument_kept &= reaches(own_parts["score"], options.threshold)
    arguments = arguments.where(is_argument_kept)
    parts["arguments"] = _argument_sets(arguments, len(unit))
    return MatchedEvents(batch, spans, events.where(is_kept), arguments)


def _argument_sets(arguments: KeyedItems, events: int) -> Array:
    """A number for each event, which those with the same arguments in the same roles share.

    Each distinct argument draws 60 random bits, and an event adds up those of its own.
    """
    code = distinct(pack(arguments.parts["argument"], arguments.parts["role"]))[0]
    once = distinct(pack(arguments.parts["event"], code))[1]
    drawn = np.random.default_rng(0).integers(2**60, size=len(code))
    sums = np.zeros(events, np.int64)
    np.add.at(sums, arguments.parts["event"][once], drawn[code[once]])
    return sums & (2**60 - 1)
