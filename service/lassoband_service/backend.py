"""Where a request's work runs, so that nothing blocks the event loop or another owner."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import nullcontext, suppress
from typing import IO, Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from starlette.requests import ClientDisconnect

from lassoband_service import bodies
from lassoband_service.pool import Pool
from lassoband_service.pool_process import Content
from lassoband_service.shares import SharedThreads, Shares
from lassoband_workers.errors import ValueTooLargeError
from lassoband_workers.manager import JobManager

T = TypeVar("T")

JSON = "application/json"

_SMALL_ANSWER_BYTES = 2**19


class Backend:
    """Writers have threads of their own, so a busy database never makes polling queue."""

    def __init__(self, manager: JobManager, pool: Pool) -> None:
        self.manager, self.pool = manager, pool
        pool.open()
        self.readers = SharedThreads("reader", total=8, each=3)
        self.writers = SharedThreads("writer", total=5, each=2)
        self.transfers = Shares(8)  # large bodies, which wait in temporary files
        self._checking: asyncio.Task[None] | None = None

    async def check(self) -> None:
        """Raise unless the servers answer. Anyone may ask, so callers share one check at a time."""
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self.readers.run("", self.manager.check))
        await asyncio.shield(self._checking)

    def close(self) -> None:
        self.pool.close()
        self.readers.close()
        self.writers.close()


class Caller:
    """The owner behind a request. Methods that take `work` run `work(manager, owner, *args)`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.owner: str = request.state.owner
        self.backend: Backend = request.state.backend
        self.transfers = self.backend.transfers[self.owner]

    async def read(self, work: Callable[..., T], *args: Any) -> T:
        backend = self.backend
        return await backend.readers.run(self.owner, work, backend.manager, self.owner, *args)

    async def read_briefly(self, work: Callable[..., T], *args: Any) -> T:
        """Read a few rows. SQLite never makes that wait, so a thread would only add delay."""
        if self.backend.manager.database.is_sqlite:
            return work(self.backend.manager, self.owner, *args)
        return await self.read(work, *args)

    async def write(self, work: Callable[..., T], *args: Any) -> T:
        backend = self.backend
        return await backend.writers.run(self.owner, work, backend.manager, self.owner, *args)

    async def in_pool(
        self,
        work: Callable[..., T],
        *args: Any,
        file: IO[bytes] | None = None,
        into: IO[bytes] | None = None,
    ) -> T:
        """Run in another process, as `Pool.run` does. The work stops if the client leaves."""
        if await self.request.is_disconnected():
            raise ClientDisconnect
        request_id = self.request.state.request_id
        return await self.while_connected(
            self.backend.pool.run(self.owner, work, args, request_id, file, into)
        )

    async def download(
        self, work: Callable[..., Content], *args: Any, media_type: str, of_body: bool = False
    ) -> Response:
        """An answer of any size, made in another process and sent from a temporary file.

        With `of_body`, the request's JSON is a last argument.
        """
        until_answered = self.request.state.until_answered
        await until_answered.enter_async_context(self.transfers)
        file = await until_answered.enter_async_context(bodies.temporary_file())
        # The body counts under the share taken above. Waiting for a second could wait for ever.
        reading = bodies.json_body(self.request, asyncio.Semaphore()) if of_body else nullcontext()
        async with reading as body:
            await self.in_pool(work, *args, file=body.file if body else None, into=file.file)
        return bodies.FileAnswer(file, media_type)

    async def fetch_json(self, work: Callable[..., bytes], *args: Any) -> Response:
        """Stored JSON, which is usually small. `work` takes the most bytes to read, or None."""
        with suppress(ValueTooLargeError):
            return Response(await self.read(work, *args, _SMALL_ANSWER_BYTES), media_type=JSON)
        return await self.download(work, *args, None, media_type=JSON)

    async def while_connected(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, and cancel it if the client leaves. The body must have been read."""
        working = asyncio.create_task(work)
        leaving = asyncio.create_task(self._until_client_leaves())
        try:
            await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            if working.cancel():
                await asyncio.wait([working])
        if working.cancelled():
            raise ClientDisconnect
        return working.result()

    async def _until_client_leaves(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


async def _caller(request: Request) -> Caller:
    return Caller(request)


Calling = Annotated[Caller, Depends(_caller)]
