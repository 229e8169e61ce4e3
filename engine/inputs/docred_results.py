"""Set DocRED's flat list of results beside its documents, by their titles."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

from ..errors import InputError, shown
from .adapters.adapter import Unreadable
from .adapters.docred import results_by_title
from .adapters.vertex_sets import is_docred, is_result_row
from .containers import example_list, reusable


def with_results_grouped(predictions: Any, references: Any, only_shared: bool) -> tuple[Any, Any]:
    """Both sides with an item for each document. Any other input is returned as it is."""
    predictions = reusable(predictions)
    if isinstance(predictions, (list, tuple)):
        is_flat = not predictions or is_result_row(predictions[0])
        if (
            not is_flat
            and isinstance(references, (list, tuple))
            and any(map(is_docred, references[:1]))
        ):
            _check_titles(predictions, references)
    else:
        is_flat = "h_idx" in getattr(
            predictions, "column_names", getattr(predictions, "columns", ())
        )
    if not is_flat or not isinstance(references := reusable(references), Sized):
        return predictions, references
    gold = example_list(references)
    documents = list(gold.values() if isinstance(gold, Mapping) else gold)
    if not len(predictions) and not any(map(is_docred, documents)):
        return predictions, references
    by_title = {}
    for position, document in enumerate(documents):
        title = document.get("title") if is_docred(document) else None
        if not isinstance(title, str) or title in by_title:
            raise InputError(
                f"references, example {position}: results pair with DocRED's documents by title, "
                f"so each needs a 'vertexSet' and a 'title' of its own. This is {shown(document)}.",
                "references",
                position,
            )
        by_title[title] = document
    try:
        results = results_by_title(example_list(predictions), by_title)
    except Unreadable as problem:
        raise InputError(f"In the predictions, {problem}", "predictions") from None
    if only_shared:
        return results, by_title
    titles = [*(by_title | results)]
    return {t: results.get(t, {}) for t in titles}, {t: by_title.get(t, {}) for t in titles}


def _check_titles(predictions: Sequence[Any], references: Sequence[Any]) -> None:
    """Predictions that pair by position may still say which document they are for."""
    for position, pair in enumerate(zip(predictions, references)):
        ours, theirs = (side.get("title") if isinstance(side, Mapping) else None for side in pair)
        if ours is not None and theirs is not None and ours != theirs:
            raise InputError(
                f"predictions, example {position}: it has the title {shown(ours)}, but its "
                f"reference has {shown(theirs)}. Put both sides in the same order, or give each "
                "prediction its title as its 'id' in a file or as its key in a mapping.",
                "predictions",
                position,
            )
