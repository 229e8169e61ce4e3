"""Excel workbooks, of which one sheet is read."""

import datetime
import io
import warnings
from typing import Any

from ....engine.errors import shown
from ....engine.options import flag_of
from ....engine.reading.rows import Rows
from ....engine.tasks.table import TASKS
from ...settings import side_setting
from ...storage import check_size
from ..format import Format, Request, Source
from .sheets import Table, find_header, sheet_rows, side_of_table

_CELL_BYTES = 8  # what even an empty cell takes in memory


class _NumberCell(str):
    """A cell that holds a number, whose point is a decimal one however Excel shows it."""


def _recognises(source: Source) -> bool:
    content = source.file.content
    return content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content


def _parse(source: Source) -> Table:
    sheets = _sheets(source)
    name = _chosen_sheet(source, sheets)
    cells = sheets.get(name, [])
    width = max(map(len, cells), default=0)
    check_size(width * len(cells) * _CELL_BYTES, source.file.name, source.settings.max_bytes)
    cells = [row + [""] * (width - len(row)) for row in cells]
    return sheet_rows(source, cells, f"Excel, sheet {name}", lambda n: f"row {n + 1}")


def _chosen_sheet(source: Source, sheets: dict[str, list[list[str]]]) -> str:
    """The one that the user named, or else the only one with a table."""
    side = source.sides[0]
    setting = side_setting(side, "sheet")
    cure = f"Choose one with {flag_of(setting)}."
    if named := source.settings.sheet(side):
        if named not in sheets:
            problem = f"there is no sheet {named!r}, but {shown(list(sheets))}. {cure}"
            raise source.error(None, problem, {setting: list(sheets)})
        return named
    tables = [name for name in sheets if find_header(sheets[name], source.settings) is not None]
    # A sheet of notes has one cell in a row.
    tables = [n for n in tables if any(any(row[1:]) for row in sheets[n])] or tables
    if len(tables) > 1:
        problem = f"the sheets {shown(tables)} each hold a table. {cure}"
        raise source.error(None, problem, {setting: tables})
    return next(iter(tables or sheets), "")


def _sheets(source: Source) -> dict[str, list[list[str]]]:
    """The text of the cells of each visible sheet."""
    import openpyxl

    sheets: dict[str, list[list[str]]] = {}
    size, limit = 0, source.settings.max_bytes
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it skips
            stream = io.BytesIO(source.file.content)
            book: Any = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some writers state them wrongly
                rows = sheets[sheet.title] = []
                for row in sheet.values:
                    if (size := size + (len(row) + 1) * _CELL_BYTES) > limit:
                        break
                    rows.append(list(map(_cell_text, row)))
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        problem = f"the workbook cannot be read, and may be damaged ({error}). Save it again."
        raise source.error(None, problem) from None
    check_size(size, source.file.name, limit)
    return sheets


def _cell_text(value: Any) -> str:
    """Excel makes a number or a date of whatever looks like one, so its types are no evidence."""
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return _NumberCell(value) if type(value) is float else str(value)


def _decode(source: Source, request: Request) -> Rows:
    return side_of_table(source, source.parsed(_parse), request.side)


EXCEL = Format("excel", tuple(TASKS), _recognises, _decode, has_columns=True)
