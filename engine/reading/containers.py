"""Take the rows out of whatever container holds them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, shown
from .arrow import arrow_rows, class_names_of, stored_arrow
from .keys import Keys, keys_cure, value_at
from .rows import Rows
from .values import library_of, plain

# Tools that write an object around their examples: its keys, and the one that holds them.
_WRAPPERS = {frozenset(("classes", "annotations")): "annotations"}  # NER Annotator


def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def rows_of(given: Any, side: str, keys: Keys) -> Rows:
    """`given` is what the user passed as one side."""
    if type(given) is list and "examples" not in keys:
        return Rows(given)
    if (decoded := _decoded_rows(given)) is not None:
        return decoded
    examples = inner_examples(given, side, keys)
    if isinstance(examples, Mapping):
        return Rows(list(examples.values()), "a mapping", keys=list(examples))
    if hasattr(examples, "get_docs"):
        from spacy.vocab import Vocab

        return Rows(list(examples.get_docs(Vocab())), "spaCy DocBin", "document")
    is_listed = isinstance(examples, Iterable) or hasattr(examples, "__getitem__")
    if not is_listed or isinstance(examples, (str, bytes, set)):
        problem = f"{side} must be a list with one item per example, not {shown(examples)}."
        raise InputError(problem, side)
    return _library_rows(examples, side)


def inner_examples(whole: Any, side: str, keys: Keys) -> Any:
    """The examples, if an object stands around them. Anything else is returned as it is."""
    if not isinstance(whole, Mapping):
        return whole
    if not (path := keys.get("examples")):
        wrapper = _WRAPPERS.get(frozenset(whole)) if len(whole) < 10 else None
        return whole[wrapper] if wrapper else whole
    if not isinstance(examples := plain(value_at(whole, path)), (list, tuple, Mapping)):
        raise InputError(
            f"The {side} have no examples at {path!r}; their keys are {shown(list(whole))}. Name "
            f"the path of each side that has one, as in {keys_cure(side, {'examples': '...'})}.",
            side,
        )
    return examples


def _decoded_rows(given: Any) -> Rows | None:
    """The rows of files. Once a user has changed what `read_files` returned, it is a plain list."""
    if isinstance(given, Rows):
        return given
    if (decoded := getattr(given, "decoded_rows", None)) is None:
        return None
    is_mapping = isinstance(given, Mapping)
    values = list(given.values() if is_mapping else given)
    is_same = len(values) == len(decoded) and all(a is b for a, b in zip(values, decoded.values))
    if not is_same or (is_mapping and list(given) != decoded.keys):
        return None
    return Rows(**vars(decoded))  # of this copy of the engine


def _library_rows(examples: Any, side: str) -> Rows:
    library = library_of(examples)
    if library == "datasets":
        stored = stored_arrow(examples)
        rows = _library_rows(list(stored) if library_of(stored) == "datasets" else stored, side)
        return replace(rows, description="a dataset", class_names=class_names_of(examples))
    names = list(getattr(examples, "column_names", getattr(examples, "columns", ())))
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{side} has two columns named {shown(repeated)}. Rename one.", side)
    header = names if hasattr(examples, "columns") else None
    if library == "pyarrow":
        return Rows(arrow_rows(examples), "Arrow", header=header)
    if library == "pandas" and hasattr(examples, "iloc"):
        return _pandas_side(examples, side, header)
    if library == "torch" and hasattr(examples, "detach"):
        tensor = examples.detach().cpu()
        examples = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if not isinstance(examples, np.ndarray):
        return Rows(list(examples))
    if examples.ndim == 3 and examples.dtype.kind == "f":
        raise InputError(
            f"An array of shape {examples.shape} looks like logits. Pass logits.argmax(-1) "
            "with label_names, or use for_trainer."
        )
    is_matrix = examples.ndim == 2 and examples.dtype.kind in "fiu"
    return Rows(examples if is_matrix else examples.tolist(), "an array")


def _pandas_side(table: Any, side: str, header: list[Any] | None) -> Rows:
    if header is None:
        return Rows(pandas_rows(_widened(table, side)), "a series", index=list(table.index))
    table = table.copy(deep=False)
    for name in header:
        table[name] = _widened(table[name], side)
    rows = Rows(pandas_rows(table), "a frame", index=list(table.index), header=header)
    if table.index.names[0] not in (None, *header):
        rows.index_names = list(table.index.names)
    return rows


def _widened(series: Any, side: str) -> Any:
    """A float32 is the number that it prints as."""
    # One gap turns a column of integers into floats, which are exact only below 2**53.
    if series.dtype == "float64" and series.hasnans and series.abs().between(2**53, 2**64).any():
        raise InputError(
            f"{side} has gaps in the column {shown(series.name)}, so pandas holds it as floats, "
            'which lose the last digits of its large integers. Build it with dtype="Int64".',
            side,
        )
    if str(series.dtype).lower() != "float32":
        return series
    return series.astype("float32").astype(str).astype(float)


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()
