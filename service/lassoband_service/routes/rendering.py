"""Plots and tables of a result that the caller holds, such as one fetched while its job ran."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from lassoband_schemas.errors import LimitError
from lassoband_schemas.jobs import PictureQuery, TableQuery
from lassoband_service import tasks
from lassoband_service.backend import JSON, Calling
from lassoband_service.openapi import files, problems
from lassoband_service.routes.common import CSV, PICTURE_TYPES, csv_download, picture_download

router = APIRouter(tags=["results"])

_KINDS = [{"$ref": f"#/components/schemas/{kind}Result"} for kind in ("Intervals", "Simulation")]
_RESULT_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "content": {JSON: {"schema": {"anyOf": _KINDS}}}}
}


@router.post(
    "/v1/render/plot",
    response_class=Response,
    responses=files(*PICTURE_TYPES) | problems(LimitError),
    openapi_extra=_RESULT_BODY,
)
async def render_plot(caller: Calling, query: Annotated[PictureQuery, Query()]) -> Response:
    """A picture of the result in the body. Nothing is stored."""
    return await picture_download(caller, query.format, tasks.render_given, query, of_body=True)


@router.post(
    "/v1/render/csv",
    response_class=Response,
    responses=files(CSV) | problems(LimitError),
    openapi_extra=_RESULT_BODY,
)
async def render_csv(caller: Calling, query: Annotated[TableQuery, Query()]) -> Response:
    """The result in the body as one tidy table. Nothing is stored."""
    return await csv_download(caller, "result", tasks.render_given, query, of_body=True)
