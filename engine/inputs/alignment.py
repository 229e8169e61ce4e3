"""Set each prediction beside its reference: by id, by index or by position."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sized
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, shown
from ..notices import notify
from .containers import chunk
from .item_tables import DocumentsById, document_ids_of_rows, id_text
from .rows import has_gaps, library_of, plain


@dataclass
class Aligned:
    """Both sides, equally long and in the same order."""

    predictions: Any
    references: Any
    ids: list[Any] | None = None  # the keys, when the sides were paired by id
    # By side: for each `ClassLabel` column of a dataset its names, under "" for a lone column.
    class_names: dict[str, dict[str, list[str]]] = field(default_factory=dict)


def align(
    predictions: Any,
    references: Any,
    examples_of: Callable[[Any, str], Any],
    no_answer: object,
    only_shared: bool,
) -> Aligned:
    """Pair by id where both sides have ids, and otherwise by position."""
    if type(predictions) is list and type(references) is list and not only_shared:
        return _by_position(predictions, references)
    given = {"predictions": predictions, "references": references}
    for side, examples in given.items():
        if not isinstance(examples, (Sized, Iterable)) or isinstance(examples, (str, bytes, set)):
            raise InputError(
                f"{side} must be a list with one item per example, not {shown(examples)}.", side
            )
    sides = {side: examples_of(examples, side) for side, examples in given.items()}
    has_table = any(isinstance(examples, DocumentsById) for examples in sides.values())
    has_mapping = any(isinstance(examples, Mapping) for examples in sides.values())
    if only_shared:
        aligned = _only_shared(sides, given, has_table)
    elif has_mapping or _have_index_ids(given):
        keyed = [_keyed(sides[side], given[side], side, has_table) for side in given]
        aligned = _by_id(keyed[0], keyed[1], no_answer)
    else:
        aligned = _by_position(*sides.values())
    aligned.class_names = {side: _class_names(examples) for side, examples in given.items()}
    return aligned


def _only_shared(sides: Mapping[str, Any], given: Mapping[str, Any], has_table: bool) -> Aligned:
    keyed = []
    for side, examples in sides.items():
        if not isinstance(examples, Mapping):
            examples = list(chunk(examples, 0, len(examples)))
            keys = [plain(e.get("id")) if isinstance(e, Mapping) else None for e in examples]
            if has_gaps(keys):
                keys = list(given[side].index) if library_of(given[side]) == "pandas" else []
                if keys == list(range(len(keys))):
                    raise InputError(
                        f"only_shared needs ids, and the {side} have none. Pass a mapping from id "
                        "to example, or give each example an 'id'.",
                        side,
                    )
            examples = _by_key(keys, examples, side)
        keyed.append(_keyed(examples, examples, side, has_table))
    keys = shared_ids(*keyed, has_table=has_table)
    return Aligned([keyed[0][key] for key in keys], [keyed[1][key] for key in keys], keys)


def shared_ids(predicted: Collection[Any], gold: Collection[Any], has_table: bool) -> list[Any]:
    """The ids that both sides have, in the gold's order. The user is told how many they are."""
    ours = set(predicted)
    keys = [key for key in gold if key in ours]
    if not keys:
        raise InputError("The sides share no id, so only_shared leaves nothing to score.")
    notify(f"The sides share {len(keys)} id(s), and only those are scored.")
    if len(keys) < max(len(predicted), len(gold)):
        notify(
            f"only_shared leaves out {len(gold) - len(keys)} of {len(gold)} references and "
            f"{len(predicted) - len(keys)} of {len(predicted)} predictions."
            + " A table has no row for a document without items, so that is left out."
            * has_table
        )
    return keys


def _by_position(predictions: Any, references: Any) -> Aligned:
    if len(predictions) != len(references):
        raise InputError(
            f"predictions has length {len(predictions)} but references has length "
            f"{len(references)}. Give one prediction per reference, an empty one where nothing "
            "was found."
        )
    return Aligned(predictions, references)


def _have_index_ids(given: Mapping[str, Any]) -> bool:
    """Whether two pandas objects have indexes that are ids. 0, 1, 2 and so on is no id."""
    if any(library_of(examples) != "pandas" for examples in given.values()):
        return False
    ours, theirs = (list(examples.index) for examples in given.values())
    is_numbered = [index == list(range(len(index))) for index in (ours, theirs)]
    if ours == theirs:
        return not is_numbered[0] and len(set(ours)) == len(ours)
    if any(is_numbered) and set(ours) == set(theirs):
        raise InputError(
            "Both sides have the same index in another order, so they could be paired by index or "
            "by position. Call .sort_index() on both for the first, or .reset_index(drop=True) "
            "for the second."
        )
    return not any(is_numbered)


def _keyed(examples: Any, given: Any, side: str, has_table: bool) -> Mapping[Any, Any]:
    """One side as a mapping by id. Beside a table of items, ids compare as text."""
    if isinstance(examples, DocumentsById):
        return examples
    if isinstance(examples, Mapping):
        keys, examples = list(examples), list(examples.values())
    else:
        examples = list(chunk(examples, 0, len(examples)))
        keys = _own_ids(examples) if has_table else [None] * len(examples)
        if has_gaps(keys) and library_of(given) == "pandas":
            keys = list(given.index)
    if has_gaps(keys) and not isinstance(given, Mapping):
        raise InputError(
            f"One side has its examples by id, but the {side} have none. "
            "Pass two mappings to pair by id, or two lists to pair by position."
        )
    return _by_key(list(map(id_text, keys)) if has_table else keys, examples, side)


def _own_ids(examples: list[Any]) -> list[Any]:
    """Each row's `id`, or else what a table of items would take for one, such as `doc_id`."""
    rows = [example if isinstance(example, Mapping) else {} for example in examples]
    keys = [row.get("id") for row in rows]
    return (document_ids_of_rows(rows) or keys) if has_gaps(keys) else keys


def _by_key(keys: list[Any], examples: list[Any], side: str) -> dict[Any, Any]:
    keyed = dict(zip(keys, examples))
    if len(keyed) < len(keys):
        raise InputError(f"Two of the {side} have the same id or index. Give each its own.", side)
    return keyed


def _by_id(predictions: Mapping[Any, Any], references: Mapping[Any, Any], empty: object) -> Aligned:
    unknown = [key for key in predictions if key not in references]
    if unknown and not isinstance(references, DocumentsById):
        cure = "Check that both come from the same split."
        if alike := [key for key in references if str(key) == str(unknown[0])]:
            cure = f"They have {shown(alike[0])}: give the ids the same type on both sides."
        raise InputError(
            f"predictions has {len(unknown)} id(s) that references lacks, such as "
            f"{shown(unknown[0])}. {cure}",
            "predictions",
        )
    if unknown and references and len(unknown) == len(predictions):
        notify(
            f"The sides share no id: one has {shown(unknown[0])} and the other "
            f"{shown(next(iter(references)))}. Check that both come from the same split."
        )
    keys = [*references, *unknown]
    if (missing := len(keys) - len(predictions)) and not isinstance(predictions, DocumentsById):
        notify(f"{missing} of {len(keys)} references have no prediction. They count as empty.")
    answers = [predictions.get(key, empty) for key in keys]
    return Aligned(answers, [references.get(key, {}) for key in keys], keys)


def _class_names(examples: Any) -> dict[str, list[str]]:
    if library_of(examples) != "datasets":
        return {}
    features = getattr(examples, "features", None)
    found = {}
    for column, feature in (features if isinstance(features, Mapping) else {"": features}).items():
        item = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if names := getattr(item, "names", None):
            found[column] = list(names)
    return found
