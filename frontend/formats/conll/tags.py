"""CoNLL columns: a token to a line, and a blank line after each sentence."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ....engine.arrays import Array, owners
from ....engine.errors import InputError, Place
from ....engine.reading.rows import Rows
from ....engine.reading.spellings import OUTSIDE_TAG
from ....engine.tasks.documents.columns import Tags
from ....engine.tasks.documents.match.chunking import Grammar
from ..format import Format, Request, Source
from .choice import choose_columns
from .lines import Columns, is_prefixed, is_tag, parse_columns


def _decode(source: Source, request: Request) -> Rows:
    columns = source.parsed(parse_columns)
    chosen = choose_columns(source, columns, request)
    for column in chosen:
        _check_tags(source, columns, column)
    if len(chosen) == 1:
        field, annotations = "tags", _tags(source, columns, chosen[0])
        field = next(iter(source.settings.fields(request.side)), field)
    else:
        field, annotations = "layered_entities", _entities(source, columns, chosen, request.side)
    if (words := _token_column(columns, chosen)) is None:
        values = [{field: found} for found in annotations]
    else:
        tokens = _by_sentence(columns, columns.grid.words[columns.codes(words)])
        values = [{"tokens": own, field: found} for own, found in zip(tokens, annotations)]
    lines = columns.grid.line[columns.starts]
    numbers = " and ".join(str(column + 1) for column in chosen)
    description = f"CoNLL, column{'s' * (len(chosen) > 1)} {numbers} of {columns.width}"
    return source.rows(values, description, lambda n: int(lines[n]), noun="sentence")


def _by_sentence(columns: Columns, cells: Array) -> list[list[Any]]:
    values = cells.tolist()
    return [values[start:stop] for start, stop in pairwise([*columns.starts.tolist(), len(values)])]


def _tags(source: Source, columns: Columns, column: int) -> list[list[Any]]:
    words, codes = columns.grid.words, columns.codes(column)
    names = source.settings.options.label_names
    if names and all(w.lstrip("-").isdecimal() and w not in names for w in columns.counts(column)):
        return _by_sentence(columns, words[codes].astype(int))
    return _by_sentence(columns, words[codes])


def _token_column(columns: Columns, chosen: list[int]) -> int | None:
    """The first column that holds neither tags nor the tokens' numbers."""
    others = [n for n in range(columns.width) if n not in (*columns.tagged, *chosen)]
    for column in others[:-1]:
        if not all(word[-1:].isdecimal() for word in columns.counts(column)):
            return column
    return others[-1] if others else None


def _entities(source: Source, columns: Columns, chosen: list[int], side: str) -> list[list[Any]]:
    """The spans of several layers of tags."""
    options, grid = source.settings.options, columns.grid
    counts = np.diff(columns.starts, append=len(grid))
    found: list[list[Any]] = [[] for _ in counts]
    for column in chosen:
        used, codes = np.unique(columns.codes(column), return_inverse=True)
        # Labels are left as they are, since the metric renames them.
        grammar = Grammar(grid.words[used].tolist(), replace(options, label_map=()))
        tags = Tags(counts, ~codes)
        try:
            grammar.check_convention()
            grammar.check(tags, Place(side, 0, [None] * len(counts)))
        except InputError as error:
            line = int(grid.line[columns.starts[error.position or 0]])
            raise source.error(line, str(error)) from None
        spans = grammar.spans(tags, {label: n for n, label in enumerate(grammar.labels)})
        rows = (
            part.tolist() for part in (owners(spans.counts), spans.start, spans.end, spans.label)
        )
        for sentence, start, end, label in zip(*rows):
            found[sentence].append((start, end, grammar.labels[label]))
    return found


def _check_tags(source: Source, columns: Columns, column: int) -> None:
    """Among prefixed tags, a bare word is a damaged line and not a label."""
    options, words = source.settings.options, columns.counts(column)
    excused = {*options.ignore_labels, *(old for old, new in options.label_map if new is None)}
    if "O" not in words:  # the metric asks what these mean
        excused |= set(filter(OUTSIDE_TAG.fullmatch, words))
    strays = [word for word in words if not is_tag(word) and word not in excused]
    prefixed = sorted(filter(is_prefixed, words))
    if (strays and prefixed) or "" in strays:
        cells = columns.grid.words[columns.codes(column)].tolist()
        row = min(map(cells.index, strays[:100]))
        raise source.error(
            int(columns.grid.line[row]),
            f"{cells[row]!r} is not a tag like the file's others, such as {[*prefixed, 'O'][0]!r}. "
            "Mend the line, or start it with '# ' if it is a comment.",
        )


CONLL = Format("conll", ("default",), lambda source: True, _decode, has_columns=True)
CONLLEVAL = replace(CONLL, name="conlleval")
