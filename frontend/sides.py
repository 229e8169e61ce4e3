"""Read all files of one side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..engine.errors import shown
from ..engine.notices import notify
from .examples import Examples, join_examples
from .folders import unpack
from .formats.format import Request, Source
from .formats.table import FORMATS, format_of
from .settings import GOLD, ReadSettings
from .storage import File


def open_sources(
    files: Sequence[File], settings: ReadSettings, sides: tuple[str, ...]
) -> list[Source]:
    """The files to read. Archives are unpacked, and one file stands for a brat folder."""
    files = unpack(files, settings.max_bytes)
    neighbours = {file.name: file for file in files}
    for format in FORMATS.values():
        if format.companions and (own := [f for f in files if _has_suffix(f, format.suffixes)]):
            others = [f for f in files if not _has_suffix(f, format.suffixes + format.companions)]
            files = [own[0], *others]
    return [Source(file, settings, neighbours, sides) for file in files]


def _has_suffix(file: File, suffixes: tuple[str, ...]) -> bool:
    return file.name.lower().endswith(suffixes)


def read_source(source: Source, request: Request) -> Examples:
    """One side of one file, in which no id is repeated."""
    format, settings = format_of(source), source.settings
    is_own = request.side != GOLD and settings.prediction_column
    if is_own and not format.has_columns:
        problem = f"--prediction-column does not apply to the format {format.name}."
        raise source.error(None, f"{problem} Name a key with --prediction-field.")
    if request.side == GOLD and settings.column and not format.has_columns:
        problem = f"--column does not apply to the format {format.name}."
        raise source.error(None, f"{problem} Use --reference-field, or --prediction-column.")
    examples = format.read(source, request)
    known = [key for key in examples.ids or () if key is not None]
    if len(set(known)) < len(known):
        raise _repeated_id(examples)
    return examples


def join_side(parts: Sequence[Examples]) -> Examples:
    """All examples have ids, or none has. Of two files with one id, the later counts."""
    side = join_examples(parts)
    ids = list(side.ids or ())
    if ids.count(None) == len(ids) and not side.omits_empty:
        return replace(side, ids=None)
    if None in ids:
        problem = "this example has no id, though others do. Give every one an id."
        raise side.error(ids.index(None), problem)
    if len(set(ids)) == len(ids):
        return side
    last: dict[str | None, int] = {}
    replaced: dict[str | None, tuple[str, str]] = {}
    names = side.files
    for position, key in enumerate(ids):
        if (earlier := last.pop(key, None)) is not None:
            if side.is_tool_export and side.values[earlier] != side.values[position]:
                raise side.error(
                    position,
                    f"the id {shown(key)} stands in {names[earlier]} too, as when a tool writes a "
                    "file for each annotator. Give the one file that should count. To measure "
                    "agreement, give one as each side, with --only-shared.",
                )
            replaced[key] = (names[earlier], names[position])
        last[key] = position
    for (earlier, later), count in Counter(replaced.values()).items():
        notify(f"{count} id(s) stand in both {earlier} and {later}. The later file's are used.")
    return side.take(list(last.values()))


def _repeated_id(examples: Examples) -> ValueError:
    first: dict[str | None, int] = {}
    position, key = next(
        (position, key)
        for position, key in enumerate(examples.ids or ())
        if key is not None and first.setdefault(key, position) != position
    )
    place = examples.locate(first[key])[1]
    return examples.error(
        position,
        f"the id {shown(key)} is repeated from {'line ' * isinstance(place, int)}{place}. "
        "Remove one of the two, or give each its own id.",
    )
