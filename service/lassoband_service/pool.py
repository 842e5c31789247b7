"""Processes for the work that would hold the API's interpreter lock for long, or fill its memory.

Each has a pipe of its own, so one can be killed at any moment and only its own request fails. In
`ProcessPoolExecutor` a death fails every task. In pebble the processes share one locked pipe, which
a large file holds against everyone, and their number is fixed.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, TypeVar

from lassoband_service.pool_process import PoolProcess
from lassoband_service.shares import Shares
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import TimeLimitError, UnavailableError
from lassoband_workers.settings import Settings

T = TypeVar("T")

_MOST_PROCESSES, _MOST_FOR_AN_OWNER = 10, 3
_PATIENCE_SECONDS = 0.25  # a busy process is often free sooner than a new one is ready
_GRACE_SECONDS = 1.0  # abandoned work may finish within this, which saves starting a new process
_LONGEST_QUEUE_SECONDS = 120
_IDLE_SECONDS = 120


class Pool:
    """One process is always there. More start when requests queue, and end when idle.

    A shared service keeps one more in reserve, which only an owner who holds none may take.
    """

    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._settings, self._broker, self._reserve = settings, broker, int(settings.is_shared)
        self._threads = ThreadPoolExecutor(_MOST_PROCESSES, "pool")
        self._shares = Shares(_MOST_FOR_AN_OWNER)
        self._children = {PoolProcess(settings, broker) for _ in range(1 + self._reserve)}
        self._idle: dict[PoolProcess, asyncio.TimerHandle] = {}  # each with its retirement
        self._changed = asyncio.Event()
        self._held: Counter[str] = Counter()  # processes, by owner
        self._waiting = 0
        self._is_closed = False

    def open(self) -> None:
        """Take requests on the running event loop."""
        for child in self._children:
            self._admit_when_ready(child)

    async def run(
        self,
        owner: str,
        task: Callable[..., T],
        args: tuple[Any, ...],
        request_id: str,
        file: IO[bytes] | None = None,
        into: IO[bytes] | None = None,
    ) -> T:
        """Run `task(manager, owner, *args)` in a process. Cancelling this call stops the work.

        The content of `file` becomes a last argument. The bytes that the task returns, or yields
        in parts, go `into` a file, if one is given.
        """
        async with self._shares[owner]:
            child = await self._take(owner)
            self._held[owner] += 1
            try:
                call = self._in_thread(child.call, task, (owner, *args), request_id, file, into)
                return await self._see_through(child, call)
            finally:
                # A killed process counts as its owner's until another is ready. Otherwise one
                # owner could keep the pool empty by sending requests and leaving.
                try:
                    await self._give_back(child)
                finally:
                    self._held[owner] -= 1
                    self._changed.set()

    def close(self) -> None:
        self._is_closed = True
        for child in self._children:
            child.kill()
        self._threads.shutdown()

    async def _take(self, owner: str) -> PoolProcess:
        self._waiting += 1
        growing = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._grow)
        try:
            async with asyncio.timeout(_LONGEST_QUEUE_SECONDS):
                while True:
                    while len(self._idle) <= (self._reserve if self._held[owner] else 0):
                        self._changed.clear()
                        await self._changed.wait()
                    child, retirement = self._idle.popitem()
                    retirement.cancel()
                    if child.is_alive():
                        return child
                    self._children.remove(child)
                    self._grow()
        except TimeoutError:
            message = "The service is busy with other tables and plots. Try again."
            raise UnavailableError(message) from None
        finally:
            self._waiting -= 1
            growing.cancel()

    async def _see_through(self, child: PoolProcess, call: "asyncio.Future[T]") -> T:
        seconds = self._settings.max_request_seconds
        try:
            await asyncio.wait([call], timeout=seconds)
            if call.done():
                return call.result()
            raise TimeLimitError(
                f"This request's work ran past the limit of {seconds:g} seconds "
                "(LASSOBAND_MAX_REQUEST_SECONDS). Send a smaller table, or ask for less."
            )
        except asyncio.CancelledError:
            await asyncio.wait([call], timeout=_GRACE_SECONDS)
            raise
        finally:
            if not call.done():
                child.kill()
            # The thread must have let go of the request's files before they are closed.
            await asyncio.gather(call, return_exceptions=True)

    async def _give_back(self, child: PoolProcess) -> None:
        if child.is_alive():
            self._make_idle(child)
        elif not self._is_closed:
            self._children.remove(child)
            await asyncio.shield(self._start())

    def _grow(self) -> None:
        wanted = min(self._held.total() + self._waiting + self._reserve, _MOST_PROCESSES)
        while len(self._children) < wanted and not self._is_closed:
            self._start()

    def _start(self) -> "asyncio.Future[None]":
        child = PoolProcess(self._settings, self._broker)
        self._children.add(child)
        return self._admit_when_ready(child)

    def _admit_when_ready(self, child: PoolProcess) -> "asyncio.Future[None]":
        ready = self._in_thread(child.wait_until_ready)
        ready.add_done_callback(lambda _: self._make_idle(child))
        return ready

    def _make_idle(self, child: PoolProcess) -> None:
        loop = asyncio.get_running_loop()
        self._idle[child] = loop.call_later(_IDLE_SECONDS, self._retire, child)
        self._changed.set()

    def _retire(self, child: PoolProcess) -> None:
        if len(self._idle) > 1 + self._reserve:
            child.kill()
            self._children.remove(child)
            del self._idle[child]

    def _in_thread(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *args)
