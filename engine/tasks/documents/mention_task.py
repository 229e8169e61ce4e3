"""What the tasks on spans share: reading examples into batches, and checking those."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from operator import attrgetter
from typing import Any

from ...inputs.alignment import Aligned
from ...inputs.batches import RawBatch, Wanted, read_batch
from ...inputs.checks import check_kinds
from ...inputs.containers import chunk
from ...inputs.survey import Survey, merge_surveys
from ...inputs.tags import tag_class_names, with_names_of_datasets
from ...options import Options
from ..task import Purpose, Task
from .columns import Batch, Vocabularies, merge_batches
from .match.batch_matcher import BatchMatcher
from .match.chunking import Grammar
from .match.inspection import inspect_batch
from .match.labels import Labels

_FIRST_EXAMPLES = 512
# Later runs of examples are sized to hold about this many items, which reads fastest.
_READ_ITEMS = 32_000
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096


class MentionTask[PartT](Task[Batch, PartT]):
    no_answer = {}

    def __init__(self, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._vocabularies = Vocabularies()
        self._merged = 0  # how many of the first runs are large enough to be matched
        self._last_grammar: tuple[object, Grammar] | None = None

    def copy(self) -> MentionTask[PartT]:
        twin = copy(self)
        twin.runs, twin._vocabularies = [*self.runs], copy(self._vocabularies)
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        held, sizes = self.size, self._vocabularies.sizes()
        try:
            return super().add(predictions, references, options)
        except BaseException:
            if self.size == held:  # an interrupt may also come once the examples are in
                self._vocabularies = self._vocabularies.cut(sizes)
            raise

    def read(self, aligned: Aligned, options: Options) -> list[Batch]:
        self._merge_small_runs(leave_rest=True)
        return list(self._read_in_steps(aligned, options))

    def _read_in_steps(self, aligned: Aligned, options: Options) -> Iterator[Batch]:
        needs_texts = options.match == "text" or options.seen_facts is not None
        wanted = Wanted(
            texts=needs_texts or self.purpose is not Purpose.SCORE,
            sources=self.purpose is Purpose.ANALYZE,
        )
        names = tag_class_names(aligned.class_names, options)
        start, step, held = 0, _FIRST_EXAMPLES, self.size
        while start < len(aligned.references):
            stop = start + step
            pair = (chunk(aligned.predictions, start, stop), chunk(aligned.references, start, stop))
            raw = RawBatch(
                *pair, aligned.ids and aligned.ids[start:stop], held + start, held, names
            )
            batch = read_batch(raw, self._vocabularies, wanted, options)
            self._check_tags_early(batch, options)
            yield batch
            start = stop
            if start < len(aligned.references):
                step = min(max(_READ_ITEMS * step // (batch.items() + 1), 1), _MATCH_EXAMPLES)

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

    def _merge_small_runs(self, leave_rest: bool) -> None:
        while self._merged < len(self.runs):
            start = self._merged
            enough = self.runs[start].first + _MATCH_EXAMPLES
            if leave_rest and self.size < enough:
                return
            stop = bisect_left(self.runs, enough, start, key=attrgetter("first"))
            batch = merge_batches(self.runs[start:stop])
            if leave_rest:
                batch.shrink()
            self.runs[start:stop] = [batch]
            self._merged += 1

    def inspected(self, options: Options) -> tuple[BatchMatcher, Survey]:
        """Make the last checks, and return a matcher for `runs` under these options."""
        self._merge_small_runs(leave_rest=False)
        survey = merge_surveys([batch.survey for batch in self.runs])
        options = with_names_of_datasets(options, survey)
        grammar = self._grammar(options)
        labels = Labels(self._vocabularies, grammar, options)
        labels.make_symmetric([*survey.predicted.symmetric, *survey.gold.symmetric])
        survey.labels_met = labels.met
        for batch in self.runs:
            inspect_batch(batch, grammar, labels, options, survey)
        check_kinds(survey, options)
        matcher = BatchMatcher(
            self._vocabularies, grammar, labels, options, survey.is_by_text(options)
        )
        return matcher, survey

    def sources(self) -> list[Any]:
        return [source for batch in self.runs for source in batch.gold.sources]

    def phrases(self) -> list[str]:
        """The mentions' texts by code. Matching adds those of tags."""
        return list(self._vocabularies.phrase)
