"""The command's exit code as a check on scores."""

import json

import pytest


@pytest.fixture
def check(cli, tmp_path):
    """Score records of which the given number in 100 are right."""

    def run(right, *flags):
        for name, count in (("gold", 100), ("predicted", right)):
            lines = [json.dumps({"a=b": n < count}) for n in range(100)]
            (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
        files = (tmp_path / "gold.jsonl", tmp_path / "predicted.jsonl")
        return cli("score", *files, "--records", *flags)

    return run


@pytest.mark.parametrize("output", [[], ["--json"]])
@pytest.mark.parametrize("right", [7, 29, 57, 100])  # 0.57 * 100 is less than 57
def test_equal_passes_and_lower_fails(check, right, output):
    for value, scale in ((right / 100, []), (right, ["--percent"])):
        flags = [*output, *scale, "--fail-under", f"field_f1={value}"]
        assert check(right, *flags)[0] == 0
        code, printed, errors = check(right - 1, *flags)
        assert code == 1 and printed and "field_f1 is" in errors


def test_each_minimum_is_checked(check):
    keys = ["field_f1=0.9", "json_validity=1", "field_support/a=b=100", "field_recall/a=b=0.81"]
    code, _, errors = check(80, "--per-label", *(f"--fail-under={key}" for key in keys))
    assert code == 1 and errors.count("under") == 2
    assert "field_f1 is 0.8, which is under 0.9" in errors and "field_recall/a=b" in errors


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["f1=0.5"], "not among the scores: json_validity"),
        (["field_f1=80"], "--percent"),
        (["field_f1=101", "--percent"], "never be met"),
    ],
)
def test_a_check_that_cannot_be_made_is_an_error(check, flags, cause):
    code, printed, errors = check(80, "--fail-under", "field_f1=1", "--fail-under", *flags)
    assert (code, printed) == (2, "") and cause in " ".join(errors.split())


@pytest.mark.parametrize("typed", ["field_f1", "0.5", "field_f1=nan", "field_f1=-1", "a=80%"])
def test_a_malformed_check_is_refused(check, typed):
    with pytest.raises(SystemExit, match="2"):
        check(80, "--fail-under", typed)
