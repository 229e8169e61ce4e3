"""The Space's messages name its boxes, and never a Python argument or a flag."""

import pytest
from symlink_metric.frontend.space.boxes import Settings
from symlink_metric.frontend.space.sides import pasted
from symlink_metric.frontend.space.wording import in_page_words
from symlink_metric.frontend.space.workbench import run

SPAN = '{"text": "Ada ran", "entities": [[0, 3, "PER"]]}'


@pytest.mark.parametrize(
    ("gold", "predicted", "typed", "expected"),
    [
        ('{"total": 3}', '{"total": 3}', {}, "set “Task” to JSON records."),
        (SPAN, "", {}, "with “Reference field” and “Prediction field”."),
        (SPAN, SPAN, {"threshold": "high"}, "“Confidence threshold” must be a number"),
        (SPAN, SPAN, {"threshold": "nan"}, "“Confidence threshold” must be a finite"),
        (SPAN, SPAN, {"column": "2"}, "“Tag column” does not apply"),
        (SPAN, SPAN, {"reference_field": "threshold=1"}, "'threshold=1'"),
        (SPAN, '[[2, 2, "PER"]]', {}, "or set “Inclusive ends” to predictions."),
        ('["PER-B"]', '["PER-B"]', {}, "“Suffix tags” set to on."),
        ("{}", "{}", {"task": "records", "schema": "3"}, "“JSON Schema” must be a JSON Schema."),
        ("{}", "{}", {"task": "records", "fields": '{"a": 1}'}, "“Field rules”['a'] must be"),
        (SPAN, SPAN, {"seen_facts": "[1]"}, "“Seen facts”, item 0: cannot read 1."),
    ],
)
def test_real_errors(gold, predicted, typed, expected):
    texts = {"gold": gold, "predictions": predicted}
    with pytest.raises(ValueError) as raised:
        run({role: [pasted(role, text)] for role, text in texts.items() if text}, Settings(typed))
    assert expected in in_page_words(str(raised.value))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass label_map={'person': 'PER'}.", "Set “Renamed labels” to person=PER."),
        ("threshold had no effect.", "“Confidence threshold” had no effect."),
        ("Pass the scheme that the tags follow.", "Pass the scheme that the tags follow."),
        (
            'Or pass inclusive_ends="both" (--inclusive-ends both).',
            "Or set “Inclusive ends” to both.",
        ),
        ("the model's key 'label_names' isn't read", "the model's key 'label_names' isn't read"),
        (
            "threshold=0.5.json, line 2: use --column",
            "threshold=0.5.json, line 2: use “Tag column”",
        ),
    ],
)
def test_only_the_names_of_options_change(message, expected):
    assert in_page_words(message, ["threshold=0.5.json"]) == expected
