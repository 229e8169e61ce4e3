"""Which rule holds at a path, and what the field weighs."""

import fnmatch
import re

from ....options import Options
from .field_rules import RuleSpec
from .readings import DateRule, NumberRule
from .rules import FunctionRule, IgnoreRule, Rule, SimilarTextRule, TextRule


class RuleBook:
    """The rules of the option `fields`."""

    def __init__(self, options: Options) -> None:
        specs = options.fields or {}
        self.exact = Rule(options)
        self.met: dict[str, bool] = {}  # the patterns that some path has matched
        self._rules = {
            pattern: _rule_of(pattern, specs[pattern], options)
            for pattern in sorted(specs, key=_precedence)
        }
        self._regexes = {
            pattern: _path_regex(pattern, self._rules[pattern]) for pattern in self._rules
        }

        self._weights = {
            p: s["weight"] for p, s in specs.items() if isinstance(s, dict) and "weight" in s
        }
        self.has_weights = bool(self._weights)

    def rule_at(self, label: str) -> Rule:
        patterns = self._patterns_at(label)
        self.met |= dict.fromkeys(patterns, True)
        return self._rules[patterns[0]] if patterns else self.exact

    def weight_at(self, label: str) -> float:
        patterns = self._patterns_at(label)
        return self._weights.get(patterns[0], 1.0) if patterns else 1.0

    def _patterns_at(self, label: str) -> list[str]:
        return [pattern for pattern, regex in self._regexes.items() if regex.match(label)]


def _precedence(pattern: str) -> tuple[bool, int, str]:
    return "*" in pattern, -len(pattern.replace("*", "")), pattern


def _path_regex(pattern: str, rule: Rule) -> re.Pattern[str]:
    """Only * is special. What is ignored takes all that is inside it along."""
    escaped = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    regex = fnmatch.translate(escaped)
    if isinstance(rule, IgnoreRule):
        regex += "|" + fnmatch.translate(escaped + "[.[]*")
    return re.compile(regex)


def _rule_of(pattern: str, spec: RuleSpec, options: Options) -> Rule:
    if not isinstance(spec, dict):
        return FunctionRule(spec, pattern)
    if spec["as"] == "exact":
        return Rule(options)
    if spec["as"] == "number":
        return NumberRule(spec)
    if spec["as"] == "date":
        return DateRule(spec.get("day_first"))
    if "similarity" in spec:
        return SimilarTextRule(options, spec["similarity"])
    return TextRule(options) if spec["as"] == "text" else IgnoreRule(options)
