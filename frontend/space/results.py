"""All that the server holds of its visitors: for a while, the analysis behind each viewer."""

import gc
import secrets
import sys
import threading
import time

from ...engine.report.viewer import Viewer

LIFETIME_MINUTES = 60
MAX_RESULTS = 100
_SWEEP_SECONDS = 30


class Results:
    """Viewers by ticket, a secret that only the visitor's page knows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._viewers: dict[str, Viewer] = {}  # the oldest first
        self._deadlines: dict[str, float] = {}  # of every run, as a failed one leaves traces too

    def keep(self, viewer: Viewer | None, replaced: str) -> str:
        """Note a run, drop the visitor's earlier one, and return the new ticket."""
        ticket = secrets.token_urlsafe()
        with self._lock:
            self._viewers.pop(replaced, None)
            self._deadlines[ticket] = time.monotonic() + LIFETIME_MINUTES * 60 - 2 * _SWEEP_SECONDS
            if viewer is not None:
                self._viewers[ticket] = viewer
            if len(self._viewers) > MAX_RESULTS:
                del self._viewers[next(iter(self._viewers))]
        return ticket

    def viewer(self, ticket: str) -> Viewer | None:
        return self._viewers.get(ticket)

    def sweep(self, now: float) -> None:
        """Forget the runs that are due at this time of `time.monotonic`."""
        with self._lock:
            due = [ticket for ticket, deadline in self._deadlines.items() if deadline <= now]
            for ticket in due:
                del self._deadlines[ticket]
                self._viewers.pop(ticket, None)
        if due:
            _clear_caches()
            gc.collect()  # an analysis has reference cycles, and an idle server collects none

    def sweep_forever(self) -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            self.sweep(time.monotonic())


def _clear_caches() -> None:
    """The package's `lru_cache`s remember tags and the names of fields."""
    package = __name__.partition(".")[0]
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{package}."):
            for value in list(vars(module).values()):
                if hasattr(value, "cache_clear"):
                    value.cache_clear()
