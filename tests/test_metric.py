"""The metric as an `evaluate` module: options, state, combining and several processes."""

import copy
import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import evaluate
import pytest
from support import ROOT, crowded_pair, document, python

HALF = {"predictions": [[(0, 1, "A"), (2, 3, "B")]], "references": [[(0, 1, "A"), (2, 4, "B")]]}


def test_options_from_load_hold_until_compute_overrides_them(load):
    metric = load(percent=True, ignore_labels=["B"])
    assert metric.compute(**HALF, ignore_labels=[])["entity_strict_f1"] == 50
    assert metric.compute(**HALF)["entity_strict_f1"] == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treshold": 1}, "Unknown option 'treshold'.*symmetric, ignore_labels, threshold"),
        ({"mode": "strict"}, "scheme= alone"),
        ({"schema": {}}, '"records"'),
        ({"threshold": "0.5"}, "finite number"),
        ({"threshold": float("nan")}, "finite number"),
        ({"symmetric": True}, "list of labels"),
        ({"percent": "no"}, "True or False"),
        ({"scheme": "BIO"}, "'IOB2'"),
        ({"normalize": "lower"}, "function"),
    ],
)
def test_a_bad_option_loses_nothing(load, metric, options, message):
    metric.add_batch(**HALF)
    with pytest.raises(ValueError, match=message):
        metric.compute(**HALF, **options)
    assert metric.compute()["entity_tp"] == 1
    with pytest.raises(ValueError, match=message):
        type(metric)(**options)


def test_load_refuses_unknown_names(load):
    with pytest.raises(ValueError, match="Unknown option"):
        load(treshold=1)
    with pytest.raises(ValueError, match="Unknown configuration"):
        load("record")


def test_compute_takes_stored_and_given_examples_and_starts_afresh(metric):
    metric.add_batch(**HALF)
    assert len(metric) == 1
    assert metric.compute(**HALF)["entity_tp"] == 2
    with pytest.raises(ValueError, match="Nothing to score"):
        metric.compute()


def test_added_examples_are_copied_and_keep_their_scores(metric):
    example = document([(0, 1, "A", 0.9), (2, 3, "A", 0.1)])
    metric.add(prediction=example, reference=[(0, 1, "A")])
    example["entities"].clear()
    assert metric.compute(threshold=0.5)["entity_strict_f1"] == 1


def test_combine_and_save(load, tmp_path):
    both = evaluate.combine({"all": load(percent=True), "a": load(ignore_labels="B")})
    both.add(prediction=HALF["predictions"][0], reference=HALF["references"][0])
    both.add_batch(**HALF)
    scores = both.compute()
    assert (scores["all_entity_strict_f1"], scores["a_entity_strict_f1"]) == (50, 1)
    assert scores["a_entity_tp"] == 2
    saved = json.loads(evaluate.save(tmp_path / "scores.json", **scores).read_text())
    assert saved.items() >= scores.items()


def test_the_declared_features_can_be_scored(metric):
    example = document([(0, 1, "A", 0.5), (2, 3, "A", 0.5)], [(0, 1, "r", 0.5)])
    batch = metric.features[0].encode_batch({"predictions": [example], "references": [example]})
    assert metric.compute(**batch)["relation_f1"] == 1


def test_a_metric_can_be_copied_and_its_adapter_pickled(metric):
    metric.add_batch(**HALF)
    assert copy.deepcopy(metric).compute() == metric.compute()
    adapter = pickle.loads(pickle.dumps(metric.for_trainer(["O", "B-A"])))
    assert adapter(([[1, 0]], [[1, 1]]))["entity_tp"] == 1


def test_threads_share_a_metric_and_leave_no_files(tmp_path, metric):
    shared = type(metric)(cache_dir=str(tmp_path))
    pairs = [crowded_pair(random.Random(seed), 40) for seed in range(16)]

    def score(pair):
        return shared.compute(predictions=pair[0], references=pair[1])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, pairs)) == list(map(score, pairs))
        list(pool.map(lambda p: shared.add_batch(predictions=p[0], references=p[1]), pairs))
    assert shared.compute()["entity_tp"] == sum(score(pair)["entity_tp"] for pair in pairs)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


WORKER = """
import json, sys, evaluate
script, rank = sys.argv[1], int(sys.argv[2])
results = []
for config, options, shards in json.load(open("rounds.json")):
    metric = evaluate.load(script, config, num_process=3, process_id=rank, cache_dir="cache")
    for repeat in range(2):
        for prediction, reference in shards[rank]:
            metric.add(prediction=prediction, reference=reference)
        results.append(metric.compute(**options))
print(json.dumps(results))
"""


def test_three_processes_give_the_single_process_result(load, tmp_path):
    documents = list(zip(*crowded_pair(random.Random(7), 30)))
    tags = [([1, 0, 2], [1, -100, 0]), ([0], [0]), ([1, 2], [1, 2])]
    triples = [([("a", "r", "b")], [("a", "r", "b"), ("a", "s", "b")])]
    options = {"per_label": True}
    rounds = [
        (None, options, [documents[:3], documents[3:], []]),
        (None, options, [[], [([], [])], documents]),
        (None, {"label_names": ["O", "B-A", "I-A"]}, [tags[1:2], tags[:1], tags[2:]]),
        (None, options, [[([], [])], triples, []]),
        ("records", options, [[], [("{", {"a": 1})], [({"a": 1, "b": 2}, {"b": 2})]]),
    ]
    (tmp_path / "rounds.json").write_text(json.dumps(rounds))

    def work(rank):
        script = ROOT / "symlink_metric.py"
        return json.loads(python("-c", WORKER, script, rank, cwd=tmp_path))

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(work, range(3))
    expected = []
    for config, options, shards in rounds:
        predictions, references = zip(*(pair for shard in shards for pair in shard))
        expected += [
            load(config).compute(predictions=predictions, references=references, **options)
        ] * 2
    assert first == expected
    assert others == [[None] * len(expected)] * 2
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
