"""Parquet, as pandas and `datasets` write it."""

import json
from typing import Any

from ....engine.reading.arrow import arrow_rows
from ....engine.reading.rows import Rows
from ....engine.reading.spellings import PANDAS_INDEX
from ....engine.reading.values import all_of
from ....engine.tasks.table import TASKS
from ...storage import check_size
from ..format import Format, Request, Source
from .sheets import Table, side_of_table


def _parse(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(source.file.content))
        check_size(_unpacked_size(file.metadata), source.file.name, source.settings.max_bytes)
        table = file.read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        problem = f"the Parquet file cannot be read, and may be damaged or cut off ({error})."
        raise source.error(None, problem) from None
    names = table.column_names
    if repeated := [name for name in names if names.count(name) > 1]:
        raise source.error(None, f"two columns are named {repeated[0]!r}. Rename one.")
    saved = list(filter(PANDAS_INDEX.fullmatch, names))
    levels = [table[name].to_pylist() for name in saved]
    try:
        index = (levels[0] if len(levels) == 1 else list(zip(*levels))) or _index_as_range(table)
        class_names = _class_names(table.schema.metadata or {})
    except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
        problem = "its metadata is not as pandas or datasets write it. Save the table again."
        raise source.error(None, problem) from None
    rows = source.rows(
        arrow_rows(table.drop_columns(saved)),
        "Parquet",
        lambda n: f"row {n + 1}",
        index=index,
        header=[name for name in names if name not in saved],
        class_names=class_names,
    )
    return rows, names


def _index_as_range(table: Any) -> list[int] | None:
    """An index of evenly spaced numbers is only noted in the file's metadata."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):
            numbers = range(index["start"], index["stop"], index["step"])
            return list(numbers) if len(numbers) == len(table) else None
    return None


def _unpacked_size(metadata: Any) -> int:
    """At least a byte for each value, however well its repeats were packed."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(n) for group in groups for n in range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """What the ids of each `ClassLabel` column of a dataset stand for."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    found = {}
    for name, feature in features.items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(item, dict) and item.get("_type") == "ClassLabel":
            found[name] = item["names"]
            if not isinstance(found[name], list) or not all_of(found[name], str):
                raise TypeError("The names of classes must be a list of strings.")
    return found


def _decode(source: Source, request: Request) -> Rows:
    return side_of_table(source, source.parsed(_parse), request.side)


PARQUET = Format(
    "parquet",
    tuple(TASKS),
    lambda source: source.file.content.startswith(b"PAR1"),
    _decode,
    has_columns=True,
)
