"""`compute_metrics` for a `transformers.Trainer`. Neither torch nor transformers is imported."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .arrays import Array
from .counts import Counts, combine
from .inputs.containers import reusable
from .matching.chunking import Grammar
from .matching.renaming import DROPPED
from .scorer import Scorer
from .tasks.task import Purpose

# Tags wait until there are this many, and then only their counts are kept.
_HELD_TOKENS = 500_000


def preprocess_logits_for_metrics(logits: Any, labels: Any = None) -> Any:
    """Reduce token logits to class ids, so that the Trainer does not keep the logits."""
    while isinstance(logits, (tuple, list)):
        logits = logits[0]
    return logits.argmax(-1)


class TagMetrics:
    """Scores token classification, whole or batch by batch."""

    def __init__(self, scorer: Scorer) -> None:
        options = scorer.options
        if options.label_names is None:
            raise ValueError(
                "for_trainer needs label_names for token classification, "
                "or decode= and references= for any other model."
            )
        self._scorer, self._options = scorer, options
        grammar = Grammar([], options)
        grammar.check_convention()
        self._labels = sorted({*grammar.labels} - {DROPPED, *options.ignore_labels})
        self._start()

    def _start(self) -> None:
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0
        self._counts: list[Counts] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        try:
            predictions, labels = eval_pred[0], eval_pred[1]
            # With eval_do_concat_batches=False, both are lists with an item per batch.
            in_batches = isinstance(labels, list) and all(map(_is_batch, labels))
            for batch in zip(predictions, labels, strict=True) if in_batches else [eval_pred]:
                self._add(batch[0], batch[1])
            if not compute_result:
                return {}
            self._count()
            scores = self._scorer.result(self._counts[0], always=self._labels)
        except BaseException:
            self._start()
            raise
        self._start()
        return scores

    def _add(self, outputs: Any, labels: Any) -> None:
        while isinstance(labels, tuple):
            labels = labels[0]
        if labels is None:
            raise ValueError("The evaluation set has no labels. Give it a 'labels' column.")
        gold = _to_numpy(labels)
        self._waiting.add(self._class_ids(outputs, gold.shape), gold, self._options)
        self._tokens += gold.size
        if self._tokens > _HELD_TOKENS:
            self._count()

    def _class_ids(self, outputs: Any, shape: tuple[int, ...]) -> Array:
        """Find the logits or ids among a model's outputs."""
        classes = len(self._options.label_names or ())
        is_several = isinstance(outputs, (tuple, list)) and any(
            len(getattr(output, "shape", ())) > 1 for output in outputs
        )
        candidates: list[Any] = [*outputs] if is_several else [outputs]
        candidates = [o for o in candidates if hasattr(o, "shape")] or [np.asarray(outputs)]
        for output in candidates:
            if tuple(output.shape) == (*shape, classes):
                return _to_numpy(output.argmax(-1))
            if tuple(output.shape) == shape:
                return _to_numpy(output)
        raise ValueError(
            f"The model's outputs have shapes {[tuple(o.shape) for o in candidates]}, but labels "
            f"of shape {shape} and {classes} label_names call for ids of that shape or logits of "
            f"shape {(*shape, classes)}. Check label_names, or pass decode= and references=."
        )

    def _count(self) -> None:
        self._counts = [combine([*self._counts, self._waiting.counts(self._options)])]
        self._waiting = self._scorer.task(Purpose.SCORE)
        self._tokens = 0


class DecodedMetrics:
    """Scores what `decode` makes of a model's outputs against the whole gold."""

    def __init__(
        self, decode: Callable[[Any], Any] | None, references: Any, scorer: Scorer
    ) -> None:
        if not callable(decode) or references is None:
            raise ValueError(
                "for_trainer needs both decode=, a function from an EvalPrediction to examples, "
                "and references=, the gold examples."
            )
        references = reusable(references)
        # Bad gold should stop the run now, not after its first epoch.
        blank = scorer.task.no_answer
        gold = scorer.task.examples(references, "references", scorer.options)
        blanks = dict.fromkeys(gold, blank) if isinstance(gold, Mapping) else [blank] * len(gold)
        scorer.task(Purpose.SCORE).add(blanks, gold, scorer.options)
        self._decode, self._references, self._scorer = decode, references, scorer
        self._decoded: list[Any] = []

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        parts, self._decoded = self._decoded, []
        parts.append(self._decode(eval_pred))
        if not compute_result:
            self._decoded = parts
            return {}
        return self._scorer.compute(_joined(parts), self._references)


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], Mapping):
        return [example for part in parts for example in part]
    examples = {key: example for part in parts for key, example in part.items()}
    if len(examples) < sum(map(len, parts)):
        raise ValueError(
            "decode returned the same id in two batches. Return each example once, or leave "
            "batch_eval_metrics off so that decode sees all outputs together."
        )
    return examples


def _is_batch(labels: Any) -> bool:
    return np.ndim(labels[0] if isinstance(labels, tuple) else labels) == 2


def _to_numpy(values: Any) -> Array:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)
