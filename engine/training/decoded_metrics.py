"""Score any model, through a function that turns its outputs into examples."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..notices import collect_notices
from ..reading.containers import reusable, rows_of
from ..reading.findings import Found, Survey
from ..reading.join.sides import Joined
from ..reading.rows import Rows
from ..scorer import Scorer
from ..tasks.documents.read.tags import PADDING
from ..tasks.task import Purpose
from .evaluation import MAIN_SPLIT, running_evaluation
from .splits import Splits

type Decode = Callable[[Any], Any]  # from an EvalPrediction to examples


class DecodedMetrics:
    """Scores what `decode` makes of a model's outputs against the whole gold of their split."""

    def __init__(
        self,
        decode: Decode | Mapping[str, Decode] | None,
        references: Any,
        references_by_split: Mapping[str, Any] | None,
        scorer: Scorer,
    ) -> None:
        if decode is None or (references is None) == (references_by_split is None):
            raise ValueError(
                "for_trainer needs both decode=, a function from an EvalPrediction to examples, "
                "and the gold examples, as either references= or references_by_split=."
            )
        golds = {MAIN_SPLIT: references} if references_by_split is None else references_by_split
        if not isinstance(golds, Mapping) or not golds:
            raise ValueError("references_by_split must map the name of each split to its gold.")
        decoders = decode if isinstance(decode, Mapping) else dict.fromkeys(golds, decode)
        if decoders.keys() != golds.keys() or not all(map(callable, decoders.values())):
            raise ValueError(
                "decode must be a function, or a mapping with a function for each name in "
                "references_by_split."
            )
        self._decoders, self._scorer = decoders, scorer
        self._golds = {split: reusable(gold) for split, gold in golds.items()}
        for split, gold in self._golds.items():
            try:
                _check_gold(gold, scorer)
            except InputError as error:
                if references_by_split is not None:
                    raise InputError(f"In the split {split!r}: {error}", "references") from None
                if isinstance(gold, Mapping) and any(map(_SPLIT_NAMES.__contains__, gold)):
                    hint = "If the keys name splits and not examples, pass references_by_split=."
                    raise InputError(f"{error} {hint}", "references") from None
                raise
        self._splits = Splits(None if references_by_split is None else list(golds))
        self.reset()

    def reset(self) -> None:
        """Forget the batches of an unfinished evaluation. A Trainer never needs this."""
        self._decoded: list[Any] = []
        self._split = MAIN_SPLIT

    def attach(self, trainer: Any) -> None:
        """Become a Trainer's `compute_metrics`, also for datasets that have no labels.

        A Trainer calls that only if it has labels, so each example without any gets one of -100.
        """
        step = trainer.prediction_step

        def step_with_labels(*arguments: Any, **settings: Any) -> tuple[Any, Any, Any]:
            loss, outputs, labels = step(*arguments, **settings)
            if labels is None and outputs is not None:
                first = outputs
                while isinstance(first, (tuple, list)):
                    first = first[0]
                labels = first.new_full((len(first), 1), PADDING).long()
            return loss, outputs, labels

        trainer.compute_metrics, trainer.prediction_step = self, step_with_labels

    def __call__(self, eval_pred: Any, compute_result: bool = True) -> dict[str, float | int]:
        evaluation = running_evaluation()
        if evaluation and evaluation.is_starting:
            self.reset()
        parts, self._decoded = self._decoded, []
        if not parts:
            self._split = self._splits.name_of(evaluation)
        parts.append(self._decoders[self._split](eval_pred))
        if evaluation and evaluation.is_reordered and not isinstance(parts[-1], Mapping):
            raise ValueError(
                "With group_by_length the Trainer shuffles the evaluation set, so outputs cannot "
                "be paired with gold by position. Turn it off, or let decode return a mapping "
                "from id to example."
            )
        if not compute_result:
            self._decoded = parts
            return {}
        return self._scorer.compute(_joined(parts), self._golds[self._split])


_SPLIT_NAMES = ("train", "eval", "dev", "valid", "validation", "test")


def _check_gold(references: Any, scorer: Scorer) -> None:
    """Bad gold should stop the run now, not after its first epoch. So it meets empty answers."""
    task, options = scorer.task, replace(scorer.options, prediction_field=(), prediction_keys=())
    gold = task.rows(
        rows_of(references, "references", options.keys_of("references")), "references", options
    )
    examples, blanks = task(Purpose.SCORE), Rows([task.join_rules.no_answer] * len(gold))
    ids = gold.keys or [None] * len(gold)
    examples.add_joined(Joined(blanks, gold, ids, survey=Survey()), options)
    counts = examples.counts(options)
    counts.survey.predicted.note(Found.AS_GIVEN)
    with collect_notices():  # which would be about the empty answers
        task.review(counts, options)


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
