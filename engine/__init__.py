"""All scoring. `evaluate.load` cannot fetch a folder, so it gets `engine.py`, joined from this."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .interface import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The metric's names load on first use, so the command line need not import pandas."""
    return getattr(import_module(".interface", __name__), name)
