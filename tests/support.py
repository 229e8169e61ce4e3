"""Paths, seeded random examples and small helpers."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "examples" / "data"


def document(spans, relations=()):
    return {
        "entities": [dict(zip(("start", "end", "label", "score"), span)) for span in spans],
        "relations": [dict(zip(("head", "tail", "label", "score"), r)) for r in relations],
    }


def crowded_document(generator):
    """Few positions and labels, so that spans nest, cross and repeat."""

    def score():
        return [generator.choice([0.2, 0.4, 0.6, 0.8])] * (generator.random() < 0.85)

    spans = []
    for _ in range(generator.randint(0, 6)):
        start = generator.randrange(4)
        spans.append(
            (start, start + generator.choice([1, 1, 2, 3]), generator.choice("AAB"), *score())
        )
    labels = ["r", "s", "Corefer-Symbol", "Corefer-Description"]
    relations = [
        (*generator.choices(range(len(spans)), k=2), generator.choice(labels), *score())
        for _ in range(generator.randint(0, 7) if spans else 0)
    ]
    return document(spans, relations)


def crowded_pair(generator, size):
    """Predictions that share some entities with their references, so that relations meet."""
    references = [crowded_document(generator) for _ in range(size)]
    predictions = [crowded_document(generator) for _ in range(size)]
    for prediction, reference in zip(predictions, references):
        for ours, theirs in zip(prediction["entities"], reference["entities"]):
            if generator.random() < 0.6:
                ours.update({name: theirs[name] for name in ("start", "end", "label")})
    return predictions, references


def shuffled(example, generator):
    order = generator.sample(range(len(example["entities"])), len(example["entities"]))
    relations = [
        {**r, "head": order.index(r["head"]), "tail": order.index(r["tail"])}
        for r in generator.sample(example["relations"], len(example["relations"]))
    ]
    return {"entities": [example["entities"][index] for index in order], "relations": relations}


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def symlink_folder(path):
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    return {k: v for file in files for k, v in json.loads(file.read_text("utf-8")).items()}


def copy_project(target):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "dist", "*.lock")
    return Path(shutil.copytree(ROOT, target, ignore=ignored))


def python(*arguments, cwd, **environment):
    """Run Python in a process of its own, and return its standard output."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def counts(scores, subject="entity"):
    """Right, false and missed."""
    assert isinstance(scores, dict), scores
    return tuple(scores[f"{subject}_{name}"] for name in ("tp", "fp", "fn"))
