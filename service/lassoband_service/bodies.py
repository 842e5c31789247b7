"""Bodies of requests and answers. One of over a megabyte is kept in a nameless temporary file."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from tempfile import SpooledTemporaryFile
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce
from lassoband_service.errors import MalformedError, StalledError, UnsupportedEncodingError
from lassoband_workers.errors import full_disk_explained

IN_MEMORY_BYTES = 2**20

_SHORT_BYTES = 2**16  # the server has buffered this much already, so it needs no share
_STALL_SECONDS = 60
_PIECE_BYTES = 2**18
_FORM_ALLOWANCE = 2**12  # for the boundaries and headers around a multipart file
_MOST_FIELDS = 10  # each is held in memory, only to be named in the refusal
_FORM_ADVICE = "Send one part named 'file', as with curl -F file=@data.csv."


@asynccontextmanager
async def json_body(request: Request, share: asyncio.Semaphore) -> AsyncIterator[UploadFile]:
    """The body, whatever type it claims: `curl -d` calls everything a form."""
    _check_encoding(request, "identity")
    async with _admitted(request, share, "max_json_bytes") as chunks, _spooled(chunks) as body:
        if not body.size:
            raise InputError("The request has no body. Send JSON; /docs has examples.")
        yield body


@asynccontextmanager
async def uploaded_file(request: Request, share: asyncio.Semaphore) -> AsyncIterator[UploadFile]:
    """The body, or its part `file`. The table reader itself unpacks gzip."""
    _check_encoding(request, "identity", "gzip")
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    async with (
        _admitted(request, share, "max_upload_bytes", _FORM_ALLOWANCE * is_form) as chunks,
        _form_file(request, chunks) if is_form else _spooled(chunks) as file,
    ):
        yield file


@asynccontextmanager
async def temporary_file() -> AsyncIterator[UploadFile]:
    file: Any = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    body = UploadFile(file, size=0)
    with full_disk_explained():
        try:
            yield body
        finally:
            await body.close()  # in a thread, since freeing a large file takes a while


class FileAnswer(Response):
    """What has been written to `file`, read a piece at a time as the client takes it."""

    def __init__(self, file: UploadFile, media_type: str) -> None:
        super().__init__(headers={"Content-Length": str(file.file.tell())}, media_type=media_type)
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await self._file.seek(0)
        while piece := await self._file.read(_PIECE_BYTES):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})


async def send_in_pieces(send: Send, message: Message) -> None:
    """Send part of an answer no faster than the client reads, and give up on one that stalls."""
    body = message.get("body", b"")
    try:
        for start in range(0, max(len(body), 1), _PIECE_BYTES):
            end = start + _PIECE_BYTES
            more = end < len(body) or message.get("more_body", False)
            async with asyncio.timeout(_STALL_SECONDS):
                await send({**message, "body": body[start:end], "more_body": more})
    except TimeoutError:
        raise ClientDisconnect from None


def _check_encoding(request: Request, *known: str) -> None:
    if request.headers.get("content-encoding", "identity").lower() not in known:
        raise UnsupportedEncodingError(f"Content-Encoding: this route takes {' or '.join(known)}.")


@asynccontextmanager
async def _admitted(
    request: Request, share: asyncio.Semaphore, limit: str, allowance: int = 0
) -> AsyncIterator[AsyncGenerator[bytes, None]]:
    """The body's chunks, once its owner's share has room. One declared too long is never read."""
    declared = int(request.headers.get("content-length", 0))
    enforce(limit, declared - allowance, "bytes in the body")
    is_short = declared <= _SHORT_BYTES and "transfer-encoding" not in request.headers
    async with nullcontext() if is_short else share:
        yield _limited(request, limit, allowance)


async def _limited(request: Request, limit: str, allowance: int) -> AsyncGenerator[bytes, None]:
    received, chunks = -allowance, request.stream()
    while True:
        try:
            async with asyncio.timeout(_STALL_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise StalledError(f"No more of the body came for {_STALL_SECONDS} seconds.") from None
        if chunk is None:
            return
        received += len(chunk)
        enforce(limit, received, "or more bytes in the body")
        yield chunk


@asynccontextmanager
async def _spooled(chunks: AsyncIterator[bytes]) -> AsyncIterator[UploadFile]:
    async with temporary_file() as body:
        async for chunk in chunks:
            await body.write(chunk)
        await body.seek(0)
        yield body


@asynccontextmanager
async def _form_file(
    request: Request, chunks: AsyncGenerator[bytes, None]
) -> AsyncIterator[UploadFile]:
    parser = MultiPartParser(request.headers, chunks, max_files=1, max_fields=_MOST_FIELDS)
    try:
        with full_disk_explained():
            form = await parser.parse()
    except MultiPartException as error:
        raise MalformedError(f"{error.message} {_FORM_ADVICE}") from None
    try:
        yield _only_file(form)
    finally:
        await form.close()


def _only_file(form: FormData) -> UploadFile:
    file = form.get("file")
    if not isinstance(file, UploadFile):
        raise InputError(f"file: the form has no such file, or it is cut short. {_FORM_ADVICE}")
    if others := [name for name, part in form.multi_items() if part is not file]:
        raise InputError(
            f"The form also has {name_some(others)}. Give options in the query, as in "
            "/v1/datasets?transpose=true."
        )
    enforce("max_upload_bytes", file.size or 0, "bytes in the file")
    return file
