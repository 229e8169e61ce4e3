"""Do each request's work in a process of its own, which can be stopped where a thread cannot."""

import asyncio
import multiprocessing
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

BUSY = "The server is busy with other large inputs. Try again later."
_WATCH_SECONDS = 0.02
_NICENESS_PER_SECOND, _MAX_NICENESS = 8, 19


@dataclass(frozen=True)
class Limits:
    """Together, these stay within the 16 GB of the Hub's free machine."""

    seconds: float = 90  # for one request
    megabytes: int = 1500  # that one request may add to a fresh process
    requests: int = 8  # at once; more wait
    slow_requests: int = 5  # of those, so that there is always room for quick ones
    slow_seconds: float = 3  # after which a request counts as slow
    sent_megabytes: float = 500  # for the bodies of all requests that run or wait
    kept_megabytes: float = 500  # for the viewers of all visitors


class Stopped(Exception):
    """The work was given up. The message tells the visitor why."""


class Workers:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._free_places = asyncio.Semaphore(limits.requests)
        self._slow: set[BaseProcess] = set()
        # Each process is then a copy of one that has done its imports, and starts at once.
        multiprocessing.set_forkserver_preload([f"{__package__}.preloaded"])
        first = multiprocessing.Process()  # it waits for those imports, so that no visitor does
        first.start()
        first.join()

    async def run[AnswerT](
        self, work: Callable[[], AnswerT], has_left: Callable[[], Awaitable[bool]]
    ) -> AnswerT:
        """`work` and its answer are pickled. `has_left` says if the visitor has gone."""
        async with self._free_places:
            receiver, sender = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=_answer, args=(work, sender), daemon=True)
            with sender:  # the process has its own end, so its death ends the pipe
                await asyncio.to_thread(process.start)
            with receiver:
                try:
                    with suppress(psutil.NoSuchProcess):  # it may end right after its answer
                        await self._watch(process, receiver, has_left)
                    return await asyncio.to_thread(receiver.recv)
                except EOFError, OSError:
                    raise Stopped("The server could not score this input.") from None
                finally:
                    self._slow.discard(process)
                    process.kill()

    async def _watch(
        self, process: BaseProcess, receiver: Any, has_left: Callable[[], Awaitable[bool]]
    ) -> None:
        """Return once there is an answer."""
        limits, started = self._limits, time.monotonic()
        watched = psutil.Process(process.pid)
        fresh_size = watched.memory_info().rss
        while not receiver.poll():
            seconds = time.monotonic() - started
            if await has_left():
                raise Stopped("The request was cancelled.")
            if seconds > limits.seconds:
                raise Stopped(f"This input needs more than the page's {limits.seconds:g} seconds.")
            if watched.memory_info().rss - fresh_size > limits.megabytes * 1e6:
                raise Stopped(f"This input needs more than the page's {limits.megabytes:,} MB.")
            if seconds > limits.slow_seconds and process not in self._slow:
                if len(self._slow) >= limits.slow_requests:
                    raise Stopped(BUSY)
                self._slow.add(process)
            if psutil.POSIX:  # the longer it has run, the more it gives way to newer requests
                niceness = min(int(seconds * _NICENESS_PER_SECOND), _MAX_NICENESS)
                watched.nice(max(niceness, watched.nice()))
            await asyncio.sleep(_WATCH_SECONDS)


def _answer(work: Callable[[], object], sender: Connection) -> None:
    sender.send(work())
