"""The library's calls, run by a service."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, cast
from urllib.parse import quote

import pandas as pd

from lassoband.api import Calls
from lassoband.client.connection import Connection, Pieces, ServiceError, as_error
from lassoband.core.keywords import ReadKeywords
from lassoband.core.run import Progress, no_progress
from lassoband.core.signatures import documented
from lassoband.genotypes import Genotypes
from lassoband.reporting.draws import load_draws
from lassoband.reporting.results import Comparison
from lassoband.reporting.screened import load_by_column
from lassoband.scans.blocks import load_pairs
from lassoband.scans.data import ScanData
from lassoband.scans.result import Scan
from lassoband.simulation.study import Study
from lassoband.tables import Table, from_frame
from lassoband.tables.files import read_file
from lassoband.tables.files.genotypes import read_genotypes
from lassoband.tables.stored import table_parts
from lassoband_schemas.base import LONGEST_TITLE
from lassoband_schemas.datasets import Dataset, ReadOptions
from lassoband_schemas.errors import InputError, LassobandError
from lassoband_schemas.intervals import Analysis, IntervalsRequest, StoredData
from lassoband_schemas.jobs import DatasetPage, Job, JobPage, UploadQuery
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.scans import ScanAnalysis, ScanRequest, ScanResult, StoredScanData
from lassoband_schemas.simulations import OwnDesign, SimulationRequest

__all__ = ["Client", "ServiceError"]

JobRequest = IntervalsRequest | ScanRequest | SimulationRequest
Page = TypeVar("Page", JobPage, DatasetPage)

_PATHS = {
    IntervalsRequest: "/v1/intervals",
    ScanRequest: "/v1/scans",
    SimulationRequest: "/v1/simulations",
}
_MARKS_OF_A_SCAN = {"Y", "responses", "response_dataset"}  # among the fields of `data`
_SHORTEST_POLL_SECONDS, _WATCHED_POLL_SECONDS, _UNWATCHED_POLL_SECONDS = 0.1, 1, 30
_POLLS_IN_A_RUN = 25  # at least, so that progress moves steadily in short runs too
_ONE_ATTEMPT: dict[str, Any] = {"retry": False, "timeout": 5}


@documented(
    url="The service's address.",
    api_key="By default LASSOBAND_API_KEY.",
    retry_seconds="How long a call that meets a lost connection or a busy service is repeated.",
)
class Client(Calls):
    """The library's calls, run by a lassoband service.

    They give the same results. An interrupt, or an error from `progress`, cancels the job.

    Examples
    --------
    >>> import lassoband
    >>> with lassoband.Client("http://127.0.0.1:8000") as client:  # doctest: +SKIP
    ...     fit = client.intervals(lassoband.example_table(), "y")
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        retry_seconds: float = 60,
    ) -> None:
        key = api_key or os.environ.get("LASSOBAND_API_KEY")
        self._connection = Connection(url, key, retry_seconds)
        self._call = self._connection.call

    def _pending_fits(
        self, table: Table, response: str, analysis: Analysis, traits: Table | None
    ) -> Callable[[Progress], Comparison]:
        return partial(self.run_fits, table, response, analysis, traits)

    def run_fits(
        self,
        table: Table,
        response: str,
        analysis: Analysis,
        traits: Table | None,
        progress: Progress,
        draws: bool = True,
    ) -> Comparison:
        with self._lent(dataset=table, traits=traits) as ids:
            request = _with_data(IntervalsRequest, analysis, StoredData(**ids, response=response))
            return cast(Comparison, self._run(request, progress, draws))

    def run_scan(self, data: ScanData, analysis: ScanAnalysis, progress: Progress) -> Scan:
        with self._lent(
            dataset=data.table, response_dataset=data.response_table, traits=data.traits
        ) as ids:
            stored = StoredScanData(**ids, responses=data.responses)
            return cast(Scan, self._run(_with_data(ScanRequest, analysis, stored), progress))

    def run_study(
        self,
        request: SimulationRequest,
        table: Table | None,
        progress: Progress,
        workers: int | None,
    ) -> Study:
        if workers is not None:
            raise InputError("workers applies only on this machine. A service has its own.")
        with self._lent(dataset=table) as ids:
            if ids:
                cast(OwnDesign, request.design).dataset = ids["dataset"]
            return cast(Study, self._run(request, progress))

    @documented(
        ReadOptions,
        data="A DataFrame, or the path of a file. The options after `name` are for files.",
        name="What listings call it; by default the file's name.",
    )
    def upload(
        self,
        data: pd.DataFrame | Genotypes | str | os.PathLike[str],
        name: str | None = None,
        **read_options: Unpack[ReadKeywords],
    ) -> Dataset:
        """Store a DataFrame, or a file with the options of `read_table`, for later requests.

        Returns
        -------
        Dataset
            Its `id` goes in requests, and its `notes` say how the file was read.
        """
        if isinstance(data, str | os.PathLike):
            options = UploadQuery.parse({**read_options, "name": name or _file_name(data)})
            if genotypes := read_genotypes(Path(data), options):
                return self._store(
                    table_parts(from_frame(genotypes)), UploadQuery(name=options.name)
                )
            return self._store([read_file(data)], options)
        options = UploadQuery.parse({**read_options, "name": name})
        return self._store(table_parts(from_frame(data)), options)

    def submit(self, request: Mapping[str, Any] | JobRequest) -> Job:
        """Start a job from an HTTP request body.

        It is a study if it has no `data`, a scan if that names many responses, and else intervals.
        """
        return self._submit(_parse_request(request) if isinstance(request, Mapping) else request)

    def wait(
        self, job_id: str, progress: Progress = no_progress, draws: bool = True
    ) -> Comparison | Scan | Study:
        """A job's result, once it has ended. An interrupt leaves the job running."""
        began = time.monotonic()

        def preference() -> dict[str, str]:
            share = max((time.monotonic() - began) / _POLLS_IN_A_RUN, _SHORTEST_POLL_SECONDS)
            watched = min(share, _WATCHED_POLL_SECONDS)
            seconds = _UNWATCHED_POLL_SECONDS if progress is no_progress else watched
            return {"Prefer": f"wait={seconds:.2f}"}

        while not (job := self._read_job(job_id, preference())).finished:
            progress(job.progress.fraction)
        if job.result is None:
            raise as_error(job.error) if job.error else ServiceError("The job was cancelled.")
        progress(1.0)
        if isinstance(job.result, IntervalsResult):
            for own in filter(lambda own: own.n_unlisted, job.result.results):
                query = {"method": own.label, "format": "binary"}
                tests = self._call("GET", f"{_job_path(job_id)}/coefficients", params=query)
                load_by_column(own, tests.content)
            return Comparison(job.result, self._draws(job_id, job.result) if draws else {})
        if isinstance(job.result, ScanResult):
            pairs = self._call("GET", f"{_job_path(job_id)}/pairs", params={"format": "parquet"})
            return Scan(job.result, load_pairs(pairs.content))
        return Study(job.result)

    def job(self, job_id: str) -> Job:
        """A job's state and progress."""
        return self._read_job(job_id, {})

    def jobs(self) -> Iterator[Job]:
        """Your jobs, newest first."""
        for page in self._pages("/v1/jobs", JobPage):
            yield from page.jobs

    def datasets(self) -> Iterator[Dataset]:
        """Your data sets, newest first."""
        for page in self._pages("/v1/datasets", DatasetPage):
            yield from page.datasets

    def cancel(self, job_id: str) -> Job:
        """Stop a job, and return its state."""
        return Job.model_validate_json(self._call("POST", f"{_job_path(job_id)}/cancel").content)

    def delete_job(self, job_id: str) -> None:
        """Delete a job with its result."""
        self._call("DELETE", _job_path(job_id))

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete a data set. Jobs that use it keep their data."""
        self._call("DELETE", _dataset_path(dataset_id))

    def close(self) -> None:
        """Close the connections. Leaving a `with` block does this too."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def _run(
        self, request: JobRequest, progress: Progress, draws: bool = True
    ) -> Comparison | Scan | Study:
        once = {"Idempotency-Key": str(uuid.uuid4())}
        try:
            job = self._submit(request, headers=once)
        except KeyboardInterrupt:
            # The service may have taken the job. The same key again gives its id.
            with suppress(LassobandError):
                job = self._submit(request, headers=once, **_ONE_ATTEMPT)
                self._tidy_up("POST", f"{_job_path(job.id)}/cancel")
            raise
        try:
            return self.wait(job.id, progress, draws)
        except ServiceError as error:
            if error.answer is not None:
                raise
            raise ServiceError(f"{error} (job {job.id})") from None
        except BaseException:
            self._tidy_up("POST", f"{_job_path(job.id)}/cancel")
            raise

    def _submit(self, request: JobRequest, **parts: Any) -> Job:
        path = _PATHS[type(request)]
        body = request.model_dump(mode="json", exclude_unset=True)
        return Job.model_validate_json(self._call("POST", path, json=body, **parts).content)

    def _store(self, parts: list[bytes | memoryview], options: ReadOptions) -> Dataset:
        answer = self._call(
            "POST",
            "/v1/datasets",
            content=Pieces(parts),
            params=options.model_dump(exclude_defaults=True),
            headers={
                "Content-Type": "application/octet-stream",
                "Content-Length": str(sum(map(len, parts))),
            },
        )
        return Dataset.model_validate_json(answer.content)

    @contextmanager
    def _lent(self, **tables: Table | None) -> Iterator[dict[str, Any]]:
        """Upload tables for one call, and give their ids. A job keeps its data when they go."""
        ids = {}
        try:
            for field, table in tables.items():
                if table is not None:
                    ids[field] = self._store(table_parts(table), ReadOptions()).id
            yield ids
        finally:
            for dataset_id in ids.values():
                self._tidy_up("DELETE", _dataset_path(dataset_id))

    def _tidy_up(self, method: str, path: str) -> None:
        """One attempt, whose failure must not hide the result or the error on its way out."""
        with suppress(LassobandError):
            self._call(method, path, **_ONE_ATTEMPT)

    def _pages(self, path: str, model: type[Page]) -> Iterator[Page]:
        query: dict[str, str] = {}
        while True:
            page = model.model_validate_json(self._call("GET", path, params=query).content)
            yield page
            if page.next_cursor is None:
                return
            query = {"cursor": page.next_cursor}

    def _read_job(self, job_id: str, headers: dict[str, str]) -> Job:
        answer = self._call("GET", _job_path(job_id), headers=headers)
        return Job.model_validate_json(answer.content)

    def _draws(self, job_id: str, result: IntervalsResult) -> dict[str, pd.DataFrame]:
        def fetch(label: str) -> pd.DataFrame:
            query = {"method": label, "format": "binary"}
            return load_draws(self._call("GET", f"{_job_path(job_id)}/draws", params=query).content)

        return {own.label: fetch(own.label) for own in result.results if own.traces}


def _with_data(
    kind: type[IntervalsRequest | ScanRequest], analysis: Analysis, data: Any
) -> JobRequest:
    return kind.model_construct(analysis.model_fields_set | {"data"}, **dict(analysis), data=data)


def _parse_request(body: Mapping[str, Any]) -> JobRequest:
    if "data" not in body:
        return SimulationRequest.parse(body)
    is_scan = isinstance(body["data"], Mapping) and _MARKS_OF_A_SCAN & body["data"].keys()
    return (ScanRequest if is_scan else IntervalsRequest).parse(body)


def _file_name(path: str | os.PathLike[str]) -> str:
    """The name as a title: short enough, and valid text even if the file system's is not."""
    return Path(path).name.encode(errors="replace").decode()[:LONGEST_TITLE]


def _job_path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id, safe='')}"


def _dataset_path(dataset_id: str) -> str:
    return f"/v1/datasets/{quote(dataset_id, safe='')}"
