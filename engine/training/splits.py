"""Decide which gold an evaluation is to meet. Equal sizes prove nothing, so datasets are known."""

from collections.abc import Collection
from typing import Any

from .evaluation import MAIN_SPLIT, Evaluation

_SPLITS_CURE = (
    'Give each split its gold, as in for_trainer(references_by_split={"eval": ..., "test": ...}). '
    "A split's name is its key in a dict of evaluation sets, or else its metric_key_prefix."
)


class Splits:
    """Each gold belongs to one dataset: the Trainer's of that name, or else the first it meets."""

    def __init__(self, names: Collection[str] | None) -> None:
        self._names = names  # None for a single gold, which has no name
        self._met: dict[str, Any] = {}

    def name_of(self, evaluation: Evaluation | None) -> str:
        """The name of the gold for this evaluation. A single gold is MAIN_SPLIT."""
        names = self._names or [MAIN_SPLIT]
        if evaluation is None:
            if len(names) > 1:
                raise ValueError(
                    "Only a Trainer's evaluate or predict shows which split is meant. Elsewhere, "
                    "call for_trainer once for each split, with references=."
                )
            return next(iter(names))
        split, own = evaluation.split, evaluation.own_datasets
        if self._names is None:
            if len(own) > 1:
                raise ValueError(
                    f"The Trainer has the evaluation sets {', '.join(own)}, but references= is "
                    f"the gold of one. {_SPLITS_CURE}"
                )
            split, own = MAIN_SPLIT, dict(zip(names, own.values()))
        known = {**own, **self._met}
        # A dataset that is known keeps its name, as in predict(dev) under the prefix "test".
        likeliest_first = sorted(known, key=lambda name: name != split)
        same = (name for name in likeliest_first if _is_same(known[name], evaluation.dataset))
        name = next(same, None)
        if name is None and split in known:
            raise ValueError(
                f"The dataset that is evaluated as {evaluation.split!r} is not the one that the "
                f"gold of {split!r} belongs to. {_SPLITS_CURE}"
            )
        name = name or split
        if name not in names:
            raise ValueError(
                f"There is no gold for the split {name!r}, only for {', '.join(names)}. "
                f"{_SPLITS_CURE}"
            )
        self._met[name] = evaluation.dataset
        return name


def _is_same(dataset: Any, other: Any) -> bool:
    """Whether these are one dataset, or copies of one."""
    if dataset is other:
        return True
    from datasets.fingerprint import Hasher

    try:
        return Hasher.hash(dataset) == Hasher.hash(other)
    except Exception:  # hashing pickles, which a dataset with an open file or a lock forbids
        return False
