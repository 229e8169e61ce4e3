"""Find the fields whose errors would mostly vanish under a rule."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ...options import Options
from ...outcomes import Advice
from .match.record_matcher import RecordMatcher
from .rules.rule_book import RuleBook
from .rules.rules import BadGold

# The plainest first, which wins a tie.
_CANDIDATES: tuple[Any, ...] = (
    "text",
    "number",
    *({"as": "number", "decimal_separator": mark} for mark in (".", ",", "none")),
    "date",
    *({"as": "date", "day_first": is_first} for is_first in (True, False)),
)
_MAX_TRIED_ERRORS = 100  # of each field


def rule_advice(errors: Iterable[Any], options: Options) -> Iterator[Advice]:
    """`errors` are the rows of the frame of that name."""
    book, by_label = RuleBook(options), defaultdict(list)
    for error in errors:
        if error.task == "field" and (label := error.gold_label or error.predicted_label):
            by_label[label].append(error)
    for label, own in sorted(by_label.items(), key=lambda entry: -len(entry[1])):
        wrong = [error for error in own if error.kind == "wrong_value"]
        if 2 * len(wrong) <= len(own) or book.rule_at(label) is not book.exact:
            continue
        tried = wrong[:: len(wrong) // _MAX_TRIED_ERRORS + 1]
        pairs = [(json.loads(e.predicted_text), json.loads(e.gold_text)) for e in tried]
        mended = [_mended(pairs, rule) for rule in _CANDIDATES]
        share = max(mended) / len(tried) * len(wrong) / len(own)
        if share > 0.5:
            rule = {label: _CANDIDATES[mended.index(max(mended))]}
            yield Advice(label, len(own), share, json.dumps(rule, ensure_ascii=False))


def _mended(pairs: list[tuple[Any, Any]], rule: Any) -> int:
    """How many of the pairs of values a rule makes right. One that would be refused mends none."""
    try:
        matcher = RecordMatcher(Options().updated({"fields": {"value": rule}}))
        for predicted, gold in pairs:
            matcher.add({"value": predicted}, {"value": gold})
    except BadGold, ImportError:
        return 0
    return len(matcher.located_fields()[1]["correct"].example)
