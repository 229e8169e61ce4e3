"""Events, against sets of keys that are made by hand, and against TextEE's counts."""

import json
import random

import datasets
import pytest
from symlink_metric.frontend import read_files

WORDS = list("abcdef")
SCHEMES = ["trigger_identification", "trigger", "argument_identification", "argument"]
SCHEMES += ["attached_argument_identification", "attached_argument", "event"]


@pytest.fixture
def events(load):
    return load("events")


def counts(scores, schemes=SCHEMES):
    return [tuple(scores[f"{scheme}_{name}"] for name in ("tp", "fp", "fn")) for scheme in schemes]


def random_events(generator):
    """Each is (trigger, label, score, arguments), with few enough values that they often meet."""

    def arguments():
        return [
            (generator.randrange(2, 5), generator.choice("rs"))
            for _ in range(generator.randrange(4))
        ]

    return [
        (generator.randrange(2), generator.choice("AAB"), generator.choice([0.2, 0.8]), arguments())
        for _ in range(generator.randrange(4))
    ]


def brute_force(predicted, gold):
    def key_sets(side):
        whole = [
            (n, t, k, frozenset(own)) for n, example in enumerate(side) for t, k, _, own in example
        ]
        each = [(n, t, k, a, r) for n, t, k, own in whole for a, r in own]
        return [
            {(n, t) for n, t, _, _ in whole},
            {(n, t, k) for n, t, k, _ in whole},
            {(n, k, a) for n, _, k, a, _ in each},
            {(n, k, a, r) for n, _, k, a, r in each},
            {(n, t, k, a) for n, t, k, a, _ in each},
            set(each),
            set(whole),
        ]

    return [
        (len(p & g), len(p - g), len(g - p)) for p, g in zip(key_sets(predicted), key_sets(gold))
    ]


def placed(example):
    return {
        "events": [
            {
                "trigger": {"start": t, "end": t + 1},
                "label": k,
                "score": s,
                "arguments": [{"start": a, "end": a + 1, "role": r} for a, r in own],
            }
            for t, k, s, own in example
        ]
    }


def by_ids(example):
    entities = [{"id": word, "start": n, "end": n + 1} for n, word in enumerate(WORDS)]
    events = [
        {
            "trigger": (t, t + 1),
            "event_type": k,
            "arguments": [{"entity_id": WORDS[a], "role": r} for a, r in own],
        }
        for t, k, _, own in example
    ]
    return {"tokens": WORDS, "entity_mentions": entities, "event_mentions": events}


def dygie(example):
    return {
        "sentences": [WORDS],
        "events": [[[[t, k], *([a, a, r] for a, r in own)] for t, k, _, own in example]],
    }


def written(example):
    return json.dumps(
        [
            {"trigger": WORDS[t], "type": k, "arguments": [[WORDS[a], r] for a, r in own]}
            for t, k, _, own in example
        ]
    )


@pytest.mark.filterwarnings("ignore:The sides have no")
@pytest.mark.parametrize("seed", range(10))
def test_brute_force_agrees_in_every_shape(events, score, seed):
    generator = random.Random(seed)
    predicted, gold = ([random_events(generator) for _ in range(40)] for _ in "pg")
    expected = brute_force(predicted, gold)
    for ours, theirs, options in (
        (placed, placed, {}),
        (by_ids, dygie, {}),
        (dygie, by_ids, {}),
        (written, written, {}),
        (written, by_ids, {"match": "text"}),
    ):
        data = {"predictions": list(map(ours, predicted)), "references": list(map(theirs, gold))}
        assert counts(events.compute(**data, **options)) == expected
    data = {"predictions": list(map(placed, predicted)), "references": list(map(placed, gold))}
    for prediction, reference in zip(*data.values()):
        events.add(prediction=prediction, reference=reference)
    assert counts(events.compute()) == expected
    assert (
        counts(events.compute(**{k: datasets.Dataset.from_list(v) for k, v in data.items()}))
        == expected
    )
    assert (
        counts(
            score(
                *("\n".join(map(json.dumps, data[side])) for side in ("references", "predictions"))
            )
        )
        == expected
    )

    confident = [[event for event in example if event[2] > 0.5] for example in predicted]
    analysis = events.analyze(**data, threshold=0.5)
    assert counts(analysis.scores) == brute_force(confident, gold)
    swept = analysis.thresholds.query("task == 'argument' and threshold == 0.8")
    assert swept["f1"].tolist() == [pytest.approx(analysis.scores["argument_f1"])]
    wrong = analysis.errors.query("task == 'argument'")
    assert (wrong["predicted_label"].count(), wrong["gold_label"].count()) == counts(
        analysis.scores
    )[5][1:]

    kept = [
        [
            [(t, k, s, [a for a in own if a[1] != "s"]) for t, k, s, own in example if k != "B"]
            for example in side
        ]
        for side in (predicted, gold)
    ]
    assert counts(events.compute(**data, ignore_labels=["B", "s"])) == brute_force(*kept)


