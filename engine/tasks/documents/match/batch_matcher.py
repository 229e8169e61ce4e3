"""Apply the options to a batch, and run the matchers on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....arrays import Array
from ....errors import Place
from ....options import Options
from ....pairing.pairs import MAX_OVERLAPS, Match, TooCrowded
from ..columns import (
    NO_OFFSET,
    NOWHERE,
    Batch,
    Mentions,
    Side,
    Vocabularies,
    interleave,
    known_scores,
    no_mentions,
    no_relations,
)
from ..coverage.match import Coverage, match_coverage
from ..links.match import MatchedLinks, match_links
from ..slices import in_characters, phrase_codes, surfaces
from .chunking import Grammar
from .labels import Labels
from .relation_overlaps import Triples
from .spans import SideMentions, Spans, match_entities, number_spans
from .text_spans import TextSpans
from .triples import match_relations


@dataclass
class MatchedBatch:
    batch: Batch
    spans: Spans
    entities: Match
    triples: Triples | None  # None if neither side has a relation
    right_tags: Array | None  # per example; None if the gold has no tags
    links: MatchedLinks | None  # None if no entity has a field for one
    coverage: Coverage | None


class BatchMatcher:
    def __init__(
        self,
        vocabularies: Vocabularies,
        grammar: Grammar,
        labels: Labels,
        options: Options,
        by_text: bool,
    ) -> None:
        self._phrases = vocabularies.phrase
        self._grammar, self.labels, self._options = grammar, labels, options
        self._text_spans = TextSpans(vocabularies.phrase, options) if by_text else None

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
        spans = self.spans(batch)
        entities = match_entities(spans, self.labels.ignored_entity, threshold)
        triples = None
        if batch.predicted.relations or batch.gold.relations:
            ours, theirs = (s.relations or no_relations(len(batch)) for s, _ in batch.sides())
            triples = match_relations(spans, ours, theirs, entities, self.labels, threshold)
        right_tags = None
        if gold_tags := batch.gold.tags:
            right_tags = self._grammar.count_equal(batch.predicted.tags, gold_tags)
        links = coverage = None
        if table := self.labels.links:
            links = match_links(spans, table, self.labels.ignored_entity, threshold)
        if self._options.coverage and spans.has_offsets:
            coverage = match_coverage(spans, entities, batch.gold.sources)
        return MatchedBatch(batch, spans, entities, triples, right_tags, links, coverage)

    def spans(self, batch: Batch) -> Spans:
        """The distinct mentions of both sides."""
        predicted, gold = self._mentions(batch.predicted), self._mentions(batch.gold)
        if self._text_spans:
            predicted, gold = self._text_spans.place(predicted, gold, batch)
        else:
            predicted, gold = _out_of_reach(predicted), _out_of_reach(gold)
        return number_spans(predicted, gold, has_offsets=not self._text_spans)

    def _mentions(self, side: Side) -> SideMentions:
        entities = self._relabelled(side.entities, len(side.sources))
        if side.tags:
            tagged = in_characters(self._grammar.spans(side.tags, self.labels.codes), side.bounds)
            if any(side.sources):
                tagged.text = phrase_codes(surfaces(tagged, side.sources), self._phrases)
            # Listed entities stay first in their example, where relations expect them.
            entities = interleave(entities, tagged) if side.entities else tagged
        in_place, variants = (
            self._relabelled(m, len(side.sources)) for m in (side.in_place, side.variants)
        )
        return SideMentions(entities, in_place, variants)

    def _relabelled(self, mentions: Mentions | None, examples: int) -> Mentions:
        if not mentions:
            return no_mentions(examples)
        label, score = self.labels.of_entity[mentions.label], known_scores(mentions.score)
        link = self.labels.links.of_entity[mentions.label] if self.labels.links else None
        return replace(mentions, label=label, score=score, link=link)


def _out_of_reach(side: SideMentions) -> SideMentions:
    """Give a mention that has no offsets a span of its own, far past all that have."""

    def moved(mentions: Mentions) -> Mentions:
        if mentions.start.min(initial=0) != NO_OFFSET:
            return mentions
        is_unplaced, far = mentions.start == NO_OFFSET, NOWHERE + mentions.texts().astype(np.int64)
        start, end = (
            np.where(is_unplaced, far, mentions.start),
            np.where(is_unplaced, far + 1, mentions.end),
        )
        return replace(mentions, start=start, end=end)

    return SideMentions(*map(moved, side))
