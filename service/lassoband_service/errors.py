"""What only a request over HTTP can get wrong."""

from lassoband_schemas.errors import LassobandError


class MalformedError(LassobandError):
    slug = "malformed-request"
    title = "Malformed request"
    status = 400


class UnauthorizedError(LassobandError):
    slug = "unauthorized"
    title = "API key needed"
    status = 401


class ForbiddenError(LassobandError):
    slug = "forbidden"
    title = "Forbidden"
    status = 403


class MethodNotAllowedError(LassobandError):
    slug = "method-not-allowed"
    title = "Method not allowed"
    status = 405

    def __init__(self, message: str, allowed: str) -> None:
        super().__init__(message)
        self.allowed = allowed


class UnsupportedEncodingError(LassobandError):
    slug = "unsupported-encoding"
    title = "Unsupported content encoding"
    status = 415
