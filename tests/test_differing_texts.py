"""Offsets that index another form of the text than the gold's: spacing, sentences, word pieces."""

import random

import pytest
from support import counts

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TEXT = "Ann Lee flew to New York. Bob met Eve in Rome."
SPANS = [(0, 2, "PER"), (4, 6, "LOC"), (7, 8, "PER"), (9, 10, "PER"), (11, 12, "LOC")]


def spaced(words, spans, generator):
    """A document whose words stand apart by any spacing, or by none."""
    text, bounds = "", []
    for word in words:
        text += generator.choice(["", " ", " ", "\r\n"])
        bounds.append((len(text), len(text) + len(word)))
        text += word
    entities = [(bounds[start][0], bounds[end - 1][1], label) for start, end, label in spans]
    return {"text": text, "entities": entities}


def test_spacing_changes_no_score(metric):
    generator, words = random.Random(3), ["1", "22", "é3", ".", "44"]

    def spans():
        return [(*sorted(generator.sample(range(6), 2)), generator.choice("AB")) for _ in range(3)]

    sides = {name: [spans() for _ in range(200)] for name in ("predictions", "references")}
    in_texts = {name: [spaced(words, own, generator) for own in sides[name]] for name in sides}
    assert metric.compute(**in_texts) == metric.compute(**sides)


def test_another_text_gets_a_warning(metric):
    gold = {"d": {"text": "Ann ran", "entities": [(0, 3, "A")]}}
    with pytest.warns(UserWarning, match="id 'd'.*another text"):
        titled = {"d": {"text": "News: Ann ran", "entities": [(6, 9, "A")]}}
        metric.compute(predictions=titled, references=gold)
    cut = {"d": {"text": "Ann", "entities": [(0, 3, "A")]}}
    assert counts(metric.compute(predictions=cut, references=gold)) == (1, 0, 0)


@pytest.fixture(scope="module")
def nlp():
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def entities_in(doc):
    from spacy.tokens import Span

    return [Span(doc, *span) for span in SPANS]


def test_a_doc_made_of_words_and_the_sentences_of_a_doc(metric, nlp):
    from spacy.tokens import Doc

    doc, grouped = nlp(TEXT), nlp(TEXT)
    of_words = Doc(nlp.vocab, words=[token.text for token in doc])
    doc.ents, of_words.ents = entities_in(doc), entities_in(of_words)
    grouped.spans["sc"] = entities_in(grouped)
    sentences = list(doc.sents)
    for predictions, references in (
        ([doc], [of_words]),
        ([grouped.spans], [doc]),
        ([sentence.ents for sentence in sentences], sentences),
        (list(grouped.sents), sentences),
    ):
        assert counts(metric.compute(predictions=predictions, references=references)) == (5, 0, 0)


def test_tokens_that_spacy_marks_as_not_annotated(metric, nlp):
    from spacy.training import Example

    example = Example.from_dict(nlp(TEXT), {"entities": ["B-PER", "L-PER", *"-" * 11]})
    with pytest.warns(UserWarning, match="1 reference.*not annotated"):
        metric.compute(predictions=[example], references=[example])


def test_word_pieces_against_words(load):
    metric = load("coreference")
    gold = {"doc_key": "a", "sentences": [["Ann", "saw", "her"]], "clusters": [[[0, 0], [2, 2]]]}
    pieces = {"sentences": [["[CLS]", "An", "##n", "saw", "her"]], "subtoken_map": [0, 0, 0, 1, 2]}
    predicted = gold | pieces | {"clusters": [[[1, 2], [4, 4]]]}
    with pytest.raises(ValueError, match="word pieces.*subtoken_map"):
        metric.compute(predictions=[predicted], references=[gold])
    assert metric.compute(predictions=[predicted], references=[predicted])["conll_f1"] == 1
