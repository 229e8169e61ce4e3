"""The lines of a CoNLL file: which are tokens, where sentences end, and which columns hold tags."""

import re
from dataclasses import dataclass

import numpy as np

from ....engine.arrays import Array
from ....engine.errors import FileError
from ....engine.reading.spellings import TAG, side_named_in
from ..format import Source
from .grid import Grid, split_grid

_BOUNDARIES = ("-DOCSTART-", "-X-")
_HEADING = re.compile(r"(?i)(.*[_ :-])?(tags?|labels?|ner?|bio|iob2?|tokens?|words?|form)")
_DECLARED_COLUMNS = re.compile(r"\s*# *global\.columns *=(.*)")
_SECOND_TAG = re.compile(r" (O|[BIESLU]-\S+)( |$)")


@dataclass
class Columns:
    """A file's token lines, all at least `width` cells wide."""

    grid: Grid
    width: int
    header: list[str]  # empty if there is none
    tagged: list[int]  # the columns that hold tags
    starts: Array  # the first row of each sentence

    def codes(self, column: int) -> Array:
        return self.grid.column(column, self.width)

    def counts(self, column: int) -> dict[str, int]:
        return self.grid.distinct(self.codes(column))


def is_tag(word: str) -> bool:
    """A label may have spaces, but "B-PER O" is two tags."""
    return bool(TAG.fullmatch(word)) and not _SECOND_TAG.search(word)


def is_prefixed(word: str) -> bool:
    """A lone I or S is a tag too, but it is as often a word."""
    return len(word) > 1 and is_tag(word)


def parse_columns(source: Source) -> Columns:
    """A file is tab-separated if its tabs alone give each line a tag."""
    text, problems, untagged = source.text, [], []
    for separator, keeps_gaps in _ways_to_split(text):
        try:
            columns = _columns(source, split_grid(text, separator, keeps_gaps))
        except FileError as problem:
            problems.append(problem)
            continue
        if columns.tagged:
            return columns
        untagged.append(columns)
    if problems:
        raise problems[0]
    return untagged[0]


def _ways_to_split(text: str) -> list[tuple[str, bool]]:
    if "\t" not in text:
        return [(" ", False)]
    # A gap is an empty cell, or a token that is a space. But tabs may also only pad the columns.
    has_gaps = text.startswith(("\t", " ")) or any(gap in text for gap in ("\t\t", "\n\t", " \t"))
    return [("\t", True)] * has_gaps + [("\t", False), (" ", False)]


def _columns(source: Source, whole: Grid) -> Columns:
    is_boundary = np.array([word.partition(" ")[0] in _BOUNDARIES for word in whole.words])
    whole = whole.rows(~is_boundary[whole.cells[whole.first]])
    is_hashed = np.array([word.startswith("#") for word in whole.words])[whole.cells[whole.first]]
    plain = whole if is_hashed.all() else whole.rows(~is_hashed)
    if not len(plain):
        raise source.error(1, "the file holds no tokens.")
    header = plain.row(0) if _is_header(source, plain) else []
    header_line = plain.line[0] if header else 0
    plain = plain.rows(slice(bool(header), None))
    width = int(np.bincount(plain.width).argmax())
    tagged = _tag_columns(plain.rows(plain.width >= width), width)

    is_token = ~is_hashed & (whole.line != header_line)
    is_token[is_hashed] = _are_hashtags(whole.rows(is_hashed), plain, width, tagged)
    # Comments leave no gap between the numbers of lines, and blank lines do.
    sentence = (np.diff(whole.line, prepend=0) > 1).cumsum(dtype=np.int32)[is_token]
    grid = whole.rows(is_token)
    if not len(grid):
        raise source.error(1, "the file holds only comments.")
    if tagged or source.settings.format or source.settings.column:
        _check_widths(source, grid, width, tagged)
    if declared := _DECLARED_COLUMNS.match(source.text):
        header = declared[1].split()
    starts = np.diff(sentence, prepend=-1).nonzero()[0]
    return Columns(grid, width, header if len(header) == width else [], tagged, starts)


def _is_header(source: Source, grid: Grid) -> bool:
    cells = grid.row(0)
    if len(grid) == 1 or any(map(is_tag, cells)):
        return False
    chosen = source.settings.chosen_names()
    last = grid.cells[grid.first + grid.width - 1]
    is_unique = np.count_nonzero(last == last[0]) == 1  # a label would come again
    return is_unique and any(
        cell in chosen or _HEADING.fullmatch(cell) or side_named_in(cell) for cell in cells
    )


def _tag_columns(grid: Grid, width: int) -> list[int]:
    """A few damaged lines must not hide a column, or another would be scored in its place."""
    found = []
    for column in range(width):
        counts = grid.distinct(grid.column(column, width))
        marked = sum(count for word, count in counts.items() if word == "O" or is_prefixed(word))
        is_lettered = all(map(is_tag, counts)) and (marked or 0 < column == width - 1)
        has_bare_labels = "O" in counts and all(word.isupper() for word in counts)
        if 2 * marked >= len(grid) or is_lettered or (has_bare_labels and column):
            found.append(column)
    firsts = grid.distinct(grid.column(0, width))
    if len(found) > 1 and found[0] == 0 and len(grid) < 10 and not all(map(is_tag, firsts)):
        return found[1:]  # a few tokens, of which some read like tags
    last = grid.distinct(grid.column(width - 1, width))
    is_dense = width > 1 and 10 * last.get("O", 0) >= len(grid)  # bare labels in lower case
    return found or [width - 1] * is_dense


def _are_hashtags(hashed: Grid, plain: Grid, width: int, tagged: list[int]) -> Array:
    """`#` also begins a token, in a line that has the usual columns and a tag."""
    fits = hashed.width == width
    if fits.any():
        column = tagged[-1] if tagged else width - 1
        known = plain.distinct(plain.rows(plain.width >= width).column(column, width))
        is_bare = not any(map(is_prefixed, known))
        codes = hashed.rows(fits).column(column, width)
        fits[fits.nonzero()] = [
            word in known or is_tag(word) or (is_bare and word.isupper())
            for word in hashed.words[codes]
        ]
    return fits


def _check_widths(source: Source, grid: Grid, width: int, tagged: list[int]) -> None:
    for row in (grid.width != width).nonzero()[0].tolist():
        cells = grid.row(row)
        if len(cells) < width:
            cause = "A tag is missing, or the file is cut off."
        elif any(
            is_prefixed(cells[n]) or not is_tag(cells[n - width]) and is_tag(cells[n])
            for n in tagged[:1]
        ):
            cause = "Give each line the same columns, apart by tabs if a label has spaces."
        else:
            continue  # a token with spaces
        problem = f"the line has {len(cells)} column(s) where others have {width}."
        raise source.error(int(grid.line[row]), f"{problem} {cause}")
