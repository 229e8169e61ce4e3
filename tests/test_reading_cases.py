"""Ordinary input that a reader could score wrongly without a word."""

import unicodedata

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def found(start, end, label, word):
    return {"entity_group": label, "word": word, "start": start, "end": end, "score": 0.9}


def span(start, end, label="A", **more):
    return {"start": start, "end": end, "label": label, **more}


def mention(text, label):
    return {"text": text, "label": label}


TEXT = "Ann flew to Rome"
TAGGED = {"tokens": TEXT.split(), "ner_tags": ["B-PER", "O", "O", "B-LOC"]}
PIPELINE = [found(0, 3, "PER", "Ann"), found(12, 16, "LOC", "Rome")]
SPANS = [(0, 3, "PER"), (12, 16, "LOC")]
PLACED = {"text": TEXT, "entities": SPANS}
THREE = [(0, 1, "A"), (2, 3, "B"), (4, 5, "C")]
LINK = {"head": 0, "tail": 1, "label": "r"}
LINKED = {"entities": THREE, "relations": [LINK]}
BESIDE = LINKED | {"pred_entities": THREE[:2], "pred_relations": [LINK]}
CHINESE = {"tokens": list("我在北京"), "tags": ["O", "O", "B-LOC", "I-LOC"]}
COMMA = {"tokens": ["Oslo", ",", "Rome"], "tags": ["B-LOC", "O", "B-LOC"]}
AFTER_COMMA = [found(0, 4, "LOC", "Oslo"), found(6, 10, "LOC", "Rome")]
BOTH_UNITS = [span(3, 4, "LOC", start_char=12, end_char=16)]
DECOMPOSED = unicodedata.normalize("NFD", "José")

