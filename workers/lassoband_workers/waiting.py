"""Waking the requests that wait for a job, the moment it ends."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Waiters:
    def __init__(self) -> None:
        self.released = False
        self._wakers: defaultdict[str, set[Callable[[], object]]] = defaultdict(set)
        self._lock = threading.RLock()  # a signal handler may interrupt its holder

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Event]:
        """An event that is set when the job may have ended."""
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(ended.set)

        with self._lock:
            self._wakers[job_id].add(wake)
        try:
            yield ended
        finally:
            with self._lock:
                self._wakers[job_id].remove(wake)
                if not self._wakers[job_id]:
                    del self._wakers[job_id]

    def release(self) -> None:
        """End every wait, now and from now on."""
        self.released = True
        for job_id in list(self._wakers):
            self.wake(job_id)

    def wake(self, job_id: str) -> None:
        with self._lock:
            for wake in self._wakers.get(job_id, ()):
                wake()
