"""Take the examples out of whatever container holds them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .adapters.adapter import Unreadable, has_annotations
from .adapters.spacy_objects import docs_of
from .arrow import from_arrow
from .item_tables import DocumentsById, item_table, item_table_field
from .rows import library_of, plain


def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def example_list(examples: Any) -> list[Any] | Mapping[Any, Any]:
    """The examples of any container as Python's own objects. A mapping by id stays one."""
    if isinstance(examples, (list, Mapping)):
        return examples
    examples = as_arrow(examples)
    if library_of(examples) == "pandas":
        return pandas_rows(examples)
    if library_of(examples) in ("pyarrow", "torch", "numpy"):
        return plain(examples)
    return list(examples)


def as_arrow(examples: Any) -> Any:
    """A dataset or its column as it is stored. A format such as "numpy" would change values."""
    dataset = getattr(examples, "source", examples)
    # A transform or an extension type is decoded only when Python objects are asked for.
    if (
        library_of(dataset) != "datasets"
        or getattr(dataset, "format", {}).get("type", "custom") == "custom"
    ):
        return examples
    table = dataset.with_format("arrow")
    stored = table[:] if dataset is examples else table[examples.column_name]
    if "extension" not in str(getattr(stored, "schema", None) or stored.type):
        return stored
    table = dataset.with_format(None)
    return table if dataset is examples else table[examples.column_name]


def document_container(examples: Any, side: str, chosen: Sequence[str]) -> Any:
    """Like `example_list`, but what can be read by columns stays a NumPy or an Arrow array."""
    if isinstance(examples, Mapping):
        is_one = not isinstance(examples, DocumentsById) and has_annotations(examples)
        if is_one:
            raise InputError(
                f"{side} looks like a single example. Pass a list with one item per example, "
                "or a mapping from id to example. If these are a dataset's columns, as in "
                "dataset[:10], pass dataset.select(range(10)).",
                side,
            )
        return examples
    examples = as_arrow(docs_of(examples))
    library = library_of(examples)
    is_table = hasattr(examples, "columns") and library in ("pandas", "pyarrow")
    if is_table and (documents := _documents_of_table(examples, side, chosen)) is not None:
        return documents
    if library == "pyarrow":
        return examples.to_struct_array() if is_table else examples
    if library == "torch":
        examples = examples.detach().cpu().numpy()
    if isinstance(examples, np.ndarray):
        if examples.ndim == 3 and examples.dtype.kind == "f":
            raise InputError(
                f"An array of shape {examples.shape} looks like logits. Pass logits.argmax(-1) "
                "with label_names, or use for_trainer."
            )
        if examples.ndim == 2 and examples.dtype.kind in "iu":
            return examples
    return example_list(examples)


def _documents_of_table(table: Any, side: str, chosen: Sequence[str]) -> DocumentsById | None:
    names = getattr(table, "column_names", table.columns)
    first = next(iter(example_list(table[:1])), dict.fromkeys(names))
    if not (meaning := item_table_field(first, chosen)):
        return None
    if library_of(table) == "pandas" and table.index.names[0] not in (None, *names):
        table = table.reset_index()
    try:
        return item_table(list(example_list(table)), meaning, chosen)
    except Unreadable as problem:
        raise InputError(f"{side} is a table, and {problem}", side) from None


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


def chunk(examples: Any, start: int, stop: int) -> Any:
    """Cut a piece from what `document_container` returned."""
    piece = examples[start:stop]
    return piece if isinstance(piece, (list, np.ndarray)) else from_arrow(piece)
