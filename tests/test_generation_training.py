"""Real trainers of tiny models that write text. A word of theirs is a whole piece of JSON."""

import json

import datasets
import pytest

pytest.importorskip("torch")
pytest.importorskip("accelerate")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GOLD = {"Io": [["Io", "orbits", "Jupiter"]], "Titan": [["Titan", "orbits", "Saturn"]], "Sun": []}
ANSWERS = {name: json.dumps(gold, separators=(",", ":")) for name, gold in GOLD.items()}
WORDS = ["<pad>", "</s>", *GOLD, *ANSWERS.values(), '[["Io"]]']
QUIET = {"use_cpu": True, "report_to": "none", "disable_tqdm": True, "save_strategy": "no"}


@pytest.fixture
def metric():
    from symlink_metric import SymlinkMetric

    return SymlinkMetric()


@pytest.fixture
def tokenizer():
    transformers.set_seed(0)
    vocabulary = {word: code for code, word in enumerate(WORDS)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<pad>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        eos_token="</s>",
        chat_template="{% for message in messages %}{{ message.content }} {% endfor %}",
    )


def test_a_seq2seq_trainer_on_triples(metric, tokenizer, tmp_path):
    rows = [
        {"input_ids": [WORDS.index(name), 1], "labels": [WORDS.index(answer), 1]}
        for name, answer in ANSWERS.items()
    ]
    size = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(
        vocab_size=len(WORDS), decoder_start_token_id=0, dropout_rate=0.0, **size
    )

    def decode(output):
        return tokenizer.batch_decode(output.predictions.clip(0), skip_special_tokens=True)

    settings = {"max_steps": 50, "learning_rate": 0.01, "generation_max_length": 4}
    trainer = transformers.Seq2SeqTrainer(
        transformers.T5ForConditionalGeneration(config),
        transformers.Seq2SeqTrainingArguments(
            str(tmp_path), predict_with_generate=True, **settings, **QUIET
        ),
        train_dataset=rows,
        eval_dataset=rows,
        compute_metrics=metric.for_trainer(decode=decode, references=list(GOLD.values())),
    )
    before = trainer.evaluate()
    trainer.train()
    after = trainer.evaluate()
    assert before["eval_json_validity"] < 1 and before["eval_relation_f1"] < 1
    assert after["eval_json_validity"] == after["eval_relation_f1"] == 1

    unlabelled = [{"input_ids": row["input_ids"]} for row in rows]
    metric.for_trainer(decode=decode, references=list(GOLD.values())).attach(trainer)
    trainer.eval_dataset = unlabelled
    assert trainer.evaluate()["eval_relation_f1"] == 1


@pytest.mark.parametrize("is_chat", [False, True])
def test_grpo_learns_from_the_reward(metric, tokenizer, tmp_path, is_chat):
    trl = pytest.importorskip("trl")
    rows = [{"prompt": name, "references": gold} for name, gold in GOLD.items()]
    if is_chat:  # and with the gold as JSON text
        rows = [
            {"prompt": [{"role": "user", "content": name}], "references": answer}
            for name, answer in ANSWERS.items()
        ]

    def by_hand(prompts, completions, **columns):
        if is_chat:
            prompts, completions = ([c[0]["content"] for c in s] for s in (prompts, completions))
        return [float(text == ANSWERS[name]) for name, text in zip(prompts, completions)]

    size = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, pad_token_id=0, eos_token_id=1, **size
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "model")
    batches = {"per_device_train_batch_size": 48, "num_generations": 16, "max_completion_length": 1}
    steps = {"max_steps": 12, "logging_steps": 1, "learning_rate": 0.03, "bf16": False}
    unused = [metric.reward(column="other"), metric.reward(column="other", extract=False)]
    rows = [row | {"other": None} for row in rows]
    trainer = trl.GRPOTrainer(
        str(tmp_path / "model"),
        reward_funcs=[metric.reward(name="ours"), by_hand, *unused],
        args=trl.GRPOConfig(
            str(tmp_path), reward_weights=[1, 0, 0, 0], **batches, **steps, **QUIET
        ),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    trainer.train()
    ours, expected = (
        [line[f"rewards/{name}/mean"] for line in trainer.state.log_history[:-1]]
        for name in ("ours", "by_hand")
    )
    assert ours == expected and ours[-1] > ours[0] + 0.3
    assert len(set(trainer.reward_func_names)) == 4
