"""The rows of annotation tools, from Python and from files, against spans written out here."""

import io
import json
import random
import warnings
import zipfile

import pandas as pd
import pytest
from datasets import Dataset
from support import counts

TEXT = "😀 Ann met 😀 Bo in Rome"
SPANS = [(2, 5, "PER"), (12, 14, "PER"), (18, 22, "LOC")]
PLAIN = {"text": TEXT, "entities": SPANS}
LINKED = PLAIN | {"relations": [{"head": 0, "tail": 1, "label": "met"}]}


def units(offset, text=TEXT):
    return len(text[:offset].encode("utf-16-le")) // 2


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def value(start, end, *labels, at=int):
    return {"start": at(start), "end": at(end), "text": TEXT[start:end], "labels": list(labels)}


def regions(spans=SPANS, at=int):
    return [
        {"id": f"r{n}", "type": "labels", "to_name": "text", "value": value(*span, at=at)}
        for n, span in enumerate(spans)
    ]


def link(direction="right", labels=("met",)):
    ends = {"from_id": "r0", "to_id": "r1"}
    return ends | {"type": "relation", "direction": direction, "labels": list(labels)}


def task(*annotations, predictions=(), **others):
    return {
        "data": {"text": TEXT},
        "annotations": [a if type(a) is dict else {"result": a} for a in annotations],
        "predictions": [{"result": result} for result in predictions],
    } | others


def prodigy(answer="accept", spans=SPANS, **others):
    listed = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return {"text": TEXT, "spans": listed, "answer": answer} | others


def extraction(start, end, label, is_found=True):
    interval = {"start_pos": start, "end_pos": end} if is_found else None
    named = {"extraction_class": label, "extraction_text": TEXT[start:end]}
    return named | {"char_interval": interval}


ANN, BO = prodigy()["spans"][:2]
WORDS = TEXT.split()
ROWS = {
    "Label Studio": task([*regions(), link()]),
    "Label Studio, UTF-16": task([*regions(at=units), link()]),
    "Label Studio JSON-MIN": {
        "text": TEXT,
        "ner": [value(*span) for span in SPANS],
        **{"annotator": 1, "annotation_id": 5, "lead_time": 2.5},
    },
    "doccano": {
        "text": TEXT,
        "label": [[units(start), units(end), label] for start, end, label in SPANS],
        "Comments": [],
    },
    "doccano, relations": {
        "text": TEXT,
        "entities": [
            {"id": 9 - n, "start_offset": units(start), "end_offset": units(end), "label": label}
            for n, (start, end, label) in enumerate(SPANS)
        ],
        "relations": [{"id": 1, "from_id": 9, "to_id": 8, "type": "met"}],
    },
    "Prodigy": prodigy(
        relations=[{"head": 1, "child": 4, "head_span": ANN, "child_span": BO, "label": "met"}],
        tokens=[{"text": word, "id": n} for n, word in enumerate(WORDS)],
    ),
    "GLiNER": {
        "text": TEXT,
        "tokenized_text": WORDS,
        "ner": [[1, 1, "PER"], [4, 4, "PER"], [6, 6, "LOC"]],
    },
    "LangExtract": {"text": TEXT, "extractions": [extraction(*span) for span in SPANS]},
}
HAVE_RELATIONS = ("Label Studio", "Label Studio, UTF-16", "doccano, relations", "Prodigy")
NOT_FOR_ARROW = ("doccano", "GLiNER")  # whose lists mix numbers and strings


@pytest.mark.parametrize("name", ROWS)
def test_a_row_is_its_spans_on_either_side_and_in_any_container(metric, name):
    plain = [LINKED if name in HAVE_RELATIONS else PLAIN]
    containers = [[ROWS[name]], pd.DataFrame([ROWS[name]])]
    if name not in NOT_FOR_ARROW:
        dataset = Dataset.from_list([ROWS[name]])
        containers += [dataset, dataset.to_pandas()]
    for rows in containers:
        for ours, theirs in ((rows, plain), (plain, rows)):
            scores = metric.compute(predictions=ours, references=theirs)
            assert counts(scores) == (3, 0, 0)
            assert scores.get("relation_tp", 0) == (name in HAVE_RELATIONS)


