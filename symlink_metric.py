"""An `evaluate` metric for entities, relations, tags and JSON records."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import datasets
import evaluate
import pandas as pd

# Only the engine uses SciPy, but evaluate.load names a missing library only if it stands here.
import scipy

if __spec__ and not __spec__.parent:
    # Imported from a checkout, this file has no package for its relative imports, so it is one.
    __path__ = __spec__.submodule_search_locations = [os.path.dirname(__file__)]
    __package__ = __spec__.name

# Python takes the folder engine/. evaluate.load copies only engine.py, which is joined from it.
from .engine import (
    PAPER_FORMATS,
    DecodedMetrics,
    DisplayedAnalysis,
    ExampleScore,
    Reward,
    Scorer,
    Store,
    TagMetrics,
    analyze_systems,
    changes_between,
    compare_systems,
    paper_table,
    preprocess_logits_for_metrics,
    score_each_example,
    score_one_example,
    sum_over_processes,
)

_DESCRIPTION = """\
Scores information extraction: entities and relations for SemEval-2022 Task 12 (Symlink) and any
other task, tags, coreference, generated triples and JSON records. Predictions are paired with gold
one to one for the highest credit, so no score depends on the order of the items.
"""

_INPUTS = """
Args:
    predictions, references: one item per example, or two mappings from id to example. An example
        is a document {"entities": [{"start", "end", "label"}], "relations": [{"head", "tail",
        "label"}]}, a Symlink paragraph, or a list of spans, tags or (subject, predicate, object)
        triples. With the configuration "records" it is a JSON object or generated text, with
        "labels" a relation's label, with "coreference" a list of clusters of spans, and with
        "events" a list of {"trigger", "label", "arguments"}.
    options: such as ignore_labels, label_map, threshold, scheme, per_label and percent. The error
        for an unknown one lists all that the configuration takes.
Returns:
    A flat dict of numbers, such as relation_f1, entity_strict_f1 or field_accuracy.
Examples:
    >>> scores = metric.compute(predictions=[[(0, 1, "SYMBOL")]], references=[[(0, 2, "SYMBOL")]])
    >>> scores["entity_strict_f1"], scores["entity_partial_f1"]
    (0.0, 0.5)