RIGHT = {
    "a pipeline against tags": (PIPELINE, TAGGED, {}),
    "tags against a pipeline": (TAGGED, PIPELINE, {}),
    "the same by text": (PIPELINE, TAGGED, {"match": "text"}),
    "an uncased pipeline": (
        [found(0, 3, "PER", "ann"), found(12, 16, "LOC", "ro ##me")],
        TAGGED,
        {},
    ),
    "a pipeline against token spans": (
        PIPELINE,
        {"tokens": TEXT.split(), "entities": [(0, 1, "PER"), (3, 4, "LOC")]},
        {},
    ),
    "spacing that the text shows": (AFTER_COMMA, COMMA | {"text": "Oslo, Rome"}, {}),
    "spacing that does not matter": (AFTER_COMMA, COMMA, {"match": "text"}),
    "a document against tags": (PLACED, TAGGED, {}),
    "bare spans that lie on the tokens": (SPANS, TAGGED | {"text": TEXT}, {}),
    "a stated unit": (SPANS, TAGGED, {"prediction_offsets": "characters"}),
    "a leading space": ([PIPELINE[0], found(11, 16, "LOC", " Rome")], SPANS, {}),
    "one that only the text shows": ([PIPELINE[0], found(11, 16, "LOC", "Rome")], TAGGED, {}),
    "one that is only in the word": ([PIPELINE[0], found(12, 16, "LOC", " Rome")], SPANS, {}),
    "inclusive ends of one token": (
        [(0, 0, "PER"), (3, 3, "LOC")],
        TAGGED,
        {"inclusive_ends": "predictions"},
    ),
    "start_char beside start": (BOTH_UNITS, SPANS[1:], {"prediction_offsets": "characters"}),
    "start beside start_char": (BOTH_UNITS, [(3, 4, "LOC")], {"prediction_offsets": "tokens"}),
    "Chinese mentions": ([mention("北京", "LOC")], CHINESE, {"match": "text"}),
    "a Chinese pipeline": ([found(2, 4, "LOC", "北 京")], CHINESE, {}),
    "chosen fields": (
        BESIDE,
        LINKED | {"entities": THREE[:2]},
        {"prediction_field": ["pred_entities", "pred_relations"]},
    ),
    "both sides in one example": (
        *[{"a": THREE, "b": THREE[::-1]}] * 2,
        {"prediction_field": "a", "reference_field": "b"},
    ),
    "a chosen field that the gold has too": (
        *[{"entities": THREE, "x": THREE}] * 2,
        {"prediction_field": "x"},
    ),
    "predictions stored in the gold": (LINKED, BESIDE, {}),
    "tags under labels": ({"labels": ["B-A", "O"]}, ["B-A", "O"], {}),
    "relations under rels": ({"entities": THREE, "rels": [LINK]}, LINKED, {}),
    "spans beside empty relations": (THREE[:1], {"spans": [span(0, 1)], "relations": []}, {}),
    "WikiANN's spans, which are strings": (TAGGED, TAGGED | {"spans": ["PER: Ann"]}, {}),
    "mentions by label": (
        {"PER": ["Ann"], "name": ["Bo"]},
        [mention("Ann", "PER"), mention("Bo", "name")],
        {},
    ),
    "confidence for score": (
        [span(0, 1, confidence=0.9), span(2, 3, confidence=0.1)],
        THREE[:1],
        {"threshold": 0.5},
    ),
    "a float32 at the threshold": (
        [span(0, 1, score=np.float32(0.9))],
        THREE[:1],
        {"threshold": 0.9},
    ),
    "a float16 at the threshold": (
        [span(0, 1, score=np.float16(0.9))],
        THREE[:1],
        {"threshold": 0.9},
    ),
    "renamed labels": (
        [(0, 3, "PER"), (4, 5, "x")],
        [(0, 3, "person")],
        {"label_map": {"person": "PER", "x": None}},
    ),
    "a dropped label's name, used again": (
        [(0, 1, "a"), (1, 2, "b")],
        [(1, 2, "c")],
        {"label_map": {"a": None, "b": "a", "c": "a"}},
    ),
    "tags renamed after chunking": (
        ["B-city", "I-land"],
        [(0, 1, "LOC"), (1, 2, "LOC")],
        {"label_map": {"city": "LOC", "land": "LOC"}},
    ),
    "accents composed or not": ([(DECOMPOSED, DECOMPOSED, "x")], [("José", "José", "x")], {}),
    "accents in a label": ([(0, 1, DECOMPOSED)], [(0, 1, "José")], {}),
    "bare tags with tokens": (["NN"], {"tokens": ["a"], "tags": ["NN"]}, {}),
    "bare tags with names": (["NN"], ["NN"], {"label_names": ["NN"]}),
    "a skipped piece": (["B-A", "O", "I-A"], ["B-A", -100, "I-A"], {}),
    "words for tokens": (PIPELINE, {"words": TEXT.split(), "tags": TAGGED["ner_tags"]}, {}),
    "tokens composed, and the text not": (
        [found(0, 5, "A", DECOMPOSED)],
        {"text": DECOMPOSED, "tokens": ["José"], "tags": ["B-A"]},
        {},
    ),
    "a convention that both share": (
        *[{"text": "😀 Ann", "entities": [span(3, 6, text="Ann")]}] * 2,
        {},
    ),
    "a training pair": ((TEXT, {"entities": SPANS}), TAGGED, {}),
}


@pytest.mark.parametrize("case", RIGHT)
def test_read_rightly(metric, case):
    prediction, reference, options = RIGHT[case]
    data = {"predictions": [prediction], "references": [reference]}
    scores = metric.compute(**data, **options)
    assert metric.analyze(**data, **options).scores == scores
    assert not any(value for key, value in scores.items() if key.endswith(("_fp", "_fn")))
    assert scores.get("overall_accuracy", 1) == 1
    assert scores.get("entity_tp") or scores["relation_tp"]