def test_rows_of_different_tools_may_stand_together(metric):
    rows = [*ROWS.values(), LINKED]
    random.Random(0).shuffle(rows)
    scores = metric.compute(predictions=[PLAIN] * len(rows), references=rows)
    assert counts(scores) == (3 * len(rows), 0, 0)
    assert scores["relation_fn"] == len(HAVE_RELATIONS) + 1


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("write", [lines, lambda row: json.dumps([row], indent=1)])
def test_a_file_is_read_and_its_tool_named(cli, tmp_path, name, write):
    (tmp_path / "gold.json").write_text(write(ROWS[name]))
    (tmp_path / "run.json").write_text(lines(PLAIN))
    paths = (tmp_path / "gold.json", tmp_path / "run.json")
    assert counts(json.loads(cli("score", *paths, "--json")[1])) == (3, 0, 0)
    assert f", {name.split(',')[0]}: 1 document, 3 entities" in cli("score", *paths)[1]


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("Label Studio", "annotations"),
        ("Label Studio JSON-MIN", "ner"),
        ("doccano", "label"),
        ("doccano, relations", "entities"),
        ("Prodigy", "spans"),
        ("GLiNER", "ner"),
        ("LangExtract", "extractions"),
    ],
)
def test_conventions_hold_when_the_field_is_named(metric, name, field):
    rows = [ROWS[name] | {"mine": [{"start": 2, "end": 5, "label": "PER", "text": "Ann"}]}]
    fields = {"reference_field": field, "prediction_field": "mine"}
    assert counts(metric.compute(predictions=rows, references=rows, **fields)) == (1, 0, 2)


def test_spans_under_label_count_characters_unless_they_are_doccanos(metric):
    row = {"id": 1, "text": TEXT, "label": [list(span) for span in SPANS]}
    assert counts(metric.compute(predictions=[SPANS], references=[row])) == (3, 0, 0)
    old = {"id": 1, "data": TEXT, "label": ROWS["doccano"]["label"]}
    assert counts(metric.compute(predictions=[SPANS], references=[old])) == (3, 0, 0)
    spans = [span | {"user": 1} for span in ROWS["doccano, relations"]["entities"]]
    oldest = {"text": TEXT, "annotations": spans, "annotation_approver": None}
    assert counts(metric.compute(predictions=[SPANS], references=[oldest])) == (3, 0, 0)
    spans[0]["user"] = 2
    with pytest.raises(ValueError, match="several users"):
        metric.compute(predictions=[SPANS], references=[oldest])


def test_doccanos_offsets_follow_utf16_for_any_text(metric):
    generator, rows, plain = random.Random(1), [], []
    for _ in range(200):
        text = "".join(generator.choices("aé😀𝒳 ", k=8))
        start, end = sorted(generator.sample(range(9), 2))
        plain.append([(start, end, "X")])
        span = [units(start, text), units(end, text), "X"]
        rows.append({"text": text, "label": [span], "Comments": []})
    scores = metric.compute(predictions=plain, references=rows, reference_offsets="utf-16")
    assert counts(scores) == (200, 0, 0)


@pytest.mark.parametrize("is_drawn", [True, False])
def test_doccanos_words_show_whether_a_span_was_drawn_or_imported(metric, is_drawn):
    generator, rows, plain = random.Random(2), [], []
    for _ in range(200):
        words = generator.choices(["Charlotte", "😀", "Alexandria", "😀😀"], k=3) + [
            "congratulated"
        ]
        start = len(" ".join(words)) + 1
        text = " ".join([*words, "Lovelace"])
        plain.append([(start, start + 8, "X")])
        first = units(start, text) if is_drawn else start
        rows.append({"text": text, "label": [[first, first + 8, "X"]], "Comments": []})
    assert counts(metric.compute(predictions=plain, references=rows)) == (200, 0, 0)


