"""Keep both values of a key that stands twice in a JSON object, where `json` drops the first."""

import json
from collections import Counter
from typing import Any

from ..errors import shown


class RepeatingObject(dict[str, Any]):
    """A JSON object in which a key repeats. `pairs` has all that was written."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def problem(self) -> str:
        """The message for a user who wrote it."""
        key = Counter(key for key, _ in self.pairs).most_common(1)[0][0]
        return f"the key {shown(key)} stands twice in one object. Remove one."


class PairKeepingDecoder(json.JSONDecoder):
    """Gives a `RepeatingObject` where a key repeats."""

    has_repeats = False  # in anything that it has decoded, so that the rest need no search

    def __init__(self) -> None:
        super().__init__(object_pairs_hook=self._as_object)

    def _as_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) == len(pairs):
            return found
        self.has_repeats = True
        return RepeatingObject(pairs)


def find_repeating(value: Any) -> RepeatingObject | None:
    """An object at any depth in which a key repeats, if there is one."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, RepeatingObject):
            return value
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return None
