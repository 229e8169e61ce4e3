"""All that the server holds of its visitors: for a while, each one's pickled viewer."""

import secrets
import threading
import time
from typing import NamedTuple

LIFETIME_MINUTES = 60
_SWEEP_SECONDS = 30


class _Kept(NamedTuple):
    viewer: bytes
    deadline: float  # in the time of `time.monotonic`


class Results:
    """Viewers by ticket, a secret that only the visitor's page knows."""

    def __init__(self, max_bytes: float) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, _Kept] = {}  # the oldest first
        self._max_bytes, self._bytes = max_bytes, 0

    def keep(self, viewer: bytes) -> str:
        """Return its ticket. The oldest viewers make room."""
        ticket = secrets.token_urlsafe()
        deadline = time.monotonic() + LIFETIME_MINUTES * 60 - 2 * _SWEEP_SECONDS
        with self._lock:
            self._kept[ticket] = _Kept(viewer, deadline)
            self._bytes += len(viewer)
            while self._bytes > self._max_bytes:
                self._remove(next(iter(self._kept)))
        return ticket

    def viewer(self, ticket: str) -> bytes | None:
        kept = self._kept.get(ticket)
        return kept.viewer if kept else None

    def forget(self, ticket: str) -> None:
        with self._lock:
            if ticket in self._kept:
                self._remove(ticket)

    def sweep(self, now: float) -> None:
        """Forget the viewers that are due at this time."""
        with self._lock:
            for ticket in [ticket for ticket, kept in self._kept.items() if kept.deadline <= now]:
                self._remove(ticket)

    def sweep_forever(self) -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            self.sweep(time.monotonic())

    def _remove(self, ticket: str) -> None:
        self._bytes -= len(self._kept.pop(ticket).viewer)
