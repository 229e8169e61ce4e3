"""P-values, their correction and their stars, on systems whose answers can be worked out by hand.

If one system finds d entities that the other misses, each in an example of its own, only 2 of the
2**d ways to swap their outputs give so large a difference in recall.
"""

import json
import re

import pytest

ENTITY = [(0, 1, "A")]


def finding(found, examples):
    return [ENTITY] * found + [[]] * (examples - found)


def p_values(metric, found, examples, **settings):
    """The p-values of systems that find so many entities, against one that finds none."""
    systems = {f"system {n}": finding(count, examples) for n, count in enumerate([0, *found])}
    table = metric.compare(predictions=systems, references=[ENTITY] * examples, **settings)
    return table[table.score == "entity_strict_recall"].p_value.tolist()[1:]


@pytest.mark.parametrize("resamples", [1, 9, 999])
def test_a_sampled_p_value_counts_the_observed_outputs_as_a_draw(metric, resamples):
    # No draw will reach a difference that 2 of 2**60 swaps give, and yet p is not 0.
    assert p_values(metric, [60], 60, resamples=resamples) == [1 / (resamples + 1)]
    assert p_values(metric, [0], 60, resamples=resamples) == [1]


def test_a_p_value_is_exact_as_soon_as_the_resamples_cover_every_swap(metric):
    assert p_values(metric, [6], 6, resamples=64) == [2 / 64]
    (sampled,) = p_values(metric, [6], 6, resamples=62)
    assert sampled in [draws / 63 for draws in range(1, 64)]


@pytest.mark.parametrize(
    ("found", "corrected"),
    [
        ([6, 6, 6], [3 / 32] * 3),  # equal evidence, equal values: not 3/32, 2/32 and 1/32
        ([4, 6, 5, 5], [3 / 16, 4 / 32, 3 / 16, 3 / 16]),  # the first is raised from 1/8
        ([2, 2, 2], [1, 1, 1]),  # not 3/2
    ],
)
def test_holm_s_correction_keeps_the_order_of_the_evidence(metric, found, corrected):
    assert p_values(metric, found, 6) == corrected


@pytest.mark.parametrize(
    ("found", "resamples", "shown"),
    [
        (3, 1000, "0.250"),
        (5, 1000, "0.062"),
        (60, 19, "0.050"),
        (60, 20, "0.048*"),
        (6, 1000, "0.031*"),
        (60, 4000, "0.001*"),  # rounding would show 0.000
    ],
)
def test_a_star_marks_p_below_five_percent(cli, tmp_path, found, resamples, shown):
    files = {tmp_path / "gold.jsonl": 60, tmp_path / "a.jsonl": 0, tmp_path / "b.jsonl": found}
    for path, count in files.items():
        path.write_text("\n".join(json.dumps({"entities": e}) for e in finding(count, 60)))
    output = cli("compare", *files, "--resamples", resamples)[1]
    assert re.search(r"Entities, strict F1 .* (\S+) *\n", output)[1] == shown


def test_examples_that_differ_by_one_false_entity_are_swapped_too(metric):
    systems = {"exact": [ENTITY] * 6, "noisy": [[*ENTITY, (5, 6, "A")]] * 6}
    table = metric.compare(predictions=systems, references=systems["exact"])
    p_value = table[table.system == "noisy"].set_index("score").p_value
    assert (p_value["entity_strict_precision"], p_value["entity_strict_recall"]) == (2 / 64, 1)
