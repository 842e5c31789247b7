"""The parts of the specification that FastAPI cannot infer, since routes read their own bodies."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from lassoband_schemas.errors import InputError, LassobandError, Problem
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.scans import ScanRequest
from lassoband_schemas.simulations import SimulationRequest
from lassoband_service import examples
from lassoband_service.errors import UnauthorizedError
from lassoband_service.gate import is_private
from lassoband_service.problems import PROBLEM_JSON

Responses = dict[int | str, dict[str, Any]]

_REF = "#/components/schemas/{model}"
_PROBLEM = {PROBLEM_JSON: {"schema": {"$ref": _REF.format(model="Problem")}}}
_TEXT = {"type": "string"}
_BINARY = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "properties": {"file": _BINARY},
    "required": ["file"],
    "additionalProperties": False,
}

ANY_ERROR: Responses = {"default": {"description": "Any other error", "content": _PROBLEM}}
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "text/csv": {"schema": _TEXT, "example": examples.TABLE},
            "multipart/form-data": {"schema": _FORM},
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


def problems(*errors: type[LassobandError]) -> Responses:
    return {error.status: {"description": error.title, "content": _PROBLEM} for error in errors}


def files(*media_types: str) -> Responses:
    """Without a schema, a generated client would not know what to make of these answers."""
    schemas = {kind: _TEXT if kind.startswith("text/") else _BINARY for kind in media_types}
    return {200: {"content": {kind: {"schema": schema} for kind, schema in schemas.items()}}}


def json_body(model: type[BaseModel], offered: Mapping[str, Any]) -> dict[str, Any]:
    content = {
        "schema": {"$ref": _REF.format(model=model.__name__)},
        "examples": {name: {"value": request} for name, request in offered.items()},
    }
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def complete(app: FastAPI, needs_keys: bool) -> None:
    """Add the request models, the common errors and access to the app's cached specification."""
    specification = app.openapi()
    models = (IntervalsRequest, SimulationRequest, ScanRequest, Problem)
    _, schemas = models_json_schema([(m, "validation") for m in models], ref_template=_REF)
    specification["components"]["schemas"] |= schemas["$defs"]
    if needs_keys:
        scheme = {"type": "http", "scheme": "bearer"}
        specification["components"]["securitySchemes"] = {"key": scheme}
    for path, operations in specification["paths"].items():
        for operation in operations.values():
            errors: list[type[LassobandError]] = [InputError] if path.startswith("/v1/") else []
            if needs_keys and is_private(path):
                operation["security"] = [{"key": []}]
                errors.append(UnauthorizedError)
            answers = operation["responses"] | {str(k): v for k, v in problems(*errors).items()}
            operation["responses"] = dict(sorted(answers.items()))
