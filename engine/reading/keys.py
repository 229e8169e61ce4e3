"""`keys=`: where a role stands in a user's own layout."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import shown
from .cells import json_in_cell
from .spellings import USUAL_KEYS
from .values import attributes_of, plain

type Keys = Mapping[str, str | None]  # by role: a path, or None if a side has no such role

_NOWHERE = object()


def checked_keys(name: str, value: object) -> tuple[tuple[str, str | None], ...]:
    if not isinstance(value, Mapping):
        raise ValueError(
            f'{name} must be a dict such as {{"text": "doc.body"}}, not {shown(value)}.'
        )
    for role, path in value.items():
        if role not in USUAL_KEYS:
            raise ValueError(
                f"{name} has no role {shown(role)}. There are {', '.join(USUAL_KEYS)}."
            )
        if path is not None and (type(path) not in (str, int) or path == ""):
            raise ValueError(f"{name}: {role} must be a key, a path or None, not {shown(path)}.")
    return tuple(
        sorted((role, None if path is None else str(path)) for role, path in value.items())
    )


def names_of_role(role: str, keys: Keys) -> tuple[str, ...]:
    """The keys to look under: the one that was named, or else the usual ones."""
    if role not in keys:
        return USUAL_KEYS[role]
    path = keys[role]
    return () if path is None else (path,)


def value_at(value: Any, path: str, default: Any = None) -> Any:
    """Follow a path such as "runs.0.out". A key that has a dot itself wins over the path."""
    if (found := _member(value, path)) is not _NOWHERE:
        return found
    for cut in reversed([place for place, sign in enumerate(path) if sign == "."]):
        if (outer := _member(value, path[:cut])) is not _NOWHERE:
            return value_at(outer, path[cut + 1 :], default)
    return default


def _member(value: Any, key: str) -> Any:
    value = json_in_cell(value) if isinstance(value, str) else plain(value)
    if isinstance(value, Mapping):
        return value.get(key, value.get(int(key), _NOWHERE) if key.isdecimal() else _NOWHERE)
    if isinstance(value, (list, tuple)) and key.isdecimal():
        return value[int(key)] if int(key) < len(value) else _NOWHERE
    return (attributes_of(value) or {}).get(key, _NOWHERE)


def with_paths_as_keys(row: Mapping[Any, Any], paths: Iterable[str]) -> dict[Any, Any]:
    """{"doc": {"body": "Hi"}} and "doc.body" give {"doc.body": "Hi"}, so that all keys are flat."""
    found = {path: value_at(row, path, _NOWHERE) for path in paths if path not in row}
    found = {path: value for path, value in found.items() if value is not _NOWHERE}
    entered = {path.partition(".")[0] for path in found}.difference(paths)
    return {key: value for key, value in row.items() if key not in entered} | found


def field_option(side: str) -> str:
    """The option that names the field of a side's annotations."""
    return f"{side.removesuffix('s')}_field"


def keys_option(side: str) -> str:
    return f"{side.removesuffix('s')}_keys"


def field_cure(side: str, name: object) -> str:
    """The words for choosing a field, in Python and on the command line."""
    option = field_option(side)
    return f"{option}={shown(name)} (--{option.replace('_', '-')} {name})"


def keys_cure(side: str | None, keys: Mapping[str, object]) -> str:
    """The same for keys. A role whose key the user has to fill in is given as "..."."""
    option = keys_option(side) if side else "keys"
    typed = ",".join(f"{role}={'' if path is None else path}" for role, path in keys.items())
    return f"{option}={dict(keys)!r} (--{option.replace('_', '-')} {typed})"
