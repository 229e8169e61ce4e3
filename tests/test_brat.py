"""brat folders, archives and single files."""

import json
import shutil

import pytest
from support import counts

TEXT = "Ann met Bo\nin Rome\nand Cy"
ANN, BO, ROME = "T1\tPER 0 3\tAnn\n", "T2\tPER 8 10\tBo\n", "T3\tLOC 14 18\tRome\n"


@pytest.fixture
def run(cli, tmp_path):
    """Score two folders. Returns the scores, or None, and the messages."""

    def scored(gold, predicted, *flags):
        for side, files in (("gold", gold), ("run", predicted)):
            shutil.rmtree(tmp_path / side, ignore_errors=True)
            (tmp_path / side).mkdir()
            for name, content in files.items():
                (tmp_path / side / name).write_bytes(content.encode())
        _, output, errors = cli("score", tmp_path / "gold", tmp_path / "run", "--json", *flags)
        return json.loads(output or "null"), errors

    return scored


def test_folders_archives_and_single_files(run, cli, tmp_path):
    gold = {"a.ann": ANN + BO, "a.txt": TEXT, "b.ann": "", "b.txt": TEXT, "annotation.conf": "[x]"}
    scores, errors = run(gold, {"a.ann": ANN, "b.ann": ROME})
    assert (counts(scores), errors) == ((1, 1, 1), "")
    assert "relation_f1" not in scores
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "gold")
    assert json.loads(cli("score", archive, tmp_path / "run", "--json")[1]) == scores
    assert "Gold: brat: 2 documents, 2 entities" in cli("score", archive, archive)[1]
    (tmp_path / "mine.jsonl").write_text('{"entities": [{"text": "Bo", "label": "PER"}]}')
    (tmp_path / "gold" / "a.ann").write_text("T1\tPER 8 10\n")  # only the text beside it says Bo
    paths = (tmp_path / "gold" / "a.ann", tmp_path / "mine.jsonl")
    assert counts(json.loads(cli("score", *paths, "--json", "--match", "text")[1])) == (1, 0, 0)
    assert cli("score", tmp_path / "gold" / "a.ann", tmp_path / "run" / "b.ann")[0] == 0


def test_fragments_in_any_order(run):
    gold = {"a.ann": "T1\tPER 0 3;8 10\tAnn Bo\nT2\tX 0 3;14 18\tAnn Rome\n", "a.txt": TEXT}
    scores, _ = run(gold, {"a.ann": "T1\tPER 8 10;0 3\tBo Ann\nT2\tX 4 7\tmet\n"})
    assert (counts(scores), scores["entity_partial_f1"]) == ((1, 1, 1), 0.5)


@pytest.mark.parametrize("flags", [(), ("--label-map", "Same=Alias,Met=Saw")])
def test_only_equivalences_have_no_direction(run, flags):
    spans = ANN + BO + ROME
    gold = {"a.ann": f"{spans}*\tSame T1 T2 T3\nR1\tMet Arg1:T1 Arg2:T2\t\n"}
    predicted = "R1\tSame Arg1:T2 Arg2:T1\nR2\tMet Arg1:T2 Arg2:T1\nR3\tMet Arg2:T2 Arg1:T1\n"
    scores, _ = run(gold, {"a.ann": spans + predicted}, *flags)
    assert counts(scores, "relation") == (2, 1, 2)


def test_events_attributes_and_notes_are_accounted_for(run):
    spans = ANN + BO + "T3\tMeet 4 7\tmet\n"
    others = (
        "E1\tMeet:T3 Who:T1\nA1\tNegated E1\nN1\tRef T1 Wiki:1\tAnn\n#1\tAnnotatorNotes T1\tok\n"
    )
    gold = {"a.ann": f"{spans}{others}R1\tWith Arg1:E1 Arg2:T2\n"}
    scores, errors = run(gold, {"a.ann": f"{spans}R1\tWith Arg1:T3 Arg2:T2\n"})
    assert (counts(scores), counts(scores, "relation")) == ((3, 0, 0), (1, 0, 0))
    assert all(f"'{name}'" in errors for name in ("events", "attributes"))


def annotated(text, counted):
    spans = [(counted.index(word), word) for word in ("Ann", "Bo", "in", "Cy")]
    rows = [f"T{start}\tX {start} {start + len(word)}\t{word} \r\n" for start, word in spans]
    return {"a.ann": "".join(rows), "a.txt": text}


FORMS = [TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT]


