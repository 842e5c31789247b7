"""The problem+json answer to every error."""

from typing import NoReturn

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from lassoband_schemas.errors import InputError, LassobandError, describe_errors, name_some
from lassoband_service.errors import MalformedError, MethodNotAllowedError
from lassoband_workers.errors import NotFoundError

PROBLEM_JSON = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


def answer(error: LassobandError) -> Response:
    headers = _HEADERS.get(error.status)
    if isinstance(error, MethodNotAllowedError):
        headers = {"Allow": error.allowed}
    return Response(error.problem().model_dump_json(), error.status, headers, PROBLEM_JSON)


def take_over(app: FastAPI) -> None:
    """Raise FastAPI's own refusals as ours, so that the gate answers all errors alike."""
    app.exception_handler(RequestValidationError)(_invalid_parameters)
    app.exception_handler(HTTPException)(_refused_by_framework)


async def _invalid_parameters(_: Request, error: RequestValidationError) -> NoReturn:
    faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
    raise InputError(describe_errors(faults))


async def _refused_by_framework(request: Request, error: HTTPException) -> NoReturn:
    path = name_some([request.scope["path"][:200]])
    if error.status_code == 404:
        raise NotFoundError(f"There is nothing at {path}. /docs lists the routes.")
    if error.status_code == 405:
        allowed = ", ".join(_methods_at(request))
        raise MethodNotAllowedError(f"{path} takes {allowed}, not {request.method}.", allowed)
    raise MalformedError(error.detail)


def _methods_at(request: Request) -> list[str]:
    """The router knows only the first route of a path; the specification has them all."""
    for template, operations in request.app.openapi()["paths"].items():
        if compile_path(template)[0].match(request.scope["path"]):
            return [method.upper() for method in operations]
    return ["GET"]
