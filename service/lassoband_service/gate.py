"""What surrounds every request: its id, access, the answer to an error, a log line and metrics."""

import asyncio
import logging
import re
import secrets
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lassoband_schemas.limits import limits
from lassoband_service import bodies, problems
from lassoband_service.access import Access
from lassoband_service.errors import TooManyRequestsError
from lassoband_service.metrics import Metrics
from lassoband_workers import logs
from lassoband_workers.errors import UnavailableError
from lassoband_workers.store.tables import is_id

_PRIVATE = ("/v1/", "/metrics")
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_CLIENT_LEFT = 499  # nginx's status for a client that disconnected before its answer


def is_private(path: str) -> bool:
    return path.startswith(_PRIVATE)


class Gate:
    """Routes find `owner` and `request_id` in `request.state`, and may leave `job_id` there.

    What they enter into the stack `until_answered` is left once the answer has been sent.
    """

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics
        self._open_requests: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers, state = time.perf_counter(), Headers(scope=scope), scope["state"]
        request_id = state["request_id"] = _request_id(headers)
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_marks(request_id, scope["path"])]
                await send(message)
            else:
                await bodies.send_in_pieces(send, message)

        try:
            await self._admit(headers, scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as cause:
            error = logs.explain(cause, request_id=request_id)
            state["problem"], state["cause"] = error.slug, logs.cause_of(error)
            # The frames hold the request's body, and would wait for a rare full collection.
            traceback.clear_frames(cause.__traceback__)
            if status is None:
                with suppress(ClientDisconnect):
                    await problems.answer(error)(scope, receive, send_marked)
        self._record(scope, status or _CLIENT_LEFT, time.perf_counter() - started)
        return None

    async def _admit(self, headers: Headers, scope: Scope, receive: Receive, send: Send) -> None:
        self._access.check_site(headers)
        try:
            async with AsyncExitStack() as until_answered:
                scope["state"]["until_answered"] = until_answered
                if is_private(scope["path"]):
                    owner = scope["state"]["owner"] = self._access.owner(headers)
                    until_answered.enter_context(self._counted(owner))
                await self._app(scope, receive, send)
        except asyncio.CancelledError:  # by uvicorn, when a graceful stop has run out of time
            raise UnavailableError("The service is stopping. Try again shortly.") from None

    @contextmanager
    def _counted(self, owner: str) -> Iterator[None]:
        """Each open request holds some memory, so an owner's are limited."""
        if self._open_requests[owner] >= (most := limits().max_open_requests):
            raise TooManyRequestsError(
                f"You have {most:,} requests open, which is the limit "
                "(LASSOBAND_MAX_OPEN_REQUESTS). Wait for some to be answered."
            )
        self._open_requests[owner] += 1
        try:
            yield
        finally:
            self._open_requests[owner] -= 1

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Only the route's template is kept: a path or a query can hold what a user typed."""
        route, state = getattr(scope.get("route"), "path", "other"), scope["state"]
        named = {k: v for k, v in scope.get("path_params", {}).items() if is_id(v)}
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.count(method, route, status, seconds)
        is_routine = status < 400 and not route.startswith("/v1/")
        logs.event(
            "request",
            logging.DEBUG if is_routine else logging.ERROR if status >= 500 else logging.INFO,
            request_id=state["request_id"],
            method=method,
            route=route,
            status=status,
            problem=state.get("problem"),
            cause=state.get("cause"),
            milliseconds=round(1000 * seconds, 1),
            job_id=state.get("job_id", named.get("job_id")),
            dataset_id=state.get("dataset_id", named.get("dataset_id")),
        )


def _request_id(headers: Headers) -> str:
    given = headers.get("x-request-id", "")
    return given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)


def _marks(request_id: str, path: str) -> list[tuple[bytes, bytes]]:
    marks = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
    if is_private(path):
        marks.append((b"cache-control", b"no-store"))
    return marks
