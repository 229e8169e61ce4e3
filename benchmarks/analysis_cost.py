"""What analysis costs beside one `compute`, and how long the front ends keep users waiting."""

import json
import random
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import workloads
from symlink_metric.frontend.folders import open_path
from symlink_metric.frontend.space.boxes import Settings
from symlink_metric.frontend.space.sides import ROLES
from symlink_metric.frontend.space.workbench import run
from symlink_metric.frontend.storage import File
from timing import duration, header, load, row, seconds


def analysis() -> None:
    metric, generator = load(), random.Random(0)
    predictions, references = workloads.copies(workloads.documents(), 100)
    for example, reference, paragraph in zip(
        predictions, references, workloads.paragraphs()[1] * 100
    ):
        reference["text"] = paragraph["text"]
        for item in example["entities"] + example["relations"]:
            item["score"] = generator.random()
    data = {"predictions": predictions, "references": references}
    systems = {"a": predictions, "b": predictions[1:] + predictions[:1]}
    calls: dict[str, Callable[[], Any]] = {
        "`compute`": lambda: metric.compute(**data),
        "`analyze`": lambda: metric.analyze(**data),
        "`analyze`, then `intervals()`": lambda: metric.analyze(**data).intervals(),
        "`analyze`, then `errors`": lambda: metric.analyze(**data).errors,
        "`analyze`, then `thresholds`": lambda: metric.analyze(**data).thresholds,
        "`compare` of two systems": lambda: metric.compare(
            predictions=systems, references=references
        ),
    }
    header("30,000 paragraphs", "Time", "Against `compute`")
    times = {name: seconds(call, 3) for name, call in calls.items()}
    for name, took in times.items():
        row(name, duration(took), f"{took / times['`compute`']:.1f}x")


def front_ends() -> None:
    def command(*arguments: Any) -> Callable[[], Any]:
        return partial(subprocess.run, arguments, check=True, capture_output=True)

    score = partial(command, Path(sys.executable).with_name("symlink-metric"), "score")
    symlink = [workloads.CORPORA / "symlink" / name for name in ("test_gold", "test_jbnu")]
    wnut = [workloads.CORPORA / "wnut17" / name for name in ("emerging.test.annotated", "arcada")]
    large = [
        [
            File(
                "large.jsonl",
                "\n".join(json.dumps(p | {"id": n}) for n, p in enumerate(side * 20)).encode(),
            )
        ]
        for side in reversed(workloads.paragraphs())
    ]
    header("From start to end", "Time")
    for name, call in {
        "`import evaluate`, without transformers": command(
            sys.executable, "-c", "import sys; sys.modules['transformers'] = None; import evaluate"
        ),
        "`symlink-metric score`, Symlink test set": score(*symlink),
        "The same with `--report`": score(*symlink, "--report"),
        "`symlink-metric score`, WNUT-17": score(*wnut),
        "The Space's work, Symlink test set": partial(
            run, dict(zip(ROLES, map(open_path, symlink))), Settings()
        ),
        "The Space's work, 6,000 paragraphs": partial(run, dict(zip(ROLES, large)), Settings()),
    }.items():
        row(name, duration(seconds(call)))


if __name__ == "__main__":
    analysis()
    front_ends()
