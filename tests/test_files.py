"""Users' files: every format, as people save it, and the messages for what cannot be read."""

import json
import re
import zipfile

import pytest
from support import DATA, json_lines
from symlink_metric.frontend import read_files

GOLD, PREDICTED = (DATA / "symlink" / name for name in ("gold.json", "predictions.json"))
SAMPLES = [("symlink", "json"), ("tags", "conll"), ("triples", "jsonl"), ("records", "jsonl")]
SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: (
        "\n\n" + text.replace("\n\n", "\n \n\n").replace("}\n", "}\n\n") + "\n\n"
    ),
    "no last newline": str.rstrip,
    "spaces for tabs": lambda text: text.replace("\t", "  "),
}
LINE = {"id": 1, "text": "ab cd", "entities": [{"start": 0, "end": 2, "label": "A", "text": "ab"}]}


def lines(*examples):
    return "".join(json.dumps(example, ensure_ascii=False) + "\n" for example in examples)


def sample(folder, suffix):
    texts = [
        (DATA / folder / f"{name}.{suffix}").read_text("utf-8") for name in ("gold", "predictions")
    ]
    return texts, ["--records"] * (folder == "records")


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("kind", SAMPLES)
def test_the_way_a_file_was_saved_changes_nothing(score, kind, way):
    texts, flags = sample(*kind)
    expected = score(*texts, flags=flags)
    assert isinstance(expected, dict)
    assert score(*map(SAVED[way], texts), flags=flags) == expected


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_order_of_documents_changes_nothing(score, kind):
    (gold, predicted), flags = sample(*kind)
    if kind[1] == "json":
        reordered = json.dumps(dict(reversed(json.loads(predicted).items())))
    else:
        gap = "\n\n" if kind[1] == "conll" else "\n"
        reordered = gap.join(reversed(predicted.strip().split(gap)))
    assert score(gold, reordered, flags=flags) == score(gold, predicted, flags=flags)


@pytest.mark.parametrize("top", ["", "run/"])
def test_folders_and_zips(metric, tmp_path, top):
    paragraphs = list(json.loads(PREDICTED.read_text()).items())
    members = {f"{top}{n}.json": json.dumps(dict(paragraphs[n::2])) for n in (0, 1)}
    members |= {
        f"__MACOSX/{top}._0.json": "\0",
        f"{top}.DS_Store": "\0",
        f"{top}notes.txt": "hello",
    }
    with zipfile.ZipFile(tmp_path / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "folder")
    expected = metric.compute(**read_files(GOLD, PREDICTED))
    for name in ("run.zip", "folder"):
        assert metric.compute(**read_files(GOLD, tmp_path / name)) == expected


def test_a_zip_is_refused_by_its_declared_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr("a.json", "{}")
        archive.getinfo("a.json").file_size = 2_000_000_000
    with pytest.raises(ValueError, match="large.zip: its 2,000 MB pass the limit of 1,000 MB"):
        read_files(GOLD, tmp_path / "large.zip")


def test_two_splits_in_one_folder_are_refused(tmp_path):
    for split in ("dev", "test"):
        (tmp_path / split).mkdir()
        (tmp_path / split / "a.json").write_text("{}")
    with pytest.raises(ValueError, match="several folders"):
        read_files(GOLD, tmp_path)


SPERT = {
    "tokens": ["Io", "orbits", "木星\u2028"],
    "entities": [{"type": "moon", "start": 0, "end": 1}, {"type": "planet", "start": 2, "end": 3}],
    "relations": [{"type": "orbits", "head": 0, "tail": 1}],
}


@pytest.mark.parametrize(
    "example",
    [SPERT, LINE, [[0, 2, "A"]], [{"start": 0, "end": 2, "label": "A"}], ["B-A", "O", "O"]]
    + [{"tokens": ["a"], "ner_tags": ["B-A"]}, {"triples": [["a", "r", "b"]]}],
)
def test_json_of_any_shape_and_layout(metric, score, example):
    expected = metric.compute(predictions=[example], references=[example])
    for text in (lines(example), json.dumps([example], indent=1), json.dumps({"1": example})):
        assert score(text, text) == expected


