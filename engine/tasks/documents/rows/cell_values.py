"""What the cells of CSV and Excel hold, which are all text. Each is read by itself."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache
from typing import Any

from ....errors import Unreadable, shown
from ....options import Options
from ....reading.answers.repeated_keys import find_repeating
from ....reading.cells import NUMPY_PRINTING, json_in_cell, parse_structure, python_in_cell
from ....reading.keys import names_of_role
from ....reading.rows import Rows
from ....reading.spellings import USUAL_KEYS, VAGUE_NAMES
from ....reading.values import all_of, columns_of, first_given, joined
from ..read.groups import looks_like_tags
from ..read.tags import TagsInCell
from .item_tables import TAG_COLUMNS, TOKEN_COLUMNS

_WHOLE_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?")
_WORDED_ROLES = ("id", "text", "entity.text", "relation.head", "relation.tail")
_USUAL_COLUMNS = frozenset(
    (*joined(USUAL_KEYS.values()), *VAGUE_NAMES, *TOKEN_COLUMNS, *TAG_COLUMNS)
)


def with_typed_cells(rows: Rows, side: str, options: Options) -> Rows:
    """Numbers, lists and objects in the place of the text that spells them."""
    keys, chosen = options.keys_of(side), options.fields_of(side)
    named = {*options.prediction_field, *options.reference_field, *keys.values(), rows.column}
    names = {name: _usual_spelling(name, named) for name in rows.header or ()}
    columns = {names.get(name, name): cells for name, cells in columns_of(rows.values).items()}

    def names_of(*roles: str) -> list[str]:
        return joined(names_of_role(role, keys) for role in roles)

    worded = (*names_of(*_WORDED_ROLES), "token", "sentence")
    tagged = [
        name
        for name, cells in columns.items()
        if name not in worded
        and any(" " in c and looks_like_tags(c.split()) for c in set(cells) if c)
    ]
    for name, cells in columns.items():
        read: Callable[[str], Any] = _cell_value
        if name in tagged or (tagged and name in names_of("tokens")):
            read = _words_in_cell
        elif name in chosen and side == "predictions":
            read = _answer_in_cell
        elif name in worded:
            continue
        elif name in names_of("entity.start", "entity.end", "entity.length"):
            read = cache(_offset_in_cell)
        elif name in names_of("entity.score", "relation.score"):
            read = _score_in_cell
        try:
            columns[name] = [cell and read(cell) for cell in cells]
        except Unreadable as problem:
            raise rows.located(
                f"{shown(problem.item)} in the column {name!r} {problem}", cells.index(problem.item)
            ) from None
    values = [dict(zip(columns, cells)) for cells in zip(*columns.values())]
    return replace(rows, values=values, header=list(names.values()))


def _usual_spelling(name: str, named: Container[Any]) -> str:
    """People capitalise a header."""
    return name.lower() if name not in named and name.lower() in _USUAL_COLUMNS else name


def _cell_value(cell: str) -> Any:
    """A cell in which a key repeats stays text, so that neither of its values is dropped."""
    if (cell := cell.strip())[:1] not in ("[", "{"):
        return cell or None
    value = parse_structure(cell)
    return cell if find_repeating(value) else value


def _words_in_cell(cell: str) -> Any:
    value = _cell_value(cell)
    return value.split() if isinstance(value, str) else value


def _answer_in_cell(cell: str) -> Any:
    """JSON and prose are a model's text. Tags and Python's spelling are a program's."""
    if (value := json_in_cell(cell)) is None:
        if (
            (value := python_in_cell(cell)) is None
            and cell[:1] in "[{"
            and NUMPY_PRINTING.search(cell)
        ):
            problem = "is an array as NumPy prints it, which cannot be read back."
            raise Unreadable(f"{problem} Save the table as Parquet or JSON Lines.", cell)
        return cell.strip() if value is None else value
    tags = first_given(value, USUAL_KEYS["tags"]) if isinstance(value, dict) else value
    if not value:
        return value
    is_tagged = looks_like_tags(tags) or (isinstance(tags, list) and tags and all_of(tags, int))
    return TagsInCell(cell, value) if is_tagged else cell


def _offset_in_cell(cell: str) -> Any:
    """A comma in an offset could be a decimal one or group thousands, and is refused."""
    whole = _WHOLE_NUMBER.fullmatch(cell.strip())
    return _number_in_cell(cell, whole[1] if whole and not cell.endswith("000") else cell, int)


def _score_in_cell(cell: str) -> Any:
    return _number_in_cell(cell, cell.replace(",", "."), float)


def _number_in_cell(cell: str, digits: str, kind: type) -> Any:
    try:
        return kind(digits)
    except ValueError:
        if not isinstance(value := _cell_value(cell), str):
            return value
    cure = "Write it in digits, with no unit and no separator of thousands."
    raise Unreadable(f"is not a plain number. {cure}", cell)
