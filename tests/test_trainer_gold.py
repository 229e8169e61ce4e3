"""Each evaluation of the real Trainer meets its own gold and nothing else, or is refused."""

import datasets
import pandas as pd
import pytest

NAMES = ["O", "B-A", "I-A", "B-B", "I-B"]
DEV = [[1, 2, 0], [0, 3, 4], [1, 0, 3], [0, 0, 1], [3, 0, 0]]
TEST = [[0, 0, 3], [1, 0, 0], [0, 1, 2], [3, 4, 4], [0, 1, 0]]
MODES = [{}, {"batch_eval_metrics": True}]


def named(rows):
    return [[NAMES[tag] for tag in row] for row in rows]


def decode(output):
    return named(output.predictions.argmax(-1).tolist())


@pytest.fixture(params=[list, datasets.Dataset.from_list])
def dataset(request, tiny):
    return lambda tags: request.param(tiny.echoed(tags))


@pytest.mark.parametrize("arguments", [{}, {"decode": decode, "references": named(DEV)}])
@pytest.mark.parametrize("next_in_batches", [False, True])
def test_an_interrupted_evaluation_leaks_nothing(
    metric, tiny, tmp_path, arguments, next_in_batches
):
    compute_metrics = metric.for_trainer(NAMES, **arguments)
    trainer = tiny.echo_trainer(
        compute_metrics, tmp_path, tiny.echoed(DEV), batch_eval_metrics=True
    )
    with pytest.raises(KeyboardInterrupt):
        tiny.interrupt_evaluation(trainer, batches=2)
    trainer.args.batch_eval_metrics = next_in_batches
    assert trainer.evaluate()["eval_entity_tp"] == 6


@pytest.mark.parametrize("settings", [*MODES, {"eval_do_concat_batches": False}])
def test_a_mask_is_not_the_gold(metric, tiny, tmp_path, settings):
    rows = tiny.echoed([[-100, *row] for row in DEV])
    trainer = tiny.echo_trainer(metric.for_trainer(NAMES), tmp_path, rows, **settings)
    scores = trainer.evaluate()
    assert (scores["eval_entity_tp"], scores["eval_entity_strict_f1"]) == (6, 1)


def test_labels_that_are_in_doubt_are_refused(metric, tiny, tmp_path):
    compute_metrics, rows = metric.for_trainer(NAMES), tiny.echoed(DEV)
    rows[0]["label_mask"][2] = False
    with pytest.raises(ValueError, match="label_mask is 0 where labels has a tag"):
        tiny.echo_trainer(compute_metrics, tmp_path, rows).evaluate()
    cured = tiny.echo_trainer(compute_metrics, tmp_path, rows, label_names=["labels"])
    assert cured.evaluate()["eval_entity_strict_f1"] == 1
    with pytest.raises(ValueError, match="given as label_mask, and"):
        tiny.echo_trainer(compute_metrics, tmp_path, rows, label_names=["label_mask"]).evaluate()

    class TwoTasks(tiny.Echo):
        def forward(self, input_ids, labels, ner_labels):
            return super().forward(input_ids)

    rows = [row | {"ner_labels": row["labels"]} for row in rows]
    with pytest.raises(ValueError, match="given as labels, ner_labels"):
        tiny.echo_trainer(compute_metrics, tmp_path, rows, TwoTasks).evaluate()
    with pytest.raises(ValueError, match=r"given as label_ids\[0\], label_ids\[1\]"):
        compute_metrics((DEV, (TEST, DEV)))


