"""Files as people keep them. The counts are of their distinct items."""

import json

import pytest


def scored(cli, *arguments):
    code, output, errors = cli("score", *arguments, "--json")
    assert code == 0, errors
    return json.loads(output)


@pytest.mark.parametrize(
    ("name", "entities", "relations"),
    [
        ("w2ner_conll03.json", 146, None),
        ("cluener.jsonl", 83, None),
        ("crossre_ai.jsonl", 189, 140),
        ("scier_llm.jsonl", 135, 98),
        ("nyt.jsonl", None, 42),
        ("ner_annotator.json", 48, None),
        ("norne.conllu", 41, None),
    ],
)
def test_a_file_needs_no_option(cli, corpora, name, entities, relations):
    path = corpora / "field_files" / name
    scores = scored(cli, path, path)
    assert (scores.get("entity_tp"), scores.get("relation_tp")) == (entities, relations)
    assert not any(value for key, value in scores.items() if key.endswith(("_fp", "_fn")))


def test_rebel_s_raw_output(cli, corpora):
    folder = corpora / "field_files"
    scores = scored(cli, folder / "rebel_raw_gold.jsonl", folder / "rebel_raw.jsonl")
    assert (scores["relation_tp"], scores["relation_f1"]) == (34, 1)


def test_an_outside_tag_called_other(cli, corpora):
    path = corpora / "field_files" / "other_tag_ingredients.crf"
    assert "--ignore-labels OTHER" in cli("score", path, path)[2]
    assert scored(cli, path, path, "--ignore-labels", "OTHER")["entity_tp"] == 186


def test_conll_2012_fits_only_coreference(cli, corpora):
    path = corpora / "field_files" / "litbank_emma.conll"
    assert scored(cli, path, path)["conll_f1"] == 1
    assert "141 mentions" in cli("score", path, path)[1]


def test_funsd_s_boxes_are_refused(cli, corpora):
    path = corpora / "field_files" / "funsd"
    code, _, errors = cli("score", path, path)
    assert code == 2 and "Boxes are not scored" in errors
