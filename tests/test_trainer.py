"""`for_trainer`, with the real Trainer where torch is installed."""

import json
import tracemalloc

import numpy as np
import pytest
from support import ROOT, free_port, python

NAMES = ["O", "B-A", "I-A", "B-B", "I-B"]


def own_scores(scores):
    return {
        k.removeprefix("eval_"): v
        for k, v in scores.items()
        if k.startswith(("eval_entity", "eval_overall"))
    }


@pytest.mark.parametrize("hidden_states", [False, True])
@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}]
)
def test_every_way_of_evaluating_gives_the_same_scores(
    metric, tiny, tmp_path, settings, ids, hidden_states
):
    reduce = metric.preprocess_logits_for_metrics if ids else None
    trainer = tiny.trainer(metric.for_trainer(NAMES), tmp_path, reduce, hidden_states, **settings)
    rows = tiny.dataset(11)
    expected = metric.compute(**tiny.tags_by_hand(trainer.model, rows, NAMES))
    assert 0 < expected["entity_strict_f1"] < 1
    for _ in range(2):
        assert own_scores(trainer.evaluate(rows)) == expected


def test_the_best_model_is_chosen_by_a_score(metric, tiny, tmp_path):
    settings = {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 4}
    settings |= {"metric_for_best_model": "entity_strict_f1", "load_best_model_at_end": True}
    trainer = tiny.trainer(metric.for_trainer(NAMES, per_label=True), tmp_path, **settings)
    trainer.train()
    history = [
        log["eval_entity_strict_f1"] for log in trainer.state.log_history if "eval_loss" in log
    ]
    assert trainer.evaluate()["eval_entity_strict_f1"] == max(history) > history[0]


def test_two_processes_under_torchrun(metric, tiny, tmp_path):
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    script = ROOT / "tests" / "tiny_trainer.py"
    python(
        "-m",
        "torch.distributed.run",
        *launch,
        script,
        cwd=tmp_path,
        PYTHONPATH=ROOT,
        GLOO_SOCKET_IFNAME="lo",
    )
    model = tiny.trainer(None, tmp_path).model
    expected = [
        metric.compute(**tiny.tags_by_hand(model, rows, NAMES)) for rows in tiny.shardings()
    ]
    for rank in (0, 1):
        world, results = json.loads((tmp_path / f"rank{rank}.json").read_text())
        assert world == 2
        assert list(map(own_scores, results)) == expected * 2


def test_batches_are_not_kept(metric):
    compute_metrics = metric.for_trainer(NAMES)
    labels = np.zeros((64, 512), int)
    labels[:, 3] = 1
    logits = np.eye(5, dtype=np.float32)[labels]
    compute_metrics((logits, labels))
    tracemalloc.start()
    for _ in range(300):
        assert compute_metrics((logits, labels), compute_result=False) == {}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert compute_metrics((logits, labels), compute_result=True)["entity_tp"] == 301 * 64
    assert peak < 300 * logits.nbytes / 8


def test_keys_stay_the_same_whatever_is_predicted(metric):
    compute_metrics = metric.for_trainer(NAMES, per_label=True)
    labels = np.array([[1, 0]])
    assert compute_metrics((labels, labels)).keys() == compute_metrics((labels + 2, labels)).keys()


def test_a_failed_evaluation_leaks_nothing(metric):
    compute_metrics = metric.for_trainer(NAMES)
    labels = np.array([[1, 0]])
    compute_metrics((labels, labels), compute_result=False)
    with pytest.raises(ValueError, match=r"\(1, 2, 3\).*5 label_names"):
        compute_metrics((np.zeros((1, 2, 3)), labels))
    assert compute_metrics((labels, labels))["entity_tp"] == 1


