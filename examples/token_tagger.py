"""Train a token tagger, and score it on character offsets against the untruncated gold."""

from typing import Any

from shared import (
    Paragraph,
    covered_tokens,
    load_paragraphs,
    parse_arguments,
    tokenizer_and_config,
    train_and_report,
)
from transformers import (
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
)

from symlink_metric import SymlinkMetric

TAGS = ["O", "B-SYMBOL", "I-SYMBOL", "B-PRIMARY", "I-PRIMARY"]


def encode(paragraph: Paragraph, tokenizer: Any, max_length: int) -> dict[str, Any]:
    """Tag every piece. Only an entity's first piece gets B-, or one entity would count as many."""
    features = tokenizer(
        paragraph["text"], truncation=True, max_length=max_length, return_offsets_mapping=True
    )
    offsets = features["offset_mapping"]
    labels = [0 if start < end else -100 for start, end in offsets]
    # Tags cannot nest, so the longer entity wins. The score still counts the other as missed.
    for entity in sorted(paragraph["entity"].values(), key=lambda e: e["start"] - e["end"]):
        tokens = covered_tokens(offsets, entity)
        if f"B-{entity['label']}" in TAGS and not any(labels[token] for token in tokens):
            for token in tokens:
                prefix = "B" if token == tokens[0] else "I"
                labels[token] = TAGS.index(f"{prefix}-{entity['label']}")
    return {**features, "labels": labels}


def to_spans(tag_ids: list[int], offsets: list[tuple[int, int]]) -> list[dict[str, Any]]:
    spans: list[dict[str, Any]] = []
    previous = ""
    for tag_id, (start, end) in zip(tag_ids, offsets):
        prefix, _, label = TAGS[tag_id if start < end else 0].partition("-")
        if prefix == "I" and label == previous:
            spans[-1]["end"] = end
        elif label:
            spans.append({"start": start, "end": end, "label": label})
        previous = label
    return spans


def main() -> None:
    arguments = parse_arguments(__doc__)
    train, dev = load_paragraphs(arguments.data)
    tokenizer, config = tokenizer_and_config(arguments.model, train)
    config.num_labels = len(TAGS)
    if arguments.model:
        model = AutoModelForTokenClassification.from_pretrained(arguments.model, config=config)
    else:
        model = AutoModelForTokenClassification.from_config(config)
    encoded = [encode(paragraph, tokenizer, arguments.max_length) for paragraph in train + dev]
    train_set, dev_set = encoded[: len(train)], encoded[len(train) :]

    def decode(output: Any) -> list[list[dict[str, Any]]]:
        rows = zip(output.predictions.tolist(), dev_set)
        return [to_spans(tag_ids, features["offset_mapping"]) for tag_ids, features in rows]

    metric = SymlinkMetric()
    gold = [{"entity": paragraph["entity"]} for paragraph in dev]
    learning_rate = 2e-4 if arguments.model else 3e-3
    train_and_report(
        arguments,
        {"metric_for_best_model": "entity_strict_f1", "learning_rate": learning_rate},
        model=model,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=train_set,
        eval_dataset=dev_set,
        compute_metrics=metric.for_trainer(decode=decode, references=gold),
        preprocess_logits_for_metrics=metric.preprocess_logits_for_metrics,
    )


if __name__ == "__main__":
    main()
