"""CoNLL-2012: documents between #begin and #end, with brackets such as (3|(7) last."""

import re
from collections import defaultdict
from typing import Any

from ....engine.errors import shown
from ....engine.reading.rows import Rows
from ..format import Format, Request, Source

_BEGIN = re.compile(r"^[ \t]*#[ \t]*begin document(.*)$", re.MULTILINE)
_END = re.compile(r"^[ \t]*#[ \t]*end document", re.MULTILINE)
_BRACKET = re.compile(r"(\()?(\d+)(\))?\|?")
_BRACKETS = re.compile(r"(?:(?:\(\d+\)?|\d+\))\|?)+")
_WORD_COLUMN = 3


def _decode(source: Source, request: Request) -> Rows:
    text, begins = source.text, list(_BEGIN.finditer(source.text))
    if not begins:
        raise source.error(1, "no line begins a document with '#begin document'.")

    def line_at(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    documents = []
    for begin, stop in zip(begins, [*(b.start() for b in begins[1:]), len(text)]):
        if not (end := _END.search(text, begin.end(), stop)):
            problem = "this document has no '#end document'. The file may be cut off."
            raise source.error(line_at(begin.start()), problem)
        try:
            documents.append(_document(text[begin.end() : end.start()]))
        except _Broken as broken:
            raise source.error(line_at(begin.start()) + broken.args[0], broken.args[1]) from None
    _check_one_column(source)
    ids = [" ".join(begin[1].split()) for begin in begins]
    return source.rows(
        documents,
        "CoNLL-2012",
        lambda n: line_at(begins[n].start()),
        noun="document",
        keys=ids,
        key_name="id",
    )


class _Broken(Exception):
    """Its arguments are a line, counted from the document's first, and what is wrong there."""


def _document(body: str) -> dict[str, Any]:
    tokens: list[str] = []
    clusters: dict[int, list[tuple[int, int]]] = {}
    opened: dict[int, list[tuple[int, int]]] = defaultdict(list)  # each with its token and line
    for line, columns in enumerate(map(str.split, body.split("\n"))):
        if not columns or (columns[0][0] == "#" and not _is_marks(columns[-1])):
            continue
        token, marks = len(tokens), columns[-1]
        tokens.append(
            columns[_WORD_COLUMN]
            if len(columns) > _WORD_COLUMN + 1
            else columns[max(len(columns) - 2, 0)]
        )
        if marks in ("-", "_"):
            continue
        if not _is_marks(marks):
            raise _Broken(
                line, f"the last column is {shown(marks)}, not brackets such as (3) or a -."
            )
        # As in the reference scorer: mentions of one token, then those that open, then close.
        for opens, number, closes in sorted(
            _BRACKET.findall(marks), key=lambda b: (not b[0], not b[2])
        ):
            spans = clusters.setdefault(int(number), [])
            if opens:
                opened[int(number)].append((token, line))
            if closes and not opened[int(number)]:
                raise _Broken(line, f"{number}) closes a mention that was never opened.")
            if closes:
                spans.append((opened[int(number)].pop()[0], token + 1))
    for number, starts in opened.items():
        if starts:
            raise _Broken(starts[0][1], f"({number} opens a mention that is never closed.")
    return {"tokens": tokens, "conll_clusters": list(clusters.values())}


def _is_marks(text: str) -> bool:
    return text in ("-", "_") or bool(_BRACKETS.fullmatch(text))


def _check_one_column(source: Source) -> None:
    """A file may have the predictions and a copy of the gold side by side."""
    has_brackets = False
    for line in re.finditer(".+", source.text):  # most files are settled by their first token
        if (columns := line[0].split()) and not columns[0].startswith("#"):
            if len(columns) < 3 or not _is_marks(columns[-2]):
                return
            has_brackets |= "(" in columns[-2]
    if has_brackets:
        problem = "the last two columns both hold clusters. Remove the one that should not count."
        raise source.error(None, problem)


CONLL_2012 = Format(
    "conll2012", ("coreference",), lambda source: bool(_BEGIN.search(source.text)), _decode
)
