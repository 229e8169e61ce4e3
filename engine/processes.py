"""Sum counts over processes, through the cache files and locks of `evaluate`.

Those are private to it, so the project caps its version at the newest that was tested.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from .counts import Counts, combine
from .reading.findings import Survey


def sum_over_processes(metric: Any, counts: Counts) -> Counts | None:
    """Return the counts of all processes on process 0, and None on the others."""
    import datasets

    totals = {name: values.tolist() for name, values in counts.totals.items()}
    metric.selected_feature_format = datasets.Features({"counts": datasets.Value("large_string")})
    try:
        metric._init_writer(timeout=metric.timeout)
        own_file = Path(metric.cache_file_name)
        metric.writer.write_batch(
            {"counts": [json.dumps([counts.labels, totals, counts.survey.as_rows()])]}
        )
        metric._finalize()
        shards = [json.loads(row["counts"]) for row in metric.data or ()]
    finally:
        files = metric.file_paths or []
        for lock in (*(metric.filelocks or ()), metric.filelock, metric.rendez_vous_lock):
            if lock is not None:
                lock.release(force=True)
        metric.data = metric.writer = metric.selected_feature_format = metric.cache_file_name = None
        metric.file_paths = metric.filelocks = metric.filelock = metric.rendez_vous_lock = None

    if metric.process_id > 0:
        _wait_until_read(own_file, metric.timeout)
        return None
    meeting = own_file.with_name(f"{metric.experiment_id}-{metric.num_process}-rdv.lock")
    for path in (meeting, *(f"{file}.lock" for file in files), *files):
        Path(path).unlink(missing_ok=True)
    return combine([_decoded_counts(*shard) for shard in shards])


def _decoded_counts(labels: list[str], totals: dict[str, Any], found: list[Any]) -> Counts:
    survey = Survey.of_rows(found)
    return Counts(labels, {name: np.array(row, float) for name, row in totals.items()}, survey)


def _wait_until_read(file: Path, timeout: float) -> None:
    """A process that ran ahead would overwrite its file with its next evaluation's counts."""
    deadline = time.monotonic() + timeout
    while file.exists():
        if time.monotonic() > deadline:
            raise ValueError(
                f"Process 0 did not read {file} within {timeout} seconds. Every process must "
                "call compute; pass a longer timeout= to load if one of them is slow."
            )
        time.sleep(0.005)
