"""Give the cells of a CSV or Excel record the types that the other side's record has."""

import json
import re
from functools import cache
from types import NoneType
from typing import Any

from ...errors import Unreadable, shown
from ...options import Options
from ...reading.cells import parse_structure
from ...reading.rows import Cells, is_untyped
from ...reading.spellings import ONE_OF
from .json_values import read_gold_record, read_predicted_record, scored_value
from .rules.readings import NumberRule
from .rules.rule_book import RuleBook
from .rules.rules import Rule

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
_LOCAL_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_TRUTHS = {"true": True, "false": False}


class CellTyper:
    def __init__(self, options: Options) -> None:
        self._rules = RuleBook(options)
        self._rule_at = cache(self._rules.rule_at)

    def typed_pair(self, output: Any, given: Any, predicted: Any, gold: Any) -> tuple[Any, Any]:
        """`output` and `given` are the rows that `predicted` and `gold` were read from as text."""
        partners = [
            record if isinstance(record, dict) and not is_untyped(row) else {}
            for row, record in ((output, scored_value(predicted)), (given, gold))
        ]
        if is_untyped(output):
            output = _respelled(output, gold)
        elif is_untyped(given):
            given = _respelled(given, partners[0])
        if is_untyped(given):
            try:
                gold = read_gold_record(self._typed(given, partners[0], "references"))
            except TypeError as problem:
                raise Unreadable(str(problem), side="references") from None
        if is_untyped(output):
            predicted = read_predicted_record(self._typed(output, partners[1], "predictions"), gold)
        return predicted, gold

    def _typed(self, cells: dict[str, Any], partner: dict[str, Any], side: str) -> dict[str, Any]:
        """A cell stays text where the partner has text."""
        record: dict[str, Any] = {}
        for name, cell in cells.items():
            cell = (cell.strip() or None) if type(cell) is str else cell
            target, model, key = _nested(record, partner, name)
            model, rule = _likeliest(model, cell), self._rule_at(name)
            target[key] = value = (
                cell if _counts_thousands(cell, rule) else _typed_cell(cell, model)
            )
            if type(model) in (int, float) and rule is self._rules.exact and _may_be_number(value):
                raise Unreadable(
                    f"{shown(cell)} in the column {name!r} may or may not mean the other side's "
                    f"number, {model}. Write numbers plainly, as in 1250.5.",
                    side=side,
                )
        return record


def _respelled(cells: Cells, partner: Any) -> Cells:
    """A header that differs from the other side's key only in case is that key."""
    keys = (
        {key.casefold(): key for key in partner if key not in cells}
        if isinstance(partner, dict)
        else {}
    )
    return Cells(
        (keys.pop(name.casefold(), name) if keys and name not in partner else name, cell)
        for name, cell in cells.items()
    )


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


def _likeliest(model: Any, cell: Any) -> Any:
    """Of gold's alternatives, the text that the cell spells, or else the first that is no text."""
    if not isinstance(model, dict) or not isinstance(choices := model.get(ONE_OF), list):
        return model
    if cell in choices:
        return cell
    return next((choice for choice in choices if not isinstance(choice, (str, NoneType))), "")


def _counts_thousands(cell: Any, rule: Rule) -> bool:
    """Whether this is like 1.250, whose point it is for the field's rule to read."""
    # An Excel cell that holds a number is of a subclass.
    return (
        isinstance(rule, NumberRule)
        and type(cell) is str
        and bool(_THOUSANDS.fullmatch(cell.strip()))
    )


def _may_be_number(value: Any) -> bool:
    """Digits that were left as text, such as 007, are a code."""
    text = value.strip() if isinstance(value, str) else ""
    return bool(_LOCAL_NUMBER.fullmatch(text)) and not text.isdecimal()


def _typed_cell(cell: Any, model: Any) -> Any:
    if not isinstance(cell, str) or isinstance(model, str):
        return cell
    text = cell.strip()
    if _JSON_NUMBER.fullmatch(text):
        return json.loads(text)
    if text.startswith(("[", "{")):
        return parse_structure(text)
    return _TRUTHS.get(text.lower(), cell)
