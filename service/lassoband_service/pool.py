"""Processes for the work that would hold the API's interpreter lock for long, or fill its memory.

Each has a pipe of its own, so one can be killed at any moment and only its own request fails. In
`ProcessPoolExecutor` a death fails every task. In pebble the processes share one locked pipe, which
a large file holds against everyone, and their number is fixed.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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
    """One process is always there. More start when requests last, and end when idle."""

    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._settings, self._broker = settings, broker
        self._threads = ThreadPoolExecutor(_MOST_PROCESSES, "pool")
        self._shares = Shares(_MOST_FOR_AN_OWNER)
        self._children = {PoolProcess(settings, broker)}
        self._idle: asyncio.LifoQueue[PoolProcess] = asyncio.LifoQueue()
        self._retirements: dict[PoolProcess, asyncio.TimerHandle] = {}
        self._demand = 0  # requests that have a process or wait for one, within their shares

    def open(self) -> None:
        """Take requests on the running event loop."""
        self._admit_when_ready(*self._children)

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

        The content of `file` becomes a last argument. The bytes that the task returns go `into`
        a file, if one is given.
        """
        async with self._shares[owner]:
            self._demand += 1
            growing = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._grow)
            try:
                child = await self._take()
                call = self._in_thread(child.call, task, (owner, *args), request_id, file, into)
                return await self._see_through(child, call)
            finally:
                self._demand -= 1
                growing.cancel()

    def close(self) -> None:
        children, self._children = self._children, set()
        for child in children:
            child.kill()
        self._threads.shutdown()

    async def _take(self) -> PoolProcess:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_QUEUE_SECONDS):
                while True:
                    child = await self._idle.get()
                    self._retirements.pop(child).cancel()
                    if child.is_alive():
                        return child
                    self._replace(child)
        raise UnavailableError("The service is busy with other tables and plots. Try again.")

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
            if child.is_alive():
                self._give_back(child)
            else:
                self._replace(child)

    def _grow(self) -> None:
        """Start a process for each request. Under several, keep one more for the next owner."""
        wanted = self._demand + 1 if self._demand > 1 else 1
        while len(self._children) < min(wanted, _MOST_PROCESSES):
            child = PoolProcess(self._settings, self._broker)
            self._children.add(child)
            self._admit_when_ready(child)

    def _admit_when_ready(self, child: PoolProcess) -> None:
        self._in_thread(child.wait_until_ready).add_done_callback(lambda _: self._give_back(child))

    def _give_back(self, child: PoolProcess) -> None:
        loop = asyncio.get_running_loop()
        self._retirements[child] = loop.call_later(_IDLE_SECONDS, self._retire, child)
        self._idle.put_nowait(child)

    def _retire(self, child: PoolProcess) -> None:
        if len(self._children) > self._demand + 1:
            child.kill()
            self._children.discard(child)

    def _replace(self, child: PoolProcess) -> None:
        if child in self._children:  # and not retired, nor the pool closed
            self._children.remove(child)
            self._grow()

    def _in_thread(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *args)
