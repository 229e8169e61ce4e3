"""Parquet, as pandas and `datasets` write it."""

import datetime
import json
from decimal import Decimal
from typing import Any

from ....engine.inputs.record_containers import widened_arrow
from ....engine.inputs.row_keys import PANDAS_INDEX
from ...examples import Examples
from ...storage import check_size
from ..format import Format, Request, Source
from ..rows import Rows, table_examples

_NOT_JSON = ("float", "double", "decimal", "date", "time")  # in the names of Arrow's types


def _parse(source: Source) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(source.file.content))
        check_size(_unpacked_size(file.metadata), source.file.name, source.settings.max_bytes)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        problem = f"the Parquet file cannot be read, and may be damaged or cut off ({error})."
        raise source.error(None, problem) from None
    class_names, columns = _class_names(table.schema.metadata or {}), {}
    for name, column in zip(table.column_names, table.columns):
        if name in columns:
            raise source.error(None, f"two columns are named {name!r}. Rename one.")
        column = widened_arrow(column)
        is_map = "map<" in str(column.type)
        values = column.to_pylist(maps_as_pydicts="strict") if is_map else column.to_pylist()
        if any(kind in str(column.type) for kind in _NOT_JSON):
            values = _as_json(values)
        if name in class_names and source.settings.config != "records":
            values = _named(values, class_names[name])
        columns[name] = values
    levels = [columns.pop(name) for name in table.column_names if PANDAS_INDEX.fullmatch(name)]
    if levels:
        index = levels[0] if len(levels) == 1 else list(zip(*levels))
    else:
        index = _index_as_range(table)
    return Rows(table.column_names, columns, "Parquet", lambda n: f"row {n + 1}", index=index)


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


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """What the ids of each `ClassLabel` column of a dataset stand for."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    found = {}
    for name, feature in features.items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(item, dict) and item.get("_type") == "ClassLabel":
            found[name] = dict(enumerate(item["names"]))
    return found


def _named(ids: Any, names: dict[int, str]) -> Any:
    if not isinstance(ids, list):
        return names.get(ids, ids)
    return [_named(part, names) if type(part) is list else names.get(part, part) for part in ids]


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, dict):
        return {key: _as_json(part) for key, part in value.items()}
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return None if value != value else value  # NaN is how pandas marks a gap


def _read(source: Source, request: Request) -> Examples:
    return table_examples(source, source.parsed(_parse), request)


PARQUET = Format(
    "parquet",
    ("default", "records", "labels"),
    lambda source: source.file.content.startswith(b"PAR1"),
    _read,
    has_columns=True,
)
