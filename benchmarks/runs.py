"""A batch file beside `json.loads`, and `changes` beside `analyze`."""

import json
import tempfile
from functools import partial
from pathlib import Path

import workloads
from symlink_metric.frontend import read_files
from timing import duration, header, load, row, seconds

SIZE = 100_000


def batch(folder: Path) -> None:
    """A real OpenAI batch over and over, under other ids."""
    text = (workloads.CORPORA / "field_files/openai_batch.jsonl").read_text("utf-8")
    real = list(map(json.loads, text.splitlines()))
    lines = [real[n % len(real)] | {"custom_id": str(n)} for n in range(SIZE)]

    def answer(line: dict) -> dict:
        return json.loads(line["response"]["body"]["choices"][0]["message"]["content"])

    gold, run = folder / "gold.jsonl", folder / "run.jsonl"
    gold.write_text("\n".join(json.dumps({"id": str(n)} | answer(lines[n])) for n in range(SIZE)))
    run.write_text("\n".join(map(json.dumps, reversed(lines))))

    def parsed() -> list[list[dict]]:
        ours, theirs = (list(map(json.loads, p.read_text().splitlines())) for p in (run, gold))
        return [list(map(answer, ours)), theirs]

    records, bare = load("records"), list(map(answer, lines))
    parsing = seconds(parsed, 2)
    scoring = seconds(partial(records.compute, predictions=bare, references=bare), 2)
    whole = seconds(lambda: records.compute(**read_files(gold, run, config="records")), 2)
    header(
        "Answers",
        "`json.loads`",
        "Scoring them parsed",
        "From the files",
        "Less scoring, against `json.loads`",
    )
    row(
        f"{SIZE:,}",
        *map(duration, (parsing, scoring, whole)),
        f"{(whole - scoring) / parsing:.1f}x",
    )


def changes() -> None:
    header("Input", "`analyze`", "With its `errors`", "`changes`", "Against `analyze`")
    for name, config, (before, gold) in (
        ("3,000 paragraphs", "default", workloads.copies(workloads.paragraphs(), 10)),
        ("1,000 receipts", "records", workloads.receipts()),
    ):
        metric = load(config)
        after = [gold[n] if n % 5 == 0 else own for n, own in enumerate(before)]
        analyze = partial(metric.analyze, predictions=before, references=gold)
        analysing, explaining = seconds(analyze), seconds(lambda analyze=analyze: analyze().errors)
        changing = seconds(partial(metric.changes, before=before, after=after, references=gold))
        row(name, *map(duration, (analysing, explaining, changing)), f"{changing / analysing:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        batch(Path(temporary))
    changes()