@pytest.mark.parametrize("stored", FORMS)
@pytest.mark.parametrize("gold_counts", FORMS[:2])
@pytest.mark.parametrize("run_counts", FORMS[:2])
def test_the_spans_text_shows_which_line_ends_they_count(run, stored, gold_counts, run_counts):
    predicted = annotated(run_counts, run_counts)
    for files in (predicted, {"a.ann": predicted["a.ann"]}):
        assert counts(run(annotated(stored, gold_counts), files)[0]) == (4, 0, 0)


def test_a_byte_order_mark_or_utf16_on_one_side(run):
    for texts in (FORMS[1:], FORMS[:0:-1]):
        assert counts(run(*(annotated(text, text) for text in texts))[0]) == (4, 0, 0)
    text = f"😀 {TEXT}"
    assert counts(run(annotated(text, f".. {TEXT}"), annotated(text, text))[0]) == (4, 0, 0)


@pytest.mark.parametrize(
    ("line", "problem"),
    [("T2\tPER 8\tBo", "a.ann, line 2: "), ("R1\tMet Arg1:T1 Arg2:T9", "'T9' points at no entity")],
)
def test_a_broken_line_is_refused(run, line, problem):
    scores, errors = run({"a.ann": ANN + line}, {"a.ann": ANN})
    assert scores is None and "a.ann" in errors and problem in errors


def test_chemu_has_the_counts_of_brateval(cli, corpora):
    ner, events = (
        json.loads(cli("score", folder / "gold", folder / "system", "--json")[1])
        for folder in (corpora / "chemu" / "ner", corpora / "chemu" / "ee")
    )
    assert (ner["entity_tp"], counts(events, "relation")) == (761, (658, 0, 0))
    assert ner["entity_exact_recall"] * 770 == pytest.approx(762)
    assert ner["entity_type_recall"] * 770 == pytest.approx(766)


def test_equivalences_are_clusters(run):
    spans = ANN + BO + ROME
    chained = {"a.ann": f"{spans}*\tSame T1 T2\n*\tSame T2 T3\n"}
    scores, _ = run({"a.ann": f"{spans}*\tSame T1 T2 T3\n"}, chained, "--coreference")
    assert scores["muc_f1"] == scores["lea_f1"] == 1


def scored_folders(cli, tmp_path, gold, predicted):
    """Each side maps a document's name to its .ann."""
    for side, documents in (("g", gold), ("p", predicted)):
        (tmp_path / side).mkdir(exist_ok=True)
        (tmp_path / side / "LICENSE.txt").write_text("Free to use.")
        for name, annotations in documents.items():
            (tmp_path / side / f"{name}.ann").write_text(annotations)
            (tmp_path / side / f"{name}.txt").write_text("Ann flew to Rome.")
    return json.loads(cli("score", tmp_path / "g", tmp_path / "p", "--json")[1])


def test_a_document_may_be_named_like_a_licence(cli, tmp_path):
    gold = dict.fromkeys(["contract", "license_1", "LICENSE_2"], "T1\tPER 0 3\tAnn\n")
    assert scored_folders(cli, tmp_path, gold, gold)["entity_tp"] == 3


@pytest.mark.parametrize(("first", "second"), [("Source", "Target"), ("Who", "Where")])
def test_roles_give_a_relation_s_direction(cli, tmp_path, first, second):
    def side(arguments):
        return {"a": f"T1\tPER 0 3\tAnn\nT2\tLOC 12 16\tRome\nR1\tTo {arguments}\n"}

    gold = side(f"{first}:T1 {second}:T2")
    for arguments, right in ((f"{second}:T2 {first}:T1", 1), (f"{second}:T1 {first}:T2", 0)):
        assert scored_folders(cli, tmp_path, gold, side(arguments))["relation_tp"] == right


def test_a_long_equivalence_line_is_a_cluster_or_refused(run):
    def files(members):
        spans = "".join(f"T{n}\t{'AB'[n % 2]} {n} {n + 1}\tx\n" for n in range(5000))
        return {"a.ann": f"{spans}*\tSame {' '.join(f'T{n}' for n in members)}\n"}

    gold, predicted = files(range(5000)), files(range(2500))
    scores, errors = run(gold, predicted)
    assert scores is None and "line 5001" in errors and "--coreference" in errors
    assert run(gold, predicted, "--coreference")[0]["muc_recall"] == pytest.approx(2499 / 4999)
    scores, _ = run(gold, predicted, "--coreference", "--ignore-labels", "A")
    assert scores["muc_recall"] == pytest.approx(1249 / 2499)
