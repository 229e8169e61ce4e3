"""What the two training examples share: their arguments, data, encoder and training run."""

import argparse
import json
import random
import tempfile
from typing import Any

from symlink_metric.frontend import read_files
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import (
    AutoConfig,
    AutoTokenizer,
    BertConfig,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
    set_seed,
)

Paragraph = dict[str, Any]

_SYMBOLS = ["x", "n", "k", "T", "\\alpha", "\\beta", "\\lambda", "w_i", "v_0", "\\sigma^2"]
_QUANTITIES = ["learning rate", "price", "mass", "noise variance", "weight", "initial speed"]
_THINGS = ["samples", "agents", "hidden layers", "atoms", "auction rounds"]
_SENTENCES = [
    ("Let $<symbol>$ be the <description> . ", _QUANTITIES, "Direct"),
    ("The <description> $<symbol>$ stays fixed . ", _QUANTITIES, "Direct"),
    ("We write $<symbol>$ for the <description> . ", _QUANTITIES, "Direct"),
    ("There are $<symbol>$ <description> in all . ", _THINGS, "Count"),
]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", help="a Symlink file or folder; default: generated paragraphs")
    parser.add_argument("--model", help="a pretrained encoder; default: a tiny untrained one")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--max-length", type=int, default=256, help="tokens kept of a paragraph")
    parser.add_argument("--output", help="where checkpoints go; default: a temporary folder")
    set_seed(0)
    return parser.parse_args()


def load_paragraphs(path: str | None) -> tuple[list[Paragraph], list[Paragraph]]:
    """Return paragraphs to train on, and a fifth as many to evaluate on."""
    generator = random.Random(0)
    if path:
        rows = read_files(path, path)["references"]  # a list where an id stands in two files
        by_id = rows if isinstance(rows, dict) else {row["id"]: row for row in rows}
        paragraphs = list(by_id.values())
        generator.shuffle(paragraphs)
    else:
        paragraphs = [_made_up(generator) for _ in range(300)]
    held_out = max(1, len(paragraphs) // 5)
    return paragraphs[held_out:], paragraphs[:held_out]


def _made_up(generator: random.Random) -> Paragraph:
    text, entities, relations = "", {}, {}
    for number, symbol in enumerate(generator.sample(_SYMBOLS, generator.randint(1, 3))):
        template, descriptions, label = generator.choice(_SENTENCES)
        slots = {
            "symbol": (f"S{number}", "SYMBOL", symbol),
            "description": (f"P{number}", "PRIMARY", generator.choice(descriptions)),
        }
        for part in template.replace(">", "<").split("<"):
            if part in slots:
                name, kind, part = slots[part]
                entities[name] = {"label": kind, "start": len(text), "end": len(text) + len(part)}
            text += part
        relations[f"R{number}"] = {"label": label, "arg0": f"P{number}", "arg1": f"S{number}"}
    return {"text": text, "entity": entities, "relation": relations}


def tokenizer_and_config(model: str | None, paragraphs: list[Paragraph]) -> tuple[Any, Any]:
    if model:
        return AutoTokenizer.from_pretrained(model), AutoConfig.from_pretrained(model)
    words = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    words.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordLevelTrainer(special_tokens=["[PAD]", "[UNK]"])
    words.train_from_iterator((paragraph["text"] for paragraph in paragraphs), trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]")
    size = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    return tokenizer, BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **size)


def covered_tokens(offsets: list[tuple[int, int]], entity: dict[str, Any]) -> list[int]:
    return [
        token
        for token, (start, end) in enumerate(offsets)
        if start < end and start < entity["end"] and entity["start"] < end
    ]


def train_and_report(arguments: argparse.Namespace, settings: dict[str, Any], **parts: Any) -> None:
    """Train, reload the best epoch's model and print its scores. `parts` go to the Trainer."""
    with tempfile.TemporaryDirectory() as scratch:
        training = TrainingArguments(
            arguments.output or scratch,
            num_train_epochs=arguments.epochs,
            per_device_train_batch_size=4,
            eval_strategy="epoch",
            save_strategy="epoch",
            save_total_limit=1,
            load_best_model_at_end=True,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
            **settings,
        )
        trainer = Trainer(args=training, **parts)
        trainer.train()
        print(json.dumps(trainer.evaluate()))
