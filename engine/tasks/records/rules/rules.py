"""The rules by which two leaves agree."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from ....errors import shown
from ....options import Options
from ....reading.answers.repeated_keys import as_whole
from ....texts import canonical

# Python has True == 1, which JSON does not.
_BOOLEANS = {True: b"true", False: b"false"}
_LEAST_LARGE_INTEGER = 2**61 - 1
KEPT_VERDICTS = 2**12  # two values are compared to pair their rows, and again to score them
# What a function raises when it is given a value of a kind that it does not expect.
_VALUE_FAULTS = (TypeError, ValueError, AttributeError, ArithmeticError, LookupError)


class BadGold(Exception):
    """A reference cannot be scored. The caller adds which example it is."""


class LargeInteger(int):
    """Python hashes an integer by its remainder, so a text can hold thousands that collide."""

    def __hash__(self) -> int:
        return hash(hex(self))


class Rule:
    """Exact comparison. Other rules change the key that a value has, or when two keys agree."""

    is_loose = False  # whether keys that differ can agree

    def __init__(self, options: Options) -> None:
        self.options = options

    def key(self, value: Any) -> Any:
        """What a value is compared as. None drops it."""
        if type(value) is str:
            return self.options.normalized(value) if self.options.normalize else value
        if type(value) is float:
            value = as_whole(value)
        if type(value) is int and abs(value) >= _LEAST_LARGE_INTEGER:
            return LargeInteger(value)
        return _BOOLEANS[value] if type(value) is bool else value

    def agrees(self, predicted: Any, gold: Any) -> bool:
        return predicted == gold


class Unread(NamedTuple):
    """The key of a predicted value that its rule cannot read. It agrees with nothing."""

    text: str


class Accepted(NamedTuple):
    """The key of a gold leaf that several values are right for. No predicted key equals it."""

    keys: tuple[Any, ...]
    rule: Rule

    def accepts(self, predicted: Any) -> bool:
        if type(predicted) is not Unread:
            for key in self.keys:
                if self.rule.agrees(predicted, key):
                    return True
        return False

    def __repr__(self) -> str:
        return repr(self.keys)  # rows are sorted by it, so it must not hold an address


class IgnoreRule(Rule):
    def key(self, value: Any) -> None:
        return None


class TextRule(Rule):
    def key(self, value: Any) -> str:
        return "".join(self._words(value))

    def _words(self, value: Any) -> list[str]:
        key = super().key(value)
        text = key.decode() if type(key) is bytes else str(key)
        return canonical(text.casefold()).split()


class SimilarTextRule(TextRule):
    is_loose = True

    def __init__(self, options: Options, similarity: float) -> None:
        from rapidfuzz.distance import Levenshtein

        super().__init__(options)
        self.similarity, self.distance = similarity, Levenshtein.distance
        self.agrees = lru_cache(KEPT_VERDICTS)(self.agrees)

    def key(self, value: Any) -> str:
        return " ".join(self._words(value))

    def agrees(self, predicted: str, gold: str) -> bool:
        if predicted.replace(" ", "") == gold.replace(" ", ""):
            return True
        longest = max(len(predicted), len(gold))
        # The cutoff only saves time. It is generous, so that rounding never decides.
        cutoff = int((1 - self.similarity) * longest) + 1
        edits = self.distance(predicted, gold, score_cutoff=cutoff)
        return (longest - edits) / longest >= self.similarity


class FunctionRule(Rule):
    is_loose = True

    def __init__(self, function: Callable[[Any, Any], object], pattern: str) -> None:
        super().__init__(Options())  # the function sees values that are not normalized
        self.function, self.pattern = function, pattern
        self.verdicts: dict[tuple[Any, Any], bool] = {}  # it may be slow, or change its mind

    def agrees(self, predicted: Any, gold: Any) -> bool:
        if predicted == gold:
            return True
        if (predicted, gold) not in self.verdicts:
            self.verdicts[predicted, gold] = self._verdict(_value_of(predicted), _value_of(gold))
        return self.verdicts[predicted, gold]

    def _verdict(self, predicted: Any, gold: Any) -> bool:
        try:
            return bool(self.function(predicted, gold))
        except _VALUE_FAULTS:
            pass
        # The prediction is to blame only if the function can take gold in its place.
        try:
            self.function(gold, gold)
        except _VALUE_FAULTS as fault:
            raise BadGold(
                f"the function for {self.pattern} fails on the gold value {shown(gold)}, with "
                f"{fault!r}. Correct the value or the function."
            ) from fault
        return False


def _value_of(key: Any) -> Any:
    """The plain value that an exact key stands for."""
    if type(key) is bytes:
        return json.loads(key)
    return int(key) if type(key) is LargeInteger else key
