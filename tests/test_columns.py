"""The tag column of a CoNLL file is found by its content, or asked for."""

import json
import random

import pytest
from support import counts
from symlink_metric.frontend import read_files

WORDS = ["Bank", "of", "Oslo", "hired", "Ann"]
GOLD = ["B-ORG", "I-ORG", "I-ORG", "O", "B-PER"]
PREDICTED = ["B-ORG", "I-ORG", "I-ORG", "O", "B-LOC"]
INNER = ["O", "O", "B-LOC", "O", "O"]
CHUNKS = ["B-NP", "B-PP", "B-NP", "B-VP", "B-NP"]
OTHERS = [list("12345"), ["NNP", "IN", "NNP", "VBD", "NNP"], ["kim"] * 5, ["0.9"] * 5, ["-"] * 5]


def table(*columns, header="", separator="\t"):
    return header + "".join(separator.join(row) + "\n" for row in zip(*columns))


@pytest.mark.parametrize("seed", range(20))
def test_the_tags_are_found_wherever_they_stand(score, seed):
    rng = random.Random(seed)
    texts = []
    for tags in (GOLD, PREDICTED):
        columns = [WORDS, *rng.sample(OTHERS, rng.randrange(4))]
        if seed % 3 == 0:
            columns.append(CHUNKS)
        columns.insert(rng.randrange(len(columns) + 1), tags)
        texts.append(table(*columns, separator=rng.choice(["\t", " ", "  ", "\t\t"])))
    assert counts(score(*texts)) == (1, 1, 1)
    assert counts(score(*texts, flags=["--format", "conll"])) == (1, 1, 1)


def test_only_tabs_separate_in_a_tab_separated_file(score):
    gold = "Mira\tB-Given name\n \tO\nvan Lund\tB-Family name\nsat\tO\n"
    assert counts(score(gold, gold.replace("Family", "Given"))) == (1, 1, 1)
    gaps = "a\t\tB-X\t-\nb\tNN\tO\tnote\n"
    assert counts(score(gaps, gaps, flags=["--column", "3"])) == (1, 0, 0)


def test_a_token_may_have_spaces_but_a_line_no_second_tag(score):
    assert counts(score(*["in O\nNew York B-LOC\n. O\n"] * 2)) == (1, 0, 0)
    assert "line 2: the line has 3" in score(*["in O\nYork B-ORG B-LOC\n. O\n"] * 2)


def test_nested_columns_are_shown_chosen_or_joined(score):
    gold, predicted = (
        table(WORDS, tags, INNER, header="word\touter\tinner\n") for tags in (GOLD, PREDICTED)
    )
    message = score(gold, predicted)
    assert "column 2 (outer: I-ORG" in message and "--column 2" in message
    for choice, expected in (("2", (1, 1, 1)), ("inner", (1, 0, 0)), ("2,3", (2, 1, 1))):
        assert counts(score(gold, predicted, flags=["--column", choice])) == expected
    flags = ["--column", "2", "3", "--prediction-column", "outer"]
    assert counts(score(gold, predicted, flags=flags)) == (1, 1, 2)
    layers = ["--column", "2", "3"]
    renamed = [*layers, "--label-map", "PER=LOC,LOC=PER", "--inclusive-ends", "references"]
    assert counts(score(gold, predicted, flags=renamed)) == (2, 1, 1)
    assert "has 4 tokens" in score(gold, predicted.replace("hired\tO\tO\n", ""), flags=layers)
    assert "no column '7'" in score(gold, predicted, flags=["--column", "7"])


def test_a_copy_of_the_gold_is_never_taken_for_predictions(score):
    gold = table(WORDS, GOLD)
    for both in (table(WORDS, GOLD, PREDICTED), table(WORDS, PREDICTED, GOLD)):
        assert counts(score(gold, both)) == (1, 1, 1)
    both = table(WORDS, GOLD, PREDICTED)
    assert "--prediction-column" in score(gold, both, flags=["--column", "2"])
    assert counts(score(both, flags=["--column", "2"])) == (1, 1, 1)
    assert "--prediction-column" in score(gold, flags=["--column", "2"])


def test_both_sides_in_one_file(score):
    nothing = ["O"] * 5
    assert counts(score(table(WORDS, CHUNKS, GOLD, nothing, OTHERS[3]))) == (0, 0, 2)
    headed = table(WORDS, nothing, GOLD, header="word\tpredicted\tgold\n")
    assert counts(score(headed)) == (0, 0, 2)
    flags = ["--reference-field", "gold", "--prediction-field", "predicted"]
    assert counts(score(headed, flags=flags)) == (0, 0, 2)
    assert "--prediction-column" in score(table(WORDS, GOLD, INNER, PREDICTED))
    assert "predictions file" in score(table(WORDS, CHUNKS, GOLD))
    assert counts(score("Ann I-PER I-PER\n-X- O I-PER\nBo I-PER I-PER\n")) == (2, 0, 0)


@pytest.mark.parametrize("flags", [["--format", "conll"], ["--column", "2"]])
@pytest.mark.parametrize("column", [WORDS, *OTHERS[:1], *OTHERS[2:]])
def test_words_numbers_and_names_are_never_tags(score, flags, column):
    assert "column 2" in (message := score(*[table(WORDS, column)] * 2, flags=flags))
    assert "holds no tags" in message


def test_class_ids_with_their_names(score):
    flags = ["--format", "conll", "--label-names", "O,B-X"]
    assert counts(score("a 1\nb 0\n", "a 1\nb 1\n", flags=flags)) == (1, 1, 0)


def test_a_damaged_tag_does_not_hand_the_score_to_the_chunks(score):
    damaged = table(WORDS, CHUNKS, [*GOLD[:3], "0", "B-PER"])
    assert "'0' may mean no entity" in score(damaged, damaged)


def test_a_sentence_s_tags_on_one_line(score):
    assert counts(score("B-PER I-PER O B-LOC\nO\n", "B-PER O O B-LOC\nO\n")) == (1, 1, 1)
    square = "B-A I-A\nB-A O\n"
    assert "--column" in score(square, square)
    assert counts(score(square, square, flags=["--format", "tags"])) == (2, 0, 0)


def test_long_files_keep_their_sentences_and_line_numbers(tmp_path, score):
    text = "# id\n" + (table(WORDS, GOLD) + "\n") * 10_000
    (tmp_path / "long").write_text(text)
    found = read_files(tmp_path / "long", tmp_path / "long", column=2)["references"]
    assert found == [{"tokens": WORDS, "tags": GOLD}] * 10_000
    assert "line 60002: 'x' is not a tag" in score(text, text + "a\tx\n")


def test_encodings(score):
    text = "José B-PER\n"
    for encoding in ("latin-1", "utf-16"):
        content = text.encode(encoding)
        assert "--encoding" in score(content, content)
        assert counts(score(content, content, flags=["--encoding", encoding])) == (1, 0, 0)
    assert "'klingon' is no encoding" in score(text, text, flags=["--encoding", "klingon"])


def test_a_scheme_applies_to_layers_and_is_not_called_idle(cli, tmp_path):
    (gold := tmp_path / "gold").write_text("Ann\tB-PER\tO\nRome\tB-LOC\tB-ORG\n")
    (run := tmp_path / "run").write_text("Ann\tI-PER\tO\nRome\tB-LOC\tB-ORG\n")
    _, output, errors = cli("score", gold, run, "--json", "--column", "2", "3", "--scheme", "IOB2")
    assert counts(json.loads(output)) == (2, 0, 1)
    assert "no effect" not in errors
