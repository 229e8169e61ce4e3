"""A sentence's tags on each line, with no tokens."""

from ...examples import Examples
from ..format import Format, Request, Source
from .lines import is_tag

_SAMPLE_LINES = 50
_MOST_COLUMNS = 3  # as many tags on every line may be columns: gold, predicted, nested


def _recognises(source: Source) -> bool:
    lines = source.text[:100_000].split("\n")[:_SAMPLE_LINES]
    rows = [tags for line in lines if (tags := line.split())]
    if source.has_both_sides or source.settings.column or not rows:
        return False
    if not all(is_tag(tag) for tags in rows for tag in tags):
        return False
    widths = set(map(len, rows))
    return len(widths) > 1 or max(widths) > _MOST_COLUMNS or (len(rows) == 1 and widths != {1})


def _read(source: Source, request: Request) -> Examples:
    if source.has_both_sides:
        raise source.error(None, "this file holds only one side. Give a predictions file too.")
    rows, name = list(map(str.split, source.text.split("\n"))), source.file.name

    def locate(position: int) -> tuple[str, int]:
        return name, [number for number, tags in enumerate(rows, 1) if tags][position]

    return Examples(
        list(filter(None, rows)), None, locate, "tags, a sentence to a line", "sentence"
    )


TAG_LINES = Format("tags", ("default",), _recognises, _read)
