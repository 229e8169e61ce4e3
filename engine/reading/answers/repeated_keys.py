"""Keep both values of a key that stands twice in a JSON object, where `json` drops the first."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeGuard

from ...errors import shown
from ...texts import canonical
from ..values import plain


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


def has_repeated_keys(value: object) -> TypeGuard[RepeatingObject]:
    return type(value).__name__ == RepeatingObject.__name__


def find_repeating(value: Any) -> RepeatingObject | None:
    """An object at any depth in which a key repeats, if there is one."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if has_repeated_keys(value):
            return value
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return None


class NotJson(ValueError):
    """What a model can get wrong."""


def merged_keys(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """An object with clean keys. Values of one key must agree, but for nulls, which tables add."""
    merged: dict[str, Any] = {}
    for key, item in pairs:
        key = _key(key)
        if merged.get(key) is None:
            merged[key] = item
        elif item is not None and _json_text(item) != _json_text(merged[key]):
            raise NotJson(f"an object has two values for the key {shown(key)}")
    return merged


def _json_text(value: Any) -> str:
    """The same for values that are equal as JSON, where 1 is 1.0 but not true."""
    respelled = json.loads(json.dumps(value), parse_float=lambda text: as_whole(float(text)))
    return json.dumps(respelled, sort_keys=True)


def as_whole(number: float) -> int | float:
    """One spelling for 1 and 1.0. Records keep both, because ANLS* tells them apart."""
    return int(number) if number.is_integer() else number


def _key(key: Any) -> str:
    if isinstance(key := plain(key), str):
        return canonical(str.__str__(key))
    if type(key) is int:
        return str(key)
    raise TypeError(f"the key {shown(key)} is not JSON. Use strings as keys.")
