"""Cells of text, as CSV and Excel hold them: find the header, and give each column its type."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ....engine.errors import shown
from ....engine.inputs.item_tables import id_columns, item_table_field
from ....engine.inputs.label_rows import may_hold_label
from ....engine.inputs.looks import looks_like_tags
from ....engine.inputs.names import ANNOTATION_NAMES, CONFIDENCE, END, MENTION_TEXT, START
from ...settings import GOLD, PREDICTIONS, ReadSettings
from ..cell_structures import (
    NUMPY_PRINTING,
    SAMPLE_CELLS,
    holds_model_text,
    holds_python_records,
    is_in_python,
    parse_structures,
)
from ..format import Source
from ..rows import Rows

HEADER_ROWS = 20  # the header is looked for in so many
_TEXTS = (*MENTION_TEXT, "id", "token", "sentence")
_WHOLE_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?")
_NUMBER = re.compile(r"-?[\d.,]+")


def find_header(rows: Sequence[Sequence[str]], settings: ReadSettings) -> int | None:
    """The position of the header, below any title."""
    heads = rows[:HEADER_ROWS]
    if settings.config == "records":
        filled = [sum(bool(cell.strip()) for cell in row) for row in heads]
        return next((n for n, count in enumerate(filled) if 2 * count > max(filled)), None)
    chosen = settings.chosen_names()
    known = {*ANNOTATION_NAMES, "spans", "labels", *map(str.lower, chosen)}
    for position, row in enumerate(heads):
        names = [cell.strip().lower() for cell in row]
        if settings.config == "labels" and any(
            may_hold_label(name, side) for name in names for side in (GOLD, PREDICTIONS)
        ):
            return position
        if item_table_field(dict.fromkeys(names), chosen) or not known.isdisjoint(names):
            return position
    return None


def sheet_rows(
    source: Source, cells: list[list[str]], title: str, place_of: Callable[[int], int | str]
) -> Rows:
    """The rows below the header. `place_of` says where one of `cells` stands in the file."""
    if (top := find_header(cells, source.settings)) is None:
        raise source.error(
            place_of(0),
            "no row names the columns. Give a header such as doc_id, start, end, label; or "
            "sentence_id, token, tag; or name the column of annotations with --reference-field "
            "and --prediction-field. For a record in each row, pass --records, and for a label "
            "in each row, --labels.",
        )
    header = [cell.strip() for cell in cells[top]]
    # Blank lines are skipped, and so is the header again, as where files were joined.
    below = enumerate(cells[top + 1 :], top + 1)
    kept = [n for n, row in below if "".join(row).strip() and row != cells[top]]
    body = [cells[n] for n in kept]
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
    rows = Rows(header, columns, title, lambda n: place_of(kept[n]), is_untyped=True, index=index)
    for name in id_columns(columns):
        columns[name] = _as_ids(columns[name])
    if source.settings.config != "records":
        _add_types(source, rows)
    elif PREDICTIONS in source.sides:
        _check_records_are_json(source, rows)
    return rows


def _check_records_are_json(source: Source, rows: Rows) -> None:
    for name in source.settings.fields(PREDICTIONS):
        if holds_python_records(rows.columns.get(name, [])):
            raise source.error(
                None,
                f"the column {name!r} has Python's spelling. pandas may have saved parsed records "
                "so, or a model may have failed to write JSON. Save the table as JSON Lines or "
                "Parquet, which keep the two apart.",
            )


def _as_ids(column: list[Any]) -> list[Any]:
    """pandas writes a column of whole numbers as 1.0, 2.0 once it has had a gap."""
    ids = {cell: cell.strip() for cell in set(column) if cell}
    if all(key.endswith(".0") and key[:-2].isdecimal() for key in ids.values()):
        ids = {cell: key[:-2] for cell, key in ids.items()}
    return list(map(ids.get, column))


def _add_types(source: Source, rows: Rows) -> None:
    has_tag_lists = False
    for name, column in rows.columns.items():
        role, given = name.lower(), list(filter(None, column[:SAMPLE_CELLS]))
        if role in _TEXTS:
            continue
        if 2 * sum(cell[0] in "[{" and cell[-1] in "]}" for cell in given) > len(given):
            rows.columns[name] = _structures(source, rows, name)
        elif role in (*START, *END, *CONFIDENCE):
            rows.columns[name] = _numbers(source, rows, name)
        elif any(" " in cell and looks_like_tags(cell.split()) for cell in given):
            rows.columns[name], has_tag_lists = _split(column), True
        else:
            rows.columns[name] = [cell and cell.strip() for cell in column]
    for name, column in rows.columns.items():
        is_text = all(cell is None or isinstance(cell, str) for cell in column[:SAMPLE_CELLS])
        if has_tag_lists and is_text and name.lower() in ("tokens", "words"):
            rows.columns[name] = _split(column)


def _structures(source: Source, rows: Rows, name: str) -> list[Any]:
    settings, column = source.settings, rows.columns[name]
    if PREDICTIONS not in source.sides or name not in settings.fields(PREDICTIONS):
        return parse_structures(column)
    if settings.config == "default" and holds_model_text(column):
        return column
    values = parse_structures(column)
    for position, value in enumerate(values if is_in_python(column) else ()):
        # The metric would take this for a model's broken answer.
        if isinstance(value, str) and NUMPY_PRINTING.search(value):
            raise source.error(
                rows.place_of(position),
                f"the column {name!r} holds arrays as NumPy prints them, which cannot be read "
                "back. Save the table as Parquet or JSON Lines.",
            )
    return values


def _split(column: list[Any]) -> list[Any]:
    return [cell and cell.split() for cell in column]


def _numbers(source: Source, rows: Rows, name: str) -> list[Any]:
    """A comma in a confidence is a decimal one. In an offset it could be either, and is refused."""
    is_score, column = name.lower() in CONFIDENCE, rows.columns[name]
    values: dict[str | None, float | None] = {None: None}
    for cell in dict.fromkeys(filter(None, column)):
        whole = _WHOLE_NUMBER.fullmatch(cell.strip())
        try:
            if is_score:
                values[cell] = float(cell.replace(",", "."))
            else:
                values[cell] = int(whole[1] if whole and not cell.endswith("000") else cell)
        except ValueError:
            problem = f"{shown(cell)} in the column {name!r} is not a plain number."
            cure = "Write it in digits, with no unit and no separator of thousands."
            raise source.error(rows.place_of(column.index(cell)), f"{problem} {cure}") from None
    return list(map(values.__getitem__, column))
