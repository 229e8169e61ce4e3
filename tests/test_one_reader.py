"""Inputs whose score once depended on the way in, on their order or on their neighbours."""

import dataclasses
import datetime
import json

import pandas as pd
import pytest

TEXT = "Ann flew to Rome"
ONE, TWO = [(0, 3, "PER")], [(0, 3, "PER"), (12, 16, "LOC")]


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def f1(metric, predictions, references, key="entity_strict_f1", **options):
    return metric.compute(predictions=predictions, references=references, **options)[key]


@pytest.mark.parametrize("key", ["id", "doc_id", "custom_id", "filename", "file_name"])
def test_a_record_s_id_pairs_and_earns_nothing(records, key):
    gold = [{key: "a", "v": 1}, {key: "b", "v": 2}]
    predicted = [{key: "b", "v": 2}, {key: "a", "v": 9}]
    assert f1(records, predicted, gold, "field_f1") == 0.5
    assert f1(records, predicted[::-1], gold, "field_f1", keys={"id": None}) == 0.75


def test_a_sheet_against_raw_answers_under_another_id(score):
    answers = [
        {"id": key, "response": json.dumps({"total": n})} for key, n in (("d2", 7), ("d1", 4))
    ]
    flags = ["--records", "--prediction-field", "response"]
    assert score("doc_id,total\nd1,5\nd2,7\n", lines(answers), flags=flags)["field_f1"] == 0.5


def test_a_named_id(score):
    sides = "ref,vendor\nx,Acme\ny,Bolt\n", "ref,vendor\ny,Bolt\nx,Cole\n"
    assert score(*sides, flags=["--records", "--keys", "id=ref"])["field_f1"] == 0.5


def test_ids_compare_as_text(metric):
    assert f1(metric, {1: ONE, 2: TWO}, {"2": TWO, "1": ONE}) == 1
    with pytest.raises(ValueError, match="share no id"):
        f1(metric, {1: ONE}, {"001": ONE})


def test_empty_rows_keep_their_places(score):
    predicted = lines([{"a": 1, "b": 2}, {"a": 9}, {"a": 3, "b": 4}])
    assert score("a,b\n1,2\n,\n3,4\n", predicted, flags=["--records"])["field_precision"] == 0.8
    assert score("r\ns\n", "r\n\n", flags=["--labels"])["relation_recall"] == 0.5


def test_labels_after_an_id_and_a_comma(score):
    gold, predicted = "s0,no_relation\ns1,per:age\n", "s0,no_relation\ns1,no_relation\n"
    assert "header id,label" in score(gold, predicted, flags=["--labels"])
    headed = (f"id,label\n{side}" for side in (gold, predicted))
    assert score(*headed, flags=["--labels"])["relation_f1"] == 0


def test_an_empty_row_does_not_decide_for_the_others(score):
    rows = [
        {"sentence": ["It", "rained"], "ner": []},
        {"sentence": ["left", "and", "right", "arm"], "ner": [{"index": [0, 3], "type": "X"}]},
    ]
    predicted = [{"tokens": row["sentence"], "entities": []} for row in rows]
    predicted[1]["entities"] = [{"spans": [[0, 1], [3, 4]], "label": "X"}]
    assert score(lines(rows), lines(predicted))["entity_strict_f1"] == 1


def test_the_order_of_a_table_s_rows_changes_nothing(score):
    gold = lines({"id": n, "text": TEXT, "entities": ONE} for n in range(500))
    table = pd.DataFrame({"id": range(500), "out": [""] * 210 + [json.dumps(ONE)] * 290})
    for rows in (table, table[::-1]):
        scores = score(gold, rows.to_csv(index=False), flags=["--prediction-field", "out"])
        assert (scores["entity_tp"], scores["entity_fp"]) == (290, 0)


def test_a_bare_triple_does_not_hide_its_neighbour_s_wrong_labels(metric):
    def linked(first, second):
        entities = [{"text": "a", "label": first}, {"text": "b", "label": second}]
        return {"entities": entities, "relations": [{"head": 0, "tail": 1, "label": "r"}]}

    predicted = linked("LOC", "LOC")
    predicted["relations"].append(("x", "s", "y"))
    assert f1(metric, [predicted], [linked("PER", "ORG")], "relation_tp") == 0


@dataclasses.dataclass
class Span:
    start: int
    end: int
    entity_type: str


