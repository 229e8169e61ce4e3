"""CSV and TSV, with a header that may stand below a title."""

import csv
import io
import re
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import dropwhile, islice
from typing import Any

from ....engine.reading.rows import Rows
from ....engine.tasks.documents.rows.item_tables import id_columns, role_of_columns
from ....engine.tasks.table import TASKS
from ...settings import GOLD, MAX_BYTES
from ..format import Format, Request, Source
from .sheets import HEADER_ROWS, Table, find_header, sheet_rows, side_of_table

_TITLES = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_SAMPLE = 1_000_000
_LONE_QUOTE = re.compile(r'\t"[\t\n]|\n"\t')
_SENTENCE_BREAK = re.compile(r"\S\s*?\n\s*?\n\s*\S")


def _own_csv_module() -> Any:
    """The limit on a cell's size belongs to the module, so ours is raised in a copy of it."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_BYTES)
    return module


_OWN_CSV = _own_csv_module()


def _reader(text: str, separator: str, is_strict: bool = True) -> Any:
    is_plain = separator == "\t" and '"' in text and _is_unquoted(text)
    quoting = csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL
    settings = {"quoting": quoting, "strict": is_strict, "skipinitialspace": separator != "\t"}
    return _OWN_CSV.reader(io.StringIO(text), delimiter=separator, **settings)


def _is_unquoted(text: str) -> bool:
    """Whether tab-separated text has quotes that open no cell, as it often has.

    A quoted cell with a line break leaves a quote open on its line too, but then the next line
    has fewer tabs than the header.
    """
    lines = list(dropwhile(lambda line: "\t" not in line, filter(str.strip, text.split("\n"))))
    if not lines or not (_LONE_QUOTE.search(text) or any(line.count('"') % 2 for line in lines)):
        return False
    least = lines[0].rstrip().count("\t")
    return all(line.count("\t") >= least for line in lines)


def _headed(source: Source) -> tuple[str, list[list[str]]] | None:
    """The separator that gives the widest header, and the first rows from that header on."""
    found, sample = [], source.text[:_SAMPLE]
    if len(sample) == _SAMPLE and "\n" in sample:
        sample = sample.rpartition("\n")[0]
    for separator in _TITLES:
        rows = list(islice(_reader(sample, separator, False), HEADER_ROWS))
        if (top := find_header(rows, source.settings)) is not None:
            found.append((separator, rows[top:]))

    def fit(reading: tuple[str, list[list[str]]]) -> tuple[bool, int, int]:
        header, *body = reading[1]
        return len(header) > 1, sum(len(row) == len(header) for row in body), len(header)

    return max(found, key=fit, default=None)


def _recognises(source: Source) -> bool:
    if source.settings.config == "labels":  # whose files without a header have their own format
        return True
    is_named = source.file.name.lower().endswith(".csv")
    if not (headed := source.parsed(_headed)):
        return is_named and "," in source.text.partition("\n")[0]
    separator, (header, *body) = headed
    if source.settings.config == "records":
        return is_named or (len(header) > 1 and len(header) in map(len, body))
    if separator == "\t":
        return _is_table(source, header, body)
    return len(header) > 1 or is_named


def _is_table(source: Source, header: list[str], body: list[list[str]]) -> bool:
    """Tabs also separate CoNLL's columns, which may have a header too."""
    chosen = source.settings.chosen_names()
    meaning = role_of_columns(header, source.settings.options.keys_of(GOLD), chosen)
    names = [name.strip().lower() for name in header]
    if meaning == "relations" or "start" in " ".join(names):
        return True
    places = [n for n, name in enumerate(header) if name in chosen]
    if any(row[n].startswith(("[", "{")) for row in body for n in places if n < len(row)):
        return True
    cells = [cell for row in body for cell in row]
    if any(re.match(r"\[.*\]$|\{.*\}$|(O|[BI]-\S+) (O|[BI]-\S+)( |$)", cell) for cell in cells):
        return len(header) > 1 and all(len(cell) != 1 for row in body[:1] for cell in row[-1:])
    if not meaning or not (keys := id_columns(names, source.settings.options.keys_of(GOLD))):
        return False
    # `id` may number the tokens, and blank lines end sentences whatever the columns say.
    ids = [row[names.index(keys[0])] for row in body if len(row) == len(names)]
    is_grouped = keys != ["id"] or any(ours == next_one for ours, next_one in zip(ids, ids[1:]))
    has_breaks = _SENTENCE_BREAK.search(source.text[:_SAMPLE].partition(max(header))[2])
    return meaning == "entities" and "O" not in cells or (is_grouped and not has_breaks)


def _parse(source: Source) -> Table:
    text, headed = source.text, source.parsed(_headed)
    separator = headed[0] if headed else ","
    reader = _reader(text, separator)
    try:
        cells = list(reader)
    except _OWN_CSV.Error as error:
        problem = f"a quote is not closed, or the file is cut off ({error})."
        raise source.error(reader.line_num, problem) from None

    def lines() -> Iterator[int]:
        again = _reader(text, separator)
        yield 1
        yield from (again.line_num + 1 for _ in again)

    return sheet_rows(source, cells, _TITLES[separator], lambda n: next(islice(lines(), n, None)))


def _decode(source: Source, request: Request) -> Rows:
    return side_of_table(source, source.parsed(_parse), request.side)


CSV = Format("csv", tuple(TASKS), _recognises, _decode, has_columns=True)
