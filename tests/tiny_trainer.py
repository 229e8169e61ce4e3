"""A tiny token classifier and its Trainer. Run as a script, it is one process of torchrun."""

import json
import os
import random
from pathlib import Path

import torch
from transformers import (
    BertConfig,
    BertForTokenClassification,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)


def dataset(size):
    generator = random.Random(size)
    rows = []
    for _ in range(size):
        ids = generator.choices(range(1, 21), k=generator.randint(6, 24))
        rows.append({"input_ids": ids, "labels": [-100 if n % 7 == 0 else n % 5 for n in ids]})
    return rows


def collate(rows):
    def padded(values, filler):
        width = max(map(len, values))
        return torch.tensor([row + [filler] * (width - len(row)) for row in values])

    ids = padded([row["input_ids"] for row in rows], 0)
    labels = padded([row["labels"] for row in rows], -100)
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": labels}


def trainer(compute_metrics, folder, reduce=None, hidden_states=False, **settings):
    set_seed(0)
    size = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
    }
    config = BertConfig(vocab_size=21, num_labels=5, output_hidden_states=hidden_states, **size)
    quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}
    arguments = TrainingArguments(
        str(folder), per_device_eval_batch_size=4, learning_rate=0.002, **quiet, **settings
    )
    return Trainer(
        BertForTokenClassification(config),
        arguments,
        collate,
        train_dataset=dataset(40),
        eval_dataset=dataset(11),
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=reduce,
    )


class Echo(torch.nn.Module):
    """Predicts its input ids as classes. Its mask comes before its labels."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def forward(self, input_ids, label_mask=None, labels=None):
        return {"loss": self.weight.sum(), "logits": torch.eye(5)[input_ids]}


def echoed(tags):
    """A dataset on which Echo is perfect."""
    return [
        {"input_ids": [max(n, 0) for n in row], "label_mask": [n >= 0 for n in row], "labels": row}
        for row in tags
    ]


def echo_trainer(compute_metrics, folder, eval_dataset=None, model=Echo, **settings):
    quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}
    arguments = TrainingArguments(str(folder), per_device_eval_batch_size=2, **quiet, **settings)
    return Trainer(model(), arguments, eval_dataset=eval_dataset, compute_metrics=compute_metrics)


def interrupt_evaluation(trainer, batches):
    """Press Ctrl-C outside compute_metrics, once it has seen some batches."""
    steps = iter(range(batches))

    class Interrupt(TrainerCallback):
        def on_prediction_step(self, *arguments, **others):
            if next(steps, None) is None:
                raise KeyboardInterrupt

    trainer.add_callback(Interrupt)
    try:
        trainer.evaluate()
    finally:
        trainer.remove_callback(Interrupt)


def tags_by_hand(model, rows, names):
    """The usual recipe, one unpadded example at a time."""
    sides = {"predictions": [], "references": []}
    for row in rows:
        ids = model.eval()(torch.tensor([row["input_ids"]])).logits[0].argmax(-1).tolist()
        kept = [pair for pair in zip(ids, row["labels"]) if pair[1] != -100]
        for index, side in enumerate(sides.values()):
            side.append([names[pair[index]] for pair in kept])
    return sides


def shardings():
    """Uneven shards, one example for two processes, and a shard without entities."""
    outside = [{"input_ids": [5, 10], "labels": [0, 0]}] * 4
    return [dataset(11), dataset(1), dataset(4) + outside]


if __name__ == "__main__":
    from symlink_metric import SymlinkMetric

    compute_metrics = SymlinkMetric().for_trainer(["O", "B-A", "I-A", "B-B", "I-B"])
    results = []
    for in_batches in (False, True):
        evaluator = trainer(
            compute_metrics, "out", ddp_backend="gloo", batch_eval_metrics=in_batches
        )
        results += map(evaluator.evaluate, shardings())
    Path(f"rank{os.environ['RANK']}.json").write_text(
        json.dumps([evaluator.args.world_size, results])
    )
    torch.distributed.destroy_process_group()
