"""Headers and answers that several routes share."""

import re
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from pydantic import BaseModel

from lassoband_schemas.errors import InputError, name_some

JSON = "application/json"
CSV = "text/csv"

_LONGEST_WAIT_SECONDS = 86_400
_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([^,;"]*)', re.IGNORECASE)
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
Prefer = Annotated[
    str | None,
    Header(
        alias="Prefer",
        description="`wait=N` holds the answer until the job ends, for at most N seconds.",
        openapi_examples={"wait": {"summary": "Wait for the result", "value": "wait=5"}},
    ),
]


def seconds_to_wait(prefer: str | None) -> float | None:
    """Other preferences are ignored, as RFC 7240 asks."""
    if not (asked := _WAIT.search(prefer or "")):
        return None
    if not _SECONDS.fullmatch(asked[1].strip()):
        raise InputError("Prefer: give the wait in seconds, as in 'Prefer: wait=30'.")
    return min(float(asked[1]), _LONGEST_WAIT_SECONDS)


async def _refuse_query(request: Request) -> None:
    if request.scope["query_string"] and (names := list(request.query_params)):
        raise InputError(f"This route takes no query options. Remove {name_some(names)}.")


NO_QUERY = [Depends(_refuse_query)]


def as_json(answer: BaseModel, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(answer.model_dump_json(), status, headers, JSON)


def as_csv(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(content, headers=headers, media_type=CSV)
