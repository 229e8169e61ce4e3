"""Train a classifier of pairs of given entities, and keep the model with the best relation_f1."""

from itertools import permutations
from typing import Any

import torch
from shared import (
    Paragraph,
    covered_tokens,
    load_paragraphs,
    parse_arguments,
    tokenizer_and_config,
    train_and_report,
)
from torch import Tensor, nn
from transformers import AutoModel

from symlink_metric import SymlinkMetric

SYMMETRIC = ["Corefer-Symbol", "Corefer-Description"]
LABELS = ["no_relation", "Direct", "Count", *SYMMETRIC]
REACH = 8  # how many entities apart the two of a pair may be


def encode(paragraph: Paragraph, tokenizer: Any, max_length: int) -> dict[str, Any]:
    """List the pairs that the model can see. Gold beyond the cut or the reach counts as missed."""
    features = tokenizer(
        paragraph["text"], truncation=True, max_length=max_length, return_offsets_mapping=True
    )
    entities = paragraph["entity"]
    tokens = {name: covered_tokens(features["offset_mapping"], e) for name, e in entities.items()}
    names = sorted(filter(tokens.get, tokens), key=lambda name: tokens[name])
    gold = {}
    for relation in paragraph["relation"].values():
        gold[relation["arg0"], relation["arg1"]] = LABELS.index(relation["label"])
        if relation["label"] in SYMMETRIC:
            gold[relation["arg1"], relation["arg0"]] = LABELS.index(relation["label"])
    pairs, rows = [], []
    for (i, head), (j, tail) in permutations(enumerate(names), 2):
        if abs(i - j) <= REACH:
            kinds = sum(
                2**n * (entities[e]["label"] == "SYMBOL") for n, e in enumerate((head, tail))
            )
            ends = [tokens[name][end] for name in (head, tail) for end in (0, -1)]
            pairs.append((head, tail))
            rows.append([*ends, 4 * (j - i + REACH) + kinds])
    labels = [gold.get(pair, 0) for pair in pairs]
    return {"input_ids": features["input_ids"], "pairs": rows, "labels": labels, "names": pairs}


def collate(batch: list[dict[str, Any]]) -> dict[str, Tensor]:
    def padded(rows: list[list[Any]], filler: Any) -> Tensor:
        width = max(1, *map(len, rows))
        return torch.tensor([row + [filler] * (width - len(row)) for row in rows])

    fillers = {"input_ids": 0, "pairs": [0] * 5, "labels": -100}
    inputs = {name: padded([row[name] for row in batch], fill) for name, fill in fillers.items()}
    return inputs | {"attention_mask": padded([[1] * len(row["input_ids"]) for row in batch], 0)}


class PairClassifier(nn.Module):
    """Reads both entities' first and last tokens, their labels, and how far apart they are."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        self.encoder = encoder
        self.layout = nn.Embedding(4 * (2 * REACH + 1), width)
        self.head = nn.Sequential(nn.Linear(4 * width, 256), nn.GELU(), nn.Linear(256, len(LABELS)))

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, pairs: Tensor, labels: Tensor
    ) -> dict[str, Tensor]:
        states = self.encoder(input_ids, attention_mask).last_hidden_state
        ends = states[torch.arange(len(states))[:, None, None], pairs[..., :4]]
        head, tail = ends[:, :, :2].mean(2), ends[:, :, 2:].mean(2)
        logits = self.head(torch.cat([head, tail, head * tail, self.layout(pairs[..., 4])], -1))
        loss = nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="sum")
        return {"loss": loss / (labels >= 0).sum().clamp(min=1), "logits": logits}


def main() -> None:
    arguments = parse_arguments(__doc__)
    train, dev = load_paragraphs(arguments.data)
    tokenizer, config = tokenizer_and_config(arguments.model, train)
    name = arguments.model
    encoder = AutoModel.from_pretrained(name) if name else AutoModel.from_config(config)
    encoded = [encode(paragraph, tokenizer, arguments.max_length) for paragraph in train + dev]
    train_set, dev_set = encoded[: len(train)], encoded[len(train) :]

    def decode(output: Any) -> list[Paragraph]:
        return [
            {
                "entity": paragraph["entity"],
                "relations": [
                    {"head": head, "tail": tail, "label": LABELS[label]}
                    for (head, tail), label in zip(features["names"], labels)
                ],
            }
            for paragraph, features, labels in zip(dev, dev_set, output.predictions.tolist())
        ]

    model = PairClassifier(encoder)
    new_layers = [*model.layout.parameters(), *model.head.parameters()]
    gently = {"params": encoder.parameters(), "lr": 5e-5 if name else 2e-3}
    optimizer = torch.optim.AdamW([gently, {"params": new_layers}], lr=2e-3)

    metric = SymlinkMetric(ignore_labels=["no_relation"])
    train_and_report(
        arguments,
        {"metric_for_best_model": "relation_f1"},
        model=model,
        data_collator=collate,
        train_dataset=train_set,
        eval_dataset=dev_set,
        optimizers=(optimizer, None),
        compute_metrics=metric.for_trainer(decode=decode, references=dev),
        preprocess_logits_for_metrics=metric.preprocess_logits_for_metrics,
    )


if __name__ == "__main__":
    main()
