"""The installed package. Names load on first use, so the command line need not import evaluate."""

from importlib import import_module
from typing import Any

_HOMES = {"SymlinkMetric": ".symlink_metric", "preprocess_logits_for_metrics": ".engine"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
