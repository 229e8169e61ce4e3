"""Arrow's tables and arrays, and the datasets that are stored in them, as Python's own values."""

from collections.abc import Mapping
from typing import Any

from .values import library_of


def stored_arrow(examples: Any) -> Any:
    """A dataset or its column as it is stored. A format such as "numpy" would change values."""
    dataset = getattr(examples, "source", examples)
    # A transform or an extension type is decoded only when Python objects are asked for.
    form = getattr(dataset, "format", {}).get("type", "custom")
    if library_of(dataset) != "datasets" or form == "custom":
        return examples
    table = dataset.with_format("arrow")
    stored = table[:] if dataset is examples else table[examples.column_name]
    if "extension" not in str(getattr(stored, "schema", None) or stored.type):
        return stored
    table = dataset.with_format(None)
    return table if dataset is examples else table[examples.column_name]


def class_names_of(examples: Any) -> dict[str, list[str]]:
    """The names of each `ClassLabel` column of a dataset, under "" for a lone column."""
    features = getattr(examples, "features", None)
    found = {}
    for column, feature in (features if isinstance(features, Mapping) else {"": features}).items():
        item = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if names := getattr(item, "names", None):
            found[column] = list(names)
    return found


def arrow_rows(values: Any) -> list[Any]:
    """A table's rows or an array's values. A float32 is what it prints as, and NaN is None."""
    import pyarrow as pa

    if hasattr(values, "columns"):
        names, columns = values.column_names, map(arrow_rows, values.columns)
        return [dict(zip(names, cells)) for cells in zip(*columns)]
    as_text = _retyped(values.type, pa.string())
    if as_text != values.type:
        values = values.cast(as_text).cast(_retyped(values.type, pa.float64()))
    has_maps = "map<" in str(values.type)
    found = values.to_pylist(maps_as_pydicts="strict") if has_maps else values.to_pylist()
    return _without_nan(found) if "double" in str(values.type) else found


def _retyped(kind: Any, new: Any) -> Any:
    """An Arrow type with another in the place of each float32."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(_retyped(part.type, new)) for part in kind])
    if pa.types.is_map(kind):
        item = _retyped(kind.item_type, new)
        return kind if item == kind.item_type else pa.map_(kind.key_type, item)
    is_list = isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))
    if is_list and (item := _retyped(kind.value_type, new)) != kind.value_type:
        return pa.large_list(item)
    return new if kind == pa.float32() else kind


def _without_nan(value: Any) -> Any:
    """NaN is how pandas marks a gap."""
    if type(value) is list:
        return list(map(_without_nan, value))
    if type(value) is dict:
        return {key: _without_nan(part) for key, part in value.items()}
    return None if value != value else value
