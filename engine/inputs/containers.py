"""Line up predictions with references, whatever container holds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, shown
from ..notices import notify
from .arrow import from_arrow
from .items import plain
from .shapes import FIELDS

ANNOTATIONS = (*FIELDS["entities"], *FIELDS["relations"])


@dataclass
class Aligned:
    """Both sides, equally long and in the same order."""

    predictions: Any
    references: Any
    ids: list[Any] | None = None  # the keys, when two mappings were paired


def align(
    predictions: Any, references: Any, examples_of: Callable[[Any], Any], no_answer: object
) -> Aligned:
    """Pair two mappings by id, and anything else by position."""
    for side, examples in (("predictions", predictions), ("references", references)):
        if not isinstance(examples, (Sized, Iterable)) or isinstance(examples, (str, bytes, set)):
            raise InputError(
                f"{side} must be a list with one item per example, not {shown(examples)}.", side
            )
    predictions, references = examples_of(predictions), examples_of(references)
    if isinstance(predictions, Mapping) and isinstance(references, Mapping):
        return _by_id(predictions, references, no_answer)
    if isinstance(predictions, Mapping) or isinstance(references, Mapping):
        raise InputError(
            "One side is a mapping from id to example and the other is not. "
            "Pass two mappings to pair by id, or two lists to pair by position."
        )
    if len(predictions) != len(references):
        raise InputError(
            f"predictions has length {len(predictions)} but references has length "
            f"{len(references)}. Give one prediction per reference, an empty one where nothing "
            "was found."
        )
    return Aligned(predictions, references)


def _by_id(predictions: Mapping[Any, Any], references: Mapping[Any, Any], empty: object) -> Aligned:
    if unknown := [key for key in predictions if key not in references]:
        raise InputError(
            f"predictions has {len(unknown)} id(s) that references lacks, such as "
            f"{shown(unknown[0])}. Check that both come from the same split.",
            "predictions",
        )
    if missing := len(references) - len(predictions):
        notify(
            f"{missing} of {len(references)} references have no prediction. They count as empty."
        )
    answers = [predictions.get(key, empty) for key in references]
    return Aligned(answers, list(references.values()), list(references))


def reusable(examples: Any) -> Any:
    """The examples, in a container that can be read more than once."""
    return list(examples) if isinstance(examples, Iterator) else examples


def example_list(examples: Any) -> list[Any] | Mapping[Any, Any]:
    """The examples of any container as Python's own objects. A mapping by id stays one."""
    if isinstance(examples, (list, Mapping)):
        return examples
    if _library(examples) == "pandas":
        return pandas_rows(examples)
    if _library(examples) in ("pyarrow", "torch", "numpy"):
        return plain(examples)
    return list(examples)


def document_container(examples: Any) -> Any:
    """Like `example_list`, but what can be read by columns stays a NumPy or an Arrow array."""
    if isinstance(examples, Mapping):
        if any(map(examples.__contains__, ANNOTATIONS)):
            raise InputError(
                "One side looks like a single example. Pass a list with one item per example, "
                "or a mapping from id to example."
            )
        return examples
    library = _library(examples)
    if library == "datasets":
        dataset = getattr(examples, "source", examples)
        # A transform or an extension type is decoded only when Python objects are asked for.
        if getattr(dataset, "format", {}).get("type", "custom") != "custom":
            table = dataset.with_format("arrow")
            column = table[:] if dataset is examples else table[examples.column_name]
            if "extension" not in str(getattr(column, "schema", None) or column.type):
                return document_container(column)
    elif library == "pyarrow":
        return examples.to_struct_array() if hasattr(examples, "schema") else examples
    elif library == "torch":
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


def pandas_rows(table: Any) -> list[Any]:
    """A frame's rows as dicts, or a series' values, with None for what is missing."""
    table = table.astype(object).where(table.notna(), None)
    return table.to_dict("records") if table.ndim == 2 else table.tolist()


def chunk(examples: Any, start: int, stop: int) -> Any:
    """Cut a piece from what `document_container` returned."""
    piece = examples[start:stop]
    return piece if isinstance(piece, (list, np.ndarray)) else from_arrow(piece)


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]
