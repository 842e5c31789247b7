"""The service about itself: its methods, health and metrics."""

import asyncio
from functools import cache
from inspect import getdoc

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from lassoband import __version__
from lassoband_schemas.jobs import Health, MethodInfo, MethodList
from lassoband_schemas.options import DEFAULT_METHOD, METHODS
from lassoband_service.backend import Calling
from lassoband_service.openapi import files, problems
from lassoband_service.routes.common import NO_QUERY, as_json
from lassoband_workers.errors import UnavailableError

router = APIRouter(tags=["service"])

_HEALTHY = Health(version=__version__)
_READY_WITHIN_SECONDS = 3


@router.get("/healthz", response_model=Health)
async def get_health() -> Response:
    """The process is alive. This touches neither the database nor the broker."""
    return as_json(_HEALTHY)


@router.get("/readyz", response_model=Health, responses=problems(UnavailableError))
async def get_readiness(request: Request) -> Response:
    """The database and the broker answer."""
    try:
        async with asyncio.timeout(_READY_WITHIN_SECONDS):
            await request.state.backend.check()
    except TimeoutError:
        raise UnavailableError(
            f"The database or the broker did not answer in {_READY_WITHIN_SECONDS} seconds."
        ) from None
    return as_json(_HEALTHY)


@router.get("/metrics", response_class=Response, responses=files("text/plain"))
async def get_metrics(caller: Calling) -> Response:
    """Requests, jobs and the queue, in Prometheus's text format."""
    text = await caller.backend.readers.run(caller.owner, caller.request.state.metrics.render)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/methods", response_model=MethodList, dependencies=NO_QUERY)
async def list_methods() -> Response:
    """Each method, its options and when to use it."""
    return as_json(_methods())


@cache
def _methods() -> MethodList:
    return MethodList(methods=[_describe(name) for name in METHODS])


def _describe(name: str) -> MethodInfo:
    model = METHODS[name]
    options = model.model_json_schema()["properties"]
    return MethodInfo(
        name=name,
        description=" ".join((getdoc(model) or "").split()),
        use_when=model.use_when,
        default=name == DEFAULT_METHOD,
        features=sorted(model.features),
        models=list(model.models),
        has_p_values=model.has_p_values,
        options={option: schema for option, schema in options.items() if option != "name"},
    )
