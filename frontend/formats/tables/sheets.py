"""Cells of text, as CSV and Excel hold them: find the header and the rows below it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ....engine.reading.rows import Cells, Rows
from ....engine.reading.spellings import ROLE_OF_ANNOTATIONS, USUAL_KEYS
from ....engine.tasks.documents.rows.item_tables import id_columns, role_of_columns
from ....engine.tasks.labels.rows import may_hold_label
from ...settings import GOLD, PREDICTIONS, ReadSettings
from ..format import Source

type Table = tuple[Rows, list[str]]  # with the header as it stands, so that --column can count

HEADER_ROWS = 20  # the header is looked for in so many
_NUMBER = re.compile(r"-?[\d.,]+")


def find_header(rows: Sequence[Sequence[str]], settings: ReadSettings) -> int | None:
    """The position of the header, below any title."""
    heads = rows[:HEADER_ROWS]
    if settings.config == "records":
        filled = [sum(bool(cell.strip()) for cell in row) for row in heads]
        return next((n for n, count in enumerate(filled) if 2 * count > max(filled)), None)
    chosen = settings.chosen_names()
    known = {
        *ROLE_OF_ANNOTATIONS,
        "spans",
        "labels",
        *USUAL_KEYS["clusters"],
        *USUAL_KEYS["events"],
        *(n.lower().partition(".")[0] for n in chosen),
    }
    for position, row in enumerate(heads):
        names = [cell.strip().lower() for cell in row]
        if settings.config == "labels" and any(
            may_hold_label(name, side) for name in names for side in (GOLD, PREDICTIONS)
        ):
            return position
        if role_of_columns(names, {}, chosen) or not known.isdisjoint(names):
            return position
    return None


def sheet_rows(
    source: Source, cells: list[list[str]], title: str, place_of: Callable[[int], int | str]
) -> Table:
    """The rows below the header. `place_of` says where one of `cells` stands in the file."""
    if (top := find_header(cells, source.settings)) is None:
        raise source.error(
            place_of(0),
            "no row names the columns. Give a header such as doc_id, start, end, label; or "
            "sentence_id, token, tag; or name the column of annotations with --reference-field "
            "and --prediction-field, or your own columns with --keys. For a record in each row, "
            "pass --records, and for a label in each row, --labels.",
        )
    header = [cell.strip() for cell in cells[top]]
    # Blank lines are skipped, and so is the header again, as where files were joined.
    below = enumerate(cells[top + 1 :], top + 1)
    kept = [
        n
        for n, row in below
        if (len(row) > 1 or any(map(str.strip, row)) or row == [""]) and row != cells[top]
    ]
    blanks = 0
    while kept and not "".join(cells[kept[-1]]).strip():
        blanks += bool(kept.pop())
    body = [cells[n] if "".join(cells[n]).strip() else [""] * len(header) for n in kept]
    named = max(n for n, name in enumerate(header, 1) if name)
    if not set(map(len, body)) <= {len(header)}:
        for position, row in zip(kept, body):
            if len(row) < named or any(row[len(header) :]):
                raise source.error(
                    place_of(position),
                    f"the row has {len(row)} cell(s) where the header has {named}. A cell that "
                    "holds the separator needs quotes, or the file is cut off.",
                )
    columns: dict[str, list[Any]] = {}
    index = None
    for number, (name, column) in enumerate(zip(header, list(zip(*body)) or [()] * named)):
        is_index = number == 0 and "".join(column).isdecimal()  # as pandas writes it
        if name in columns or _NUMBER.fullmatch(name) or not (name or is_index or not any(column)):
            problem = f"column {number + 1} is headed {name!r}. Give each column its own name."
            raise source.error(place_of(top), problem)
        if name:
            columns[name] = [cell or None for cell in column]
        elif is_index and all(column):
            index = list(map(int, column))
    for name in id_columns(columns, {}):
        columns[name] = _as_ids(columns[name])
    rows = [Cells(zip(columns, row)) for row in zip(*columns.values())]
    blank_rows = Cells(dict.fromkeys(columns)), blanks
    table = source.rows(
        rows,
        title,
        lambda n: place_of(kept[n]),
        header=list(columns),
        index=index,
        blank_rows=blank_rows,
    )
    return table, header


def _as_ids(column: list[Any]) -> list[Any]:
    """pandas writes a column of whole numbers as 1.0, 2.0 once it has had a gap."""
    ids = {cell: cell.strip() for cell in set(column) if cell}
    if all(key.endswith(".0") and key[:-2].isdecimal() for key in ids.values()):
        ids = {cell: key[:-2] for cell, key in ids.items()}
    return list(map(ids.get, column))


def side_of_table(source: Source, table: Table, side: str) -> Rows:
    """A table's rows, with the column that --column names for this side."""
    (rows, header), settings = table, source.settings
    chosen = () if settings.fields(side) else settings.columns(side)
    if len(chosen) > 1:
        raise source.error(None, "a table of items has one column of labels. Choose only one.")
    if not len(rows) and (
        settings.config != "default" or not role_of_columns(header, settings.options.keys_of(side))
    ):
        raise source.error(None, "the table has a header, but no rows.")
    numbered = {str(number): name for number, name in enumerate(header, 1)}
    column = numbered.get(chosen[0], chosen[0]) if chosen else None
    is_shared = source.has_both_sides and settings.columns(GOLD) == settings.columns(PREDICTIONS)
    return replace(rows, column=column, holds_both_sides=is_shared)
