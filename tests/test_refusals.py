"""Input that would score wrongly is refused at the right place, and its lookalikes are not."""

import pytest

ENTITY = {"start": 0, "end": 1, "label": "A"}


@pytest.mark.parametrize("score", [float("nan"), "high"])
def test_the_item_with_the_bad_score_is_named(metric, score):
    predicted = [ENTITY | {"score": 0.5}, ENTITY | {"score": score}, ENTITY]
    with pytest.raises(ValueError, match="entity 1: the score is not a number"):
        metric.compute(predictions=[predicted], references=[[ENTITY]], threshold=0.1)


def test_a_string_is_not_a_column_of_its_letters(metric):
    columns = {"start": [0, 2], "end": [1, 3], "label": "AB"}
    with pytest.raises(ValueError, match="equally long lists"):
        metric.compute(predictions=[{"entities": columns}], references=[[ENTITY]])


def test_an_empty_prediction_may_carry_metadata(metric):
    predicted = {"model": "small", "usage": {"tokens": 7}}
    assert (
        metric.compute(predictions=[predicted, {"entities": []}], references=[[ENTITY]] * 2)[
            "entity_fn"
        ]
        == 2
    )


def test_gold_under_a_name_that_is_not_read_is_refused(metric):
    gold = {"tokens": ["Ada"], "annotations": ["B-A"]}
    with pytest.raises(ValueError, match="references.*has the field 'annotations'"):
        metric.compute(predictions=[[ENTITY]], references=[gold])


def test_predictions_under_a_name_that_is_not_read_are_refused(metric):
    with pytest.raises(ValueError, match="predictions.*has the field 'PER'"):
        metric.compute(predictions=[{"id": 1, "PER": ["Ada"]}], references=[[ENTITY]])


@pytest.mark.parametrize("names", [["O", None], {0: "O", 2: "B-A"}])
def test_label_names_with_a_gap_are_refused(metric, names):
    with pytest.raises(ValueError, match="label_names must list the labels by id"):
        metric.compute(predictions=[[0, 1]], references=[[0, 1]], label_names=names)


@pytest.mark.parametrize(
    "item",
    [
        lambda word, tag: (word, tag),
        lambda word, tag: [word, "NNP", tag],
        lambda word, tag: {"word": word, "label": tag},
    ],
)
def test_tokens_paired_with_tags_are_not_scored_as_mentions_or_triples(metric, item):
    sentence = [item("Ann", "B-PER"), item("Lee", "I-PER"), item("flew", "O")]
    scores = metric.compute(predictions=[[], ["B-PER", "I-PER", "O"]], references=[[], sentence])
    assert (scores["entity_tp"], scores["entity_strict_f1"]) == (1, 1)


def test_mentions_whose_labels_resemble_tags_are_scored(metric):
    gold = [[("type O", "O"), ("type B", "B")], [("CD19", "B-cell")]]
    with pytest.raises(ValueError, match='example 1 looks like words.*"entities"'):
        metric.compute(predictions=gold, references=gold, match="text")
    cured = [{"entities": mentions} for mentions in gold]
    assert metric.compute(predictions=cured, references=cured)["entity_tp"] == 3


def test_a_pipeline_s_text_between_entities_is_not_a_false_entity(metric):
    groups = [
        {"entity_group": "A", "start": 0, "end": 1},
        {"entity_group": "O", "start": 2, "end": 5},
    ]
    data = {"predictions": [groups], "references": [[ENTITY]]}
    with pytest.raises(ValueError, match=r'ignore_labels=\["O"\]'):
        metric.compute(**data)
    assert metric.compute(**data, ignore_labels=["O"])["entity_strict_f1"] == 1


@pytest.mark.parametrize(
    ("predictions", "references", "cure"),
    [
        ([(0, 1, "A")], [(0, 1, "A")], "spans in a list of their own"),
        (["B-A", "O"], ["B-A", "O"], "tags stand in a list of their own"),
        (["per:title"], ["per:title"], "--labels"),
        ([[ENTITY]], {"entities": [[ENTITY]]}, "dataset.select"),
        ([[ENTITY]], [[{"type": "A", "text": "a", "offsets": [[0, 1]]}]], "'spans'"),
    ],
)
def test_a_newcomer_s_slip_is_told_its_own_cure(metric, predictions, references, cure):
    with pytest.raises(ValueError, match=cure):
        metric.compute(predictions=predictions, references=references)


def test_only_an_option_of_another_task_alone_points_to_that_task(metric, records):
    with pytest.raises(ValueError, match='options of "records"') as refusal:
        records.compute(predictions=[{}], references=[{"a": 1}], threshold=0.5)
    assert "coreference" not in str(refusal.value)
    with pytest.raises(ValueError, match="--coreference"):
        metric.compute(predictions=[[]], references=[[ENTITY]], singletons=False)


def test_coreference_has_no_reward(load):
    with pytest.raises(ValueError, match="no reward for coreference"):
        load("coreference").reward()


def test_a_list_is_not_a_mention_s_text(metric):
    with pytest.raises(ValueError, match=r"references.*\['Ann', 'Lee'\] is not text"):
        metric.compute(predictions=[[("Ann", "A")]], references=[[(["Ann", "Lee"], "A")]])


def test_tags_as_the_labels_of_spans_are_not_told_to_be_renamed(metric):
    with pytest.warns(UserWarning, match="'B-A' is a token's tag"):
        metric.compute(predictions=[[(0, 1, "B-A"), (1, 2, "I-A")]], references=[[(0, 2, "A")]])


def test_a_relation_as_a_tuple_of_indices_is_told_its_form(metric):
    gold = {"entities": [(0, 1, "A"), (2, 3, "A")], "relations": [(0, 1, "r")]}
    with pytest.raises(ValueError, match='"head": 0, "tail": 1'):
        metric.compute(predictions=[gold], references=[gold])


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("per:title\nno_relation\n", "--labels"),
        ('{"sentences": [["a", "b"]], "clusters": [[[0, 0], [1, 1]]]}\n', "--coreference"),
    ],
)
def test_a_file_of_another_task_is_scored_as_that(cli, tmp_path, content, flag):
    path = tmp_path / "data.txt"
    path.write_text(content)
    code, output, errors = cli("score", path, path)
    assert (code, output) == cli("score", path, path, flag)[:2] and f"{flag} is taken" in errors
