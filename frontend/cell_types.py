"""Give the cells of a CSV or Excel record the types that the other side's record has."""

import json
import re
from dataclasses import replace
from typing import Any

from ..engine.errors import shown
from .examples import Examples
from .formats.cell_structures import parse_structure
from .record_pairing import record_fields

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
_LOCAL_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")
_TRUTHS = {"true": True, "false": False}


def with_types(side: Examples, other: Examples) -> Examples:
    """The sides are paired. A cell stays text where the other side has text."""
    if not side.is_untyped:
        return side
    partners = dict(zip(other.ids or range(len(other)), other.values))
    values = []
    for position, (key, row) in enumerate(zip(side.ids or range(len(side)), side.values)):
        partner = {} if other.is_untyped else record_fields(partners.get(key))
        record: dict[str, Any] = {}
        for name, cell in record_fields(row).items():
            target, model, field = _nested(record, partner, name)
            target[field] = value = _typed(cell, model)
            is_number = type(model) in (int, float)
            if is_number and isinstance(value, str) and _LOCAL_NUMBER.fullmatch(value.strip()):
                raise side.error(
                    position,
                    f"{shown(cell)} in the column {name!r} may or may not mean the other side's "
                    f"number, {model}. Write numbers plainly, as in 1250.5.",
                )
        values.append(record)
    return replace(side, values=values)


def _nested(record: dict[str, Any], partner: Any, name: str) -> tuple[dict[str, Any], Any, str]:
    """Where a column's value goes, the partner's value there, and its key.

    The column "address.city" is a nested field if the partner has an object "address".
    """
    while name not in partner:
        outer, dot, inner = name.partition(".")
        if not dot or not isinstance(partner.get(outer), dict):
            break
        if not isinstance(record.get(outer), dict):
            record[outer] = {}
        record, partner, name = record[outer], partner[outer], inner
    return record, partner.get(name), name


def _typed(cell: Any, model: Any) -> Any:
    if not isinstance(cell, str) or isinstance(model, str):
        return cell
    text = cell.strip()
    if _NUMBER.fullmatch(text):
        return json.loads(text)
    if text.startswith(("[", "{")):
        return parse_structure(text)
    return _TRUTHS.get(text.lower(), cell)
