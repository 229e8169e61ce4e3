"""Links and coverage, against sets that are made by hand, and against official counts."""

import json
import random

import pytest
from symlink_metric.frontend import read_files

LINKS = ["Q1", "Q2", ["Q2", "Q1"], ["Q1", "Q2", "Q1"], None, "", "NIL", 7]


def counts(scores, *schemes):
    return [tuple(scores[f"{scheme}_{name}"] for name in ("tp", "fp", "fn")) for scheme in schemes]


def compared(ours, theirs):
    return len(ours & theirs), len(ours - theirs), len(theirs - ours)


def random_entities(generator, has_labels):
    entities = []
    for start in generator.choices(range(4), k=generator.randrange(5)):
        label = {"label": generator.choice("AB")} if has_labels else {}
        entities.append(
            {"start": start, "end": start + 2, "kb_id": generator.choice(LINKS), **label}
        )
    return entities


def link_keys(side):
    mentions = set()
    for n, example in enumerate(side):
        for entity in example:
            given = entity["kb_id"] if isinstance(entity["kb_id"], list) else [entity["kb_id"]]
            ids = frozenset(str(key) for key in given if key not in (None, "", "NIL"))
            mentions.add((n, entity["start"], ids, entity.get("label")))
    every = {mention[:3] for mention in mentions}
    concepts = {(n, key, label) for n, _, ids, label in mentions for key in ids}
    return {mention for mention in every if mention[2]}, every, concepts


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_links_agree_with_brute_force(metric, seed, has_labels):
    generator = random.Random(seed)
    predicted, gold = ([random_entities(generator, has_labels) for _ in range(40)] for _ in "pg")
    expected = list(map(compared, link_keys(predicted), link_keys(gold)))
    schemes = ("link", "link_or_nil", "concept")
    assert counts(metric.compute(predictions=predicted, references=gold), *schemes) == expected
    for prediction, reference in zip(predicted, gold):
        metric.add(prediction=json.dumps(prediction), reference={"entities": reference})
    assert counts(metric.compute(), *schemes) == expected


def test_the_kinds_of_a_link_s_error(metric):
    def linked(*links):
        return [{"start": n, "end": n + 1, "link": link} for n, link in enumerate(links)]

    errors = metric.analyze(
        predictions=[linked("Q1", "Q9", None)], references=[linked("Q1", "Q2", "Q3", "Q4")]
    ).errors
    assert errors.query("task == 'link'")["kind"].tolist() == [
        "wrong_id",
        "wrong_nil",
        "missed_mention",
    ]


def test_links_count_only_if_the_gold_has_them(metric):
    plain, linked = [(0, 1, "A")], [{"start": 0, "end": 1, "label": "A", "link": "Q1"}]
    analysis = metric.analyze(predictions=[linked], references=[plain])
    assert "link_f1" not in analysis.scores and analysis.errors.empty
    with pytest.warns(UserWarning, match="no prediction has one.*entity.link"):
        assert metric.compute(predictions=[plain], references=[linked])["link_fn"] == 1
    with pytest.raises(ValueError, match="references, example 0, entity 0: .* is no id"):
        metric.compute(predictions=[plain], references=[[linked[0] | {"link": {"url": 1}}]])


def test_brat_s_normalizations(score):
    sides = (f"T1\tCity 0 5\tParis\nN1\tReference T1 Wiki:{key}\tParis\n" for key in (1, 2))
    assert counts(score(*sides), "entity", "link") == [(1, 0, 0), (0, 1, 1)]


def test_a_broken_line_of_pubtator(score):
    whole = "1|t|Flu\n1|a|It spreads.\n1\t0\t3\tFlu\tDisease\tMESH:D1|-1\n"
    assert counts(score(whole, whole.replace("MESH:D1|-1", "D1\t0.9")), "link") == [(1, 0, 0)]
    assert "predicted.txt, line 3" in score(whole, whole[:-25])


def characters(example, text):
    """For each entity, the places inside it that are not whitespace."""
    pieces = {(tuple(map(tuple, e["spans"])), e["label"]) for e in example}
    return [{n for s, e in own for n in range(s, e) if not text[n].isspace()} for own, _ in pieces]


