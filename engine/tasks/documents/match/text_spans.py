"""Give each distinct text a span of its own, so that the matchers of spans serve for text too."""

import unicodedata
from dataclasses import replace
from itertools import islice

import numpy as np

from ....arrays import Array, look_up, owner, owners, vocabulary
from ....errors import Place
from ....options import Options
from ....reading.values import are_given
from ....texts import canonical, squeezed
from ..columns import NO_OFFSET, NO_TEXT, Batch, Mentions, Side
from ..read.item_plans import unit_option
from .spans import SideMentions


class TextSpans:
    def __init__(self, phrases: dict[str, int], options: Options) -> None:
        self._phrases, self._options = phrases, options
        self._forms = vocabulary()
        self._codes = {False: np.zeros(0, np.int64), True: np.zeros(0, np.int64)}

    def place(
        self, predicted: SideMentions, gold: SideMentions, batch: Batch
    ) -> tuple[SideMentions, SideMentions]:
        """Both sides' mentions, each at the span of its text's normal form."""
        from_tokens = _sliced_from_tokens(predicted, batch.predicted) | _sliced_from_tokens(
            gold, batch.gold
        )
        ours, theirs = (
            SideMentions(*(self._placed(mentions, from_tokens, given, place) for mentions in side))
            for side, (given, place) in zip((predicted, gold), batch.sides())
        )
        return ours, theirs

    def _placed(self, mentions: Mentions, from_tokens: Array, side: Side, place: Place) -> Mentions:
        texts = mentions.texts()
        if texts.min(initial=0) == NO_TEXT:
            is_generated = are_given(side.answers).repeat(mentions.counts)
            rows = (is_generated & (texts == NO_TEXT)).nonzero()[0]
            offsets = zip(mentions.start[rows].tolist(), mentions.end[rows].tolist())
            texts = texts.copy()
            texts[rows] = look_up([f"⚠ [{start}:{end}]" for start, end in offsets], self._phrases)
            mentions = replace(mentions, text=texts)
        if texts.min(initial=0) == NO_TEXT:
            raise place.error(
                owner(mentions.counts, texts.argmin()),
                "match=\"text\" needs the text of every mention. Give each entity its 'text', or "
                f"the document its 'text' or 'tokens'. If it has both, say which the offsets count "
                f"with {unit_option(place.side)}=.",
            )
        codes = self._normal_codes(spaceless=False)[texts]
        if from_tokens.any():  # tokens do not say where the spaces were
            spaceless = self._normal_codes(spaceless=True)[texts]
            codes = np.where(from_tokens.repeat(mentions.counts), spaceless, codes)
        return replace(mentions, start=codes, end=codes + 1, fragments=None)

    def _normal_codes(self, spaceless: bool) -> Array:
        """The code of each phrase's normal form. A phrase is normalized once, when it is new."""
        codes = self._codes[spaceless]
        if len(codes) < len(self._phrases):
            new = [*islice(reversed(self._phrases), len(self._phrases) - len(codes))][::-1]
            if self._options.normalize:
                new = list(map(self._options.normalized, new))
            if spaceless or self._options.normalize:
                found = look_up(list(map(squeezed, new)) if spaceless else new, self._forms)
            else:  # nearly every phrase is its own form
                found = np.arange(len(codes), len(self._phrases))
                is_canonical = unicodedata.is_normalized("NFC", " ".join(new))
                for row in range(0 if is_canonical else len(new)):
                    found[row] = self._phrases[canonical(new[row])]
            codes = self._codes[spaceless] = np.append(codes, found)
        return codes


def _sliced_from_tokens(mentions: SideMentions, side: Side) -> Array:
    """Mark the examples in which this side has spans of tokens."""
    found = np.zeros(len(side.sources), bool)
    if list in map(type, side.sources):
        for table in mentions:
            found[owners(table.counts)[table.start != NO_OFFSET]] = True
        found &= [type(source) is list for source in side.sources]
    return found
