"""Find the right relations that the training data already held, for DocRED's Ign F1."""

from functools import cache

import numpy as np

from ....arrays import Array, mask
from ....errors import Place
from ....options import Options
from ...renaming import renamer
from ..columns import NO_TEXT
from ..explain.outcomes import span_texts
from .batch_matcher import MatchedBatch
from .relation_overlaps import Triples


class SeenFacts:
    """The option `seen_facts`, spelled as the gold's texts and labels are once options apply."""

    def __init__(self, options: Options, labels: list[str], phrases: list[str]) -> None:
        self._labels, self._phrases = labels, phrases
        self._form = form = cache(lambda text: options.normalized(text.strip()))
        rename = renamer(options)
        self._facts = {
            (form(head), form(tail), form(rename(label.strip())))
            for head, tail, label in options.seen_facts or ()
        }

    def among_correct(self, part: MatchedBatch, triples: Triples) -> Array:
        """The gold units that were found, and that are a fact under any names which they accept."""
        match = triples.match
        correct = match.pairs["correct"].gold
        owner, accepted = match.accepted or (correct, correct)
        is_found = mask(len(match.label), correct)[owner]
        owner, accepted = owner[is_found], accepted[is_found]
        texts = span_texts(part.spans, part.spans.gold, part.spans.predicted)
        heads, tails = texts[triples.head[accepted]], texts[triples.tail[accepted]]
        if len(blank := accepted[(heads == NO_TEXT) | (tails == NO_TEXT)]):
            raise Place("references", part.batch.first, part.batch.ids).error(
                match.example[blank[0]],
                "seen_facts needs the text of every argument. Give each entity its 'text', or "
                "the document its 'text' or 'tokens'.",
            )
        columns = (heads, tails, match.label[accepted], triples.symmetric[accepted])
        is_seen = list(map(self._is_fact, *(column.tolist() for column in columns)))
        return np.unique(owner[np.array(is_seen, bool)])

    def _is_fact(self, head: int, tail: int, label: int, is_symmetric: bool) -> bool:
        first, second = self._form(self._phrases[head]), self._form(self._phrases[tail])
        name = self._labels[label]
        return (first, second, name) in self._facts or (
            is_symmetric and (second, first, name) in self._facts
        )
