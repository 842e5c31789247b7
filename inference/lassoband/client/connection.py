"""HTTP calls to a service: repeated safely when they fail, with its errors raised as ours."""

import random
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic import ValidationError

from lassoband.core.version import __version__
from lassoband_schemas.errors import (
    ConvergenceError,
    InputError,
    LassobandError,
    LimitError,
    Problem,
)

_OWN_ERRORS = {kind().problem().type: kind for kind in (InputError, LimitError, ConvergenceError)}
_WORTH_REPEATING = {429, 502, 503, 504}
_FIRST_CONTACT_SECONDS = 2.0  # a mistyped address should fail at once
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_PIECE_BYTES = 2**20
_TIMEOUT = httpx.Timeout(300, connect=10)


class ServiceError(LassobandError, RuntimeError):
    """The service is out of reach, or refused for a reason other than the input.

    `answer` is its problem+json, if it gave one.
    """

    def __init__(self, message: str, answer: Problem | None = None) -> None:
        super().__init__(message)
        self.answer = answer


def as_error(problem: Problem) -> LassobandError:
    """The error that the library raises for the same cause, or else a ServiceError."""
    kind = _OWN_ERRORS.get(problem.type)
    return kind(problem.detail) if kind else ServiceError(problem.detail, problem)


@dataclass(frozen=True)
class Pieces:
    """A body that can be sent again. Given it whole, httpx would copy the rest at every write."""

    parts: Sequence[bytes | memoryview]

    def __iter__(self) -> Iterator[bytes]:
        for part in self.parts:
            for start in range(0, len(part), _PIECE_BYTES):
                yield bytes(part[start : start + _PIECE_BYTES])


class Connection:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        headers = {"User-Agent": f"lassoband/{__version__}"}
        if api_key:
            if not (api_key.isascii() and api_key.isprintable()):
                raise InputError("The API key holds a character that no key has.")
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT)
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, *, retry: bool = True, **parts: Any) -> httpx.Response:
        """Send a request. Each attempt at a POST has the same idempotency key, so it acts once."""
        request = self._http.build_request(method, path, **parts)
        if method == "POST":
            request.headers.setdefault("Idempotency-Key", str(uuid.uuid4()))
        first_failure, pause = None, _FIRST_PAUSE
        while True:
            try:
                response = self._http.send(request)
            except httpx.TransportError as cause:
                error: LassobandError = ServiceError(f"No answer from {self.url}: {cause}")
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                error = self._refusal(response)
                if response.status_code not in _WORTH_REPEATING:
                    raise error
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            first_failure = first_failure or time.monotonic()
            if not retry or time.monotonic() + pause - first_failure > self._patience():
                raise error
            time.sleep(pause * random.uniform(1, 1.25))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _patience(self) -> float:
        if self._has_answered:
            return self._retry_seconds
        return min(self._retry_seconds, _FIRST_CONTACT_SECONDS)

    def _refusal(self, response: httpx.Response) -> LassobandError:
        try:
            return as_error(Problem.model_validate_json(response.content))
        except ValidationError:
            return ServiceError(
                f"{self.url} answered {response.status_code} {response.reason_phrase}. "
                "Check that a lassoband service runs at that address."
            )


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"url: {error}") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"url: give an address such as http://127.0.0.1:8000, not {url!r}.")
    return address
