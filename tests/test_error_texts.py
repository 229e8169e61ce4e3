"""The words that the table of errors and the report's viewer show for each item."""

import re

from support import document


def viewer(metric, predicted, gold):
    """The part of the report that shows the one example."""
    page = metric.analyze(predictions=[predicted], references=[gold]).to_html()
    return re.search("<article.*</article>", page, re.DOTALL)[0]


def test_a_span_without_text_takes_the_other_side_s(metric):
    worded, bare = [{"start": 0, "end": 3, "label": "A", "text": "Ada"}], [(0, 3, "B")]
    errors = metric.analyze(predictions=[worded, bare], references=[bare, worded]).errors
    assert errors.gold_text.tolist() == errors.predicted_text.tolist() == ["Ada", "Ada"]


def test_the_viewer_shows_the_whole_text_with_each_side_s_marks(metric):
    gold = document([(0, 3, "A")]) | {"text": "Ada met Bob"}
    shown = viewer(metric, [(8, 11, "A")], gold)
    without_labels = re.sub('<span class="sl-label">.*?</span>', "", shown)
    assert re.findall('<p class="sl-text">(.*?)</p>', without_labels) == [
        '<mark class="sl-absent">Ada</mark> met Bob',
        'Ada met <mark class="sl-false">Bob</mark>',
    ]
    assert "<table" not in shown  # the marks say it all


def test_the_viewer_lists_entities_that_have_no_text_to_be_marked_in(metric):
    shown = viewer(metric, [(8, 11, "A")], [(0, 3, "A")])
    assert sorted(re.findall('class="sl-quote">(.*?)<', shown)) == ["[0:3]", "[8:11]"]


def test_the_viewer_counts_errors_and_lists_them_first(metric):
    right = [(0, 1, "A"), (2, 3, "A")]
    shown = viewer(metric, [*right, (4, 5, "A")], right)
    assert ">1 error<" in shown
    assert re.findall('class="sl-quote">(.*?)<', shown)[0] == "[4:5]"


def test_a_field_s_value_is_shown_in_its_own_script(records):
    errors = records.analyze(predictions=[{"city": "東京"}], references=[{"city": "Köln"}]).errors
    assert (errors.predicted_text[0], errors.gold_text[0]) == ('"東京"', '"Köln"')
