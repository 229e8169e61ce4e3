"""Cut each example at the ends of all spans, and see which side has each of the stretches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....arrays import Array, distinct, first_rows, integers, mask, pack, ranges
from ....counts import Tallies, Tally
from ....pairing.pairs import Match
from ....reading.values import joined
from ..columns import NOWHERE
from ..match.spans import Spans

_LAST_SPACE = 0x3000  # no later character is whitespace
_IS_SPACE = np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])


@dataclass
class _Pieces:
    """One side's spans, with each fragment as a piece of its own."""

    unit: Array  # of the `Match`
    start: Array  # a cut
    end: Array


@dataclass
class Coverage:
    """With gold (0, 4) and predicted (2, 6), the cuts are 0, 2, 4 and 6. A stretch follows each."""

    entities: Match
    example: Array  # by cut
    size: Array  # how many characters the stretch has
    predicted: _Pieces
    gold: _Pieces

    def __post_init__(self) -> None:
        self.is_predicted, self.is_gold = (
            self._depth(side) > 0 for side in (self.predicted, self.gold)
        )

    def _depth(self, pieces: _Pieces) -> Array:
        opened, closed = (
            np.bincount(own, minlength=len(self.size)) for own in (pieces.start, pieces.end)
        )
        return (opened - closed).cumsum()

    def by_gold_entity(self, sizes: Array) -> Array:
        """Add up a number of each stretch over each gold entity."""
        before = np.append(0, sizes.cumsum())
        own = before[self.gold.end] - before[self.gold.start]
        return np.bincount(self.gold.unit, own, len(self.entities.label))[self.entities.gold]

    def leaked(self) -> Array:
        """For each gold entity, how many of its characters no prediction covers."""
        return self.by_gold_entity(self.size * ~self.is_predicted)

    def safe_thresholds(self) -> Array:
        """For each example that has gold, the highest threshold at which nothing of it leaks."""
        pieces, best = self.predicted, np.full(len(self.size), -np.inf)
        lengths = pieces.end - pieces.start
        np.maximum.at(
            best, ranges(pieces.start, lengths), self.entities.score[pieces.unit].repeat(lengths)
        )
        examples = np.unique(self.entities.example[self.entities.gold])
        safe, matters = np.full(len(examples), np.inf), self.is_gold & (self.size > 0)
        np.minimum.at(safe, examples.searchsorted(self.example[matters]), best[matters])
        return safe


def match_coverage(spans: Spans, entities: Match, sources: Sequence[Any]) -> Coverage:
    """`sources` has each example's text or tokens, or None."""
    sides = [_offsets(spans, entities, units) for units in (entities.predicted, entities.gold)]
    example = np.concatenate([entities.example[unit] for unit, _, _ in sides for _ in "se"])
    offset = np.concatenate([column for _, *columns in sides for column in columns])
    cut, rows = distinct(pack(example, offset))
    ends = np.split(cut, np.cumsum([len(unit) for unit, _, _ in sides for _ in "se"])[:-1])
    before = _characters_before(example[rows], offset[rows], sources)
    size = np.diff(before, append=0)  # that after an example's last cut lies in no span
    ours, theirs = _Pieces(sides[0][0], *ends[:2]), _Pieces(sides[1][0], *ends[2:])
    is_inner = np.append(example[rows][1:] == example[rows][:-1], False)[: len(rows)]
    return Coverage(entities, example[rows], size * is_inner, ours, theirs)


def _offsets(spans: Spans, entities: Match, units: Array) -> tuple[Array, Array, Array]:
    """The unit, the start and the end of each piece. A mention without offsets has none."""
    units = units[spans.start[entities.original(units)] < NOWHERE]
    own = entities.original(units)
    if spans.fragments is None:
        return units, spans.start[own], spans.end[own]
    whole = zip(spans.start[own].tolist(), spans.end[own].tolist())
    pieces = [fragments or [extent] for fragments, extent in zip(spans.fragments[own], whole)]
    starts, ends = integers(joined(joined(pieces))).reshape(-1, 2).T
    return units.repeat(integers(list(map(len, pieces)))), starts, ends


def _characters_before(example: Array, offset: Array, sources: Sequence[Any]) -> Array:
    """For each offset, how many characters that are not whitespace its example has before it.

    Only differences within an example count. Where the text is not known, each position is one.
    """
    texts = [source if type(source) is str else "" for source in sources]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    spaces = _IS_SPACE.take(codes, mode="clip").nonzero()[0]
    lengths = integers(list(map(len, texts)))
    before = offset - spaces.searchsorted(
        first_rows(lengths)[example] + np.minimum(offset, lengths[example])
    )
    if list not in map(type, sources):
        return before
    tokens = [source if type(source) is list else [] for source in sources]
    further = integers(
        [0, *(len("".join(str(token).split())) - 1 for token in joined(tokens))]
    ).cumsum()
    lengths = integers(list(map(len, tokens)))
    return before + further[first_rows(lengths)[example] + np.minimum(offset, lengths[example])]


def coverage_tallies(coverage: Coverage, first: int, examples: int) -> Tallies:
    entities, is_covered = coverage.entities, coverage.leaked() == 0
    tallies = {}
    for name, is_counted in (
        ("predicted", coverage.is_predicted),
        ("gold", coverage.is_gold),
        ("correct", coverage.is_predicted & coverage.is_gold),
    ):
        sizes = np.bincount(coverage.example, coverage.size * is_counted, examples)
        tallies[f"character_{name}"] = Tally.per_example(sizes, first)
    example, label = entities.example[entities.gold], entities.label[entities.gold]
    tallies["entity_covered"] = Tally(example[is_covered] + first, label[is_covered])
    for name, own in (("examples_with_gold", example), ("examples_leaking", example[~is_covered])):
        tallies[name] = Tally.per_example(mask(examples, own).astype(float), first)
    return tallies