@pytest.mark.parametrize("seed", range(10))
def test_coverage_agrees_with_brute_force(load, seed):
    generator, metric = random.Random(seed), load(coverage=True, beta=2)

    def entities():
        ends = (
            sorted(generator.sample(range(13), generator.choice([2, 2, 4])))
            for _ in range(generator.randrange(4))
        )
        return [
            {
                "spans": list(zip(own[::2], own[1::2])),
                "label": generator.choice("AB"),
                "score": generator.choice([0.3, 0.6]),
            }
            for own in ends
        ]

    texts = ["".join(generator.choices("1😀 \n\u3000", [4, 1, 1, 1, 1], k=12)) for _ in range(30)]
    predicted, gold = ([entities() for _ in texts] for _ in "pg")
    references = [{"text": text, "entities": own} for text, own in zip(texts, gold)]
    analysis = metric.analyze(predictions=predicted, references=references)
    for threshold in (0.3, 0.6):
        totals, covered, leaks = [], [], []
        for ours, theirs, text in zip(predicted, gold, texts):
            hidden = set().union(*characters([e for e in ours if e["score"] >= threshold], text))
            secrets = characters(theirs, text)
            totals.append(compared(hidden, set().union(*secrets)))
            covered += [own <= hidden for own in secrets]
            leaks += [any(own - hidden for own in secrets)] * bool(secrets)
        for prediction, reference in zip(predicted, references):
            metric.add(prediction=prediction, reference=reference)
        scores = metric.compute(threshold=threshold)
        right, false, missed = map(sum, zip(*totals))
        assert counts(scores, "character") == [(right, false, missed)]
        assert scores["character_fbeta"] == pytest.approx(
            5 * right / (5 * right + 4 * missed + false)
        )
        assert scores["covered_recall"] == pytest.approx(sum(covered) / len(covered))
        assert scores["leak_rate"] == pytest.approx(sum(leaks) / len(leaks))
        swept = analysis.thresholds.set_index("threshold")["leak_rate"]
        assert swept[threshold] == pytest.approx(scores["leak_rate"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_coverage_of_tokens_and_of_a_huge_span(metric):
    gold = {"tokens": ["Ann", "Lee", "ran"], "tags": ["B-PER", "I-PER", "O"]}
    scores = metric.compute(
        predictions=[["B-NAME", "O", "B-NAME"]], references=[gold], coverage=True
    )
    assert counts(scores, "character") == [(3, 3, 3)]
    scores = metric.compute(
        predictions=[[(0, 10**15, "A")]], references=[[(5, 9, "B")]], coverage=True
    )
    assert (scores["character_fp"], scores["leak_rate"]) == (10**15 - 4, 0)


def test_coverage_needs_offsets_and_the_texts(metric):
    with pytest.raises(ValueError, match="needs offsets"):
        metric.compute(predictions=[[("a", "A")]], references=[[("a", "A")]], coverage=True)
    metric.add(prediction=[], reference=[(0, 1, "A")])
    with pytest.raises(ValueError, match="coverage.*evaluate.load"):
        metric.compute(coverage=True)


@pytest.mark.parametrize(
    ("config", "predicted", "gold", "key"),
    [
        ("records", {"a": 1}, {"a": 1, "b": 2}, "field"),
        ("coreference", [[(0, 1), (1, 2)]], [[(0, 1), (1, 2), (2, 3)]], "muc"),
        ("default", [(0, 1, "A")], [(0, 1, "A"), (1, 2, "A")], "entity_strict"),
    ],
)
def test_beta_in_every_task(load, config, predicted, gold, key):
    scores = load(config).compute(predictions=[predicted], references=[gold], beta=2, percent=True)
    assert scores[f"{key}_fbeta"] == pytest.approx(100 * 5 / 9)


def test_official_counts(metric, corpora):
    def scored(gold, run, **options):
        return metric.compute(**read_files(corpora / gold, corpora / run), **options)

    for run in ("dner", "cid"):
        scores = scored(
            "bc5cdr/gold.pubtator", f"bc5cdr/pred_{run}.pubtator", ignore_labels=["Chemical"]
        )
        assert counts(scores, "entity", "concept") == [(158, 43, 60), (72, 23, 31)]
    scores = scored("bc5cdr/gold.pubtator", "bc5cdr/pred_cid.pubtator")
    assert counts(scores, "entity", "concept", "relation") == [
        (432, 48, 85),
        (145, 28, 40),
        (48, 279, 22),
    ]
    scores = scored("linking/gold.jsonl", "linking/pred.jsonl")
    expected = [(214, 180, 78), (115, 120, 95), (148, 246, 144), (119, 98, 77)]
    assert counts(scores, "entity", "link", "link_or_nil", "concept") == expected
    renamed = {"STREET_ADDRESS": "LOCATION", "GPE": "LOCATION", "DOMAIN_NAME": "URL"}
    scores = scored(
        "presidio/gold.json", "presidio/pred.json", coverage=True, beta=2, label_map=renamed
    )
    assert counts(scores, "character", "entity") == [(2506, 413, 2414), (146, 213, 229)]
    assert scores["character_fbeta"] == pytest.approx(0.554449, abs=1e-6)
    assert (scores["covered_recall"], scores["leak_rate"]) == (183 / 375, 126 / 198)
