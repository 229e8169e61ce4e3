"""Records with ANLS* and all default scores, beside the anls_star package, on real outputs."""

import json
import os
from pathlib import Path
from statistics import fmean
from typing import cast

from anls_star import anls_score
from timing import duration, header, load, row, seconds


def main() -> None:
    path = Path(os.environ["SYMLINK_METRIC_CORPORA"], "cord_qwen", "pairs.jsonl")
    pairs = [json.loads(line) for line in path.read_text("utf-8").splitlines() * 10]
    predicted, gold = ([pair[side] for pair in pairs] for side in ("pred", "gold"))
    records = load("records", graded=True)

    def ours() -> float:
        return records.compute(predictions=predicted, references=gold)["anls_star"]

    def theirs() -> float:
        return fmean(cast(list[float], list(map(anls_score, gold, predicted))))

    own, peer = seconds(ours, 7), seconds(theirs)
    header("Records", "ANLS*", "Time", "anls_star's ANLS*", "Its time", "Speed-up")
    cells = f"{ours():.6f}", duration(own), f"{theirs():.6f}", duration(peer)
    row(f"{len(gold):,}", *cells, f"{peer / own:.3g}x")


if __name__ == "__main__":
    main()
