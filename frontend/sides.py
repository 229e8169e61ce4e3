"""Decode all files of one side."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from ..engine.notices import collect_notices
from ..engine.options import flag_of
from ..engine.reading.rows import LazyRows, Rows, is_lazy
from ..engine.reading.values import joined
from .folders import unpack
from .formats.answer_files import answer_rows
from .formats.format import Request, Source
from .formats.table import FORMATS, format_of
from .formats.tables.excel import EXCEL
from .settings import GOLD, ReadSettings, side_setting
from .storage import File


def open_sources(
    files: Sequence[File], settings: ReadSettings, sides: tuple[str, ...]
) -> list[Source]:
    """The files to read. Archives are unpacked, and one file stands for a brat folder."""
    own_flag = flag_of(side_setting(sides[0], "encoding"))
    flag = f"{own_flag}, or that of both sides with --encoding"
    files = [
        File(name, content, encoding or settings.own_encoding(sides[0]) or "", flag)
        for name, content, encoding, _ in unpack(files, settings.max_bytes)
    ]
    neighbours = {file.name: file for file in files}
    for format in FORMATS.values():
        if format.companions and (own := [f for f in files if _has_suffix(f, format.suffixes)]):
            others = [f for f in files if not _has_suffix(f, format.suffixes + format.companions)]
            files = [own[0], *others]
    return [Source(file, settings, neighbours, sides) for file in files]


def _has_suffix(file: File, suffixes: tuple[str, ...]) -> bool:
    return file.name.lower().endswith(suffixes)


def decode_side(sources: Sequence[Source], request: Request) -> Rows:
    """All rows of one side, end to end."""
    if (answers := answer_rows(sources, request)) is not None:
        return answers
    with collect_notices() as notices:
        parts = [_decoded(source, request) for source in sources]
    names = [source.file.name for source in sources]
    return replace(
        parts[0] if len(parts) == 1 else _end_to_end_rows(parts, names), notices=tuple(notices)
    )


def _decoded(source: Source, request: Request) -> Rows:
    format, settings = format_of(source), source.settings
    is_own = request.side != GOLD and settings.prediction_column
    if is_own and not format.has_columns:
        problem = f"--prediction-column does not apply to the format {format.name}."
        raise source.error(None, f"{problem} Name a key with --prediction-field.")
    if request.side == GOLD and settings.column and not format.has_columns:
        problem = f"--column does not apply to the format {format.name}."
        raise source.error(None, f"{problem} Use --reference-field, or --prediction-column.")
    if settings.sheet(request.side) and format is not EXCEL:
        flag = flag_of(side_setting(request.side, "sheet"))
        raise source.error(None, f"{flag} does not apply to the format {format.name}.")
    rows = format.decode(source, request)
    return rows if format.has_columns else replace(rows, holds_both_sides=source.has_both_sides)


def _end_to_end_rows(parts: Sequence[Rows], names: list[str]) -> Rows:
    firsts = [0, *accumulate(map(len, parts))]

    def part_at(position: int) -> tuple[Rows, int]:
        number = min(bisect_right(firsts, position), len(parts)) - 1
        return parts[number], position - firsts[number]

    def row_at(position: int) -> Any:
        part, own = part_at(position)
        return part.values[own]

    def locate(position: int) -> tuple[str, int | str | None]:
        part, own = part_at(position)
        assert part.locate
        return part.locate(own)

    is_large = any(is_lazy(part.values) for part in parts)
    keyed = [part for part in parts if part.keys is not None]
    headers = [part.header for part in parts if part.header is not None]
    descriptions = "; ".join(dict.fromkeys(part.description for part in parts))
    return replace(
        parts[0],
        values=LazyRows(firsts[-1], row_at) if is_large else joined(part.values for part in parts),
        description=f"{len(parts):,} files of {descriptions}",
        keys=joined(part.keys or [None] * len(part) for part in parts) if keyed else None,
        index=None,
        header=list(dict.fromkeys(joined(headers))) if len(headers) == len(parts) else None,
        locate=locate,
        files=joined([name] * len(part) for name, part in zip(names, parts)),
        blank_rows=parts[-1].blank_rows,
    )
