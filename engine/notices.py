"""Warnings for users. A front end collects its own, as Python's filters are shared by threads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(message: str) -> None:
    collected = _COLLECTED.get()
    if collected is None:
        warnings.warn(message, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    collected: list[str] = []
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)


@contextmanager
def record_notices() -> Iterator[list[str]]:
    """List the notices of a block, which are still passed on."""
    recorded: list[str] = []
    try:
        with collect_notices() as recorded:
            yield recorded
    finally:
        for message in recorded:
            notify(message)
