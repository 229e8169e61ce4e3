"""The systems that `compare` is given: each a path, or `name=path,path` for its runs."""

from collections.abc import Sequence
from os.path import exists, realpath
from pathlib import Path

type SystemKey = str | tuple[str, str]  # a name, or a name and the path of one of its runs


def system_paths(arguments: Sequence[str]) -> dict[SystemKey, str]:
    """The path of each run, under the key that `compare` takes in Python."""
    given = [_split(argument) for argument in arguments]
    taken = {name for name, _ in given if name is not None}
    plain_names = iter(_names_of([paths[0] for name, paths in given if name is None], taken))
    found: dict[SystemKey, str] = {}
    seen = set()
    for name, paths in given:
        if name is None:
            found[next(plain_names)] = paths[0]
            continue
        if not name or not all(paths):
            raise ValueError(
                f"{name}={','.join(paths)} lacks a name or a path. Write it without spaces, as in "
                "bert=run1.json,run2.json."
            )
        for path in paths:
            if (name, realpath(path)) in seen:
                raise ValueError(f"{path} is given twice for {name}. Give each run once.")
            seen.add((name, realpath(path)))
            found[name, path] = path
    return found


def run_title(key: SystemKey) -> str:
    return key if isinstance(key, str) else ", ".join(key)


def _split(argument: str) -> tuple[str | None, list[str]]:
    """A name, if there is one, and paths. A path that exists is never cut at its = or comma."""
    if exists(argument) or "=" not in argument:
        return None, [argument]
    cuts = [place for place, sign in enumerate(argument) if sign == "="]
    readings = [(argument[:cut], _run_paths(argument[cut + 1 :])) for cut in cuts]
    for name, paths in readings:
        if exists(paths[0]):
            return name, paths
    raise ValueError(
        f"{argument} cannot be read: there is no such path, nor is there {readings[0][1][0]} as a "
        f"run of {readings[0][0]!r}."
    )


def _run_paths(listed: str) -> list[str]:
    pieces, paths = listed.split(","), []
    while pieces:
        lengths = range(1, len(pieces) + 1)
        longest = max((n for n in lengths if exists(",".join(pieces[:n]))), default=1)
        paths.append(",".join(pieces[:longest]))
        pieces = pieces[longest:]
    return paths


def _names_of(paths: list[str], taken: set[str]) -> list[str]:
    for names in ([Path(path).stem for path in paths], paths):
        if len(set(names) - taken) == len(paths):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]
