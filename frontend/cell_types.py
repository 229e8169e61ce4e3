"""Give the cells of a CSV or Excel record the types that the other side's record has."""

import json
import re
from dataclasses import replace
from functools import cache
from types import NoneType
from typing import Any

from ..engine.errors import shown
from ..engine.inputs.choices import ONE_OF
from ..engine.options import Options
from ..engine.tasks.records.rules.rules import NumberRule, Rule, RuleBook
from .examples import Examples
from .formats.cell_structures import parse_structure
from .record_pairing import record_fields, scored_fields

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
_LOCAL_NUMBER = re.compile(r"[-+(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_TRUTHS = {"true": True, "false": False}


def with_types(side: Examples, other: Examples, options: Options) -> Examples:
    """The sides are paired. A cell stays text where the other side has text."""
    if not side.is_untyped:
        return side
    positions = dict(zip(other.ids or range(len(other)), range(len(other))))
    rules = RuleBook(options)
    rule_at = cache(rules.rule_at)
    values = []
    for position, (key, row) in enumerate(zip(side.ids or range(len(side)), side.values)):
        has_partner = not other.is_untyped and key in positions
        partner = scored_fields(other, positions[key], row) if has_partner else {}
        record: dict[str, Any] = {}
        for name, cell in record_fields(row).items():
            target, model, field = _nested(record, partner, name)
            model, rule = _likeliest(model, cell), rule_at(name)
            target[field] = value = cell if _counts_thousands(cell, rule) else _typed(cell, model)
            if type(model) in (int, float) and rule is rules.exact and _may_be_number(value):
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


def _likeliest(model: Any, cell: Any) -> Any:
    """Of gold's alternatives, the text that the cell spells, or else the first that is no text."""
    if not isinstance(model, dict) or not isinstance(choices := model.get(ONE_OF), list):
        return model
    if cell in choices:
        return cell
    return next((choice for choice in choices if not isinstance(choice, (str, NoneType))), "")


def _counts_thousands(cell: Any, rule: Rule) -> bool:
    """Whether this is like 1.250, and the field's rule says that its point is no decimal one."""
    has_commas = isinstance(rule, NumberRule) and rule.decimal_separator == ","
    # An Excel cell that holds a number is of a subclass.
    return has_commas and type(cell) is str and bool(_THOUSANDS.fullmatch(cell.strip()))


def _may_be_number(value: Any) -> bool:
    """Digits that were left as text, such as 007, are a code."""
    text = value.strip() if isinstance(value, str) else ""
    return bool(_LOCAL_NUMBER.fullmatch(text)) and not text.isdecimal()


def _typed(cell: Any, model: Any) -> Any:
    if not isinstance(cell, str) or isinstance(model, str):
        return cell
    text = cell.strip()
    if _NUMBER.fullmatch(text):
        return json.loads(text)
    if text.startswith(("[", "{")):
        return parse_structure(text)
    return _TRUTHS.get(text.lower(), cell)
