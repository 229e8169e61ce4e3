"""Check the option `fields`, and give each rule one spelling."""

import math
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from ....errors import shown
from ....texts import canonical

# {"as": "number", "tolerance": 0.01}, or a function of the predicted and the gold value.
RuleSpec = dict[str, Any] | Callable[[Any, Any], object]


def _is_size(value: Any) -> bool:
    return isinstance(value, (int, float)) and type(value) is not bool and 0 <= value < math.inf


# For each rule, its settings: a test of the value, and what passes it.
_RULE_SETTINGS: dict[str, dict[str, tuple[Callable[[Any], bool], str]]] = {
    "number": {
        "tolerance": (_is_size, "a number from 0 up"),
        "relative_tolerance": (_is_size, "a number from 0 up"),
        "decimal_separator": (lambda value: value in (".", ",", "none"), '".", "," or "none"'),
    },
    "date": {"day_first": (lambda value: type(value) is bool, "true or false")},
    "text": {"similarity": (lambda value: _is_size(value) and value <= 1, "from 0 to 1")},
    "exact": {},
    "ignore": {},
}
_WEIGHT = {"weight": (_is_size, "a number from 0 up")}
# The rules and settings that need a library: its module, and its name for pip.
_RULE_LIBRARIES = {
    "number": ("price_parser", "price-parser"),
    "date": ("dateutil", "python-dateutil"),
    "similarity": ("rapidfuzz", "rapidfuzz"),
}


def checked_fields(name: str, value: object) -> dict[str, RuleSpec] | None:
    """The rules by their paths. Rules that mean the same come out equal."""
    if not isinstance(value, Mapping) or not all(isinstance(path, str) for path in value):
        raise ValueError(
            f'{name} must be a dict such as {{"total": "number"}}, not {shown(value)}.'
        )
    rules = {canonical(path): _checked_rule(f"{name}[{path!r}]", value[path]) for path in value}
    return rules or None


def _checked_rule(name: str, rule: Any) -> RuleSpec:
    if callable(rule):
        return rule
    settings = dict(rule) if isinstance(rule, Mapping) else {"as": rule}
    kind = settings.pop("as", "exact" if "weight" in settings else None)
    if not isinstance(kind, str) or kind not in _RULE_SETTINGS:
        raise ValueError(
            f'{name} must be "number", "date", "text", "exact", "ignore", a dict with one of '
            f'those under "as", or a function of (predicted, gold), not {shown(rule)}.'
        )
    checked: dict[str, Any] = {"as": kind}
    allowed = {} if kind == "ignore" else _RULE_SETTINGS[kind] | _WEIGHT
    for setting, value in settings.items():
        if setting not in allowed:
            known = ", ".join(allowed) or "none"
            raise ValueError(f"{name} has the unknown setting {setting!r}. {kind} takes {known}.")
        is_fit, wanted = allowed[setting]
        if value is not None and not is_fit(value):
            raise ValueError(f"{name}: {setting} must be {wanted}, not {shown(value)}.")
        if value is not None:
            checked[setting] = float(value) if _is_size(value) else value
    for need in _RULE_LIBRARIES.keys() & {kind, *checked}:
        module, package = _RULE_LIBRARIES[need]
        if find_spec(module) is None:
            raise ImportError(f"{name} needs {package}: pip install {package}")
    return checked
