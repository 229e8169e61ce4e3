"""What each rule of `fields=` takes for right, and what it refuses to guess."""

import json
import sys

import pytest
from support import ROOT, json_lines, python

POINT, COMMA = ({"as": "number", "decimal_separator": mark} for mark in ".,")
DAY_FIRST, MONTH_FIRST = ({"as": "date", "day_first": first} for first in (True, False))
WHOLE = {"as": "number", "decimal_separator": "none"}
CENT = {"as": "number", "tolerance": 0.01}
TENTH = {"as": "number", "relative_tolerance": 0.1}
ALIKE = {"as": "text", "similarity": 0.8}

RIGHT = [
    *(("number", text, 1250) for text in ("$1,250.00", "1.250,00 €", "$1,250", "1 250", "1'250")),
    *(("number", text, 1250) for text in ("USD 1250", "1250,-", "+1250", "1.25e3", "Rp. 1250")),
    *(("number", text, -5) for text in ("-5", "−5", "-$5", "$-5", "5-", "(5)", "($5.00)")),
    ("number", "1,25,000", 125000),
    ("number", "0.125", 0.125),
    ("number", "$.50", 0.5),
    ("number", "-0", 0),
    ("number", "1,250", 1250),
    ("number", 12000, "12,000"),
    ("number", "60.000", "60.000"),
    ("number", "19 %", "19%"),
    *(("number", text, "$5.00") for text in ("5 USD", "5 usd", "CAD 5", 5, "US$5")),
    ("number", "€5", 5),
    ("number", "5 CNY", "¥5"),
    (CENT, "3.004", 3),
    *((WHOLE, text, "60.000") for text in ("60,000", "Rp 60.000,00", 60000)),
    (WHOLE, "2.50", 2.5),
    ("date", "on receipt", "On receipt"),
    *((DAY_FIRST, "1926-04-03", text) for text in ("03/04/26", "3 Apr '26", "April 3rd, 26")),
    (MONTH_FIRST, "04/03/26 10:30", "2026-04-03"),
    (lambda predicted, gold: False, "same", "same"),
    (POINT, "1,250", 1250),
    (POINT, "1.250", 1.25),
    (COMMA, "1.250", 1250),
    (COMMA, "1,250", 1.25),
    (CENT, 1.01, 1),
    (TENTH, -110, -100),
    *(("date", text, "2026-04-03") for text in ("April 3rd, 2026", "3 Apr 2026", "2026/4/3")),
    ("date", "2026-04-03T23:00:00-08:00", 20260403),
    ("date", "13/04/2026", "04/13/2026"),
    ("date", "04/04/2026", "2026-04-04"),
    (DAY_FIRST, "03/04/2026", "2026-04-03"),
    (DAY_FIRST, "April 3, 2026", "20260403"),
    (MONTH_FIRST, "03/04/2026 10:30", "2026-03-04"),
    ("text", " STRASSE  ( L )", "Straße (l)"),
    ("text", 12, "12"),
    (ALIKE, "Hallo", "hello"),
    (lambda predicted, gold: predicted is True and gold == "yes", True, "yes"),
]
WRONG = [
    *(("number", text, 12) for text in ("12 of 15", "12%", "12k", "12 M", "12 kg", "12-15", "-12")),
    *(("number", text, 12) for text in ("not 12", "<12", "(12", "--12", "1 2", "1,2", "12 or so")),
    ("number", "1,250", 1.25),
    ("number", "1.250", 1250),
    ("number", 7, "1.250"),
    ("number", "19", "19%"),
    *(("number", text, "$5") for text in ("€5", "5 EUR", "5 euro", "5 ₽")),
    *(("number", text, 5) for text in ("5 km", "5 kgs", "5 cup", "5 ft")),
    ("number", "5 CAD", "US$5"),
    (DAY_FIRST, "03/04/25", "2026-04-03"),
    (DAY_FIRST, "1926-04-03", "03/04/2026"),
    ("number", True, 1),
    ("number", "free", 0),
    ("number", 10**30 + 1, 10**30),
    (POINT, "12,50", 1250),
    (CENT, 1.011, 1),
    (CENT, "NaN", 1),
    (TENTH, 100, 90),
    *(("date", "03/04/2026", gold) for gold in ("2026-04-03", "2026-03-04")),
    *(("date", text, "2000-01-01") for text in ("1 January", "January 2000", "2000", "1/1/00", "")),
    ("date", "3 April 2026 or 4 April 2026", "2026-04-03"),
    (DAY_FIRST, "04/13/2026", "2026-04-13"),
    (DAY_FIRST, "2026-03-04", "3 April 2026"),
    ("text", "Tee", "Tea"),
    (ALIKE, "Hall", "hell"),
    (lambda predicted, gold: predicted.lower() == gold.lower(), 5, "five"),
]


def accuracy(records, rule, predicted, gold):
    sides = {"predictions": [{"a": predicted}], "references": [{"a": gold}]}
    return records.compute(**sides, fields={"a": rule})["field_accuracy"]


