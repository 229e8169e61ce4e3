"""Files whose layout could be mistaken for another are read rightly or refused."""

import json
import re

import pytest
from symlink_metric.frontend import read_files

SENTENCES = [["Ada", "left"], ["Bob", "came"]]


@pytest.fixture
def read(tmp_path):
    """Read two files that hold these values, one to a line."""

    def run(gold, predicted, **settings):
        paths = tmp_path / "gold.txt", tmp_path / "predicted.txt"
        for path, values in zip(paths, (gold, predicted)):
            path.write_text("\n".join(map(json.dumps, values)))
        return read_files(*paths, **settings)

    return run


@pytest.mark.parametrize(
    "examples",
    [
        [[], [[0, 1, "A"]]],  # the first example is empty
        [[[0, 1, "A"], [2, 3, "A"], [4, 5, "A"]]] * 2,  # three spans are not one span's three parts
        [["B-A", "O", "O"]] * 2,  # nor are three tags a triple
    ],
)
def test_a_file_s_only_list_holds_its_examples(read, examples):
    assert read([examples], [examples])["references"] == examples


def test_a_list_of_records_holds_one_example_for_each(read):
    records = [{"label": "spam"}, {"label": "ham"}]
    assert read([records], [records], config="records")["references"] == records


def test_relations_without_entities_are_not_taken_for_dygie(read, metric):
    examples = [{"relations": [{"head": "Ada", "tail": "Bob", "label": "met"}]}] * 2
    assert metric.compute(**read(examples, examples))["relation_tp"] == 2


def test_dygie_predictions_need_no_sentences(read, metric):
    ner = [[[0, 0, "A"]], [[2, 2, "A"]]]
    data = read([{"sentences": SENTENCES, "ner": ner}], [{"predicted_ner": ner}])
    assert metric.compute(**data)["entity_tp"] == 2


@pytest.mark.parametrize(
    ("ner", "message"),
    [
        ("Ada", "'ner' must hold a list for each sentence"),
        ([0, 0, "A"], "'ner' must hold a list for each sentence"),
        ([[], [[1, 2, "A"]]], "lies outside its sentence"),
        ([[[1, 2, "A"]], []], "lies outside its sentence"),
    ],
)
def test_broken_dygie_entities(metric, read, ner, message):
    examples = [{"sentences": SENTENCES, "ner": ner}]
    with pytest.raises(ValueError, match=f"gold.txt, line 1: .*{message}"):
        metric.compute(**read(examples, examples))


def test_swapped_examples_are_refused_when_a_rewritten_text_prevents_sorting(cli, tmp_path):
    gold, predicted = (
        [{"text": text, "entities": [[0, 1, "A"]]} for text in texts]
        for texts in (["one", "two", "three", "four"], ["one", "three", "two", "4"])
    )
    for name, examples in (("gold", gold), ("predicted", predicted)):
        (tmp_path / name).write_text("\n".join(map(json.dumps, examples)))
    errors = cli("score", tmp_path / "gold", tmp_path / "predicted")[2]
    assert re.search("predicted, line [23]: .* has the text of .*same order", errors)


def test_predictions_without_ids_pair_by_position_with_gold_that_has_them(read, metric):
    spans = [[[0, 1, "A"]], [[2, 3, "B"]]]
    gold = [{"id": key, "entities": entities} for key, entities in zip("ab", spans)]
    data = read(gold, [{"entities": entities} for entities in spans])
    assert metric.compute(**data)["entity_tp"] == 2


@pytest.mark.parametrize(
    ("text", "tokens", "tags"),
    [
        ("# remark\nAda PER\n#tbt TOPIC\nleft O\n", ["Ada", "#tbt", "left"], ["PER", "TOPIC", "O"]),
        ("#Paris B-LOC\n#tbt O\n", ["#Paris", "#tbt"], ["B-LOC", "O"]),
    ],
)
def test_conll_hashtags_are_tokens_and_comments_are_not(tmp_path, text, tokens, tags):
    path = tmp_path / "tweets.conll"
    path.write_text(text)
    assert read_files(path, path)["references"] == [{"tokens": tokens, "tags": tags}]
