"""Collect checked documents, call by call, until they are scored."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from .columns import Batch, Vocabularies, merge
from .containers import Aligned, align, chunk
from .counts import Counts, check_kinds, is_by_text, total
from .documents import Wanted, read_batch
from .judging import Judge, Judgement
from .notices import notify
from .options import Options
from .tags import Grammar

_FIRST_EXAMPLES = 512
# Later runs of examples are sized to hold about this many items, which reads fastest.
_READ_ITEMS = 32_000
# Large enough that the fixed cost of each array operation does not show.
_MATCH_EXAMPLES = 4096


class Documents:
    """Examples in columnar form. No option is applied yet, so `compute` can still set any."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._vocabularies = Vocabularies()
        self._full: list[Batch] = []
        self._recent: list[Batch] = []
        self._last_grammar: tuple[Any, Grammar] | None = None
        self.seen: dict[str, str] = {}
        self.size = 0

    def copy(self) -> "Documents":
        twin = copy(self)
        twin._vocabularies = copy(self._vocabularies)
        twin._full, twin._recent = [*self._full], [*self._recent]
        return twin

    def add(self, predictions: Any, references: Any, options: Options) -> Aligned:
        """Add every example, or raise and add none."""
        aligned = align(predictions, references, records=False)
        sizes = self._vocabularies.sizes()
        try:
            batches, seen = self._read(aligned, options)
            warn_of_missing(aligned)
        except BaseException:
            self._vocabularies = self._vocabularies.cut(sizes)
            raise
        self.seen = seen
        for batch in batches:
            self._recent.append(batch)
            self.size += len(batch)
            if self.size - self._recent[0].first >= _MATCH_EXAMPLES:
                self._full.append(merge(self._recent))
                self._recent = []
                if self._wanted.compact:
                    self._full[-1].shrink()
        return aligned

    def _read(self, aligned: Aligned, options: Options) -> tuple[list[Batch], dict[str, str]]:
        batches, seen = [], dict(self.seen)
        start, step = 0, _FIRST_EXAMPLES
        while start < len(aligned.references):
            stop, kinds = start + step, len(seen)
            pair = (chunk(aligned.predictions, start, stop), chunk(aligned.references, start, stop))
            keys = aligned.ids and aligned.ids[start:stop]
            batch = read_batch(
                pair, keys, self.size + start, self.size, self._vocabularies, self._wanted, seen
            )
            if len(seen) > kinds:
                # The sides may still differ, since match="text" can come with compute.
                check_kinds(seen, options.match == "text", across_sides=False)
            self._check_tags(batch, options)
            batches.append(batch)
            start = stop
            if start < len(aligned.references):
                step = min(max(_READ_ITEMS * step // (batch.items() + 1), 1), _MATCH_EXAMPLES)
        return batches, seen

    def _check_tags(self, batch: Batch, options: Options) -> None:
        for side, place in batch.sides() if options.label_names or options.scheme else ():
            if side.tags and (options.label_names or side.tags.code.max(initial=-1) < 0):
                self._grammar(options).check(side.tags, place)

    def _grammar(self, options: Options) -> Grammar:
        """Kept between calls: with many labels it costs far more to make than to apply."""
        key = (options, self._vocabularies, len(self._vocabularies.tag))
        if self._last_grammar is None or self._last_grammar[0] != key:
            self._last_grammar = (key, Grammar(list(self._vocabularies.tag), options))
        return self._last_grammar[1]

    def judge(self, options: Options) -> tuple[list[str], Iterator[Judgement]]:
        """Return the labels, and the judgements that refer to them by code."""
        check_kinds(self.seen, options.match == "text")
        judge = Judge(self._vocabularies, options, is_by_text(self.seen, options))
        batches = self._full + ([merge(self._recent)] if self._recent else [])
        return judge.labels.names, (part for batch in batches for part in judge.judge(batch))

    def phrases(self) -> list[str]:
        """The mentions' texts by code. Judging adds those of tags."""
        return list(self._vocabularies.phrase)

    def count(self, options: Options) -> Counts:
        labels, judgements = self.judge(options)
        return total(labels, (judgement.tallies for judgement in judgements), self.seen)


def warn_of_missing(aligned: Aligned) -> None:
    if aligned.missing:
        notify(
            f"{aligned.missing} of {len(aligned.references)} references have no prediction. "
            "They count as empty."
        )
