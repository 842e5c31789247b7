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


class StalledError(LassobandError):
    slug = "request-timeout"
    title = "Request timeout"
    status = 408


class TooManyRequestsError(LassobandError):
    slug = "too-many-requests"
    title = "Too many requests at once"
    status = 429


class UnsupportedEncodingError(LassobandError):
    slug = "unsupported-encoding"
    title = "Unsupported content encoding"
    status = 415