def test_ambiguous_json_names_the_flag(score):
    triples, record = lines([["a", "r", "b"]]), lines({"a": {"b": 1}, "c": {"b": 2}})
    assert "Choose the format jsonl" in score(triples, triples)
    assert score(triples, triples, flags=["--format", "jsonl"])["relation_tp"] == 1
    assert "one record or records by id" in score(record, record, flags=["--records"])
    for format, path in (("json", "b"), ("jsonl", "a.b")):
        assert f"field_f1/{path}" in score(
            record, record, flags=["--records", "--per-label", "--format", format]
        )


def test_a_record_s_own_id_pairs_only_when_all_fit(score):
    gold = lines({"id": 1, "a": "x"}, {"id": 2, "a": "y"})
    assert (
        score(gold, lines({"id": 2, "a": "y"}, {"id": 1, "a": "x"}), flags=["--records"])[
            "field_f1"
        ]
        == 1
    )
    assert score(gold, lines({"id": 1, "a": "x"}, {"id": 7, "a": "y"}), flags=["--records"])[
        "field_f1"
    ] == pytest.approx(2 / 3)


CONLL = (
    "-DOCSTART- -X- O O\n\n# sent_id = 1\n[ ( O O\n# SYM O B-X\n#tag NN B-NP I-X\n\n"
    "# newpar\n東京\u3000 NN B-NP B-Y\n"
)


def test_conll_with_comments_and_a_hash_as_token(score):
    scores = score(CONLL, CONLL.replace("I-X", "O"))
    assert (scores["entity_tp"], scores["entity_fp"], scores["overall_accuracy"]) == (1, 1, 0.75)
    assert score("[ O\na B-X\n", "O\nB-X\n")["entity_tp"] == 1
    assert score("word\ttag\na\tB-X\n", "word\ttag\na\tO\n")["overall_accuracy"] == 0


def test_a_token_that_reads_like_a_label_is_a_token(score):
    numbered = "1 the O\n2 person B-person\n3 I O\n4 met O\n"
    assert score(numbered, numbered)["entity_tp"] == 1
    assert "Give a predictions file" in score(numbered)
    assert score("a NOUN\n", "a NOUN\n", flags=["--format", "conll"])["entity_tp"] == 1


def test_conlleval_s_single_file(score):
    both = "a NN B-X B-X\nb NN B-X O\n"
    assert (
        score(both)["entity_strict_recall"]
        == score("a B-X B-X\nb B-X O\n")["entity_strict_recall"]
        == 0.5
    )
    assert "Give a predictions file" in score(CONLL)
    assert "Choose the format conll" in score(both, both)
    assert score(both, both, flags=["--format", "conlleval"])["entity_strict_recall"] == 0.5


DYGIE = {
    "doc_key": "d",
    "sentences": [["a", "b"], ["c", "d", "e"]],
    "ner": [[[0, 0, "A"]], [[2, 3, "A"], [4, 4, "B"]]],
    "relations": [[], [[2, 3, 4, 4, "r"]]],
    "predicted_ner": [[[1, 1, "A", 3.0, 0.4]], [[2, 3, "A", 7.0, 0.9], [4, 4, "A", 7.0, 0.9]]],
    "predicted_relations": [[], [[2, 3, 4, 4, "r", 5.0, 0.8]]],
}


def test_dygie_in_one_file_or_two(score):
    scores = score(lines(DYGIE))
    assert (scores["entity_tp"], scores["entity_partial_f1"]) == (1, pytest.approx(2 / 3))
    assert (scores["relation_f1"], scores["relation_boundary_f1"]) == (0, 1)
    gold = {key: value for key, value in DYGIE.items() if not key.startswith("predicted")}
    assert score(lines(gold), lines(DYGIE)) == scores
    assert score(lines(DYGIE), flags=["--threshold", "0.5"])["entity_fp"] == 1
    assert "only one side" in score(lines(gold))
    entities_only = gold | {"predicted_ner": gold["ner"]}
    assert score(lines(entities_only))["relation_tp"] == 0
    assert "outside its sentence" in score(lines(DYGIE | {"ner": [[], [[0, 1, "A"]]]}))


