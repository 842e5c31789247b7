"""Starting, watching, cancelling and deleting jobs."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from lassoband_schemas.errors import LimitError
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.jobs import Job, JobPage, JobsQuery
from lassoband_schemas.scans import ScanRequest
from lassoband_schemas.simulations import SimulationRequest
from lassoband_service import bodies, examples, tasks
from lassoband_service.backend import Caller, Calling
from lassoband_service.openapi import json_body, problems
from lassoband_service.routes.common import (
    NO_QUERY,
    IdempotencyKey,
    Wait,
    as_json,
)
from lassoband_workers.errors import (
    NotFoundError,
    QueueFullError,
    StorageFullError,
    UnavailableError,
)
from lassoband_workers.manager import JobManager

router = APIRouter(tags=["jobs"])

_SUBMISSION: dict[str, Any] = {
    "status_code": 202,
    "response_model": Job,
    "response_description": "The job is stored, and will run.",
    "responses": {
        200: {"model": Job, "description": "The job ended within the wait."},
        **problems(NotFoundError, LimitError, QueueFullError, StorageFullError),
    },
    "dependencies": NO_QUERY,
}
_ONE_JOB: dict[str, Any] = {"responses": problems(NotFoundError), "dependencies": NO_QUERY}


@router.post(
    "/v1/intervals", openapi_extra=json_body(IntervalsRequest, examples.INTERVALS), **_SUBMISSION
)
async def submit_intervals(caller: Calling, seconds: Wait, key: IdempotencyKey = None) -> Response:
    """Compute intervals, by one method or several, for an uploaded data set or inline data."""
    job = None
    async with bodies.json_body(caller.request, caller.transfers) as body:
        if (body.size or 0) <= bodies.IN_MEMORY_BYTES:
            job = await caller.write(tasks.submit_if_small, key, await body.read())
        if job is None:
            await body.seek(0)
            job = await caller.in_pool(tasks.submit, IntervalsRequest, key, file=body.file)
    return await _accepted(caller, job, seconds)


@router.post(
    "/v1/simulations",
    openapi_extra=json_body(SimulationRequest, examples.SIMULATIONS),
    **_SUBMISSION,
)
async def submit_simulation(caller: Calling, seconds: Wait, key: IdempotencyKey = None) -> Response:
    """Measure the methods' coverage, width and power, on drawn designs or on your own."""
    async with bodies.json_body(caller.request, caller.transfers) as body:
        job = await caller.in_pool(tasks.submit, SimulationRequest, key, file=body.file)
    return await _accepted(caller, job, seconds)


@router.post("/v1/scans", openapi_extra=json_body(ScanRequest, examples.SCANS), **_SUBMISSION)
async def submit_scan(caller: Calling, seconds: Wait, key: IdempotencyKey = None) -> Response:
    """Fit many responses against one X, and keep the pairs with small p-values."""
    async with bodies.json_body(caller.request, caller.transfers) as body:
        job = await caller.in_pool(tasks.submit, ScanRequest, key, file=body.file)
    return await _accepted(caller, job, seconds)


@router.get("/v1/jobs/{job_id}", response_model=Job, **_ONE_JOB)
async def get_job(caller: Calling, job_id: str, seconds: Wait) -> Response:
    """A job's state and progress. Under `Prefer: wait` it holds its `result` once it succeeded."""
    if seconds is None:
        return as_json(await caller.read_briefly(JobManager.job, job_id))
    return (await _wait(caller, job_id, seconds))[1]


@router.get("/v1/jobs", response_model=JobPage)
async def list_jobs(caller: Calling, query: Annotated[JobsQuery, Query()]) -> Response:
    """Your jobs, newest first."""
    return await caller.fetch_json(tasks.jobs_json, query)


@router.post("/v1/jobs/{job_id}/cancel", response_model=Job, **_ONE_JOB)
async def cancel_job(caller: Calling, job_id: str) -> Response:
    """Stop a job, and keep what has finished. A job that has ended is left as it is."""
    return as_json(await caller.write(JobManager.cancel, job_id))


@router.delete("/v1/jobs/{job_id}", status_code=204, **_ONE_JOB)
async def delete_job(caller: Calling, job_id: str) -> Response:
    """Stop a job if it runs, and remove it with its request and result."""
    await caller.write(JobManager.delete, job_id)
    return Response(status_code=204)


async def _accepted(caller: Caller, job: Job, seconds: float | None) -> Response:
    caller.request.state.job_id = job.id
    if seconds is not None:
        with suppress(UnavailableError):  # the job is stored, so its owner must learn its id
            job, response = await _wait(caller, job.id, seconds)
            response.status_code = 200 if job.finished else 202
            response.headers["Location"] = job.links.self
            return response
    return as_json(job, 202, job.links.self)


async def _wait(caller: Caller, job_id: str, seconds: float) -> tuple[Job, Response]:
    job = await caller.while_connected(caller.backend.manager.wait(caller.owner, job_id, seconds))
    if job.state == "succeeded":
        answer = await caller.fetch_json(tasks.job_with_result, job)
    else:
        answer = as_json(job)
    answer.headers["Preference-Applied"] = f"wait={seconds:g}"
    return job, answer
