"""Run the matchers on a batch under the options, and tally what they paired."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from .arrays import Array, look_up, owners, sort_order, vocabulary
from .columns import NO_TEXT, Batch, Mentions, Relations, Side, Vocabularies
from .counts import Tally
from .labels import Labels
from .mentions import phrase_codes, surfaces
from .options import Options
from .pairing import MAX_OVERLAPS, Match, TooCrowded
from .places import Place
from .spans import Spans, match_entities, number_spans
from .tags import Grammar
from .triples import Triples, match_relations


@dataclass
class Judgement:
    batch: Batch
    tables: list[Mentions]  # predicted and gold entities, then their arguments written in place
    spans: Spans
    entities: Match
    triples: Triples | None
    tallies: dict[str, Tally]


class Judge:
    def __init__(self, vocabularies: Vocabularies, options: Options, by_text: bool) -> None:
        self._options = options
        self._by_text = by_text
        self._phrases = vocabularies.phrase
        self._normal_forms = vocabulary()
        self._normal_codes = np.zeros(0, np.int64)
        self._grammar = Grammar(list(vocabularies.tag), options)
        self.labels = Labels(vocabularies, self._grammar.labels, options, by_text)

    def judge(self, batch: Batch) -> Iterator[Judgement]:
        """Judge a batch, in parts if it has too many overlaps to hold at once."""
        try:
            judgement = self._judge(batch)
        except TooCrowded:
            if len(batch) == 1:
                raise batch.sides()[0][1].error(
                    0,
                    f"more than {MAX_OVERLAPS:,} pairs of a predicted and a gold item overlap. "
                    "Check the offsets, drop unlikely predictions with threshold=, or split "
                    "the document.",
                ) from None
        else:
            yield judgement
            return
        yield from self.judge(batch.cut(0, len(batch) // 2))
        yield from self.judge(batch.cut(len(batch) // 2, len(batch)))

    def _judge(self, batch: Batch) -> Judgement:
        threshold, sides = self._options.threshold, batch.sides()
        tables = [self._entities(side, place) for side, place in sides]
        tables += [self._relabelled(side.in_place, len(batch)) for side, _ in sides]
        if self._by_text:
            tables = self._placed_by_text(tables, [place for _, place in sides] * 2)
        spans = number_spans(tables)
        ignored = self.labels.ignored_entity
        entities = match_entities(spans, tables[0].score, ignored, threshold, self._by_text)
        tallies = _tallies("entity", entities) | self._token_tallies(batch)

        triples = None
        if batch.predicted.relations or batch.gold.relations:
            relations = [side.relations or _no_relations(len(batch)) for side, _ in sides]
            triples = match_relations(
                spans, tables, relations, entities, self.labels, threshold, self._by_text
            )
            tallies |= _tallies("relation", triples.match, reachable=triples.reachable)
        return Judgement(batch, tables, spans, entities, triples, tallies)

    def _entities(self, side: Side, place: Place) -> Mentions:
        listed = self._relabelled(side.entities, len(side.sources))
        if not side.tags:
            return listed
        self._grammar.check_convention()
        self._grammar.check(side.tags, place)
        tagged = self._grammar.spans(side.tags, self.labels.codes)
        if any(side.sources):
            tagged.text = phrase_codes(surfaces(tagged, side.sources), self._phrases)
        if not side.entities:
            return tagged
        # Listed entities stay first in their example, where relations expect them.
        order = sort_order(np.concatenate([owners(listed.counts), owners(tagged.counts)]))
        listed.text, tagged.text = listed.texts(), tagged.texts()
        _, *columns = zip(vars(listed).values(), vars(tagged).values())
        return Mentions(listed.counts + tagged.counts, *(np.concatenate(c)[order] for c in columns))

    def _relabelled(self, mentions: Mentions | None, examples: int) -> Mentions:
        if mentions:
            return replace(mentions, label=self.labels.of_entity[mentions.label])
        none = np.zeros(0, np.int64)
        return Mentions(np.zeros(examples, np.int64), none, none, none, np.zeros(0), None)

    def _placed_by_text(self, tables: list[Mentions], places: list[Place]) -> list[Mentions]:
        """Give each distinct text a span of its own, so that the same matchers serve."""
        placed = []
        for table, place in zip(tables, places):
            codes = table.texts()
            if codes.min(initial=0) == NO_TEXT:
                raise place.error(
                    owners(table.counts)[codes.argmin()],
                    "match=\"text\" needs the text of every mention. Give each entity its 'text', "
                    "or the document either its 'text' or its 'tokens', whichever offsets count.",
                )
            if self._options.normalize:
                codes = self._normalized()[codes]
            placed.append(replace(table, start=codes, end=codes + 1))
        return placed

    def _normalized(self) -> Array:
        """The code of each phrase's normal form. A phrase is normalized once, when it is new."""
        new = [*islice(reversed(self._phrases), len(self._phrases) - len(self._normal_codes))]
        if new:
            forms = [self._options.normalized(phrase) for phrase in reversed(new)]
            self._normal_codes = np.append(self._normal_codes, look_up(forms, self._normal_forms))
        return self._normal_codes

    def _token_tallies(self, batch: Batch) -> dict[str, Tally]:
        predicted, gold = batch.predicted.tags, batch.gold.tags
        if not gold:
            return {}
        tallies = {"tokens": Tally.per_example(gold.counts)}
        if predicted:
            ours, theirs = map(self._grammar.identities.take, (predicted.code, gold.code))
            counts = np.minimum(predicted.counts, gold.counts)  # 0 unless both sides have tags
            if (predicted.counts != gold.counts).any():
                ours = ours[(counts > 0).repeat(predicted.counts)]
                theirs = theirs[(counts > 0).repeat(gold.counts)]
            wrong = np.diff((ours != theirs).nonzero()[0].searchsorted(counts.cumsum()), prepend=0)
            tallies["tokens_correct"] = Tally.per_example(counts - wrong)
        return tallies


def _no_relations(examples: int) -> Relations:
    none = np.zeros(0, np.int64)
    return Relations(np.zeros(examples, np.int64), none.reshape(0, 2), none, np.zeros(0))


def _tallies(task: str, match: Match, **others: Array) -> dict[str, Tally]:
    units = {"predicted": match.predicted, "gold": match.gold, **others}
    units |= {kind: pairs.predicted for kind, pairs in match.pairs.items()}
    return {f"{task}_{name}": Tally(match.example[u], match.label[u]) for name, u in units.items()}
