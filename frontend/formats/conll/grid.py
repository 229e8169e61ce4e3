"""Split text into lines and cells with no Python object for either: a cell is a word's code."""

from dataclasses import dataclass, replace

import numpy as np

from ....engine.arrays import Array, look_up, objects, vocabulary

_BLOCK = 200_000  # characters that are split at a time, so that few strings exist at once
_LINE_END = 0


@dataclass(frozen=True)
class Grid:
    """The lines that have cells.

    "a O\\n\\nb B-X O" has the cells [a, O, b, B-X, O], and two rows: `line` [1, 3], `first` [0, 2]
    and `width` [2, 3].
    """

    words: Array  # the distinct cells' texts
    cells: Array  # an index into `words` for each cell
    line: Array  # per row: its number in the file
    first: Array  # per row: where its cells begin
    width: Array  # per row: how many they are

    def __len__(self) -> int:
        return len(self.line)

    def rows(self, kept: Array | slice) -> Grid:
        return replace(self, line=self.line[kept], first=self.first[kept], width=self.width[kept])

    def row(self, number: int) -> list[str]:
        first = self.first[number]
        return self.words[self.cells[first : first + self.width[number]]].tolist()

    def column(self, index: int, width: int) -> Array:
        """One of `width` columns. In a wider row, the extra cells are taken for the token's."""
        if index == 0 and width > 1:
            return self.cells[self.first]
        return self.cells[self.first + self.width - (width - index)]

    def distinct(self, codes: Array) -> dict[str, int]:
        """How often each word stands among these cells."""
        counts = np.bincount(codes)
        used = counts.nonzero()[0]
        return dict(zip(self.words[used].tolist(), counts[used].tolist()))


def split_grid(text: str, separator: str, keeps_gaps: bool = False) -> Grid:
    """`separator` is a tab, or a space, which stands for tabs too.

    With `keeps_gaps`, an empty cell counts if its line has something after it.
    """
    codes, blocks, start = vocabulary("\n"), [], 0
    while start < len(text):
        stop = text.find("\n", start + _BLOCK)
        stop = len(text) if stop < 0 else stop
        block = text[start:stop].replace("\t", separator) + "\n"
        cells = block.replace("\n", f"{separator}\n{separator}").split(separator)
        blocks.append(look_up(cells[:-1], codes).astype(np.int32))
        start = stop + 1
    words, cells = [word.strip(" ") for word in codes], np.concatenate(blocks)
    is_end = cells == _LINE_END
    is_filled = np.array([word != "" for word in words])[cells]  # a line's end counts as filled
    if keeps_gaps:
        filled = is_filled.nonzero()[0]
        next_filled = filled.repeat(np.diff(filled, prepend=-1))
        is_filled |= ~is_end[next_filled]
    cells, is_end = cells[is_filled], is_end[is_filled]
    ends = is_end.nonzero()[0].astype(np.int32)
    width = np.diff(ends, prepend=np.int32(-1)) - 1
    lines = np.arange(1, len(ends) + 1, dtype=np.int32)
    return Grid(objects(words), cells, lines, ends - width, width).rows(width > 0)
