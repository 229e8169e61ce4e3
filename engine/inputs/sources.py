"""Give each side of a batch what its offsets index, with both sides' offsets in one unit."""

from dataclasses import dataclass, field
from itertools import repeat

from ..arrays import integers, owners
from ..options import Options
from ..tasks.documents.columns import NO_OFFSET, Relations, Tags
from .items import Items
from .mentions import Listed
from .names import START
from .reading import Reading
from .rows import Column, fill_gaps
from .shapes import Shapes
from .survey import SideSurvey
from .units import (
    CHARACTERS,
    TOKENS,
    CommonText,
    ExampleSide,
    Offsets,
    in_characters,
    settle_units,
    unit_option,
)

_NAMES_OF_UNITS = ("text", "word", "start_char", "entity_group")  # an item's fields that show one


@dataclass
class SideInput:
    """One side of a batch while it is being read."""

    shapes: Shapes
    reading: Reading
    found: SideSurvey
    entities: Listed | None = None
    in_place: Listed | None = None
    relation_items: Items | None = None
    relations: Relations | None = None
    tags: Tags | None = None
    sources: Column = field(default_factory=list)  # per example: its text, its tokens or None
    bounds: Column = field(default_factory=list)  # per example: where its tokens stand, or None

    def listed(self) -> list[Listed]:
        found = []
        for listed in (self.entities, self.in_place):
            while listed:
                found.append(listed)
                listed = listed.variants
        return found


def settle_sources(ours: SideInput, theirs: SideInput, options: Options, may_guess: bool) -> None:
    """`may_guess` says that the sources are only shown, so an unknown unit may be characters."""
    sides, size = (ours, theirs), len(ours.reading.place.ids)
    for side, other in (sides, sides[::-1]):
        texts = fill_gaps(side.shapes.texts, other.shapes.texts)
        tokens = fill_gaps(side.shapes.tokens, other.shapes.tokens)
        if side.tags:
            has_tags = (side.tags.counts > 0).tolist()
            texts = texts and [None if tagged else text for text, tagged in zip(texts, has_tags)]
        side.sources, side.bounds = [*(fill_gaps(texts, tokens) or [None] * size)], [None] * size
    names = {
        name for side in sides for listed in side.listed() for name in listed.items.fields.names
    }
    may_differ = ours.tags or theirs.tags or ours.shapes.tokens or theirs.shapes.tokens
    if names.isdisjoint(_NAMES_OF_UNITS) and all(map(_has_only_tokens, sides)):
        may_differ = False
    may_differ = may_differ or options.prediction_offsets or options.reference_offsets
    if not names.isdisjoint((*START, "spans")) and (may_differ or {"start", "start_char"} <= names):
        views = [_example_sides(side, options) for side in sides]
        for example, pair in enumerate(zip(*views)):
            if pair[0].spans or pair[1].spans:
                common = settle_units(*pair)
                for side, view in zip(sides, pair):
                    _adopt(side, view, common, example, may_guess)
        for side in sides:
            for listed in side.listed():
                listed.mentions = in_characters(listed.mentions, side.bounds)
    if "word" in names:
        for side in sides:
            for listed in side.listed():
                _trim_pipeline_spans(listed, side.sources)


def _has_only_tokens(side: SideInput) -> bool:
    shapes = side.shapes
    return not side.tags and all(shapes.tokens or [None]) and not any(shapes.texts or ())


def _example_sides(side: SideInput, options: Options) -> list[ExampleSide]:
    size, nothing = len(side.sources), repeat(None)
    spans: list[list[Offsets]] = [[] for _ in range(size)]
    for listed in side.listed():
        fields, mentions = listed.items.fields, listed.mentions
        words = fields.get("text", "word") or nothing
        named = fields.get("start_char", "entity_group") or nothing
        rows = zip(owners(mentions.counts).tolist(), mentions.start.tolist(), mentions.end.tolist())
        for (example, start, end), word, name, other in zip(
            rows, words, named, fields.get("end") or nothing
        ):
            if start != NO_OFFSET:
                has_both = name is not None and other not in (
                    None,
                    end - side.reading.inclusive_ends,
                )
                spans[example].append(Offsets(start, end, word, name is not None, has_both))
    tags = [count or None for count in side.tags.counts.tolist()] if side.tags else nothing
    stated = repeat(getattr(options, unit_option(side.reading.place.side)))
    texts, tokens = side.shapes.texts or nothing, side.shapes.tokens or nothing
    return list(map(ExampleSide, spans, tags, texts, tokens, stated))


def _adopt(
    side: SideInput, view: ExampleSide, common: CommonText, example: int, may_guess: bool
) -> None:
    text, tokens = view.text or common.text, view.tokens or common.tokens
    if common.bounds is not None:
        side.sources[example] = common.text
        side.bounds[example] = common.bounds if view.unit == TOKENS else None
    elif view.unit:
        side.sources[example] = tokens if view.unit == TOKENS else text
    elif view.spans and text and tokens and not may_guess:
        side.sources[example] = None

    if side.shapes.answers and side.shapes.answers[example]:
        return  # what a model wrote says nothing of the user's conventions
    found, place = side.found, side.reading.place
    if common.problem and view.unit == CHARACTERS and not found.first_unaligned:
        found.first_unaligned = (
            f"{place.name(example)}: these offsets count characters, and cannot be set beside the "
            f"other side's: {common.problem}. Or say what they count, with "
            f'{unit_option(place.side)}="characters" or "tokens".'
        )
    if view.is_assumed:
        found.units_assumed += 1
        found.units_belied += bool(view.belied_by)
        if view.belied_by and not found.first_belied_unit:
            found.first_belied_unit = f"{place.name(example)}: {view.belied_by}"
        if not view.is_recognised and not found.first_assumed_unit:
            found.first_assumed_unit = place.name(example)


def _trim_pipeline_spans(listed: Listed, sources: Column) -> None:
    """Some tokenizers count the space before a word as part of it."""
    words, mentions = listed.items.fields.get("word"), listed.mentions
    if words is None:
        return
    starts, ends = mentions.start.tolist(), mentions.end.tolist()
    for row, (word, example) in enumerate(zip(words, owners(mentions.counts).tolist())):
        if type(word) is not str or starts[row] == NO_OFFSET:
            continue
        if isinstance(sources[example], str):
            word = sources[example][starts[row] : ends[row]]
        if len(word) == ends[row] - starts[row] and word.strip():
            starts[row] += len(word) - len(word.lstrip())
            ends[row] -= len(word) - len(word.rstrip())
    mentions.start, mentions.end = integers(starts), integers(ends)
