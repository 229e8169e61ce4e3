"""Lists and objects in the cells of CSV and Excel, which a program or a model may have written."""

import ast
import json
import re
from collections import Counter
from itertools import islice
from typing import Any, Literal

from ...engine.inputs.looks import annotation_field
from ...engine.inputs.names import ANNOTATION_FIELDS
from ...engine.reading.repeated_keys import PairKeepingDecoder, find_repeating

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
    except ValueError, RecursionError:
        pass
    spelt = _NUMPY_SCALAR.sub(r"\1", cell)
    try:
        value = ast.literal_eval(spelt)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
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


def holds_model_text(column: list[Any]) -> bool:
    """Whether a column of predictions is what a model wrote, which the metric must get as text."""
    kinds = Counter(map(_kind_of, _sample(column)))
    by_model = kinds["prose"] + kinds["json"]
    if kinds["prose"]:  # otherwise offsets are taken for a program's, whose convention is checked
        by_model += kinds["offsets"]
    return 2 * by_model > kinds.total()


def holds_python_records(column: list[Any]) -> bool:
    """Whether every cell is a well-formed record, and most are in Python's spelling."""
    is_sound = all(isinstance(parse_structure(cell), (dict, list)) for cell in _sample(column))
    return is_sound and is_in_python(column)


def is_in_python(column: list[Any]) -> bool:
    """Whether most cells are as pandas writes lists and dicts."""
    kinds = Counter(map(_kind_of, _sample(column)))
    return 2 * kinds["python"] > kinds.total()


def _sample(column: list[Any]) -> list[str]:
    telling = (cell for cell in column if cell and cell not in ("[]", "{}"))
    return list(islice(telling, SAMPLE_CELLS))


def _kind_of(cell: str) -> Literal["python", "prose", "tags", "offsets", "json"]:
    try:
        value = json.loads(cell)
    except ValueError, RecursionError:
        is_python = NUMPY_PRINTING.search(cell) or not isinstance(parse_structure(cell), str)
        return "python" if is_python else "prose"
    if isinstance(value, dict):
        has_tags = not value.keys().isdisjoint(ANNOTATION_FIELDS["tags"])
        is_tags = has_tags or annotation_field(value) == "tags"
    else:
        is_tags = isinstance(value, list) and not any(isinstance(v, (list, dict)) for v in value)
    return "tags" if is_tags else "offsets" if _OFFSETS.search(cell) else "json"
