"""Request bodies, kept in a nameless temporary file once they outgrow a megabyte."""

import errno
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from typing import Any

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce
from lassoband_service.errors import MalformedError, UnsupportedEncodingError
from lassoband_workers.errors import StorageFullError

IN_MEMORY_BYTES = 2**20

_FORM_ALLOWANCE = 2**12  # for the boundaries and headers around a multipart file
_FORM_ADVICE = "Send one part named 'file', as with curl -F file=@data.csv."


@asynccontextmanager
async def json_body(request: Request) -> AsyncIterator[UploadFile]:
    """The body, whatever type it claims: `curl -d` calls everything a form."""
    _check_encoding(request, "identity")
    async with _spooled(_limited(request, "max_json_bytes")) as body:
        if not body.size:
            raise InputError("The request has no body. Send JSON; /docs has examples.")
        yield body


@asynccontextmanager
async def uploaded_file(request: Request) -> AsyncIterator[UploadFile]:
    """The body, or its part `file`. The table reader itself unpacks gzip."""
    _check_encoding(request, "identity", "gzip")
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with _form_file(request) as file:
            yield file
    else:
        async with _spooled(_limited(request, "max_upload_bytes")) as file:
            yield file


def _check_encoding(request: Request, *known: str) -> None:
    if request.headers.get("content-encoding", "identity").lower() not in known:
        raise UnsupportedEncodingError(f"Content-Encoding: this route takes {' or '.join(known)}.")


async def _limited(request: Request, limit: str, allowance: int = 0) -> AsyncGenerator[bytes, None]:
    """The body's chunks. One that is declared too long is refused before any of it is read."""
    enforce(limit, int(request.headers.get("content-length", 0)) - allowance, "bytes in the body")
    received = -allowance
    async for chunk in request.stream():
        received += len(chunk)
        enforce(limit, received, "or more bytes in the body")
        yield chunk


@asynccontextmanager
async def _spooled(chunks: AsyncIterator[bytes]) -> AsyncIterator[UploadFile]:
    file: Any = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    body = UploadFile(file, size=0)
    with _full_disk_explained():
        try:
            async for chunk in chunks:
                await body.write(chunk)
            await body.seek(0)
            yield body
        finally:
            await body.close()  # in a thread, since freeing a large file takes a while


@asynccontextmanager
async def _form_file(request: Request) -> AsyncIterator[UploadFile]:
    chunks = _limited(request, "max_upload_bytes", _FORM_ALLOWANCE)
    try:
        with _full_disk_explained():
            form = await MultiPartParser(request.headers, chunks, max_files=1).parse()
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


@contextmanager
def _full_disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageFullError from error
        raise
