"""The HTTP/1.1 parser, with a problem+json answer to what it cannot read."""

from uvicorn.protocols.http.h11_impl import H11Protocol

from lassoband_service import problems
from lassoband_service.errors import MalformedError

_UNREADABLE = problems.answer(
    MalformedError(
        "The request is not valid HTTP/1.1. Percent-encode any space or non-ASCII character "
        "in the URL, and check the headers."
    )
)


class Protocol(H11Protocol):
    """httptools is faster, but drops the body of a request that offers HTTP/2, as Java's do."""

    def send_400_response(self, msg: str) -> None:
        headers = (b"%s: %s" % header for header in _UNREADABLE.raw_headers)
        lines = [b"HTTP/1.1 400 Bad Request", *headers, b"connection: close", b""]
        self.transport.write(b"\r\n".join([*lines, _UNREADABLE.body]))
        self.transport.close()
