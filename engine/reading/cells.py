"""Lists and objects in the cells of CSV and Excel."""

import ast
import re
from typing import Any

from .answers.repeated_keys import PairKeepingDecoder

# NumPy leaves out the commas, and spells an inner list as a call.
NUMPY_PRINTING = re.compile(r"\}\s+\{'|\b(?:array|list)\(\[")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(?:float|u?int)\d+|str_)\(('[^']*'|[^()']*)\)")
_CELL_DECODER = PairKeepingDecoder()


def json_in_cell(cell: str) -> Any:
    """The list or object that a cell spells as JSON, or None."""
    try:
        return _CELL_DECODER.decode(cell) if cell.lstrip().startswith(("[", "{")) else None
    except ValueError, RecursionError:
        return None


def python_in_cell(cell: str) -> Any:
    """The list or dict that a cell spells as Python does, and so as pandas writes it, or None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    spelt = _NUMPY_SCALAR.sub(r"\1", cell.strip())
    try:
        value = ast.literal_eval(spelt)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return None
    # NumPy prints ['a' 'b'], which Python reads as ['ab'].
    is_joined = "'" in cell and repr(value).replace(" ", "") != spelt.replace(" ", "")
    return None if is_joined else value


def parse_structure(cell: str) -> Any:
    """The list or object in a cell, in either spelling. Any other cell is returned as it is."""
    value = json_in_cell(cell)
    value = python_in_cell(cell) if value is None else value
    return cell if value is None else value
