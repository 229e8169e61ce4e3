"""Score the classification of tokens, or of whole examples, from its logits or class ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..counts import Counts, combine
from ..scorer import Scorer
from ..tasks.documents.read.tags import PADDING
from ..tasks.task import Purpose
from .evaluation import running_evaluation
from .gold_labels import as_numpy, gold_labels

# Tags wait until there are this many, and then only their counts are kept.
_HELD_TOKENS = 500_000


def preprocess_logits_for_metrics(logits: Any, labels: Any = None) -> Any:
    """Reduce logits to class ids, so that the Trainer does not keep the logits."""
    while isinstance(logits, (tuple, list)):
        logits = logits[0]
    return logits.argmax(-1)


class TagMetrics:
    """Scores tags or relation labels, whole or batch by batch."""

    def __init__(self, scorer: Scorer) -> None:
        options = scorer.options
        if options.label_names is None:
            raise ValueError(
                "for_trainer needs label_names for a classifier of tokens or relations, "
                "or decode= and references= for any other model."
            )
        self._scorer, self._options = scorer, options
        self._labels, self._axes = scorer.task.named_labels(options), scorer.task.class_id_axes
        self.reset()

    def reset(self) -> None:
        """Forget the batches of an unfinished evaluation. A Trainer never needs this."""
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0
        self._counts: list[Counts] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        evaluation = running_evaluation()
        if evaluation and evaluation.is_starting:
            self.reset()
        label_inputs = evaluation.label_inputs if evaluation else None
        try:
            predictions, labels = eval_pred[0], eval_pred[1]
            # With eval_do_concat_batches=False, both are lists with an item per batch.
            in_batches = isinstance(labels, list) and all(map(self._is_batch, labels))
            for batch in zip(predictions, labels, strict=True) if in_batches else [eval_pred]:
                self._add(batch[0], batch[1], label_inputs)
            if not compute_result:
                return {}
            self._count()
            scores = self._scorer.result(self._counts[0], always=self._labels)
        except BaseException:
            self.reset()
            raise
        self.reset()
        return scores

    def _add(self, outputs: Any, labels: Any, label_inputs: Sequence[str] | None) -> None:
        gold = gold_labels(labels, label_inputs, self._axes)
        if self._axes == 1 and gold.shape[1:] == (1,):
            gold = gold[:, 0]
        predicted = self._class_ids(outputs, gold)
        if self._axes == gold.ndim == 1:  # the loss skips these examples too
            predicted, gold = predicted[gold != PADDING], gold[gold != PADDING]
        elif gold.ndim == 1:
            raise ValueError(
                "The labels are one for each example, not one for each token. For relation "
                'classification, use evaluate.load(path, "labels").'
            )
        self._waiting.add(predicted, gold, self._options)
        self._tokens += gold.size
        if self._tokens > _HELD_TOKENS:
            self._count()

    def _class_ids(self, outputs: Any, gold: Array) -> Array:
        """Find the logits or ids among a model's outputs."""
        shape, classes = gold.shape, len(self._options.label_names or ())
        is_several = isinstance(outputs, (tuple, list)) and any(
            len(getattr(output, "shape", ())) > 1 for output in outputs
        )
        candidates: list[Any] = [*outputs] if is_several else [outputs]
        candidates = [o for o in candidates if hasattr(o, "shape")] or [np.asarray(outputs)]
        for position, output in enumerate(candidates):
            if tuple(output.shape) == (*shape, classes):
                ids = as_numpy(output.argmax(-1))
                _check_not_decoded(ids, candidates[position + 1 :], gold, classes)
                return ids
            if tuple(output.shape) == shape:
                return as_numpy(output)
        raise ValueError(
            f"The model's outputs have shapes {[tuple(o.shape) for o in candidates]}, but labels "
            f"of shape {shape} and {classes} label_names call for ids of that shape or logits of "
            f"shape {(*shape, classes)}. Check label_names, or pass decode= and references=."
        )

    def _count(self) -> None:
        self._counts = [combine([*self._counts, self._waiting.counts(self._options)])]
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0

    def _is_batch(self, labels: Any) -> bool:
        arrays = labels if isinstance(labels, tuple) else (labels,)
        return any(np.ndim(array) >= self._axes for array in arrays)


def _check_not_decoded(ids: Array, others: list[Any], gold: Array, classes: int) -> None:
    """A model with a CRF returns its logits, and a best path that is not their argmax."""
    for output in (as_numpy(other) for other in others if tuple(other.shape) == gold.shape):
        scored = output[gold != PADDING]
        # A mask has only 0 and 1.
        is_ids = output.dtype.kind in "iu" and 1 < scored.max(initial=0) < classes
        if is_ids and not np.array_equal(scored, ids[gold != PADDING]):
            raise ValueError(
                "The model returns logits, and class ids that differ from their argmax. Choose "
                "with the Trainer's preprocess_logits_for_metrics, as in lambda outputs, labels: "
                "outputs[1]."
            )
