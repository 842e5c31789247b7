"""Processes for the work that would hold the API's interpreter lock for long.

A process that dies fails its own request only, which `ProcessPoolExecutor` cannot offer.
"""

import asyncio
import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO, Any, TypeVar

from lassoband.tables import parse_table
from lassoband_schemas.errors import LassobandError
from lassoband_workers import logs
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import UnavailableError
from lassoband_workers.manager import JobManager
from lassoband_workers.processes import exit_with_parent, spawn
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database

T = TypeVar("T")

_MOST_PROCESSES = 4
_PATIENCE_SECONDS = 0.25  # a busy process is often free sooner than a new one is ready
_LONGEST_QUEUE_SECONDS = 120
_IDLE_SECONDS = 120
_PIECE_BYTES = 2**20


class Pool:
    """One process is always ready. More start when requests queue, and end when idle."""

    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._settings, self._broker = settings, broker
        self._threads = ThreadPoolExecutor(_MOST_PROCESSES, "pool")
        self._children = {_Child(settings, broker)}
        self._idle: asyncio.LifoQueue[_Child] = asyncio.LifoQueue()
        self._is_starting = True

    def open(self) -> None:
        """Take requests on the running event loop."""
        self._admit_when_ready(*self._children)

    async def run(
        self,
        task: Callable[..., T],
        *args: Any,
        request_id: str,
        file: IO[bytes] | None = None,
    ) -> T:
        """`task(manager, *args)` in a process, with the content of `file` as a last argument."""
        child = await self._take()
        call = self._in_thread(child.call, task, args, request_id, file)
        call.add_done_callback(lambda _: self._give_back(child))
        return await asyncio.shield(call)

    def close(self) -> None:
        for child in self._children:
            child.end()
        self._children.clear()
        self._threads.shutdown()

    async def _take(self) -> "_Child":
        deadline = time.monotonic() + _LONGEST_QUEUE_SECONDS
        while time.monotonic() < deadline:
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    child = await self._idle.get()
            except TimeoutError:
                self._grow()
                continue
            if child.process.is_alive():
                child.retirement.cancel()
                return child
            self._remove(child)
        raise UnavailableError("The service is busy with other tables and plots. Try again.")

    def _grow(self) -> None:
        if self._is_starting or len(self._children) >= _MOST_PROCESSES:
            return
        child = _Child(self._settings, self._broker)
        self._children.add(child)
        self._is_starting = True
        self._admit_when_ready(child)

    def _admit_when_ready(self, child: "_Child") -> None:
        def admit(_: object) -> None:
            self._is_starting = False
            self._give_back(child)

        self._in_thread(child.wait_until_ready).add_done_callback(admit)

    def _give_back(self, child: "_Child") -> None:
        loop = asyncio.get_running_loop()
        child.retirement = loop.call_later(_IDLE_SECONDS, self._retire, child)
        self._idle.put_nowait(child)

    def _retire(self, child: "_Child") -> None:
        if len(self._children) > 1:
            self._remove(child)

    def _remove(self, child: "_Child") -> None:
        child.end()
        self._children.discard(child)

    def _in_thread(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *args)


class _Child:
    retirement: asyncio.TimerHandle

    def __init__(self, settings: Settings, broker: Broker) -> None:
        self.process, self._pipe = spawn(_do_tasks, settings, broker)

    def wait_until_ready(self) -> None:
        with suppress(EOFError, OSError):
            self._pipe.recv_bytes()

    def call(
        self,
        task: Callable[..., T],
        args: tuple[Any, ...],
        request_id: str,
        file: IO[bytes] | None,
    ) -> T:
        try:
            self._pipe.send((task, args, request_id, file is not None))
            if file is not None:
                while piece := file.read(_PIECE_BYTES):
                    self._pipe.send_bytes(piece)
                self._pipe.send_bytes(b"")
            outcome = self._pipe.recv()
        except (EOFError, OSError, ValueError):
            self.end()
            raise UnavailableError(
                "The process that handled this request ended, perhaps for lack of memory. Try "
                "again; if it recurs, send a smaller table or give the service more memory."
            ) from None
        if isinstance(outcome, LassobandError):
            raise outcome
        return outcome

    def end(self) -> None:
        self.process.kill()
        self.process.join()


def _do_tasks(pipe: Connection, settings: Settings, broker: Broker) -> None:
    exit_with_parent()
    manager = JobManager(Database(settings), broker)
    parse_table(b"y,x\n1,2\n3,4\n")  # loads the readers before the first upload needs them
    with suppress(EOFError, BrokenPipeError):
        pipe.send_bytes(b"")
        while True:
            pipe.send(_do_one(pipe, manager))


def _do_one(pipe: Connection, manager: JobManager) -> Any:
    task, args, request_id, has_file = pipe.recv()
    if has_file:
        args = (*args, _receive_file(pipe))
    try:
        return task(manager, *args)
    except Exception as cause:
        return logs.explain(cause, request_id=request_id).with_traceback(None)


def _receive_file(pipe: Connection) -> bytes:
    content = io.BytesIO()
    while piece := pipe.recv_bytes():
        content.write(piece)
    return content.getvalue()