def test_decoded_batches_are_scored_against_the_whole_gold(metric, records):
    gold = [[("a", "r", "b")], [("c", "r", "d"), ("e", "r", "f")]]
    compute_metrics = metric.for_trainer(
        decode=lambda rows: [gold[n][:1] for n in rows], references=gold
    )
    for _ in range(2):
        assert compute_metrics([0], compute_result=False) == {}
        assert compute_metrics([1], compute_result=True)["relation_recall"] == pytest.approx(2 / 3)
    generated = records.for_trainer(decode=list, references=[{"a": 1}, {"a": 2}])
    assert generated(['{"a": 1}', '{"a'])["json_validity"] == 0.5


def test_mistakes_show_before_training_starts(metric):
    with pytest.raises(ValueError, match="needs label_names"):
        metric.for_trainer()
    with pytest.raises(ValueError, match="needs both"):
        metric.for_trainer(decode=list)
    with pytest.raises(ValueError, match="references, example 0.*exclusive"):
        metric.for_trainer(decode=list, references=[[(1, 1, "A")]])


def test_a_real_pipeline_s_output_goes_in_unchanged(metric, tiny):
    from transformers import pipeline

    tagger = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first")
    predictions = tagger(["Marie Curie moved from Warsaw to Paris.", "It rained."])
    references = [[(0, 11, "PER"), (23, 29, "LOC"), (33, 38, "LOC")], []]
    assert metric.compute(predictions=predictions, references=references)["entity_strict_f1"] == 1
    highest = max(entity["score"] for entity in predictions[0])
    assert (
        metric.compute(predictions=predictions, references=references, threshold=highest)[
            "entity_tp"
        ]
        == 1
    )


@pytest.mark.parametrize("has_text", [False, True])
def test_a_real_pipeline_s_output_scores_against_tags(metric, tiny, has_text):
    from transformers import pipeline

    tagger = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first")
    tokens = ["Marie", "Curie", "moved", "from", "Warsaw", "to", "Paris", "."]
    gold = {"tokens": tokens, "ner_tags": ["B-PER", "I-PER", "O", "O", "B-LOC", "O", "B-LOC", "O"]}
    if has_text:
        gold["text"] = "Marie Curie  moved from Warsaw to Paris."
    predictions = tagger([gold.get("text", " ".join(tokens))])
    scores = metric.compute(predictions=predictions, references=[gold])
    assert (scores["entity_tp"], scores["entity_strict_f1"]) == (3, 1)
    gold["ner_tags"][1] = "O"
    assert metric.compute(predictions=predictions, references=[gold])["entity_tp"] == 2


@pytest.mark.parametrize(
    ("example", "key"),
    [("token_tagger", "entity_strict_f1"), ("relation_classifier", "relation_f1")],
)
def test_the_examples_learn(tiny, tmp_path, example, key):
    output = python(ROOT / "examples" / f"{example}.py", cwd=tmp_path, PYTHONPATH=ROOT)
    assert json.loads(output.splitlines()[-1])[f"eval_{key}"] > 0.8


def test_the_tagger_example_counts_words_and_what_truncation_cut(metric, tiny, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    import shared
    import token_tagger

    spans = [{"start": 0, "end": 3, "label": "SYMBOL"}, {"start": 4, "end": 5, "label": "SYMBOL"}]
    paragraph = {"text": "w_i n", "entity": dict(enumerate(spans))}
    tokenizer = shared.tokenizer_and_config(None, [paragraph])[0]
    features = token_tagger.encode(paragraph, tokenizer, max_length=3)
    predicted = token_tagger.to_spans(features["labels"], features["offset_mapping"])
    scores = metric.compute(predictions=[predicted], references=[paragraph])
    assert len(features["labels"]) == 3
    assert (scores["entity_strict_f1"], scores["entity_strict_recall"]) == (2 / 3, 0.5)


def test_logits_beside_a_decoded_path_are_two_readings(metric):
    compute_metrics = metric.for_trainer(["O", "B-A", "I-A"])
    path = np.array([[1, 2, 0]])
    logits, mask = np.eye(3)[[[1, 1, 0]]], np.ones_like(path)
    with pytest.raises(ValueError, match="preprocess_logits_for_metrics"):
        compute_metrics(((logits, path), path))
    assert compute_metrics(((np.eye(3)[path], path, mask), path))["overall_f1"] == 1