@pytest.mark.parametrize(
    ("direction", "expected"), [("right", (1, 0, 1)), ("left", (0, 1, 2)), ("bi", (1, 0, 3))]
)
def test_label_studios_directions_and_several_labels(metric, direction, expected):
    gold = task([*regions(), link(direction, ["met", "knows"])])
    assert counts(metric.compute(predictions=[LINKED], references=[gold]), "relation") == expected


def test_a_region_with_two_labels_is_two_entities(metric):
    gold = task([*regions([(2, 5, "PER", "STAR"), SPANS[1]]), link()])
    scores = metric.compute(predictions=[LINKED], references=[gold])
    assert (counts(scores), counts(scores, "relation")) == ((2, 1, 1), (1, 0, 0))


@pytest.mark.parametrize(
    "unanswered",
    [
        task({"result": regions(), "was_cancelled": True}),
        task(),
        prodigy("reject"),
        prodigy("ignore"),
        {"text": TEXT, "annotator": None, "annotation_id": None, "lead_time": None},
    ],
)
def test_a_reference_without_an_answer_is_left_out_with_its_prediction(metric, unanswered):
    with pytest.warns(UserWarning, match="1 reference.* left out"):
        scores = metric.compute(predictions=[SPANS[:2], SPANS[:1]], references=[unanswered, PLAIN])
    assert counts(scores) == (1, 0, 2)
    sides = {"predictions": {1: unanswered, 2: SPANS[:1]}, "references": {1: PLAIN, 2: PLAIN}}
    with pytest.warns(UserWarning, match="1 prediction.* empty"):
        assert counts(metric.compute(**sides)) == (1, 0, 5)
    with pytest.warns(UserWarning, match="share 2|1 prediction.* left out"):
        assert counts(metric.compute(**sides, only_shared=True)) == (1, 0, 2)


def test_predictions_may_cover_only_the_accepted_tasks(score):
    gold = lines(prodigy("reject", SPANS[:1]), prodigy())
    assert (
        counts(score(gold, lines(PLAIN))) == counts(score(gold, lines(PLAIN, PLAIN))) == (3, 0, 0)
    )


def test_several_annotations_need_a_choice(metric):
    ann = {"result": regions(), "completed_by": {"id": 1, "email": "ann@example.org"}}
    bo = {"result": regions(SPANS[:1]), "completed_by": 2}
    rows = [task(ann, bo, {"result": [], "was_cancelled": True})]
    with pytest.raises(ValueError, match="has 2 annotations.*reference_field='ann@example.org'"):
        metric.compute(predictions=[PLAIN], references=rows)
    fields = {"reference_field": "ann@example.org", "prediction_field": 2}
    assert counts(metric.compute(predictions=rows, references=rows, **fields)) == (1, 0, 2)
    with pytest.raises(ValueError, match="has the field 'cy'"):
        metric.compute(predictions=[PLAIN], references=rows, reference_field="cy")
    marked = [task(ann, bo | {"ground_truth": True})]
    assert counts(metric.compute(predictions=[PLAIN], references=marked)) == (1, 2, 0)


@pytest.mark.parametrize(
    "row",
    [
        lambda key, name, spans: prodigy(spans=spans, _input_hash=key, _annotator_id=name),
        lambda key, name, spans: {
            **{"id": key, "text": TEXT, "label": [value(*span) for span in spans]},
            **{"annotator": name, "annotation_id": 1, "lead_time": 1},
        },
    ],
)
def test_a_file_with_a_row_for_each_annotator(score, row):
    both = lines(row(1, "ann", SPANS), row(2, "bo", SPANS), row(1, "bo", SPANS[:1]))
    assert "line 3: references, example 2: this task was annotated by 'ann' and by 'bo'" in score(
        both, both
    )
    flags = ["--reference-field", "ann", "--prediction-field", "bo", "--only-shared"]
    assert counts(score(both, flags=flags)) == (1, 0, 2)


