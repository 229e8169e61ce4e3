"""Apply the options to a batch, and run the matchers on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..arrays import Array, look_up, owners, vocabulary
from ..errors import Place
from ..inputs.columns import (
    NO_TEXT,
    Batch,
    Mentions,
    Side,
    Vocabularies,
    interleave,
    no_mentions,
    no_relations,
)
from ..inputs.mentions import phrase_codes, surfaces
from ..options import Options
from .chunking import Grammar
from .labels import Labels
from .pairing import MAX_OVERLAPS, Match, TooCrowded
from .spans import SideMentions, Spans, match_entities, number_spans
from .triples import Triples, match_relations


@dataclass
class MatchedBatch:
    batch: Batch
    spans: Spans
    entities: Match
    triples: Triples | None  # None if neither side has a relation
    right_tags: Array | None  # per example; None if the gold has no tags


class BatchMatcher:
    def __init__(
        self, vocabularies: Vocabularies, grammar: Grammar, options: Options, by_text: bool
    ) -> None:
        self._options = options
        self._by_text = by_text
        self._phrases = vocabularies.phrase
        self._normal_forms = vocabulary()
        self._normal_codes = np.zeros(0, np.int64)
        self._grammar = grammar
        self.labels = Labels(vocabularies, grammar.labels, options)

    def check(self, batch: Batch) -> None:
        """Refuse tags that the options cannot read."""
        for side, place in batch.sides():
            if side.tags:
                self._grammar.check_convention()
                self._grammar.check(side.tags, place)

    def match(self, batch: Batch) -> Iterator[MatchedBatch]:
        """Match a batch, in parts if it has too many overlaps to hold at once."""
        try:
            matched = self._match_whole(batch)
        except TooCrowded:
            if len(batch) == 1:
                raise Place("predictions", batch.first, batch.ids).error(
                    0,
                    f"more than {MAX_OVERLAPS:,} pairs of a predicted and a gold item overlap. "
                    "Check the offsets, drop unlikely predictions with threshold=, or split "
                    "the document.",
                ) from None
        else:
            yield matched
            return
        yield from self.match(batch.cut(0, len(batch) // 2))
        yield from self.match(batch.cut(len(batch) // 2, len(batch)))

    def _match_whole(self, batch: Batch) -> MatchedBatch:
        threshold = self._options.threshold
        predicted, gold = (self._mentions(side, place) for side, place in batch.sides())
        spans = number_spans(predicted, gold, has_offsets=not self._by_text)
        entities = match_entities(spans, self.labels.ignored_entity, threshold)
        triples = None
        if batch.predicted.relations or batch.gold.relations:
            ours, theirs = (s.relations or no_relations(len(batch)) for s, _ in batch.sides())
            triples = match_relations(spans, ours, theirs, entities, self.labels, threshold)
        right_tags = None
        if gold_tags := batch.gold.tags:
            right_tags = self._grammar.count_equal(batch.predicted.tags, gold_tags)
        return MatchedBatch(batch, spans, entities, triples, right_tags)

    def _mentions(self, side: Side, place: Place) -> SideMentions:
        entities = self._entities(side)
        in_place = self._relabelled(side.in_place, len(side.sources))
        if self._by_text:
            return SideMentions(self._by_phrase(entities, place), self._by_phrase(in_place, place))
        return SideMentions(entities, in_place)

    def _entities(self, side: Side) -> Mentions:
        listed = self._relabelled(side.entities, len(side.sources))
        if not side.tags:
            return listed
        tagged = self._grammar.spans(side.tags, self.labels.codes)
        if any(side.sources):
            tagged.text = phrase_codes(surfaces(tagged, side.sources), self._phrases)
        # Listed entities stay first in their example, where relations expect them.
        return interleave(listed, tagged) if side.entities else tagged

    def _relabelled(self, mentions: Mentions | None, examples: int) -> Mentions:
        if mentions:
            return replace(mentions, label=self.labels.of_entity[mentions.label])
        return no_mentions(examples)

    def _by_phrase(self, mentions: Mentions, place: Place) -> Mentions:
        """Give each distinct text a span of its own, so that the same matchers serve."""
        codes = mentions.texts()
        if codes.min(initial=0) == NO_TEXT:
            raise place.error(
                owners(mentions.counts)[codes.argmin()],
                "match=\"text\" needs the text of every mention. Give each entity its 'text', "
                "or the document either its 'text' or its 'tokens', whichever offsets count.",
            )
        if self._options.normalize:
            codes = self._normalized()[codes]
        return replace(mentions, start=codes, end=codes + 1)

    def _normalized(self) -> Array:
        """The code of each phrase's normal form. A phrase is normalized once, when it is new."""
        new = [*islice(reversed(self._phrases), len(self._phrases) - len(self._normal_codes))]
        if new:
            forms = [self._options.normalized(phrase) for phrase in reversed(new)]
            self._normal_codes = np.append(self._normal_codes, look_up(forms, self._normal_forms))
        return self._normal_codes