def test_the_kinds_of_error(events):
    gold = [(0, "A", 1, [(2, "r"), (3, "r")]), (1, "A", 1, []), (4, "A", 1, []), (5, "B", 1, [])]
    predicted = [(0, "A", 1, [(2, "s")]), (1, "A", 1, [(3, "r")]), (4, "B", 1, [])]
    analysis = events.analyze(
        predictions=[placed(predicted)], references=[placed(gold) | {"tokens": WORDS}]
    )
    assert set(zip(*(analysis.errors[name] for name in ("task", "kind", "gold_text")))) == {
        ("trigger", "wrong_event_label", "e"),
        ("trigger", "missed", "f"),
        ("argument", "wrong_role", "A a → c"),
        ("argument", "wrong_trigger", "A a → d"),
    }
    assert "“a” at 0" in analysis.to_html()
    changes = events.changes(
        before=[placed(predicted)], after=[placed(gold)], references=[placed(gold)]
    )
    assert changes["change"].tolist() == ["fixed"] * 4


def test_an_argument_that_names_no_entity(events):
    sound = by_ids([(0, "A", 1, [(2, "r")])])
    broken = json.loads(json.dumps(sound).replace('"entity_id": "c"', '"entity_id": "z"'))
    assert counts(
        events.compute(predictions=[broken], references=[sound]), ["trigger", "argument"]
    ) == [(1, 0, 0), (0, 1, 1)]
    with pytest.raises(
        ValueError, match="references, example 1, event 0, argument 0: 'z' names no entity"
    ):
        events.compute(predictions=[sound] * 2, references=[sound, broken])


def test_keys_of_one_s_own_and_a_copy_of_the_gold(events):
    gold = placed([(0, "A", 1, [(2, "r")])])
    own = {"found": [{"cue": [0, 1], "kind": "A", "slots": [{"at": [2, 3], "slot": "r"}]}]}
    keys = {
        "events": "found",
        "event.trigger": "cue",
        "event.label": "kind",
        "event.arguments": "slots",
    }
    keys |= {"argument.role": "slot", "argument.entity": "at"}
    with pytest.raises(ValueError, match="'found'"):
        events.compute(predictions=[own], references=[gold])
    assert (
        events.compute(predictions=[own], references=[gold], prediction_keys=keys)["event_f1"] == 1
    )
    beside = gold | {"output": "[]"}
    with pytest.raises(ValueError, match="prediction_field='output'"):
        events.compute(predictions=[beside], references=[gold])
    assert (
        events.compute(predictions=[beside], references=[gold], prediction_field="output")[
            "trigger_fn"
        ]
        == 1
    )


def test_the_reward(events):
    with_arguments, without = ([(0, "A", 1, own)] for own in ([(2, "r"), (3, "r")], []))
    completions = [written([(0, "A", 1, [(2, "r")])])] * 2 + ["[]", "", '[{"trigger": 1}, 7]']
    gold = [written(with_arguments), written(without), "[]", "[]", written(without)]
    assert events.reward()(completions, references=gold) == [2 / 3, 1, 1, 0, 0]


def test_brat_s_events(cli, tmp_path):
    spans = "T1\tBind 0 1\ta\nT2\tGene 2 3\tb\nT3\tGene 4 5\tc\nT4\tBlock 6 7\td\n"
    for side, themes in (("gold", "Theme:T2 Theme2:T3"), ("run", "Theme:T3 Theme2:T2")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "d.txt").write_text("a b c d")
        (tmp_path / side / "d.ann").write_text(
            f"{spans}E1\tBind:T1 {themes}\nE2\tBlock:T4 Theme:E1\n"
        )
    scores = json.loads(cli("score", tmp_path / "gold", tmp_path / "run", "--events", "--json")[1])
    assert counts(scores, ["event", "argument"]) == [(2, 0, 0), (3, 0, 0)]


PHEE = [
    (134, 40, 34),
    (119, 56, 49),
    (508, 157, 193),
    (510, 252, 335),
    (417, 262, 295),
    (418, 354, 439),
]
WIKIEVENTS = [(179, 0, 0), (179, 0, 0), (173, 77, 65), (155, 95, 83), (172, 84, 67), (154, 102, 85)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["phee/gold.jsonl", "phee/pred.jsonl"], PHEE),
        (["phee/dygie.jsonl"], PHEE),
        (["wikievents/gold.jsonl", "wikievents/pred.jsonl"], WIKIEVENTS),
    ],
)
def test_textee_s_counts(events, cli, corpora, names, expected):
    paths = [corpora / name for name in names]
    assert counts(events.compute(**read_files(*paths, config="events")))[:6] == expected
    assert counts(json.loads(cli("score", *paths, "--json")[1]))[:6] == expected
