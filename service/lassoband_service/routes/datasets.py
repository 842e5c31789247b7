"""Uploading, listing and deleting tables."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import LimitError
from lassoband_schemas.jobs import DatasetPage, PageQuery, UploadQuery
from lassoband_service import bodies, openapi, tasks
from lassoband_service.backend import Calling
from lassoband_service.openapi import files, problems
from lassoband_service.routes.common import CSV, NO_QUERY, IdempotencyKey, csv_download
from lassoband_workers.errors import NotFoundError, StorageFullError
from lassoband_workers.manager import JobManager

router = APIRouter(tags=["data sets"])


@router.post(
    "/v1/datasets",
    status_code=201,
    response_model=Dataset,
    responses=problems(LimitError, StorageFullError),
    openapi_extra=openapi.FILE_BODY,
)
async def upload_dataset(
    caller: Calling, options: Annotated[UploadQuery, Query()], key: IdempotencyKey = None
) -> Response:
    """Store a table: text, a workbook, Parquet or a statistics package's file. See `notes`."""
    request = caller.request
    as_form = request.headers.get("content-type") == "application/x-www-form-urlencoded"
    async with bodies.uploaded_file(request, caller.transfers) as file:
        options.name = options.name or file.filename
        dataset_id = await caller.in_pool(tasks.store_table, options, key, as_form, file=file.file)
    request.state.dataset_id = dataset_id
    answer = await caller.fetch_json(tasks.dataset_json, dataset_id)
    answer.status_code, answer.headers["Location"] = 201, f"/v1/datasets/{dataset_id}"
    return answer


@router.get("/v1/datasets", response_model=DatasetPage)
async def list_datasets(caller: Calling, query: Annotated[PageQuery, Query()]) -> Response:
    """Your data sets, newest first."""
    return await caller.fetch_json(tasks.datasets_json, query)


@router.get(
    "/v1/datasets/{dataset_id}",
    response_model=Dataset,
    responses=problems(NotFoundError),
    dependencies=NO_QUERY,
)
async def get_dataset(caller: Calling, dataset_id: str) -> Response:
    """A data set's size, columns and notes."""
    return await caller.fetch_json(tasks.dataset_json, dataset_id)


@router.delete(
    "/v1/datasets/{dataset_id}",
    status_code=204,
    responses=problems(NotFoundError),
    dependencies=NO_QUERY,
)
async def delete_dataset(caller: Calling, dataset_id: str) -> Response:
    """Jobs that use the data set still run to their end, and results are kept."""
    if await caller.write(JobManager.delete_dataset, dataset_id):
        await caller.in_pool(JobManager.release_table, dataset_id)
    return Response(status_code=204)


@router.get("/v1/example", response_class=Response, responses=files(CSV), dependencies=NO_QUERY)
async def get_example(caller: Calling) -> Response:
    """A small simulated table to try the service on: a response `y` and 200 genes."""
    return await csv_download(caller, "example", tasks.example_csv)
