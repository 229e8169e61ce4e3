"""Line up predictions with references, whatever container holds them."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrow_input import from_arrow
from .example_shapes import FIELDS
from .places import InputError, shown

ANNOTATIONS = (*FIELDS["entities"], *FIELDS["relations"])


@dataclass
class Aligned:
    predictions: Any
    references: Any
    ids: list[Any] | None = None  # the keys, when two mappings were paired
    missing: int = 0


def align(predictions: Any, references: Any, records: bool) -> Aligned:
    """Pair two mappings by id, and anything else by position."""
    for side, examples in (("predictions", predictions), ("references", references)):
        is_many = isinstance(examples, (Sized, Iterable)) and not isinstance(
            examples, (str, bytes, set)
        )
        if not is_many:
            raise InputError(
                f"{side} must be a list with one item per example, not {shown(examples)}.", side
            )
        if (
            not records
            and isinstance(examples, Mapping)
            and any(map(examples.__contains__, ANNOTATIONS))
        ):
            raise InputError(
                f"{side} looks like a single example. Pass a list with one item per example, "
                "or a mapping from id to example.",
                side,
            )
    if isinstance(predictions, Mapping) and isinstance(references, Mapping):
        return _by_id(predictions, references, None if records else {})
    if isinstance(predictions, Mapping) or isinstance(references, Mapping):
        raise InputError(
            "One side is a mapping from id to example and the other is not. "
            "Pass two mappings to pair by id, or two lists to pair by position."
        )
    predictions, references = sliceable(predictions, records), sliceable(references, records)
    if len(predictions) != len(references):
        raise InputError(
            f"predictions has length {len(predictions)} but references has length "
            f"{len(references)}. Give one prediction per reference, an empty one where nothing "
            "was found."
        )
    return Aligned(predictions, references)


def _by_id(predictions: Mapping[Any, Any], references: Mapping[Any, Any], empty: Any) -> Aligned:
    if unknown := [key for key in predictions if key not in references]:
        raise InputError(
            f"predictions has {len(unknown)} id(s) that references lacks, such as "
            f"{shown(unknown[0])}. Check that both come from the same split.",
            "predictions",
        )
    return Aligned(
        [predictions.get(key, empty) for key in references],
        list(references.values()),
        list(references),
        len(references) - len(predictions),
    )


def sliceable(examples: Any, records: bool = False) -> Any:
    """Return a list, a NumPy array or an Arrow array. Records always come as a list."""
    if isinstance(examples, list):
        return examples
    library = _library(examples)
    if library == "datasets":
        dataset = getattr(examples, "source", examples)
        # A transform or an extension type is decoded only when Python objects are asked for.
        if not records and getattr(dataset, "format", {}).get("type", "custom") != "custom":
            table = dataset.with_format("arrow")
            column = table[:] if dataset is examples else table[examples.column_name]
            if "extension" not in str(getattr(column, "schema", None) or column.type):
                return sliceable(column)
        return list(examples)
    if library == "pyarrow":
        if records:
            return examples.to_pylist()
        return examples.to_struct_array() if hasattr(examples, "schema") else examples
    if library == "pandas":
        return pandas_rows(examples)
    if library == "torch":
        examples = examples.detach().cpu().numpy()
    if isinstance(examples, np.ndarray):
        if examples.ndim == 3 and examples.dtype.kind == "f" and not records:
            raise InputError(
                f"An array of shape {examples.shape} looks like logits. Pass logits.argmax(-1) "
                "with label_names, or use for_trainer."
            )
        is_tag_ids = examples.ndim == 2 and examples.dtype.kind in "iu" and not records
        return examples if is_tag_ids else examples.tolist()
    return list(examples)


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


def chunk(examples: Any, start: int, stop: int) -> Any:
    """Cut a piece from what `sliceable` returned."""
    piece = examples[start:stop]
    return piece if isinstance(piece, (list, np.ndarray)) else from_arrow(piece)


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