def test_a_task_against_its_own_predictions(metric, score):
    rows = [task(regions(), predictions=[regions(SPANS[:1])], id=1), task(regions(), id=2)]
    assert counts(metric.compute(predictions=rows[:1], references=rows[:1])) == (1, 0, 2)
    with pytest.raises(ValueError, match="prediction_field='predictions'"):
        metric.compute(predictions=rows, references=rows)
    scores = metric.compute(predictions=rows, references=rows, prediction_field="predictions")
    assert counts(scores) == counts(score(json.dumps(rows))) == (1, 0, 5)
    assert "holds only one side" in score(json.dumps(rows[1:]))
    with pytest.raises(ValueError, match="has annotations and predictions"):
        metric.compute(predictions=rows[:1], references=[PLAIN])


@pytest.mark.parametrize(
    ("results", "problem"),
    [
        ([link()], "names the region 'r0'"),
        ([*regions(), link("up")], "direction is 'up'"),
        ([{"type": "hypertextlabels", "value": {}}], "type 'hypertextlabels'"),
        ([{"type": "labels"}], "not laid out as a Label Studio task"),
        ([*regions(), regions()[0] | {"to_name": "title"}], "several texts"),
    ],
)
def test_a_task_that_cannot_be_read_is_refused(metric, results, problem):
    with pytest.raises(ValueError, match=f"references, example 0.*{problem}"):
        metric.compute(predictions=[[]], references=[task(results)])


def test_label_studios_csv_is_read_as_a_file_and_refused_unparsed(metric, score):
    row = ROWS["Label Studio JSON-MIN"]
    frame = pd.DataFrame([row | {"label": json.dumps(row["ner"])}]).drop(columns="ner")
    assert counts(score(lines(PLAIN), frame.to_csv(index=False))) == (3, 0, 0)
    with pytest.raises(ValueError, match="'label' are JSON text"):
        metric.compute(predictions=frame.to_dict("records"), references=[PLAIN])


def test_other_results_get_a_warning(metric):
    gold = task([*regions(), {"type": "choices", "value": {"choices": ["Good"]}}])
    with pytest.warns(UserWarning, match="'choices'"):
        assert metric.compute(predictions=[PLAIN], references=[gold])["entity_tp"] == 3


@pytest.mark.parametrize("options", [{}, {"inclusive_ends": "references"}])
def test_gliners_ends_are_inclusive(metric, options):
    gold = {"tokenized_text": ["New", "York", "Bo"], "ner": [[0, 1, "LOC"], [2, 2, "PER"]]}
    tags = ["B-LOC", "I-LOC", "B-PER"]
    assert counts(metric.compute(predictions=[tags], references=[gold], **options)) == (2, 0, 0)


def test_casrels_data_and_results(metric, score):
    right, wrong = ["Ann", "met", "Bo"], ["Bo", "met", "Ann"]
    gold = {"text": TEXT, "triple_list": [right]}
    scores = metric.compute(predictions=[[right, wrong]], references=[gold])
    assert counts(scores, "relation") == (1, 1, 0)
    named = [dict(zip(("subject", "relation", "object"), triple)) for triple in (right, wrong)]
    result = {"triple_list_gold": named[:1], "triple_list_pred": named, "new": named[1:]}
    assert counts(score(lines(result)), "relation") == (1, 1, 0)
    with pytest.raises(ValueError, match="prediction_field='triple_list_pred'"):
        metric.compute(predictions=[result, gold], references=[result, gold])


def test_an_extraction_without_an_interval_matches_only_by_text(metric):
    rows = [{"text": TEXT, "extractions": [extraction(*SPANS[0]), extraction(*SPANS[1], False)]}]
    with pytest.warns(UserWarning, match='match="text"'):
        assert counts(metric.compute(predictions=rows, references=[PLAIN])) == (1, 1, 2)
    assert counts(metric.compute(predictions=rows, references=[PLAIN], match="text")) == (2, 0, 1)
    with pytest.raises(ValueError, match='match="text"'):
        metric.compute(predictions=[PLAIN], references=rows)


