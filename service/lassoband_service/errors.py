"""What only HTTP can get wrong, and the problem+json answer to every error."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from lassoband_schemas.errors import InputError, LassobandError, describe_errors, name_some
from lassoband_workers.errors import NotFoundError

PROBLEM_JSON = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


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


class UnsupportedEncodingError(LassobandError):
    slug = "unsupported-encoding"
    title = "Unsupported content encoding"
    status = 415


def answer(error: LassobandError) -> Response:
    body = error.problem().model_dump_json()
    return Response(body, error.status, _HEADERS.get(error.status), PROBLEM_JSON)


def take_over(app: FastAPI) -> None:
    """Answer FastAPI's own refusals in the same shape. The gate answers all other errors."""
    app.exception_handler(RequestValidationError)(_invalid_parameters)
    app.exception_handler(HTTPException)(_refused_by_framework)


async def _invalid_parameters(_: Request, error: RequestValidationError) -> Response:
    faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
    return answer(InputError(describe_errors(faults)))


async def _refused_by_framework(request: Request, error: HTTPException) -> Response:
    path = name_some([request.scope["path"][:200]])
    if error.status_code == 404:
        return answer(NotFoundError(f"There is nothing at {path}. /docs lists the routes."))
    if error.status_code != 405:
        return answer(MalformedError(error.detail))
    allowed = ", ".join(_methods_at(request))
    response = answer(MethodNotAllowedError(f"{path} takes {allowed}, not {request.method}."))
    response.headers["Allow"] = allowed
    return response


def _methods_at(request: Request) -> list[str]:
    """The router knows only the first route of a path; the specification has them all."""
    for template, operations in request.app.openapi()["paths"].items():
        if compile_path(template)[0].match(request.scope["path"]):
            return [method.upper() for method in operations]
    return ["GET"]
