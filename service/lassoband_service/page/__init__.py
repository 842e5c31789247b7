"""The web page: static files that call the public API."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from lassoband_schemas.roles import ROLES, Missing

_FILES = Path(__file__).parent / "static"
# Browsers revalidate each file, so an upgrade never mixes old modules with new ones.
_REVALIDATE = {"Cache-Control": "no-cache"}
_POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'"


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def mount(app: FastAPI) -> None:
    """Serve the page at `/` and its files under `/static`. Neither needs an API key."""

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        headers = {**_REVALIDATE, "Content-Security-Policy": _POLICY}
        return FileResponse(_FILES / "index.html", headers=headers)

    @app.get("/static/roles.js", include_in_schema=False)
    def roles() -> Response:
        table = json.dumps({name: asdict(role) for name, role in ROLES.items()})
        missing = json.dumps(get_args(Missing))
        module = f"export const ROLES = {table};\nexport const MISSING = {missing};\n"
        return Response(module, media_type="text/javascript", headers=_REVALIDATE)

    app.mount("/static", _Assets(directory=_FILES), name="static")
