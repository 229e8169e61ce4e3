"""An example's text, and parts of it with marks."""

import re
from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import accumulate
from typing import NamedTuple

from .markup import Html, element, join

_MAX_NESTING = 12
_CONTEXT = 45  # characters on either side of a mark in an excerpt
_MAX_MARKED = 240  # an excerpt leaves out the middle of a longer mark
_SENTENCE_END = re.compile(r"[.!?]\s+(?=[A-Z])|[。！？]|\n\n")

type Stretch = tuple[int, int]  # a start and an end


class Mark(NamedTuple):
    """A stretch of characters to set apart."""

    start: int
    end: int
    state: str  # of a `Kind`, or "plain"
    tag: str = ""  # shown at its end
    keys: str | None = None  # the names by which it is lit, with spaces between them
    lights: str | None = None  # the name of the marks that pointing at this one lights


class Passage:
    """A text, or tokens joined by spaces."""

    def __init__(self, source: str | Sequence[str]) -> None:
        self._token_starts = None
        if not isinstance(source, str):
            tokens = list(map(str, source))
            self._token_starts = [0, *accumulate(len(token) + 1 for token in tokens)]
            source = " ".join(tokens)
        self.text = source

    def locate(self, start: int, end: int) -> Stretch | None:
        """Where an item's offsets are in `text`, or None if they point past it."""
        starts = self._token_starts
        if starts is None:
            return (start, end) if end <= len(self.text) else None
        return (starts[start], starts[end] - 1) if end < len(starts) else None

    def marked(self, shown: Stretch, marks: Sequence[Mark]) -> Html:
        """Nest the marks. Where two cross, the later one is split at the end of the earlier."""
        waiting = [
            (max(mark.start, shown[0]), -min(mark.end, shown[1]), number)
            for number, mark in enumerate(marks)
            if mark.start < shown[1] and mark.end > shown[0]
        ]
        heapify(waiting)  # the first to start, and of those the longest

        def render(start: int, stop: int, depth: int) -> list[str]:
            parts: list[str] = []
            while waiting and waiting[0][0] < stop:
                first, negated_end, number = heappop(waiting)
                if depth == _MAX_NESTING:
                    continue
                mark, last = marks[number], min(-negated_end, stop)
                tag = element("span", mark.tag, class_="sl-label") if mark.tag else None
                if last < -negated_end:
                    heappush(waiting, (stop, negated_end, number))
                    tag = None
                inside = render(first, last, depth + 1)
                names = {"data_keys": mark.keys, "data_lights": mark.lights}
                parts.append(self.text[start:first])
                parts.append(element("mark", *inside, tag, class_=f"sl-{mark.state}", **names))
                start = last
            return [*parts, self.text[start:stop]]

        return join(render(*shown, 0))

    def excerpt(self, marks: Sequence[Mark]) -> Html:
        """The marks in their sentence. An ellipsis stands for what is far from all of them."""
        stretches: list[Stretch] = []
        for mark in marks:
            start, end = self._context(mark.start, mark.end)
            if mark.end - mark.start > _MAX_MARKED:
                stretches += [(start, mark.start + _CONTEXT), (mark.end - _CONTEXT, end)]
            else:
                stretches.append((start, end))
        merged: list[Stretch] = []
        for start, end in sorted(stretches):
            if merged and start <= merged[-1][1] + _CONTEXT // 2:
                start, earlier_end = merged.pop()
                end = max(end, earlier_end)
            merged.append((start, end))
        parts = [part for shown in merged for part in (" … ", self.marked(shown, marks))]
        before = "… " if merged[0][0] > 0 else None
        after = " …" if merged[-1][1] < len(self.text) else None
        return join([before, *parts[1:], after])

    def _context(self, start: int, end: int) -> Stretch:
        """Widen a stretch to its sentence, or to the whole words within reach."""
        text = self.text
        first, last = max(0, start - _CONTEXT), min(len(text), end + _CONTEXT)
        if earlier := list(_SENTENCE_END.finditer(text, first, start + 1)):
            first = min(earlier[-1].end(), start)
        elif first > 0 and (space := text.find(" ", first, start)) >= 0:
            first = space + 1
        if later := _SENTENCE_END.search(text, end, last):
            last = later.start() + 1
        elif last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
            last = space
        return first, last
