"""Headers and answers that several routes share."""

import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.request import parse_http_list

from fastapi import Depends, Header, Request, Response
from pydantic import BaseModel

from lassoband_schemas.errors import InputError, name_some
from lassoband_service.backend import JSON, Caller
from lassoband_service.pool_process import Content

CSV = "text/csv"
BINARY = "application/octet-stream"
_PICTURES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
PICTURE_TYPES = (*_PICTURES.values(), BINARY)  # some generated clients can read only the last

_LONGEST_WAIT_SECONDS = 86_400
_SECONDS = re.compile(r"[0-9]+(\.[0-9]*)?")

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Any unique text. Repeating a request with the same key stores nothing new.",
    ),
]
_Prefer = Annotated[
    str | None,
    Header(
        alias="Prefer",
        description="`wait=N` holds the answer until the job ends, for at most N seconds.",
        openapi_examples={"wait": {"summary": "Wait for the result", "value": "wait=5"}},
    ),
]


async def _seconds_to_wait(request: Request, _: _Prefer = None) -> float | None:
    """As RFC 7240 asks, repeated headers are one list, and only its first `wait` counts.

    The unused parameter puts the header in the specification.
    """
    for preference in parse_http_list(",".join(request.headers.getlist("prefer"))):
        name, _, value = preference.partition(";")[0].partition("=")
        if name.strip().lower() == "wait":
            if not _SECONDS.fullmatch(seconds := value.strip().strip('"')):
                raise InputError("Prefer: give the wait in seconds, as in 'Prefer: wait=30'.")
            return min(float(seconds), _LONGEST_WAIT_SECONDS)
    return None


Wait = Annotated[float | None, Depends(_seconds_to_wait)]


async def _refuse_query(request: Request) -> None:
    if request.scope["query_string"] and (names := list(request.query_params)):
        raise InputError(f"This route takes no query options. Remove {name_some(names)}.")


NO_QUERY = [Depends(_refuse_query)]


def as_json(answer: BaseModel, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(answer.model_dump_json(), status, headers, JSON)


async def csv_download(
    caller: Caller, name: str, work: Callable[..., Content], *args: Any, of_body: bool = False
) -> Response:
    answer = await caller.download(work, *args, media_type=CSV, of_body=of_body)
    answer.headers["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    return answer


async def picture_download(
    caller: Caller, format: str, work: Callable[..., bytes], *args: Any, of_body: bool = False
) -> Response:
    media_type = BINARY if caller.request.headers.get("accept") == BINARY else _PICTURES[format]
    answer = await caller.download(work, *args, media_type=media_type, of_body=of_body)
    answer.headers["Content-Security-Policy"] = "script-src 'none'"
    return answer
