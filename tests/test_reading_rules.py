"""The four rules of reading, each on seeded random input."""

import random
import re
import warnings

import datasets
import pandas as pd
import pyarrow as pa
import pytest
from brute_force import score_documents
from support import crowded_pair, document
from test_inputs import SHAPES, as_tuple, by_columns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WORDS = ["Ann", "flew", "to", "Rome", "with", "Bo", "Lindqvist", "yesterday", "a", "née"]


def outcome(call):
    try:
        return call()
    except ValueError:
        return "refused"


def sentence(generator):
    """Tokens, their text with uneven spacing, and where each token stands in it."""
    tokens = generator.choices(WORDS, k=generator.randint(3, 7))
    text, bounds = "", []
    for token in tokens:
        text += generator.choice(["", " ", " ", "  "])
        bounds.append((len(text), len(text) + len(token)))
        text += token
    return tokens, text, bounds


def tagging(generator, size):
    """Tags, and the spans of tokens that they stand for."""
    tags, spans = [], []
    while len(tags) < size:
        length, label = min(generator.randint(1, 2), size - len(tags)), generator.choice("ABO")
        spans += [(len(tags), len(tags) + length, label)] * (label != "O")
        tags += ["O"] * length if label == "O" else [f"B-{label}", f"I-{label}"][:length]
    return tags, spans


def any_example(generator):
    """An example of any shape, which may well not go with its neighbours."""
    located = crowded_pair(generator, 1)[0][0]
    spans = list(map(as_tuple, located["entities"]))
    triples = [tuple(generator.choices("ab", k=3)) for _ in range(generator.randint(1, 2))]
    keyed = {"R1": {"arg0": "a", "arg1": "b", "label": "r"}}
    by_offsets = [
        *(shape(located) for shape in SHAPES.values()),
        *(spans, {"spans": located["entities"]}, by_columns(located)["entities"], [], {}),
        *({"entities": spans, "pred": []}, ("some text", {"entities": spans})),
    ]
    by_text = [
        *(triples, [(None, None, "b"), *triples], [("a",), *triples], {"relation": keyed}, []),
        [
            {"subject": s, generator.choice(["predicate", "rel"]): p, "object": o}
            for s, p, o in triples
        ],
        [{"head": s, "label": p, "tail": o} for s, p, o in triples],
        *(
            {"A": ["a", "b"]},
            [{"text": "a", "label": "A"}],
            {"subject": ["a"], "rel": ["a"], "obj": ["b"]},
        ),
    ]
    return by_offsets, by_text


def test_rule_1_an_example_reads_the_same_alone_and_together(metric):
    generator, scored = random.Random(20), 0
    for _ in range(250):
        family = generator.randrange(2)
        sides = [
            [
                generator.choice(any_example(generator)[family ^ (generator.random() < 0.03)])
                for _ in range(3)
            ]
            for _ in range(2)
        ]
        together = outcome(lambda s=sides: metric.compute(predictions=s[0], references=s[1]))

        def one_by_one(sides=sides):
            for prediction, reference in zip(*sides):
                metric.add(prediction=prediction, reference=reference)
            return metric.compute()

        assert outcome(one_by_one) == together
        metric.reset()
        if together != "refused":
            scored += 1
            alone = [metric.compute(predictions=[p], references=[r]) for p, r in zip(*sides)]
            for key in [key for key in together if key[-3:] in ("_tp", "_fp", "_fn")]:
                assert sum(scores.get(key, 0) for scores in alone) == together[key]
    assert 80 < scored < 240


