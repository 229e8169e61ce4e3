"""P-values, their correction and their stars, on systems whose answers can be worked out by hand.

If one system finds d entities that the other misses, each in an example of its own, only 2 of the
2**d ways to swap their outputs give so large a difference in recall.
"""

import json
import re

import pandas as pd
import pytest

ENTITY = [(0, 1, "A")]


def finding(found, examples):
    return [ENTITY] * found + [[]] * (examples - found)


@pytest.fixture
def compare(cli, tmp_path):
    """The command's output for systems a, b and so on, on 60 examples of one entity each."""

    def run(*systems, flags=()):
        files = dict(zip(["gold", *"abcdef"], [finding(60, 60), *systems]))
        for name, examples in files.items():
            (tmp_path / name).write_text("\n".join(json.dumps({"entities": e}) for e in examples))
        return cli("compare", *(tmp_path / name for name in files), *flags)[1]

    return run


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


def test_few_swaps_are_all_tried_however_few_the_resamples(metric):
    assert p_values(metric, [6], 6, resamples=1) == [2 / 2**6]
    assert p_values(metric, [14], 400) == [2 / 2**14]


def test_more_resamples_make_a_larger_test_exact(metric):
    assert p_values(metric, [15], 15, resamples=2**14) == [2 / 2**15]
    assert p_values(metric, [15], 15, resamples=9) == [1 / 10]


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
        (60, 4000, "<0.001*"),  # rounding would show 0.000
    ],
)
def test_a_star_marks_p_below_five_percent(compare, found, resamples, shown):
    output = compare(finding(0, 60), finding(found, 60), flags=["--resamples", resamples])
    assert re.search(r"Entities, strict F1 .* (\S+) *\n", output)[1] == shown


def test_a_p_value_just_below_the_level_is_not_rounded_up_to_it(compare):
    # Five tests that no draw of 100 reaches give 5/101, which is 0.0495.
    output = compare(finding(0, 60), *[finding(60, 60)] * 5, flags=["--resamples", 100])
    assert "unlikely to be chance (p < 0.05)." in output and "<0.05*" in output
    assert "0.050" not in output


@pytest.mark.parametrize(
    ("found", "flags", "size", "chance"),
    [
        ([0, 6], [], "b is 18.18 points better than a, 18.18 against 0.00", "unlikely to be"),
        ([60, 30], [], "b is 33.33 points worse than a, 66.67 against 100.00", "unlikely to be"),
        ([0, 5], [], "b is 15.38 points better than a", "sample is too small"),
        ([0, 6, 6], [], "b is 18.18 points better than a", "sample is too small"),  # by Holm
        ([0, 6, 60], [], "b is 18.18 points better than a", "unlikely to be"),
        ([0, 60], ["--resamples", 19], "b is 100.00 points better", "too few resamples"),
        ([30, 30], [], "b and a both score 66.67", "no difference"),
    ],
)
def test_the_first_line_gives_the_answer(compare, found, flags, size, chance):
    line = compare(*(finding(count, 60) for count in found), flags=flags).splitlines()[0]
    assert line.startswith(f"Entities, strict F1: {size}") and chance in line


def test_a_small_lead_on_many_examples_could_be_chance(compare):
    output = compare(finding(4, 60), finding(6, 60)[::-1])
    assert output.splitlines()[0].endswith("That could be chance (p = 0.754).")  # 772 of 1,024


def test_differences_that_leave_the_primary_score_alone_are_no_evidence(compare):
    near, far = [(0, 3, "A")], [(5, 6, "A")]
    output = compare([near] * 60, [ENTITY] * 2 + [far] * 58)
    assert "b is 3.33 points better" in output and "sample is too small" in output
    # The system that is behind leads by far on a side score, which gets no star.
    assert re.search(r"Entities, type F1 .* -96\.67 +<0\.001 *\n", output)
    assert not re.search(r"\d\*", output)


def test_the_page_opens_with_the_answer_and_json_has_none(compare, tmp_path):
    flags = ["--json", "--html", tmp_path / "page.html"]
    rows = json.loads(compare(finding(0, 60), finding(6, 60), flags=flags))
    assert list(rows[0]) == ["system", "score", "value", "low", "high", "difference", "p_value"]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.index("b is 18.18 points better than a") < page.index("<table")


def test_documents_that_only_some_systems_have_are_paired_by_id(metric):
    def table(*ids):
        return pd.DataFrame({"id": ids, "start": 0, "end": 1, "label": "A"})

    def by_id(*ids):
        return {key: ENTITY if key in ids else [] for key in "gxyzuvw"}

    found = {"a": "gxyzuv", "b": "gvuz", "c": "gwxyzu"}
    tables = {name: table(*ids) for name, ids in found.items()}
    spelt_out = {name: by_id(*ids) for name, ids in found.items()}
    pd.testing.assert_frame_equal(
        metric.compare(predictions=tables, references=table("g")),
        metric.compare(predictions=spelt_out, references=by_id("g")),
    )


def test_examples_that_differ_by_one_false_entity_are_swapped_too(metric):
    systems = {"exact": [ENTITY] * 6, "noisy": [[*ENTITY, (5, 6, "A")]] * 6}
    table = metric.compare(predictions=systems, references=systems["exact"])
    p_value = table[table.system == "noisy"].set_index("score").p_value
    assert (p_value["entity_strict_precision"], p_value["entity_strict_recall"]) == (2 / 64, 1)


@pytest.mark.filterwarnings("ignore:.*(share 2 id|left out)")
def test_a_system_cannot_win_by_leaving_examples_unanswered(metric):
    def task(answer):
        return {"text": "a b", "spans": [{"start": 0, "end": 1, "label": "A"}], "answer": answer}

    gold = {1: task("accept"), 2: task("accept")}
    systems = {"all": gold, "some": gold | {2: task("ignore")}}
    with pytest.raises(ValueError, match="different examples"):
        metric.compare(predictions=systems, references=gold, only_shared=True)
