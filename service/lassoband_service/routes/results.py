"""What a job was asked and what it found: its request, result, draws and plots."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from lassoband_schemas.jobs import (
    CoefficientPage,
    CoefficientsQuery,
    CsvQuery,
    DrawsQuery,
    PlotQuery,
    ResultQuery,
)
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.scans import PairsQuery, ScanPage, ScanResult
from lassoband_schemas.simulations import SimulationResult
from lassoband_service import scan_tasks, tasks
from lassoband_service.backend import JSON, Calling
from lassoband_service.openapi import files, problems
from lassoband_service.routes.common import (
    BINARY,
    CSV,
    NO_QUERY,
    PICTURE_TYPES,
    csv_download,
    picture_download,
)
from lassoband_workers.errors import NotFoundError, NotReadyError
from lassoband_workers.manager import JobManager

router = APIRouter(tags=["results"])

_NO_RESULT = problems(NotFoundError, NotReadyError)


@router.get(
    "/v1/jobs/{job_id}/result",
    response_model=IntervalsResult | SimulationResult | ScanResult,
    responses=files(CSV) | _NO_RESULT,
)
async def get_result(
    caller: Calling, job_id: str, query: Annotated[ResultQuery, Query()]
) -> Response:
    """The result as JSON, or as one tidy table in CSV."""
    if query.format == "csv":
        return await csv_download(caller, "result", tasks.result_csv, job_id, query)
    if query.partial:
        return await caller.download(tasks.partial_result, job_id, media_type=JSON)
    return await caller.fetch_json(tasks.result_json, job_id)


@router.get(
    "/v1/jobs/{job_id}/result.csv", response_class=Response, responses=files(CSV) | _NO_RESULT
)
async def get_result_csv(
    caller: Calling, job_id: str, query: Annotated[CsvQuery, Query()]
) -> Response:
    """The same as `result?format=csv`, for generated clients, which take one type from a route."""
    return await csv_download(caller, "result", tasks.result_csv, job_id, query)


@router.get(
    "/v1/jobs/{job_id}/plot",
    response_class=Response,
    responses=files(*PICTURE_TYPES) | _NO_RESULT,
)
async def get_plot(caller: Calling, job_id: str, query: Annotated[PlotQuery, Query()]) -> Response:
    """A picture of the result."""
    return await picture_download(caller, query.format, tasks.plot, job_id, query)


@router.get(
    "/v1/jobs/{job_id}/draws", response_class=Response, responses=files(BINARY, CSV) | _NO_RESULT
)
async def get_draws(
    caller: Calling, job_id: str, query: Annotated[DrawsQuery, Query()]
) -> Response:
    """A method's draws of the request's `targets`, one row for each draw."""
    if query.format == "binary":
        return await caller.download(tasks.draws_binary, job_id, query.method, media_type=BINARY)
    return await csv_download(caller, "draws", tasks.draws_csv, job_id, query.method)


@router.get(
    "/v1/jobs/{job_id}/coefficients",
    response_model=CoefficientPage,
    responses=files(BINARY) | _NO_RESULT,
)
async def get_coefficients(
    caller: Calling, job_id: str, query: Annotated[CoefficientsQuery, Query()]
) -> Response:
    """A page of a fit's coefficients, also of the screened ones that its result does not list."""
    media_type = JSON if query.format == "json" else BINARY
    return await caller.download(tasks.coefficients, job_id, query, media_type=media_type)


@router.get(
    "/v1/jobs/{job_id}/pairs", response_model=ScanPage, responses=files(BINARY, CSV) | _NO_RESULT
)
async def get_pairs(
    caller: Calling, job_id: str, query: Annotated[PairsQuery, Query()]
) -> Response:
    """A scan's kept pairs, starting with the smallest p-value: a page of them, or a whole file."""
    if query.format == "csv":
        return await csv_download(caller, "pairs", scan_tasks.pairs, job_id, query)
    media_type = JSON if query.format == "json" else BINARY
    return await caller.download(scan_tasks.pairs, job_id, query, media_type=media_type)


@router.get(
    "/v1/jobs/{job_id}/request",
    response_model=dict[str, Any],
    responses=problems(NotFoundError),
    dependencies=NO_QUERY,
)
async def get_request(caller: Calling, job_id: str) -> Response:
    """The job's request. Sending it again gives the same numbers."""
    return await caller.download(JobManager.request, job_id, media_type=JSON)