def test_dygie_rows_are_never_their_own_predictions(metric):
    gold = {"sentences": [["a", "b"], ["c"]], "ner": [[[0, 1, "X"]], [[2, 2, "Y"]]]}
    rows = [gold | {"predicted_ner": [[[0, 1, "X", 3.0, 0.9]], []]}]
    assert counts(metric.compute(predictions=rows, references=rows)) == (1, 0, 1)
    assert counts(metric.compute(predictions=[[(2, 3, "Y")]], references=[gold])) == (1, 0, 1)
    with pytest.raises(ValueError, match="example 1 has only 'ner'.*'predicted_ner'"):
        metric.compute(predictions=[*rows, gold], references=[*rows, gold])
    scores = metric.compute(predictions=[gold], references=[gold], prediction_field="ner")
    assert counts(scores) == (2, 0, 0)


def test_a_doc_bin_and_its_file(metric, score):
    spacy = pytest.importorskip("spacy")
    doc = spacy.blank("en")(TEXT)
    doc.ents = [doc.char_span(*span) for span in SPANS]
    docs = spacy.tokens.DocBin(docs=[doc])
    assert counts(metric.compute(predictions=[SPANS[:2]], references=docs)) == (2, 0, 1)
    assert counts(score(docs.to_bytes(), lines(PLAIN))) == (3, 0, 0)
    assert "cut off" in score(docs.to_bytes()[:-20], lines(PLAIN))
    doc.spans["sc"] = doc.ents[:1]
    grouped = spacy.tokens.DocBin(docs=[doc]).to_bytes()
    assert "'ents' and 'sc'" in score(grouped, lines(PLAIN))
    assert counts(score(grouped, lines(PLAIN), flags=["--reference-field", "sc"])) == (1, 2, 0)


@pytest.mark.parametrize(
    ("name", "options", "entities", "relations"),
    [
        ("label_studio.json", {"prediction_field": "annotations"}, 1186, 844),
        ("doccano.jsonl", {}, 444, 0),
        ("doccano_relations.jsonl", {}, 4, 3),
        ("prodigy_relations.jsonl", {}, 466, 263),
        ("gliner.json", {}, 236, 0),
        ("casrel.json", {}, 0, 1607),
        ("langextract.jsonl", {"match": "text"}, 228, 0),  # its 716, of which many are repeats
    ],
)
def test_real_exports(metric, corpora, name, options, entities, relations):
    from symlink_metric.frontend import read_files

    path = corpora / "exports" / name
    text = path.read_text("utf-8")
    is_whole = name.endswith(".json") or text.startswith("{\n")
    rows = json.loads(text) if is_whole else list(map(json.loads, text.strip().split("\n")))
    rows = [rows] if type(rows) is dict else rows
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scores = metric.compute(**read_files(path, path, **options))
        assert scores == metric.compute(predictions=rows, references=rows, **options)
    assert (scores.get("entity_tp", 0), scores.get("relation_tp", 0)) == (entities, relations)
    assert scores.get("entity_fn", 0) == scores.get("relation_fn", 0) == 0


def test_a_real_export_against_its_own_predictions(cli, corpora):
    scores = json.loads(cli("score", corpora / "exports" / "label_studio.json", "--json")[1])
    assert counts(scores) == (559, 696 - 559, 1186 - 559)


def test_an_archive_with_a_file_for_each_annotator_asks_which_counts(score):
    def archive(*rows):
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as written:
            for name, row in zip(("ann.jsonl", "bo.jsonl"), rows):
                written.writestr(name, lines(row))
        return stream.getvalue()

    row = ROWS["doccano"] | {"id": 1}
    message = score(archive(row, row | {"label": []}), lines(row))
    assert "bo.jsonl" in message and "ann.jsonl too" in message and "--only-shared" in message
    assert counts(score(archive(row, row | {"id": 2}), lines(row))) == (3, 0, 3)