@pytest.mark.filterwarnings("ignore:Their rules cannot read")
def test_what_is_right(records):
    assert [case for case in RIGHT if accuracy(records, *case) != 1] == []


def test_what_is_wrong(records):
    with pytest.warns(UserWarning) as caught:
        assert [case for case in WRONG if accuracy(records, *case) != 0] == []
    assert any("predicted '03/04/2026' in a has two readings" in str(w.message) for w in caught)


@pytest.mark.parametrize("rule", ["number", CENT, "date", "text", ALIKE])
def test_no_prediction_raises(records, rule):
    pieces = ["", "1", "-", ".", ",", " ", "e9", "٣", "²", "\0", "(", ":", "T", "May", "9" * 30]
    texts = [a + b + c for a in pieces for b in pieces for c in pieces]
    values = [*texts, "1," * 500_000, 1e308, 10**400, True]
    assert accuracy(records, rule, values[-1], 20260403) == 0
    scores = records.compute(
        predictions=[{"a": values}], references=[{"a": [20260403]}], fields={"*": rule}
    )
    assert scores["field_recall"] == 0


@pytest.mark.parametrize(
    ("rule", "gold", "reason"),
    [
        ("date", "03/04/2026", "day_first"),
        (lambda predicted, gold: gold.lower(), 5, "fails on the gold value 5"),
    ],
)
def test_gold_that_a_rule_cannot_read_is_an_error(records, rule, gold, reason):
    ours, theirs = ([{}, {"items": [{"a": value}]}] for value in (0, gold))
    with pytest.raises(ValueError, match=rf"references, example 1: .*items\[\]\.a.*{reason}"):
        records.compute(predictions=ours, references=theirs, fields={"items[].a": rule})


@pytest.mark.parametrize(
    "rule", ["amount", {"tolerance": 1}, CENT | {"tolerance": -1}, ALIKE | {"day_first": True}]
)
def test_a_bad_rule_is_refused(records, rule):
    with pytest.raises(ValueError, match=r"fields\['a'\]"):
        accuracy(records, rule, 1, 1)


def test_a_missing_library_is_named(records, monkeypatch):
    monkeypatch.setitem(sys.modules, "price_parser", None)
    assert accuracy(records, "text", 1, 1) == 1
    with pytest.raises(ImportError, match="pip install price-parser"):
        accuracy(records, "number", 1, 1)


def test_the_most_specific_path_holds_and_an_idle_one_is_warned_of(records):
    predicted = {"meta": {"by": ["x"], "n": "1"}, "metal": "TIN", "rows": [{"n": "2.0"}]}
    gold = {"meta": {"at": 3, "n": 1}, "metal": "tin", "rows": [{"n": 2}]}
    rules = {"*": "text", "meta": "ignore", "meta.n": "number", "*].n": "number", "rows.n": "date"}
    with pytest.warns(UserWarning, match=r"\['rows.n'\] matched no field"):
        scores = records.compute(
            predictions=[predicted], references=[gold], fields=rules, per_label=True
        )
    assert scores["document_accuracy"] == 1
    assert [key.partition("/")[2] for key in scores if "support" in key] == [
        *("meta.n", "metal", "rows[].n")
    ]


def test_the_signature_follows_the_rules_and_not_their_spelling(records):
    def signature(rules):
        sides = [{"a": 1, "b": 1}]
        return records.analyze(predictions=sides, references=sides, fields=rules).signature

    def within(gap):
        return lambda predicted, gold: abs(predicted - gold) < gap

    same = signature({"b": {"as": "text"}, "a": {"tolerance": 1.0, "as": "number"}})
    assert signature({"a": {"as": "number", "tolerance": 1}, "b": "text"}) == same
    rules = [CENT, TENTH, within(1), within(2), lambda p, g: p < 0.1, lambda p, g: p < 0.2]
    assert len({signature({"a": rule}) for rule in [*rules, within(1)]}) == len(rules)


def test_the_signature_of_a_function_is_the_same_in_every_process():
    program = (
        "from engine.scorer import Scorer\n"
        "rule = lambda p, g: any(word in {'a', 'b', 'c', 'd'} for word in p)\n"
        "print(Scorer.of('records', {'fields': {'a': rule}}).signature)"
    )
    first, second = (python("-c", program, cwd=ROOT, PYTHONHASHSEED=seed) for seed in (1, 2))
    assert first == second and "|fields:" in first


def test_the_command_line_takes_a_file_of_rules(score, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps({"total": "number"}))
    flags = ("--records", "--fields", tmp_path / "rules.json")
    assert score('{"total": 5}\n' * 2, '{"total": "$5"}\n' * 2, flags=flags)["field_f1"] == 1


def test_real_receipts(records, corpora):
    pairs = json_lines(corpora / "cord_qwen" / "pairs.jsonl")
    scores = records.compute(
        predictions=[pair["pred"] for pair in pairs], references=[pair["gold"] for pair in pairs]
    )
    assert round(100 * scores["field_f1"], 2) == 76.69
    assert (scores["row_precision"], scores["row_recall"]) == (245 / 449, 245 / 417)
