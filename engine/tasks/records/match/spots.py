"""The paths of a record, each spelled out once and with the rule that holds there."""

import hashlib
import json
import re
from functools import cached_property

from ..rules.rule_book import RuleBook
from ..rules.rules import IgnoreRule, Rule
from .nodes import POSITION_MARK, Field, path_label

# Every path begins with the one above it, so a huge key would be copied for all that it holds.
_MAX_STEM = 1_000
_KEPT_AT_EACH_END = 300


class Spot:
    """A path, and those below it that were met."""

    def __init__(self, path: str, rules: RuleBook, inherited: Rule | None = None) -> None:
        self.path, self.rules = path, rules
        self.inherited = inherited  # the rule that drops it, if a shortened path may hide that
        self.below: dict[str | int | None, Spot] = {}
        self.text_fields: dict[str, Field] = {}  # what each string here became, as they repeat

    def step_to(self, step: str | int | None) -> Spot:
        """The spot below this one: by a key, a position, or None for any item of a list."""
        if step in self.below:
            return self.below[step]
        if not isinstance(step, str):
            tail = "[]" if step is None else f"[{POSITION_MARK}{step}]"
        elif step and step.isprintable() and not re.search(r'[.\[\]"()]', step):
            tail = f".{step}"
        else:
            tail = f"[{json.dumps(step, ensure_ascii=False)}]"
        inherited = self.inherited
        if self._stem is not self.path and isinstance(self.rule, IgnoreRule):
            inherited = self.rule
        self.below[step] = Spot(self._stem + tail, self.rules, inherited)
        return self.below[step]

    @cached_property
    def rule(self) -> Rule:
        return self.inherited or self.rules.rule_at(path_label(self.path))

    @cached_property
    def _stem(self) -> str:
        """How the paths below begin. A digest and the positions keep shortened ones apart."""
        if len(self.path) <= _MAX_STEM or len(label := path_label(self.path)) <= _MAX_STEM:
            return self.path
        digest = hashlib.sha256(label.encode()).hexdigest()[:32]
        positions = "".join(re.findall(POSITION_MARK + r"\d+", self.path))
        return f"{label[:_KEPT_AT_EACH_END]}({digest}{positions}){label[-_KEPT_AT_EACH_END:]}"
