"""Score examples without `evaluate`, which the metric and the command line both rest on."""

from typing import Any

from .collection import Documents
from .documents import Wanted
from .options import Options
from .record_collection import Records
from .scores import result

Collection = Documents | Records


def collection(options: Options, final: bool = True) -> Collection:
    """Start a collection. Unless the options are final, it keeps what any option might need."""
    if options.config == "records":
        return Records()
    scores, texts = options.threshold is not None, options.match == "text"
    return Documents(
        Wanted(scores=scores or not final, texts=texts or not final, compact=not final)
    )


def score(predictions: Any, references: Any, options: Options) -> dict[str, float | int]:
    examples = collection(options)
    examples.add(predictions, references, options)
    return result(examples.count(options), options)
