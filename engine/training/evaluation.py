"""Find out which evaluation a Trainer is running.

A Trainer hands `compute_metrics` bare arrays. It does not say which dataset they come from, which
inputs it took for labels, or that an evaluation has begun. Its calls in progress hold all of that,
so it is read from the call stack, and users need not register a callback.
"""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAIN_SPLIT = "eval"  # the Trainer's own name for an `eval_dataset` that is not a dict


@dataclass(frozen=True)
class Evaluation:
    """A call of a Trainer's `evaluate` or `predict`, on one dataset."""

    split: str  # the dataset's key in a dict of several, or else the `metric_key_prefix`
    dataset: Any  # as the user gave it
    own_datasets: Mapping[str, Any]  # the Trainer's `eval_dataset`, by split
    label_inputs: list[str]  # the model's inputs that make up `label_ids`, in their order
    is_starting: bool  # whether no earlier batch belongs to it
    is_reordered: bool  # whether outputs come in another order than the dataset's


def running_evaluation() -> Evaluation | None:
    """The evaluation that led to this call, or None if no Trainer did."""
    calls = list(_trainer_calls())
    if not calls:
        return None
    trainer = calls[0][1]["self"]
    own = trainer.eval_dataset
    if not isinstance(own, dict):
        own = {} if own is None else {MAIN_SPLIT: own}
    split, dataset = _split_and_dataset(calls, own)
    settings = trainer.args
    loader = calls[0][1].get("dataloader")
    is_kept = any(loader is kept for kept in getattr(trainer, "_eval_dataloaders", {}).values())
    if is_kept and not _loads(loader, dataset):
        raise ValueError(
            f"The Trainer was asked for {split!r}, but evaluated an earlier dataset: with "
            "dataloader_persistent_workers=True it reuses its first loader. Give it all sets as a "
            "dict in its eval_dataset, or turn that setting off."
        )
    return Evaluation(
        split,
        dataset,
        own,
        list(trainer.label_names),
        is_starting=not settings.batch_eval_metrics or _batch_number(*calls[0]) == 0,
        is_reordered=getattr(settings, "group_by_length", False)
        or getattr(settings, "train_sampling_strategy", None) == "group_by_length",
    )


type TrainerCall = tuple[str, Mapping[str, Any]]  # a method's name, and its variables


def _trainer_calls() -> Iterator[TrainerCall]:
    """The calls in progress, from the innermost outwards."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name in ("evaluation_loop", "evaluate", "predict"):
            variables = frame.f_locals
            if all(
                hasattr(variables.get("self"), name) for name in ("label_names", "eval_dataset")
            ):
                yield frame.f_code.co_name, variables


def _split_and_dataset(calls: list[TrainerCall], own: Mapping[str, Any]) -> tuple[str, Any]:
    (method, variables), *outer = [call for call in calls if call[0] != "evaluation_loop"] or calls
    split = variables.get("metric_key_prefix", MAIN_SPLIT)
    if method == "evaluation_loop":
        return split, getattr(variables.get("dataloader"), "dataset", None)
    if method == "predict":
        return split, variables.get("test_dataset", variables.get("predict_dataset"))
    dataset = variables.get("eval_dataset")
    if dataset is None or isinstance(dataset, str):
        return (dataset or split), own.get(dataset or MAIN_SPLIT)
    # Given a dict, `evaluate` calls itself on each dataset, and adds the key to the prefix.
    for _, caller in outer:
        if isinstance(caller.get("eval_dataset"), dict) and "metric_key_prefix" in caller:
            return split.removeprefix(f"{caller['metric_key_prefix']}_"), dataset
    return split, dataset


def _loads(loader: Any, dataset: Any) -> bool:
    """Whether a loader gives this dataset's rows. It leaves out columns that the model lacks."""
    loaded = loader.dataset
    if dataset is loaded or dataset is getattr(loaded, "dataset", None):  # a process's shard of it
        return True
    if not all(hasattr(rows, "cache_files") for rows in (loaded, dataset)):  # not Arrow datasets
        return False
    if not set(loaded.column_names) <= set(dataset.column_names):
        return False
    asked = dataset.select_columns(loaded.column_names)
    return asked.with_format("arrow")[:].equals(loaded.with_format("arrow")[:])


def _batch_number(method: str, variables: Mapping[str, Any]) -> int:
    if "step" not in variables:
        raise ValueError(
            f"This Trainer's {method} does not count its batches in `step`, so one evaluation's "
            "batches cannot be told from another's. Turn batch_eval_metrics off."
        )
    return variables["step"]