@pytest.mark.parametrize("settings", MODES)
def test_one_gold_serves_one_dataset(metric, tiny, dataset, tmp_path, settings):
    def trainer_of(eval_dataset):
        compute_metrics = metric.for_trainer(decode=decode, references=named(DEV))
        return tiny.echo_trainer(compute_metrics, tmp_path, eval_dataset, **settings)

    trainer = trainer_of(dataset(DEV))
    for run in (trainer.predict, trainer.evaluate):
        with pytest.raises(ValueError, match="is not the one.*references_by_split"):
            run(dataset(TEST))
    assert trainer.evaluate()["eval_entity_strict_f1"] == 1
    assert trainer.predict(dataset(DEV)).metrics["test_entity_strict_f1"] == 1
    trainer.eval_dataset = dataset(TEST)
    with pytest.raises(ValueError, match="is not the one"):
        trainer.evaluate()

    trainer = trainer_of(None)
    assert trainer.evaluate(dataset(DEV))["eval_entity_strict_f1"] == 1
    with pytest.raises(ValueError, match="is not the one"):
        trainer.predict(dataset(TEST))
    with pytest.raises(ValueError, match="evaluation sets a, b.*references_by_split"):
        trainer_of({"a": dataset(DEV), "b": dataset(TEST)}).evaluate()


@pytest.mark.parametrize("settings", MODES)
@pytest.mark.parametrize("is_own", [False, True])
def test_each_split_meets_its_own_gold(metric, tiny, dataset, tmp_path, settings, is_own):
    tags = {"news": DEV, "old_news": TEST[:3], "test": TEST}
    golds = {split: named(rows) for split, rows in tags.items()}
    compute_metrics = metric.for_trainer(decode=decode, references_by_split=golds)
    several = {split: dataset(tags[split]) for split in ("news", "old_news")}
    trainer = tiny.echo_trainer(compute_metrics, tmp_path, several if is_own else None, **settings)
    scores = trainer.evaluate(None if is_own else several) | trainer.predict(dataset(TEST)).metrics
    found = [scores[f"{prefix}_entity_tp"] for prefix in ("eval_news", "eval_old_news", "test")]
    assert found == [6, 3, 5]
    assert trainer.predict(several["news"]).metrics["test_entity_tp"] == 6
    with pytest.raises(ValueError, match="gold of 'test' belongs to"):
        trainer.predict(dataset(TEST[::-1]))
    with pytest.raises(ValueError, match="no gold for the split 'eval'"):
        trainer.evaluate(dataset(TEST[::-1]))
    with pytest.raises(ValueError, match="which split"):
        compute_metrics(None)


def test_each_split_may_have_its_own_decode_and_ids(metric, tiny, tmp_path):
    compute_metrics = metric.for_trainer(
        decode={"eval": decode, "test": lambda output: dict(zip("abcde", decode(output)))},
        references_by_split={"eval": named(DEV), "test": dict(zip("edcba", named(TEST[::-1])))},
    )
    trainer = tiny.echo_trainer(compute_metrics, tmp_path, tiny.echoed(DEV))
    assert trainer.predict(tiny.echoed(TEST)).metrics["test_entity_strict_f1"] == 1
    assert trainer.evaluate()["eval_entity_strict_f1"] == 1


def test_a_shuffled_evaluation_set_is_not_paired_by_position(metric, tiny, tmp_path):
    compute_metrics = metric.for_trainer(decode=decode, references=named(DEV))
    trainer = tiny.echo_trainer(
        compute_metrics, tmp_path, tiny.echoed(DEV), train_sampling_strategy="group_by_length"
    )
    with pytest.raises(ValueError, match="group_by_length"):
        trainer.evaluate()


SPANS = [(0, 3, "A")]
ITEMS = {"doc_id": ["d"], "start": [0], "end": [3]}
TAG_FEATURES = datasets.Features({"ner_tags": [datasets.ClassLabel(names=NAMES)]})