def inclusive(example):
    return example | {"entities": [e | {"end": e["end"] - 1} for e in example["entities"]]}


TWO = lines(LINE, LINE | {"id": 2})


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (TWO, lines(LINE, LINE), "predicted.txt, line 2: .*the id '1' is repeated from line 1"),
        (TWO, '{"1": {},\n"1": {}}', "predicted.txt, line 2: .*the id '1' is repeated"),
        (
            TWO,
            '{"1": {},\n"2": {"entity": {"T1": {}, "T1": {}}}}',
            "line 2: the key 'T1' stands twice",
        ),
        (TWO, lines(LINE | {"id": 9}), "predicted.txt, line 1: The sides share no id"),
        (
            TWO,
            lines(LINE, LINE | {"id": 9}),
            "predicted.txt, line 2: .*references lacks, such as '9'",
        ),
        (TWO, lines(LINE | {"id": 2}, {"entities": []}), "line 2: .*has no id"),
        (
            lines({"id": 1, "text": "ab"}),
            lines(LINE),
            "gold.txt, line 1: the gold has no annotations",
        ),
        ("a O\n", "a O\n", "no annotations"),
        (TWO, TWO[:-20], "predicted.txt, line 2: this is not valid JSON.*cut off"),
        (TWO, TWO.replace("]}\n", "]\n", 1), "predicted.txt, line 1: this is not valid JSON"),
        (TWO, " \n", "predicted.txt, line 1: the file is empty"),
        (TWO, f"```json\n{TWO}```", "line 1: .*code fence"),
        (TWO, "[]", "holds no examples"),
        (TWO, TWO.encode("utf-16"), "Save it as UTF-8"),
        (TWO, "[" * 100_000, "nested too deeply"),
        (TWO, b"PK\x03\x04 cut", "archive cannot be read"),
        (TWO, "Dear all,\nthe results.\n", "neither JSON nor CoNLL"),
        (
            TWO,
            lines(inclusive(LINE)),
            "predicted.txt, line 1: .*ends are inclusive: 'ab'",
        ),
        (lines(inclusive(LINE)), lines(LINE), "gold.txt, line 1: .*ends are inclusive"),
        (
            TWO,
            "\n" + lines({"id": 2, "entities": [[3, 1, "A"]]}),
            "predicted.txt, line 2: .*id '2'.*exclusive",
        ),
        (
            "a B-X\nb O\n\nc O\n",
            "a B-X\nb O\n",
            "predicted.txt, line 1: predictions has length 1 but",
        ),
        ("a B-X\nb O\nc O\n", "a B-X\nb O\nc", "predicted.txt, line 3: .*cut off"),
        (
            "a O\n\nb B-X\nc O\n",
            "a O\n\nb B-X\n",
            "predicted.txt, line 3: .*1 tags but the reference has 2",
        ),
        ("a B-X\nb O\n", "a B-X\nb 0\n", "predicted.txt, line 1: .*'0' may mean no entity"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_messages_give_file_line_and_cause(score, gold, predicted, message):
    assert re.search(message, score(gold, predicted))


def test_a_missing_prediction_counts_as_empty(cli, tmp_path):
    gold = DATA / "triples" / "gold.jsonl"
    (tmp_path / "some.jsonl").write_text(lines(*json_lines(gold)[:3]))
    _, output, errors = cli("score", gold, tmp_path / "some.jsonl", "--json")
    assert json.loads(output)["relation_recall"] == 0.5
    assert errors == "warning: 3 of 6 references have no prediction. They count as empty.\n"
