"""Lists and objects in the cells of CSV and Excel, which a program or a model may have written."""

import ast
import json
import re
from itertools import islice
from typing import Any

from ...engine.inputs.answers import PYTHON_SPELLING
from ...engine.inputs.repeated_keys import PairKeepingDecoder, find_repeating
from ...engine.inputs.unread import role_of_field
from ..settings import PREDICTIONS

SAMPLE_CELLS = 200  # a column's kind is told from so many
# NumPy leaves out the commas, and spells an inner list as a call.
NUMPY_PRINTING = re.compile(r"\}\s+\{'|\b(?:array|list)\(\[")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(?:float|u?int)\d+|str_)\(('[^']*'|[^()']*)\)")
_OFFSETS = re.compile(r'"(?:start\w*|spans)"\s*:|\[\s*\d')
_DECODER = PairKeepingDecoder()


def parse_structure(cell: str, decoder: PairKeepingDecoder = _DECODER) -> Any:
    """JSON, or Python's spelling, which pandas writes. Other text is left for the metric."""
    try:
        return decoder.decode(cell)
    except (ValueError, RecursionError):
        pass
    spelt = _NUMPY_SCALAR.sub(r"\1", cell)
    try:
        value = ast.literal_eval(spelt)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    # NumPy prints ['a' 'b'], which Python reads as ['ab'].
    is_joined = "'" in cell and repr(value).replace(" ", "") != spelt.replace(" ", "")
    return cell if is_joined else value


def parse_structures(column: list[Any]) -> list[Any]:
    """A cell in which a key repeats stays text, so that neither of its values is dropped."""
    decoder = PairKeepingDecoder()
    values = [cell and parse_structure(cell, decoder) for cell in column]
    if decoder.has_repeats:
        return [cell if find_repeating(value) else value for cell, value in zip(column, values)]
    return values


def holds_model_text(name: str, column: list[Any]) -> bool:
    """Whether a column of predictions is what a model wrote, which the metric must get as text."""
    is_named_so = role_of_field(name, PREDICTIONS) == "answer"
    telling = (cell for cell in column if cell and cell not in ("[]", "{}"))
    votes = [_is_model_text(cell, is_named_so) for cell in islice(telling, SAMPLE_CELLS)]
    return 2 * sum(votes) > len(votes)


def holds_python_records(column: list[Any]) -> bool:
    """Whether every cell is a well-formed record, and most are in Python's spelling."""
    cells = list(islice(filter(None, column), SAMPLE_CELLS))
    is_sound = all(isinstance(parse_structure(cell), (dict, list)) for cell in cells)
    return is_sound and 2 * sum(bool(PYTHON_SPELLING.match(cell)) for cell in cells) > len(cells)


def _is_model_text(cell: str, is_named_so: bool) -> bool:
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return isinstance(parse_structure(cell), str) and not NUMPY_PRINTING.search(cell)
    is_tags = isinstance(value, list) and not any(isinstance(v, (list, dict)) for v in value)
    # A program's offsets are checked for their convention, and a model's are not.
    return not is_tags and (is_named_so or not _OFFSETS.search(cell))
