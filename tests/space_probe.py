"""Run the Space, and for each line of input count what its memory holds. "expire" sweeps first."""

import gc
import json
import os
import re
import sys
import time
from pathlib import Path


def count_in_memory(pattern):
    """Strings are not tracked by the collector, so they are found through what holds them."""
    patterns = {str: re.compile(pattern), bytes: re.compile(pattern.encode())}
    waiting, seen, count = gc.get_objects(), set(), 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, (str, bytes, bytearray)):
            count += bool(patterns[str if isinstance(item, str) else bytes].search(item))
        else:
            waiting += gc.get_referents(item)
            if type(item) is dict:
                waiting += item  # its string keys are not among its referents
    return count


def main():
    from symlink_metric.frontend.space.server import launch
    from symlink_metric.frontend.space.workers import Limits

    limits = Limits(**json.loads(os.environ.get("LIMITS", "{}")))
    service = launch(Path("examples/data").resolve(), block=False, limits=limits)
    for line in sys.stdin:
        if line.strip() == "expire":
            service.results.sweep(time.monotonic() + 3600)
        words, downloads = map(count_in_memory, (r"private\d{4}", r";base64,[\w+/]{99}"))
        print("held:", words, downloads, flush=True)


if __name__ == "__main__":  # and not in the server's workers
    main()
