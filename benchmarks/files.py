"""The command line beside seqscore, and each format beside the library that parses it."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
import pyarrow.parquet
import workloads
from symlink_metric.frontend import read_files
from timing import duration, header, load, row, seconds
from workloads import CORPORA

Parser = Callable[[Path], Any]
# A child's peak memory starts from its parent's, so a small process in between measures it.
PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(name: str, *arguments: Any, runs: int = 5) -> tuple[float, str]:
    """A command's time from start to end, and its peak memory."""
    program = os.path.join(os.path.dirname(sys.executable), name)
    whole = [program if os.path.exists(program) else name, *arguments]
    took = seconds(partial(subprocess.run, whole, check=True, capture_output=True), runs)
    peak = subprocess.run([sys.executable, "-c", PEAK, *whole], check=True, capture_output=True)
    return took, f"{int(peak.stdout) * 1024 / 1e6:,.0f} MB"


def conll_files(folder: Path, times: int) -> list[Path]:
    paths = []
    for name in ("emerging.test.annotated", "uh_ritual"):
        paths.append(folder / f"{name}-{times}")
        paths[-1].write_text(
            ((CORPORA / "wnut17" / name).read_text("utf-8").strip() + "\n\n") * times
        )
    return paths


def beside_seqscore(folder: Path) -> None:
    header("`symlink-metric score`", "Time", "Memory", "seqscore", "Its memory", "Speed-up")
    for name, times in (("WNUT-17, 23,394 tokens", 1), ("1,005,942 tokens", 43)):
        gold, run = conll_files(folder, times)
        ours = command("symlink-metric", "score", gold, run)
        flags = ["--labels", "BIO", "--repair-method", "conlleval", "--reference", gold]
        theirs = command("seqscore", "score", *flags, run)
        row(
            name,
            duration(ours[0]),
            ours[1],
            duration(theirs[0]),
            theirs[1],
            f"{theirs[0] / ours[0]:.2g}x",
        )


def large_files(folder: Path) -> None:
    """Documents of about 310 bytes, each with a text, an id and three entities."""
    header("JSON Lines", "Both files", "Time", "Memory", "100 MB plus twice the files")
    text = "Ann flew from Rome to Oslo, and then took the night train further north with them."
    spans = [(0, 3, "PER"), (14, 18, "LOC"), (22, 26, "LOC")]
    entities = [{"start": s, "end": e, "label": label, "text": text[s:e]} for s, e, label in spans]
    for size in (200_000, 1_000_000):
        paths = [folder / "gold.jsonl", folder / "run.jsonl"]
        for path, numbers in zip(paths, (range(size), reversed(range(size)))):
            with path.open("w") as file:
                for n in numbers:
                    print(json.dumps({"id": n, "text": text, "entities": entities}), file=file)
        megabytes = sum(path.stat().st_size for path in paths) / 1e6
        took, peak = command("symlink-metric", "score", *paths, runs=1)
        limit = f"{100 + 2 * megabytes:,.0f} MB"
        row(f"{size:,} documents", f"{megabytes:,.0f} MB", duration(took), peak, limit)


def load_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def load_lines(path: Path) -> Any:
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def load_csv(path: Path) -> Any:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load_excel(path: Path) -> Any:
    return list(openpyxl.load_workbook(path, read_only=True).worksheets[0].values)


def load_parquet(path: Path) -> Any:
    return pyarrow.parquet.read_table(path).to_pylist()


def split_lines(path: Path) -> Any:
    return list(map(str.split, path.read_text("utf-8").splitlines()))


def format_files(folder: Path, times: int) -> dict[str, tuple[Path, Parser]]:
    """Gold in each format, each with the plain way to load it into Python's objects."""

    def written(name: str, rows: list[Any]) -> tuple[Path, Parser]:
        rows = [r | {"id": n} if "id" in r else r for n, r in enumerate(rows)]
        is_lines = name.endswith("l")
        (folder / name).write_text(
            "\n".join(map(json.dumps, rows)) if is_lines else json.dumps(rows)
        )
        return folder / name, load_lines if is_lines else load_json

    def export(name: str) -> tuple[Path, Parser]:
        rows = (load_lines if name.endswith("l") else load_json)(CORPORA / "exports" / name)
        return written(name, rows * times)

    paragraphs = workloads.paragraphs()[1] * times
    items = pd.DataFrame(
        {"doc_id": n, "start": e["start"], "end": e["end"], "label": e["label"]}
        for n, paragraph in enumerate(paragraphs)
        for e in paragraph["entity"].values()
    )
    items.to_csv(folder / "items.csv", index=False)
    items.to_parquet(folder / "items.parquet")
    items[: len(items) // 10].to_excel(folder / "items.xlsx", index=False)
    return {
        "JSON": written("paragraphs.json", paragraphs),
        "JSON Lines": written("paragraphs.jsonl", paragraphs),
        "CoNLL": (conll_files(folder, times)[0], split_lines),
        "CSV": (folder / "items.csv", load_csv),
        "Parquet": (folder / "items.parquet", load_parquet),
        "Excel": (folder / "items.xlsx", load_excel),
        "Label Studio": export("label_studio.json"),
        "doccano": export("doccano.jsonl"),
        "GLiNER": export("gliner.json"),
        "CasRel": export("casrel.json"),
    }


def parse_twice(parse: Parser, path: Path) -> Any:
    """Each file is both sides."""
    return parse(path), parse(path)


def formats(folder: Path) -> None:
    metric, found = load(), {}
    for times in (2, 20):
        for name, (path, parse) in format_files(folder, times).items():
            options = {"prediction_field": "annotations"} if name == "Label Studio" else {}
            read = partial(read_files, path, path, **options)
            library = seconds(partial(parse_twice, parse, path), 3)
            scoring = seconds(partial(metric.compute, **read()), 3)
            found.setdefault(name, []).append((library, seconds(read, 3), scoring))
    header(
        "Format", "The library", "`read_files`", "Ratio", "Then `compute`", "Ten times the input"
    )
    for name, (small, (library, reading, scoring)) in found.items():
        growth = (reading + scoring) / (small[1] + small[2])
        row(
            name,
            duration(library),
            duration(reading),
            f"{reading / library:.1f}x",
            duration(scoring),
            f"{growth:.1f}x",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        beside_seqscore(Path(temporary))
        large_files(Path(temporary))
        formats(Path(temporary))
