"""Find the gold tags among the inputs that a Trainer took for labels.

It takes every argument of the model's `forward` that has "label" in its name, such as `label_mask`.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..tasks.documents.read.tags import PADDING

_LABELS_NAME = re.compile(r"labels?(_ids)?$")


def gold_labels(label_ids: Any, names: Sequence[str] | None, axes: int) -> Array:
    """The one array of tags. `names` are the Trainer's for the arrays, if a Trainer is calling."""
    if label_ids is None:
        raise ValueError("The evaluation set has no labels. Give it a 'labels' column.")
    arrays = label_ids if isinstance(label_ids, tuple) else (label_ids,)
    if names is None or len(names) != len(arrays):
        names = [f"label_ids[{position}]" for position in range(len(arrays))]
    inputs = dict(zip(names, map(as_numpy, arrays)))
    masks = [name for name in names if "mask" in name and not _LABELS_NAME.search(name)]
    candidates = [name for name in names if name not in masks]
    if len(candidates) > 1:
        candidates = [name for name in candidates if inputs[name].ndim == axes]
    if len(candidates) > 1:
        candidates = list(filter(_LABELS_NAME.search, candidates))
    if len(candidates) != 1:
        raise ValueError(
            f"The labels are given as {', '.join(names)}, and it is not clear that one of them "
            'holds the gold tags. Name the input that does: TrainingArguments(label_names=["..."]).'
        )
    name = candidates[0]
    gold = inputs[name]
    for mask in masks:
        if inputs[mask].shape == gold.shape and (gold[inputs[mask] == 0] != PADDING).any():
            raise ValueError(
                f"{mask} is 0 where {name} has a tag, so that position may or may not count. Put "
                f"{PADDING} in {name} to skip it, or score every tag with "
                f'TrainingArguments(label_names=["{name}"]).'
            )
    return gold


def as_numpy(values: Any) -> Array:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)
