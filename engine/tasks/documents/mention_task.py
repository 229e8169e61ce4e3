"""What the tasks on spans share: reading examples into batches, and checking those."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar, Self, cast

from ...errors import Place, Unreadable
from ...options import FIELD_OPTIONS, Options
from ...reading.findings import Found, Survey
from ...reading.join.sides import Joined
from ...reading.rows import Rows
from ...reading.values import joined
from ..task import Purpose, Task
from .checks import check_kinds, is_by_text
from .columns import Batch, Vocabularies, merge_batches
from .gather.packing import Wanted, batch_of_tags, packed_batch
from .gather.side_lists import SideLists, joined_lists, lists_of_documents
from .gather.uniform import uniform_lists
from .match.batch_matcher import BatchMatcher
from .match.chunking import Grammar
from .match.inspection import inspect_batch
from .match.labels import Labels
from .read.document import Document, Seen
from .read.items import RowContext
from .read.pairs import PairReader, pair_reader
from .read.shapes import SideReader
from .read.tags import bare_tag_columns, tag_class_names, with_names_of_datasets
from .rows.examples import DocumentJoin, document_rows, holds_documents

# Documents are packed while they are still in the processor's cache.
_READ_EXAMPLES = 512
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096
_FEW_EXAMPLES = 32  # so few wait for more before they are packed
_NO_CONTEXT = (RowContext(), RowContext())


@dataclass(slots=True)
class Unpacked:
    """A few examples that were read, and wait for more to be packed with."""

    first: int
    ids: list[Any]
    pairs: list[tuple[Document, Document]]  # if they were read one by one
    lists: tuple[SideLists, SideLists] | None = None  # if they were read together


class MentionTask[PartT](Task[Batch | Unpacked, PartT]):
    side_reader: ClassVar[type[SideReader]] = SideReader
    join_rules = DocumentJoin
    rows = staticmethod(document_rows)
    holds_examples = staticmethod(holds_documents)

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._reader: PairReader | None = None
        self._packed = 0  # how many of the first runs are batches
        self._merged = 0  # and how many of those are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    def copy(self) -> Self:
        twin = super().copy()
        twin._vocabularies = copy(self._vocabularies)
        return twin

    def add_joined(self, sides: Joined, options: Options) -> None:
        held = self.size
        if self._packed < len(self.runs) and held - self.runs[self._packed].first >= _READ_EXAMPLES:
            self._pack_and_merge(options, leave_rest=True)
        sizes = self._vocabularies.sizes()
        try:
            super().add_joined(sides, options)
        except BaseException:
            if self.size == held:  # an interrupt may also come once the examples are in
                self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def read(self, sides: Joined, options: Options) -> list[Batch | Unpacked]:
        if not self.runs or not self._reader:
            self._reader = pair_reader(self.side_reader, options.for_reading())
        held, contexts = self.size, _NO_CONTEXT
        if sides.survey:
            contexts = (
                _context(sides.predicted, "predictions", options),
                _context(sides.gold, "references", options),
            )
        is_checked_now = options.label_names or options.scheme or contexts != _NO_CONTEXT
        if len(sides) < _FEW_EXAMPLES and not (is_checked_now or sides.gold.locate):
            place = Place("predictions", held, sides.ids, held)
            values = sides.predicted.values, sides.gold.values
            if len(sides) > 1 and (
                lists := uniform_lists(values, self._reader.side_readers(), contexts)
            ):
                return [Unpacked(held, sides.ids, [], lists)]
            pairs = self._read_pairs(*values, contexts, place)
            return [Unpacked(held, sides.ids, pairs)] if pairs else []
        return list(self._batches(sides, contexts, options))

    def _batches(
        self, sides: Joined, contexts: tuple[RowContext, RowContext], options: Options
    ) -> Iterator[Batch]:
        held, start, step = self.size, 0, _MATCH_EXAMPLES
        has_named_fields = (
            any(map(options.is_in_effect, FIELD_OPTIONS)) or self.side_reader is not SideReader
        )
        while start < len(sides):
            rows = slice(start, start + step)
            predictions, references = sides.predicted.values[rows], sides.gold.values[rows]
            place = Place("predictions", held + start, sides.ids[rows], held)
            tags = (
                None
                if has_named_fields
                else bare_tag_columns(predictions, references, self._vocabularies.tag)
            )
            if tags and contexts == _NO_CONTEXT:
                batch = batch_of_tags(*tags, place)
            else:
                step, rows = _READ_EXAMPLES, slice(start, start + _READ_EXAMPLES)
                place.ids = sides.ids[rows]
                files = [side.files and side.files[rows] for side in (sides.predicted, sides.gold)]
                lists = self._read_lists(
                    (predictions[:step], references[:step]), contexts, place, files
                )
                batch = packed_batch(lists, place, self._vocabularies, self._wanted(options))
            for found, context in zip(batch.survey.sides(), contexts):
                if context.class_names and Seen.TAGS in found:
                    found.note(Seen.CLASS_NAMES, json.dumps(context.class_names))
            self._check_tags_early(batch, options)
            if held + start >= _MATCH_EXAMPLES:
                batch.shrink()
            yield batch
            start += len(batch)

    def _read_lists(
        self,
        values: tuple[Any, Any],
        contexts: tuple[RowContext, RowContext],
        place: Place,
        files: list[Any],
    ) -> Sequence[SideLists]:
        """`files` has, for each side that comes from several, each example's file."""
        assert self._reader
        if not any(files) and (
            lists := uniform_lists(values, self._reader.side_readers(), contexts)
        ):
            return lists
        return list(
            map(lists_of_documents, zip(*self._read_pairs(*values, contexts, place)), files)
        )

    def _read_pairs(
        self,
        predictions: Sequence[Any],
        references: Sequence[Any],
        contexts: tuple[RowContext, RowContext],
        place: Place,
    ) -> list[tuple[Document, Document]]:
        assert self._reader
        pairs, read = [], self._reader.read
        try:
            for prediction, reference in zip(predictions, references):
                pairs.append(read(prediction, reference, contexts))
        except Unreadable as problem:
            place = replace(place, side=problem.side or "predictions")
            raise place.error(len(pairs), str(problem), problem.item) from None
        return pairs

    def _wanted(self, options: Options) -> Wanted:
        needs_texts = options.match == "text" or options.seen_facts is not None
        is_shown = self.purpose is Purpose.ANALYZE
        return Wanted(
            needs_texts or self.purpose is not Purpose.SCORE,
            is_shown or options.coverage,
            is_shown and not options.match,
        )

    def _check_tags_early(self, batch: Batch, options: Options) -> None:
        """As far as the options that are known at the call allow."""
        for side, place in batch.sides() if options.label_names or options.scheme else ():
            if side.tags and (options.label_names or side.tags.code.max(initial=-1) < 0):
                self._grammar(options).check(side.tags, place)

    def _grammar(self, options: Options) -> Grammar:
        """Kept between calls: with many labels it costs far more to make than to apply."""
        key = (options, self._vocabularies, len(self._vocabularies.tag))
        if self._last_grammar is None or self._last_grammar[0] != key:
            self._last_grammar = (key, Grammar(list(self._vocabularies.tag), options))
        return self._last_grammar[1]

    def _pack_and_merge(self, options: Options, leave_rest: bool) -> None:
        """Each step replaces runs at once, so an interrupt leaves them whole."""
        batches: list[Any] = []
        for kind, group in groupby(self.runs[self._packed :], type):
            runs: list[Any] = list(group)
            if kind is Unpacked:
                place = Place("predictions", runs[0].first, joined(run.ids for run in runs))
                runs = [
                    packed_batch(
                        _lists_of_runs(runs), place, self._vocabularies, self._wanted(options)
                    )
                ]
            batches += runs
        self.runs[self._packed :] = batches
        while self._merged < len(self.runs):
            start = self._packed = self._merged
            enough = self.runs[start].first + _MATCH_EXAMPLES
            if leave_rest and self.size < enough:
                break
            stop = bisect_left(self.runs, enough, start, key=attrgetter("first"))
            batch = merge_batches(self.batches()[start:stop])
            if leave_rest:
                batch.shrink()
            self.runs[start:stop] = [batch]
            self._merged += 1
        self._packed = len(self.runs)

    def batches(self) -> list[Batch]:
        """The runs, once `inspected` has packed them."""
        return cast(list[Batch], self.runs)

    def inspected(self, options: Options) -> tuple[BatchMatcher, Survey]:
        """Make the last checks, and return a matcher for `batches` under these options."""
        self._pack_and_merge(options, leave_rest=False)
        survey = self.survey_of([batch.survey for batch in self.batches()])
        options = with_names_of_datasets(options, survey)
        grammar = self._grammar(options)
        labels = Labels(self._vocabularies, grammar, options)
        labels.make_symmetric(
            name for found in survey.sides() for name in found.details(Seen.SYMMETRIC)
        )
        survey.gold.note_all(Found.NAMED_LABEL, labels.met)
        for batch in self.batches():
            inspect_batch(batch, grammar, labels, options, survey)
        check_kinds(survey, options)
        matcher = BatchMatcher(
            self._vocabularies, grammar, labels, options, is_by_text(survey, options)
        )
        return matcher, survey

    def sources(self) -> list[Any]:
        return [source for batch in self.batches() for source in batch.gold.sources]

    def phrases(self) -> list[str]:
        """The mentions' texts by code. Matching adds those of tags."""
        return list(self._vocabularies.phrase)


def _context(rows: Rows, side: str, options: Options) -> RowContext:
    return RowContext(tag_class_names(rows, side, options), rows.holds_both_sides)


def _lists_of_runs(runs: list[Unpacked]) -> list[SideLists]:
    both: list[Sequence[SideLists]] = []
    for are_pairs, group in groupby(runs, lambda run: run.lists is None):
        if are_pairs:
            both.append(list(map(lists_of_documents, zip(*joined(run.pairs for run in group)))))
        else:
            both += [run.lists for run in group if run.lists]
    return list(map(joined_lists, zip(*both)))