"""

_CITATION = """\
@inproceedings{lai-etal-2022-symlink,
  title = {{SemEval} 2022 Task 12: {Symlink} - Linking Mathematical Symbols to their Descriptions},
  author = {Lai, Viet and Pouran Ben Veyseh, Amir and Dernoncourt, Franck and Nguyen, Thien},
  booktitle = {Proceedings of SemEval-2022},
  year = {2022},
  pages = {1671--1678},
  url = {https://aclanthology.org/2022.semeval-1.230}
}
"""

_LOADER_ARGUMENTS = (
    *("keep_in_memory", "cache_dir", "num_process", "process_id", "seed", "experiment_id"),
    *("hash", "max_concurrent_cache_files", "timeout"),
)


def _feature(shape: Any) -> Any:
    if isinstance(shape, dict):
        return {name: _feature(part) for name, part in shape.items()}
    return datasets.Value(shape) if isinstance(shape, str) else [_feature(shape[0])]


def _refuse(options: Mapping[str, Any], call: str, *names: str) -> None:
    for name in filter(options.get, names):
        raise ValueError(f"{name} does not apply to {call}. Leave it out.")


def _unknown_argument(given: Mapping[str, Any]) -> ValueError:
    return ValueError(f"Unknown argument {next(iter(given))!r}. Options go to load or to compute.")


class SymlinkMetric(evaluate.Metric):
    """Scores entities, relations and tags, or with a configuration another task.

    The declared features describe the main shapes. Input is read by the project's own readers,
    because encoding it to features would truncate bad offsets and hide missing labels.
    """

    preprocess_logits_for_metrics = staticmethod(preprocess_logits_for_metrics)

    def __init__(self, config_name: str | None = None, **arguments: Any) -> None:
        for_loader = {name: arguments.pop(name) for name in _LOADER_ARGUMENTS if name in arguments}
        self._scorer = Scorer.of(config_name, arguments)
        self._store = Store()
        super().__init__(config_name, **for_loader)

    def _info(self) -> evaluate.MetricInfo:
        shapes = [
            datasets.Features({"predictions": shape, "references": shape})
            for shape in map(_feature, self._scorer.task.features)
        ]
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation=_CITATION,
            inputs_description=_INPUTS,
            features=shapes if len(shapes) > 1 else shapes[0],
            license="MIT",
            reference_urls=["https://arxiv.org/abs/2202.09695"],
        )

    def __len__(self) -> int:
        return len(self._store)

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Check one example and keep it for `compute`."""
        # evaluate.combine passes one example under the plural names.
        prediction = kwargs.pop("predictions", prediction)
        reference = kwargs.pop("references", reference)
        if kwargs:
            raise _unknown_argument(kwargs)
        self._store.add_pair(prediction, reference, self._scorer)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Check examples and keep them for `compute`. If one is refused, none is kept."""
        if kwargs:
            raise _unknown_argument(kwargs)
        self._store.add(predictions, references, self._scorer)

    def reset(self) -> None:
        """Forget the examples that were added."""
        self._store.clear()

    def compute(
        self, *, predictions: Any = None, references: Any = None, **options: Any
    ) -> dict[str, Any] | None:
        """Score the examples that were added and those given here, then start afresh.

        With several processes, process 0 gets the scores and the others get None.
        """
        return self._compute(predictions=predictions, references=references, **options)

    def _compute(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, *, predictions: Any = None, references: Any = None, **given: Any
    ) -> dict[str, Any] | None:
        scorer = self._scorer.updated(given)
        has_input = predictions is not None or references is not None

        def score(stored: Any) -> dict[str, Any] | None:
            if not (has_input or stored or self.num_process > 1):
                raise ValueError(
                    "Nothing to score. Pass predictions and references, or add them first."
                )
            counts = scorer.count(predictions, references, stored)
            if self.num_process > 1:
                counts = sum_over_processes(self, counts)
            return None if counts is None else scorer.result(counts)

        return self._store.spend(score)

    def for_trainer(
        self,
        label_names: Any = None,
        *,
        decode: Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]] | None = None,
        references: Any = None,
        references_by_split: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> TagMetrics | DecodedMetrics:
        """Return a `compute_metrics` for a `transformers.Trainer`.

        For a classifier, give `label_names`. For any other model, give `decode`, which
        turns an `EvalPrediction` into examples, and the gold `references` to score them against.
        To evaluate several datasets, give `references_by_split`, and one `decode` or one for each.
        """
        if label_names is not None:
            options["label_names"] = label_names
        scorer = self._scorer.updated(options)
        if decode is None and references is None and references_by_split is None:
            return TagMetrics(scorer)
        return DecodedMetrics(decode, references, references_by_split, scorer)

    def reward(
        self,
        key: str | None = None,
        column: str = "references",
        *,
        name: str | None = None,
        **options: Any,
    ) -> Reward:
        """Return a reward function for TRL, which scores each completion against `column`.

        The reward is the score `key`, or else the primary score for the completion's own gold.
        TRL logs it under `name`, by default the key.
        """
        _refuse(options, "reward", "per_label", "prediction_field")
        return Reward(key, column, name, self._scorer.updated(options))

    def score_one(self, prediction: Any, reference: Any, **options: Any) -> ExampleScore:
        """Score one example: its `value`, all its `scores`, and `feedback` on its errors.

        No prediction makes this warn or raise.
        """
        _refuse(options, "score_one", "per_label")
        return score_one_example(prediction, reference, self._scorer.updated(options))

    def per_example(self, *, predictions: Any, references: Any, **options: Any) -> pd.DataFrame:
        """A row of scores for each example, as if it stood alone. A right empty answer scores 1."""
        _refuse(options, "per_example", "per_label")
        return score_each_example(predictions, references, self._scorer.updated(options))

    def analyze(self, *, predictions: Any, references: Any, **options: Any) -> DisplayedAnalysis:
        """Score the examples, and explain the scores with tables of errors, labels and more."""
        return DisplayedAnalysis(predictions, references, self._scorer.updated(options))

    def changes(self, *, before: Any, after: Any, references: Any, **options: Any) -> pd.DataFrame:
        """A row for each item that a second run fixed, broke, or got wrong in another way."""
        runs = {"before": before, "after": after}
        return changes_between(
            *analyze_systems(runs, references, self._scorer.updated(options)).values()
        )

    def compare(
        self,
        *,
        predictions: Mapping[Any, Any],
        references: Any,
        resamples: int = 1000,
        seed: int = 0,
        **options: Any,
    ) -> pd.DataFrame:
        """Score several named systems, with intervals and a paired test against the first.

        Keys such as `("bert", seed)` are runs of one system, which gets their mean and deviation.
        """
        systems = analyze_systems(predictions, references, self._scorer.updated(options))
        return compare_systems(systems, resamples, seed).frame()

    def table(
        self,
        *,
        predictions: Mapping[Any, Any],
        references: Any,
        scores: str | Sequence[str] | None = None,
        format: str = "markdown",
        resamples: int = 1000,
        seed: int = 0,
        **options: Any,
    ) -> str:
        """The comparison as a table for a paper, in percent, as "markdown" or "latex".

        `scores` has the keys of its columns. The first is the one that is tested.
        """
        if format not in PAPER_FORMATS:
            raise ValueError(f'format must be "markdown" or "latex", not {format!r}.')
        scorer = self._scorer.updated(options | {"percent": True})
        systems = analyze_systems(predictions, references, scorer)
        chosen = [scores] if isinstance(scores, str) else list(scores or ())
        comparison = compare_systems(systems, resamples, seed, chosen=chosen)
        return PAPER_FORMATS[format](paper_table(comparison))