@pytest.mark.parametrize(
    ("predictions", "gold", "options"),
    [
        ([SPANS], [{"truth": SPANS}], {"reference_field": "truth"}),
        ([{"guess": SPANS}], [SPANS], {"prediction_field": "guess"}),
        ({"d": SPANS}, pd.DataFrame(ITEMS | {"label": ["A"]}), {}),
        ({"d": SPANS}, datasets.Dataset.from_dict(ITEMS | {"label": ["A"]}), {}),
        (
            pd.DataFrame(ITEMS | {"guess": ["A"]}),
            pd.DataFrame(ITEMS | {"truth": ["A"]}),
            {"prediction_field": "guess", "reference_field": "truth"},
        ),
        ([[1, 0]], datasets.Dataset.from_dict({"ner_tags": [[1, 0]]}, TAG_FEATURES), {}),
    ],
)
def test_sound_gold_passes_the_early_check(metric, predictions, gold, options):
    compute_metrics = metric.for_trainer(decode=lambda _: predictions, references=gold, **options)
    assert compute_metrics(None)["entity_strict_f1"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"references": [{"entities": SPANS}], "reference_field": "truth"}, "'truth'"),
        ({"references": [{"truth": [(1, 1, "A")]}], "reference_field": "truth"}, "exclusive"),
        ({"references": pd.DataFrame(ITEMS | {"end": [0], "label": ["A"]})}, "exclusive"),
        ({"references": [["[CLS]", "B-A"]]}, "-100"),
        ({"references": {"dev": [SPANS], "test": [SPANS]}}, "references_by_split"),
        ({"references_by_split": {"dev": [SPANS], "test": [[(1, 1, "A")]]}}, "split 'test'"),
        ({"references_by_split": [SPANS]}, "must map"),
        ({"references": [SPANS], "references_by_split": {"eval": [SPANS]}}, "either"),
    ],
)
def test_bad_gold_is_refused_before_training(metric, arguments, message):
    with pytest.raises(ValueError, match=message):
        metric.for_trainer(decode=decode, **arguments)


KEPT_WORKERS = {"dataloader_persistent_workers": True, "dataloader_num_workers": 1}


@pytest.mark.parametrize("has_decode", [True, False])
def test_a_reused_loader_is_not_scored_as_another_split(
    metric, tiny, dataset, tmp_path, has_decode
):
    golds = {"dev": named(DEV), "test": named(TEST)}
    arguments = {"decode": decode, "references_by_split": golds} if has_decode else {}
    several = {"dev": dataset(DEV), "test": dataset(TEST)}

    trainer = tiny.echo_trainer(metric.for_trainer(NAMES, **arguments), tmp_path, **KEPT_WORKERS)
    with pytest.raises(ValueError, match="as a dict in its eval_dataset"):
        trainer.evaluate(several)

    compute_metrics = metric.for_trainer(NAMES, **arguments)
    cured = tiny.echo_trainer(compute_metrics, tmp_path, several, **KEPT_WORKERS)
    for scores in (cured.evaluate(), cured.evaluate()):
        assert (scores["eval_dev_entity_tp"], scores["eval_test_entity_tp"]) == (6, 5)


def test_a_reused_loader_may_lack_unused_columns(metric, tiny, tmp_path):
    rows = datasets.Dataset.from_list([row | {"note": "x"} for row in tiny.echoed(DEV)])
    trainer = tiny.echo_trainer(metric.for_trainer(NAMES), tmp_path, rows, **KEPT_WORKERS)
    assert trainer.evaluate()["eval_entity_tp"] == trainer.evaluate(rows)["eval_entity_tp"] == 6


@pytest.mark.parametrize("settings", MODES)
def test_a_dataset_without_labels(metric, tiny, tmp_path, settings):
    class WithoutLoss(tiny.Echo):
        def forward(self, input_ids):
            return {"logits": super().forward(input_ids)["logits"]}

    rows = [{"input_ids": tags} for tags in DEV]
    trainer = tiny.echo_trainer(None, tmp_path, rows, WithoutLoss, **settings)
    metric.for_trainer(decode=decode, references=named(DEV)).attach(trainer)
    assert trainer.evaluate()["eval_entity_tp"] == 6
    assert trainer.predict(rows).metrics["test_entity_strict_f1"] == 1
