"""Where a request's work runs, so that nothing blocks the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Annotated, Any, TypeVar

from fastapi import Depends, Request

from lassoband_service.pool import Pool
from lassoband_workers.manager import JobManager

T = TypeVar("T")


class Backend:
    """Writers have threads of their own, so a busy database never makes polling queue."""

    def __init__(self, manager: JobManager, pool: Pool) -> None:
        self.manager, self.pool = manager, pool
        pool.open()
        self.readers = ThreadPoolExecutor(6, "reader")
        self.writers = ThreadPoolExecutor(3, "writer")

    def close(self) -> None:
        self.pool.close()
        for threads in (self.readers, self.writers):
            threads.shutdown(cancel_futures=True)


async def in_thread(threads: ThreadPoolExecutor, work: Callable[..., T], *args: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *args)


class Caller:
    """The owner behind a request. Each method runs `work(manager, owner, *args)`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.owner: str = request.state.owner
        self.backend: Backend = request.state.backend

    async def read(self, work: Callable[..., T], *args: Any) -> T:
        return await in_thread(self.backend.readers, work, self.backend.manager, self.owner, *args)

    async def glance(self, work: Callable[..., T], *args: Any) -> T:
        """A read of a few rows. SQLite never makes it wait, and on busy cores a thread would."""
        if self.backend.manager.database.is_sqlite:
            return work(self.backend.manager, self.owner, *args)
        return await self.read(work, *args)

    async def write(self, work: Callable[..., T], *args: Any) -> T:
        return await in_thread(self.backend.writers, work, self.backend.manager, self.owner, *args)

    async def apart(self, work: Callable[..., T], *args: Any, file: IO[bytes] | None = None) -> T:
        """In another process, with the content of `file` as a last argument."""
        request_id = self.request.state.request_id
        return await self.backend.pool.run(
            work, self.owner, *args, request_id=request_id, file=file
        )


async def _caller(request: Request) -> Caller:
    return Caller(request)


Calling = Annotated[Caller, Depends(_caller)]
