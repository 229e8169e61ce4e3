"""The options that change a record before its fields are compared."""

from collections.abc import Container, Iterator
from typing import Any

from ...options import Options
from ...reading.spellings import ONE_OF

type KeyPath = tuple[str, ...]  # the keys that lead to a value, whatever lists lie between


def reshaped(predicted: Any, gold: Any, options: Options) -> tuple[Any, Any]:
    if options.null_values:
        predicted, gold = (_without_nulls(side, options.null_values) for side in (predicted, gold))
    if options.single_as_list and (paths := single_against_list(predicted, gold)):
        predicted, gold = (_with_lists(side, (), paths) for side in (predicted, gold))
    return predicted, gold


def _without_nulls(value: Any, texts: Container[str]) -> Any:
    if type(value) is dict:
        return {key: _without_nulls(item, texts) for key, item in value.items()}
    if type(value) is list:
        return [_without_nulls(item, texts) for item in value]
    return None if type(value) is str and value.strip() in texts else value


def single_against_list(predicted: Any, gold: Any) -> set[KeyPath]:
    """The paths at which one side has an object, and the other objects in a list."""
    ours, theirs = (set(_objects(side, (), False)) for side in (predicted, gold))
    return {path for path, is_listed in ours if (path, not is_listed) in theirs}


def _objects(value: Any, path: KeyPath, is_listed: bool) -> Iterator[tuple[KeyPath, bool]]:
    if type(value) is list:
        for item in value:
            yield from _objects(item, path, True)
    elif choices := _choices_of(value):
        for choice in choices:
            yield from _objects(choice, path, is_listed)
    elif type(value) is dict and value:
        yield path, is_listed
        for key, item in value.items():
            if type(item) is not str:
                yield from _objects(item, (*path, key), False)


def _with_lists(value: Any, path: KeyPath, paths: set[KeyPath], is_listed: bool = False) -> Any:
    if type(value) is list:
        return [_with_lists(item, path, paths, True) for item in value]
    if choices := _choices_of(value):
        return value | {ONE_OF: [_with_lists(own, path, paths, is_listed) for own in choices]}
    if type(value) is not dict:
        return value
    inner = {key: _with_lists(item, (*path, key), paths) for key, item in value.items()}
    return [inner] if path in paths and not is_listed else inner


def _choices_of(value: Any) -> list[Any] | None:
    return value[ONE_OF] if type(value) is dict and type(value.get(ONE_OF)) is list else None