REFUSED = {
    "bare characters against tags": (
        SPANS,
        TAGGED,
        'past the 4 tokens.*prediction_offsets="characters"',
    ),
    "words that the tokens do not confirm": (AFTER_COMMA, COMMA, "needs its 'text'"),
    "a pipeline against bare tags": (PIPELINE, TAGGED["ner_tags"], "needs its 'tokens'"),
    "tokens of another text": (PIPELINE, TAGGED | {"text": "Ann ran to Rome"}, "do not spell"),
    "start or start_char": (BOTH_UNITS, [(3, 4, "LOC")], "start_char.*prediction_offsets"),
    "predictions beside the gold": (BESIDE, LINKED, "'pred_entities'.*prediction_field"),
    "no predictions beside the gold": (LINKED | {"predicted": []}, LINKED, "'predicted'"),
    "predicted ids beside the gold": (TAGGED | {"preds": [0, 0, 0, 0]}, TAGGED, "'preds'"),
    "a predicted label beside the gold's": ([span(0, 1, pred_label="B")], THREE, "'pred_label'"),
    "an answer that is not read": ({"id": 1, "response": "Ann"}, THREE, "'response'"),
    "entities and tags": (TAGGED | {"entities": []}, TAGGED, "both entities and tags"),
    "a third argument": (LINKED, LINKED | {"relations": [LINK | {"arg2": 2}]}, "'arg2'"),
    "fragments": ([mention("a", "A") | {"offsets": [[0, 1]]}], [mention("a", "A")], "'offsets'"),
    "items with other names": (
        [{"mention": "a", "category": "A"}],
        [mention("a", "A")],
        "'mention'",
    ),
    "an item for an example": (span(0, 1), THREE, "one entity or relation"),
    "offsets under other names": (
        [mention("a", "A") | {"start_pos": 0}],
        [mention("a", "A")],
        "'start_pos'",
    ),
    "two starts": ([span(3, 4, start_offset=12, end_offset=16)], THREE, "'start_offset'"),
    "entities in entities": (THREE, [span(0, 9, children=[span(0, 1)])], "'children'"),
    "a direction": (LINKED | {"relations": [LINK | {"direction": "left"}]}, LINKED, "'direction'"),
    "links of another shape": (
        LINKED,
        {"entities": THREE, "links": [{"from": 0, "to": 1}]},
        "'links'",
    ),
    "a name in camel case": (LINKED | {"predictedEntities": []}, LINKED, "'predictedEntities'"),
    "the label first": ([("A", 0, 1)], [("A", 0, 1)], "start is 'A'"),
    "other documents": (LINKED | {"doc_id": 1}, LINKED | {"doc_id": 2}, "share no id"),
    "counting from 1": (
        [span(13, 17, text="Rome")],
        PLACED,
        "'Rome' is given as 13 to 17.*count from 1",
    ),
    "a pipeline of another text": (
        PIPELINE,
        {"text": "It rains here today", "entities": []},
        "different orders",
    ),
    "words that fit neither unit": (
        [span(6, 10, text="Rome")],
        {"tokens": ["Oslo", ",", "Rome", *"abcdefgh"], "tags": ["O"] * 11},
        "needs its 'text'",
    ),
    "UTF-16 units": ([span(3, 6, text="Ann")], {"text": "😀 Ann sat", "entities": []}, "UTF-16"),
    "bytes": ([span(5, 8, text="Ann")], {"text": "éé Ann sat", "entities": []}, "bytes"),
    "bare tokens against a text": ([(0, 1, "PER"), (1, 2, "LOC")], PLACED, "prediction_offsets"),
    "bare inclusive ends": ([(0, 2, "PER"), (12, 15, "LOC")], PLACED, "inclusive_ends"),
    "marks beside O alone": (["O", "O"], ["[CLS]", "O"], "-100"),
    "lists of names": (["x", "y"], ["Ann", "Paris"], "tag or a mention.*label_names"),
    "subword marks": (["O"] * 3, ["[CLS]", "B-PER", "X"], r"'\[CLS\]' has no prefix.*-100"),
    "spaCy's unaligned mark": (["O", "O"], ["-", "U-PER"], "'-' has no prefix"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_with_the_cure(metric, case):
    prediction, reference, message = REFUSED[case]
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=[prediction], references=[reference])


def test_a_span_that_cuts_a_token_is_an_overlap(metric):
    cut = [found(0, 2, "PER", "An"), found(3, 4, "PER", " "), PIPELINE[1]]
    errors = metric.analyze(predictions=[cut], references=[TAGGED]).errors
    assert errors[["kind", "predicted_text", "gold_text"]].values.tolist() == [
        ["wrong_boundary", "An", "Ann"],
        ["spurious", "", None],
    ]


def test_a_chosen_field_must_exist_and_leave_none_unread(metric):
    data = {"predictions": [BESIDE], "references": [LINKED]}
    with pytest.raises(ValueError, match="'pred_relations', which is not read"):
        metric.compute(**data, prediction_field="pred_entities")
    with pytest.raises(ValueError, match="No example of the references has the field 'gold'"):
        metric.compute(predictions=[LINKED], references=[LINKED], reference_field="gold")


def test_an_option_of_reading_cannot_come_after_the_examples(load):
    metric = load()
    metric.add(prediction=[(0, 1, "A")], reference=[(0, 2, "A")])
    with pytest.raises(ValueError, match="inclusive_ends.*evaluate.load"):
        metric.compute(inclusive_ends="predictions")
    assert metric.compute()["entity_fp"] == 1
    metric = load(inclusive_ends="predictions")
    metric.add(prediction=[(0, 1, "A")], reference=[(0, 2, "A")])
    assert metric.compute()["entity_tp"] == 1


@pytest.mark.parametrize(
    ("prediction", "reference", "message"),
    [
        (
            [(n, n + 1, "A") for n in range(0, 25, 5)],
            [(n, n + 3, "A") for n in range(0, 25, 5)],
            "inclusive_ends",
        ),
        (
            [("a", "r", "b")],
            [{"head": "a", "head_type": "A", "tail": "b", "type": "r"}],
            "'head_type'",
        ),
        ([(0, 3, "PER")], [(0, 3, "person")], "no entity label in common.*label_map"),
        (THREE, {"entities": THREE, "events": [[0, "x"]]}, "'events' holds another task's"),
        (
            {"text": "ab", "entities": THREE},
            {"text": "cd", "entities": THREE},
            "text of 1 predictions differs",
        ),
    ],
)
def test_notices(metric, prediction, reference, message):
    with pytest.warns(UserWarning, match=message):
        metric.compute(predictions=[prediction], references=[reference])


def test_a_class_label_supplies_its_names(metric):
    names = ["O", "B-A", "I-A"]
    features = datasets.Features({"ner_tags": datasets.Sequence(datasets.ClassLabel(names=names))})
    gold = datasets.Dataset.from_dict({"ner_tags": [[1, 2, 0]]}, features)
    for predictions, options in [
        ([["B-A", "I-A", "O"]], {}),
        (np.array([[1, 2, 0]]), {}),
        ([[0, 1, 2]], {"label_names": ["B-A", "I-A", "O"]}),
        ([[1, 2, 0]], {"label_names": ["O", "B-respelled", "I-respelled"]}),
    ]:
        scores = metric.compute(predictions=predictions, references=gold, **options)
        assert scores["entity_tp"] == scores["overall_accuracy"] == 1
    if not isinstance(gold["ner_tags"], list):  # as it is before datasets 4
        assert (
            metric.compute(predictions=gold["ner_tags"], references=[names[1:] + ["O"]])[
                "entity_tp"
            ]
            == 1
        )


def test_a_series_pairs_by_its_index(metric):
    named = pd.Series({"a": THREE[:1], "b": THREE[1:]})
    numbered = named.reset_index(drop=True)
    for ours, theirs in [(named[::-1], named), (named[::-1], named.to_dict()), (numbered, named)]:
        assert metric.compute(predictions=ours, references=theirs)["entity_strict_f1"] == 1
    with pytest.raises(ValueError, match="sort_index.*reset_index"):
        metric.compute(predictions=numbered[::-1], references=numbered)


def test_tables_with_a_row_for_each_item(metric):
    table = pd.DataFrame(
        {"id": [1, 1, 2], "start": [0, 5, 0], "end": [3, 9, 4], "label": list("ABA")}
    )
    scores = metric.compute(predictions=table[:2].astype({"id": str}), references=table[1:])
    assert (scores["entity_tp"], scores["entity_fp"], scores["entity_fn"]) == (1, 1, 1)
    assert metric.compute(predictions=table[:0], references=table)["entity_fn"] == 3
    both = table.assign(pred_label=["A", None, "B"])
    with pytest.raises(ValueError, match="pred_label"):
        metric.compute(predictions=both, references=both)
    scores = metric.compute(predictions=both, references=both, prediction_field="pred_label")
    assert (scores["entity_tp"], scores["entity_fp"], scores["entity_fn"]) == (1, 1, 2)
    with pytest.raises(ValueError, match="no column says which document"):
        metric.compute(predictions=table.drop(columns="id"), references=table)

    triples = pa.table({"doc_id": ["d"], "subject": ["a"], "relation": ["r"], "object": ["b"]})
    assert (
        metric.compute(predictions=triples, references={"d": [("a", "r", "b")]})["relation_tp"] == 1
    )
    tokens = pd.DataFrame({"Sentence #": 1, "Word": TEXT.split(), "Tag": TAGGED["ner_tags"]})
    assert metric.compute(predictions={1: PIPELINE}, references=tokens)["entity_tp"] == 2


def test_spacy_s_objects(metric):
    spacy = pytest.importorskip("spacy")
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": k, "pattern": TEXT[s:e]} for s, e, k in SPANS]
    )
    doc, grouped = nlp(TEXT), nlp.make_doc(TEXT)
    grouped.spans["sc"] = [grouped.char_span(*span) for span in SPANS]
    example = spacy.training.Example.from_dict(doc, {"entities": SPANS[:1]})
    for ours in (
        doc,
        doc.ents,
        list(doc.ents),
        doc[:],
        doc.to_json(),
        grouped,
        grouped.spans["sc"],
        grouped.to_json(),
        example,
    ):
        for theirs in (SPANS, TAGGED, (TEXT, {"entities": SPANS})):
            assert metric.compute(predictions=[ours], references=[theirs])["entity_strict_f1"] == 1
    assert metric.compute(predictions=[example], references=[example])["entity_fp"] == 1
    assert metric.compute(predictions=[doc[2:]], references=[[(3, 7, "LOC")]])["entity_tp"] == 1
    doc.spans["sc"] = [doc.ents[0]]
    with pytest.raises(ValueError, match="'ents' and 'sc'.*prediction_field='sc'"):
        metric.compute(predictions=[doc], references=[SPANS])
    assert (
        metric.compute(predictions=[doc], references=[SPANS], prediction_field="sc")["entity_fn"]
        == 1
    )


WRITTEN = '[{"text": "flew", "label": "PER"}]'


@pytest.mark.parametrize("name", ["output", "response", "prediction"])
@pytest.mark.parametrize(
    "answer",
    [
        WRITTEN,
        f"Sure: {WRITTEN}",
        {"choices": [{"message": {"role": "assistant", "content": WRITTEN}}]},
    ],
)
def test_a_raw_answer_beside_a_copy_of_the_gold_is_not_passed_over(metric, name, answer):
    rows = [PLACED | {name: answer}]
    with pytest.raises(ValueError, match=f"prediction_field='{name}'"):
        metric.compute(predictions=rows, references=[PLACED])
    for chosen, right in ((name, 0), ("entities", 2)):
        options = {"prediction_field": chosen, "match": "text"}
        assert metric.compute(predictions=rows, references=rows, **options)["entity_tp"] == right


def test_a_target_beside_gold_is_metadata(metric):
    prediction, reference = PLACED, PLACED | {"output": WRITTEN}
    assert metric.compute(predictions=[prediction], references=[reference])["entity_tp"] == 2
