"""A sentence's tags on each line, with no tokens."""

from ....engine.reading.rows import Rows
from ..format import Format, Request, Source
from .lines import is_tag

_MOST_COLUMNS = 3  # as many tags on every line may be columns: gold, predicted, nested


def _recognises(source: Source) -> bool:
    if source.has_both_sides or source.settings.column:
        return False
    if not all(map(is_tag, source.text[:1000].split()[:1])) or not all(
        map(is_tag, set(source.text.split()))
    ):
        return False
    rows = list(filter(None, map(str.split, source.text.split("\n"))))
    widths = set(map(len, rows))
    return len(widths) > 1 or max(widths) > _MOST_COLUMNS or (len(rows) == 1 and widths != {1})


def _decode(source: Source, request: Request) -> Rows:
    rows = list(map(str.split, source.text.split("\n")))

    def line_of(position: int) -> int:
        return [number for number, tags in enumerate(rows, 1) if tags][position]

    return source.rows(
        list(filter(None, rows)), "tags, a sentence to a line", line_of, noun="sentence"
    )


TAG_LINES = Format("tags", ("default",), _recognises, _decode)
