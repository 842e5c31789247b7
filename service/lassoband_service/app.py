"""The application: routes, the page and /docs behind one gate."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline

from lassoband import __version__
from lassoband_service import openapi, page, problems
from lassoband_service.access import Access
from lassoband_service.backend import Backend
from lassoband_service.gate import Gate
from lassoband_service.metrics import Metrics
from lassoband_service.pool import Pool
from lassoband_service.routes import about, datasets, jobs, rendering, results
from lassoband_workers.manager import JobManager

_DESCRIPTION = """\
Confidence and credible intervals for linear regression with more predictors than rows.

Upload a table to `/v1/datasets`, then send `{"data": {"dataset": "<id>", "response": "y"}}` to
`/v1/intervals`. With the header `Prefer: wait=60` the answer holds the result.
"""


def create_app(manager: JobManager, pool: Pool, access: Access) -> FastAPI:
    metrics = Metrics(manager)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with closing(Backend(manager, pool)) as backend:
            openapi.complete(app, access.needs_keys)
            yield {"backend": backend, "metrics": metrics}

    app = FastAPIOffline(
        title="lassoband",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "./"}],
        redirect_slashes=False,
        responses=openapi.ANY_ERROR,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    for module in (datasets, jobs, results, rendering, about):
        app.include_router(module.router)
    app.get("/docs", include_in_schema=False)(_reference)
    page.mount(app)
    problems.take_over(app)
    app.add_middleware(Gate, access=access, metrics=metrics)
    return app


async def _reference() -> HTMLResponse:
    """Every address is relative, as is the specification's server, so any path prefix works."""
    return get_swagger_ui_html(
        title="lassoband API",
        openapi_url="openapi.json",
        swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
        swagger_css_url="static-offline-docs/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