def test_rule_1_every_container_of_items_reads_the_same(metric):
    predictions, references = crowded_pair(random.Random(21), 40)
    lists = [[example["entities"] for example in side] for side in (predictions, references)]
    expected = metric.compute(predictions=lists[0], references=lists[1], threshold=0.5)
    rows = [[{"doc_id": n} | e for n, own in enumerate(side) for e in own] for side in lists]
    for wrap in (
        lambda r: pd.DataFrame(r).sample(frac=1, random_state=0),
        lambda r: pd.DataFrame(r).set_index("doc_id").rename(columns=str.upper),
        lambda r: pa.Table.from_pandas(pd.DataFrame(r)),
        lambda r: datasets.Dataset.from_pandas(pd.DataFrame(r)).with_format("numpy"),
    ):
        ours, theirs = map(wrap, rows)
        for gold in (theirs, dict(enumerate(lists[1])), pd.Series(lists[1])):
            assert metric.compute(predictions=ours, references=gold, threshold=0.5) == expected


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("match", [None, "text"])
def test_rule_1_a_dropped_item_has_no_effect(metric, in_place, match):
    generator = random.Random(22)
    options = {"threshold": 0.3, "ignore_labels": ["0", "none"], "label_map": {"1": None}}
    predictions, references = crowded_pair(generator, 150)
    for example in predictions + references:
        example["text"] = "abcdefgh"
        example["entities"] = [e | {"score": 0.9} for e in example["entities"]]
        for relation in example["relations"] if in_place else ():
            relation["head"] = as_tuple(example["entities"][relation["head"]])[:2]
    expected = metric.compute(
        predictions=predictions, references=references, match=match, **options
    )
    for example in predictions:
        for entity in generator.sample(example["entities"], len(example["entities"]) // 2):
            dropped = generator.choice(
                [{"label": "0", "score": 1}, {"label": "1"}, {"label": "+", "score": 0.1}]
            )
            example["entities"].append(entity | dropped)
        example["entities"].append({"text": "elsewhere", "label": "0"})
        example["relations"].append({"subject": "a", "predicate": "none", "object": "b"})
        example["relations"].append({"subject": "a", "predicate": "r", "object": "b", "score": 0.1})
    assert (
        metric.compute(predictions=predictions, references=references, match=match, **options)
        == expected
    )


def test_rule_3_offsets_are_read_in_their_unit_or_the_option_is_named(metric):
    generator, refused = random.Random(24), 0
    for _ in range(150):
        unit, shown_by = (
            generator.choice(["characters", "tokens"]),
            generator.choice(["", "words", "text"]),
        )
        predictions, references, truth = [], [], ([], [])
        for _ in range(12):
            tokens, text, bounds = sentence(generator)
            (_, ours), (tags, theirs) = (
                tagging(generator, len(tokens)),
                tagging(generator, len(tokens)),
            )
            placed = [
                [(bounds[s][0], bounds[e - 1][1], label) for s, e, label in side]
                for side in (ours, theirs)
            ]
            if unit == "characters" and shown_by == "words":  # some cut a token
                placed[0] = [
                    (s, e - (e - s > 3 and generator.random() < 0.3), k) for s, e, k in placed[0]
                ]
            entities = document(placed[0] if unit == "characters" else ours)["entities"]
            for entity, (start, end, _) in zip(entities, placed[0]) if shown_by == "words" else ():
                entity["text"] = text[start:end]
            predictions.append(
                {"text": text, "entities": entities} if shown_by == "text" else entities
            )
            references.append({"text": text, "tokens": tokens, "tags": tags})
            for side, spans in zip(truth, placed):
                side.append(document(spans))
        data = {"predictions": predictions, "references": references}
        try:
            scores = metric.compute(**data)
        except ValueError as error:
            refused += 1
            assert "prediction_offsets" in str(error) and shown_by != "words"
            scores = metric.compute(**data, prediction_offsets=unit)
        expected = {k: v for k, v in score_documents(*truth).items() if k.startswith("entity")}
        assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert 0 < refused < 75


def test_rule_4_one_slip_is_a_wrong_answer_and_a_whole_side_s_is_an_error(metric):
    generator = random.Random(25)
    for _ in range(30):
        references = []
        for number in range(8):
            text = f"{generator.choice(WORDS)}s met in place {number}"
            entity = {"start": 0, "end": text.index(" "), "label": "A", "text": text.split()[0]}
            references.append({"text": text, "entities": [entity]})
        short = [
            r | {"entities": [e | {"end": e["end"] - 1} for e in r["entities"]]} for r in references
        ]
        slip = generator.randrange(8)
        predictions = [short[n] if n == slip else r for n, r in enumerate(references)]
        assert metric.compute(predictions=predictions, references=references)["entity_tp"] == 7
        with pytest.raises(ValueError, match='inclusive_ends="predictions"'):
            metric.compute(predictions=short, references=references)
        for sides, cure in (((short, references), "predictions"), ((short, short), "both")):
            assert (
                metric.compute(predictions=sides[0], references=sides[1], inclusive_ends=cure)[
                    "entity_tp"
                ]
                == 8
            )
        with pytest.raises(ValueError, match="ends are exclusive"):
            metric.compute(predictions=references, references=references, inclusive_ends="both")
        rotated = references[slip % 7 + 1 :] + references[: slip % 7 + 1]
        assert metric.compute(predictions=rotated, references=references)["entity_tp"] == 8

        gold = [[(word, "r", "x")] for word in generator.sample(WORDS, 8)]
        broken = generator.choice(
            [("a",), ("a", "r", "b", "c"), None, {"subject": "a"}, ("a", None, "b"), 7]
        )
        spoiled = [[*triples, broken] if n == slip else triples for n, triples in enumerate(gold)]
        scores = metric.compute(predictions=spoiled, references=gold)
        assert (scores["relation_tp"], scores["relation_fp"]) == (8, 1)
        with pytest.raises(ValueError, match=f"references, example {slip}, relation 1"):
            metric.compute(predictions=gold, references=spoiled)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore_labels": ["a"]}, "ignore_labels names 'a'"),
        ({"symmetric": ["s"]}, "symmetric names 's'"),
        ({"label_map": {"x": "A"}}, "label_map names 'x'"),
        ({"threshold": 0.5}, "threshold had no effect"),
        ({"scheme": "IOB2"}, "scheme had no effect"),
        ({"label_map": {"A": "B"}, "ignore_labels": ["B"], "symmetric": ["r"]}, None),
    ],
)
def test_an_option_without_effect_gets_a_notice_that_reports_show(metric, options, message):
    examples = [document([(0, 1, "A"), (1, 2, "C")], [(0, 1, "r")])]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        analysis = metric.analyze(predictions=examples, references=examples, **options)
    assert [str(warning.message) for warning in caught] == analysis.notices
    assert len(analysis.notices) == bool(message)
    if message:
        assert message in analysis.notices[0]
        assert re.search(message.replace("'", "&#x27;"), analysis.to_html())