@pytest.mark.parametrize("item", [Span(0, 3, "PER"), (0, 3, "PER", "Ann"), (0, 3, "PER", 0.9)])
def test_what_people_hold(metric, item):
    assert f1(metric, [[item]], [json.dumps([{"start": 0, "end": 3, "label": "PER"}])]) == 1


def test_a_date_is_its_iso_text(records):
    predicted = [{"due": datetime.date(2026, 4, 3)}]
    assert f1(records, predicted, [{"due": "2026-04-03"}], "field_f1") == 1


def test_paths(metric):
    row = {"a.b": ONE, "a": {"b": TWO, "runs": [{"out": TWO[1:]}]}}
    assert f1(metric, [row], [ONE], prediction_keys={"entities": "a.b"}) == 1
    assert f1(metric, [row], [TWO[1:]], prediction_field="a.runs.0.out") == 1
    assert (
        f1(metric, {"data": {"rows": [ONE]}}, [ONE], prediction_keys={"examples": "data.rows"}) == 1
    )
    with pytest.raises(ValueError, match="'fuond'"):
        f1(metric, [{"found": ONE}], [ONE], prediction_keys={"entities": "fuond"})


def test_rebel_repeats_a_head(metric):
    output = "<s><triplet> Io <subj> Jupiter <obj> orbits <subj> Galileo <obj> found by</s>"
    gold = [("Io", "orbits", "Jupiter"), ("Io", "found by", "Galileo")]
    assert f1(metric, [output], [gold], "relation_f1") == 1


def test_conll_u_skips_ranges_of_words(score):
    def sentence(*rows):
        return "# text\n" + "".join(
            f"{n}\t{word}\t" + "_\t" * 7 + f"{misc}\n" for n, word, misc in rows
        )

    gold = sentence(
        ("1-2", "im", "_"),
        (1, "in", "name=O"),
        (2, "dem", "name=O"),
        (3, "Harz", "SpaceAfter=No|name=B-LOC"),
    )
    assert score(gold, '["O", "O", "B-LOC"]\n')["entity_strict_f1"] == 1


def test_a_large_file_is_read_line_by_line(score):
    rows = [{"id": n, "text": "x" * 100_000, "entities": [[n, n + 1, "A"]]} for n in range(120)]
    assert score(lines(rows), lines(rows[:0:-1]))["entity_tp"] == 119
    rows[7]["entities"] = [[1, 1, "A"]]
    assert "gold.txt, line 8" in score(lines(rows), lines(rows[8:]))


@pytest.mark.parametrize("named_id", ["File", "Line"])
def test_offsets_that_count_anew_are_refused_under_any_keys(score, named_id):
    rows = "{},{},b,e,label\nd,0,0,3,PER\nd,1,1,3,PER\ne,0,0,2,PER\n"
    keys = "entity.start=b,entity.end=e"
    table = rows.format("File", "Line")
    assert "count anew" in score(table, table, flags=["--keys", f"{keys},id={named_id}"])
    cured = rows.format("doc_id", "sentence_id")
    assert score(cured, cured, flags=["--keys", keys])["entity_tp"] == 3


def test_named_keys_leave_tuples_as_they_are(metric):
    entities = [{"span": [0, 3], "type": "P"}, {"span": [8, 10], "type": "P"}]
    gold = {"entities": entities, "relations": [{"s": [0, 3], "o": [8, 10], "predicate": "met"}]}
    keys = {
        "entity.start": "span.0",
        "entity.end": "span.1",
        "relation.head": "s",
        "relation.tail": "o",
    }
    assert f1(metric, [gold], [gold], "relation_tp", keys=keys) == 1


def test_an_argument_s_unread_span_is_pointed_out(metric):
    def met(span):
        return [
            {
                "relations": [
                    {
                        "subject": "a",
                        "object": "b",
                        "predicate": "r",
                        "subj_span": [0, 1],
                        "obj_span": span,
                    }
                ]
            }
        ]

    with pytest.warns(UserWarning, match="_span' is not compared"):
        assert f1(metric, met([2, 3]), met([4, 5]), "relation_tp") == 1
    keys = {"relation.head": "subj_span", "relation.tail": "obj_span"}
    assert f1(metric, met([2, 3]), met([4, 5]), "relation_tp", keys=keys) == 0


def test_a_predicted_field_in_another_order_by_chance_stops_no_run(metric):
    for intents in ("cba", "abc", "abc"):
        ours, theirs = ([{"intent": i, "entities": ONE} for i in own] for own in (intents, "abc"))
        metric.add_batch(predictions=ours, references=theirs)
    assert metric.compute()["entity_tp"] == 9
