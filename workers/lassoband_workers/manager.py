"""The operations on jobs and data sets that the API offers. Every call but `wait` blocks."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd

from lassoband.core.run import usable_cores
from lassoband.scans.pairs import StoredPairs
from lassoband.tables import Table
from lassoband.tables.stored import table_parts
from lassoband_schemas.datasets import Dataset
from lassoband_schemas.intervals import InlineData, IntervalsRequest
from lassoband_schemas.jobs import DatasetPage, Job, JobPage, Kind, State
from lassoband_workers import results
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import NotFoundError
from lassoband_workers.processes import background
from lassoband_workers.progress import describe
from lassoband_workers.settings import Settings
from lassoband_workers.store import chunks, datasets, figures, jobs
from lassoband_workers.store.database import Database
from lassoband_workers.store.figures import Figures
from lassoband_workers.store.owned import Origin, one_line
from lassoband_workers.supervisor import Supervisor
from lassoband_workers.waiting import Waiters
from lassoband_workers.work import outline_job
from lassoband_workers.work.requests import JobRequest, dataset_ids, to_json, to_parts
from lassoband_workers.work.tables import Tables

_LOOK_AGAIN_SECONDS = 1.0  # in case the news of an ending was lost
_SMALL_DESIGN_CELLS, _SMALL_DESIGN_COLUMNS = 10**6, 20_000
# Request fields that cannot make a design larger than its table, as `categorical` can.
_PLAIN_FIELDS = frozenset(
    {"methods", "level", "seed", "title", "missing", "intercept", "simultaneous", "cluster"}
    | {"targets", "adjust_for", "exclude", "treatments", "model", "event", "offset", "weights"}
    | {"exposure"}
)
_PLAIN_CHARACTERS = 2000  # of those fields together, so that few names are looked up


@contextmanager
def open_manager(settings: Settings, workers: int | None = None) -> Iterator["JobManager"]:
    """Start a node. By default it has a worker for each core, or none if there is a broker."""
    from lassoband_workers.node import run_node  # the pool's processes are spared the migrations

    if workers is None:
        workers = usable_cores() if settings.broker_url is None else 0
    with run_node(settings, workers) as node:
        manager = JobManager(node.database, node.broker, node.supervisor)
        background(manager.listen)
        yield manager


class JobManager:
    """Calls that take `most_bytes` raise ValueTooLargeError rather than read more than that."""

    def __init__(
        self, database: Database, broker: Broker, supervisor: Supervisor | None = None
    ) -> None:
        self.database, self.broker, self._supervisor = database, broker, supervisor
        self._tables, self._waiters = Tables(database), Waiters()

    def add_dataset(
        self,
        owner: str,
        table: Table,
        key: str | None = None,
        name: str | None = None,
        read_options: dict[str, Any] | None = None,
    ) -> str:
        """Store a table and return its id. A repeated `key` finds the data set that it made."""
        stored, summary = table_parts(table), table.describe("")
        summary.name = one_line(name) if name else None
        summary.read_options = read_options or {}
        return datasets.add(self.database, Origin.of(owner, key, stored), stored, summary)

    def dataset(self, owner: str, dataset_id: str, most_bytes: int | None = None) -> Dataset:
        return datasets.summary(self.database, owner, dataset_id, most_bytes)

    def datasets(
        self, owner: str, cursor: str | None = None, limit: int = 50, most_bytes: int | None = None
    ) -> DatasetPage:
        found, cursor = datasets.summaries(self.database, owner, cursor, limit, most_bytes)
        return DatasetPage(datasets=found, next_cursor=cursor)

    def table(self, owner: str, dataset_id: str) -> Table:
        with self.database.read() as connection:
            datasets.require(connection, owner, dataset_id)
        return self._tables[dataset_id]

    def delete_dataset(self, owner: str, dataset_id: str) -> bool:
        """Unfinished jobs on it still finish. True if it also needs `release_table`."""
        datasets.hide(self.database, owner, dataset_id)
        datasets.purge(self.database)
        return bool(datasets.unjoined_fits(self.database, dataset_id))

    def release_table(self, owner: str, dataset_id: str) -> None:
        """Store the partial results that need this deleted table, and remove it."""
        results.release_deleted_tables(self.database, dataset_id)

    def is_large(self, owner: str, request: IntervalsRequest) -> bool:
        """Whether `submit` could take more than a few megabytes, or more than a moment."""
        names = request.model_fields_set - {"data"}
        given = {name: value for name in names if (value := getattr(request, name))}
        if not given.keys() <= _PLAIN_FIELDS or len(repr(given)) > _PLAIN_CHARACTERS:
            return True
        if isinstance(request.data, InlineData):
            return max(map(len, request.data.X), default=0) > _SMALL_DESIGN_COLUMNS
        rows = columns = 0
        for dataset_id in dataset_ids(request):
            try:
                if datasets.size(self.database, owner, dataset_id) > chunks.CHUNK_BYTES:
                    return True
                table = self.dataset(owner, dataset_id)
            except NotFoundError:
                return False  # `submit` refuses it, or finds the job of a retry
            rows = max(rows, table.n_rows)
            columns += table.n_columns + sum(map(len, table.categorical.values()))
        return rows * columns > _SMALL_DESIGN_CELLS or columns > _SMALL_DESIGN_COLUMNS

    def submit(self, owner: str, request: JobRequest, key: str | None = None) -> Job:
        """Check a request against its data and commit its job. A repeated `key` finds that job."""
        parts, needed = to_parts(request), dataset_ids(request)
        origin = Origin.of(owner, key, *parts.values())
        if (earlier := jobs.screen(self.database, origin, needed)) is not None:
            return self.job(owner, earlier.id)
        outline, parts = outline_job(request, parts, self._tables)
        job, news = jobs.add(self.database, origin, outline, needed, parts)
        self.broker.send(news)
        return describe(jobs.Snapshot(job, [])) if news.offers else self.job(owner, job.id)

    def job(self, owner: str, job_id: str) -> Job:
        return describe(jobs.snapshot(self.database, owner, job_id))

    def jobs(
        self,
        owner: str,
        cursor: str | None = None,
        limit: int = 50,
        state: State | None = None,
        kind: Kind | None = None,
    ) -> JobPage:
        found, cursor = jobs.snapshots(self.database, owner, cursor, limit, state, kind)
        return JobPage(jobs=[*map(describe, found)], next_cursor=cursor)

    def cancel(self, owner: str, job_id: str) -> Job:
        self.broker.send(jobs.cancel(self.database, owner, job_id))
        return self.job(owner, job_id)

    def delete(self, owner: str, job_id: str) -> None:
        self.broker.send(jobs.delete(self.database, owner, job_id))

    async def wait(self, owner: str, job_id: str, seconds: float) -> Job:
        """The job once it has ended, or once `seconds` have passed."""
        deadline = time.monotonic() + seconds
        with self._waiters.watch(job_id) as ended:
            while True:
                ended.clear()
                job = await asyncio.to_thread(self.job, owner, job_id)
                left = deadline - time.monotonic()
                if job.finished or left <= 0 or self._waiters.released:
                    return job
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, _LOOK_AGAIN_SECONDS)):
                        await ended.wait()

    def listen(self) -> None:
        """Wake each wait as its job ends, for ever."""
        for job_id in self.broker.endings():
            self._waiters.wake(job_id)

    def expect_stop(self) -> None:
        """The service is stopping: every wait answers at once, and no worker is replaced."""
        self._waiters.release()
        if self._supervisor is not None:
            self._supervisor.expect_stop()

    def request(self, owner: str, job_id: str) -> bytes:
        return to_json(jobs.request(self.database, self.job(owner, job_id).id))

    def result(
        self, owner: str, job_id: str, partial: bool = False, most_bytes: int | None = None
    ) -> tuple[Kind, bytes]:
        """The result's JSON. With `partial`, an unfinished or stopped job gives what it has."""
        if partial:
            return results.partial_result(self.database, self._tables, owner, job_id)
        return results.result(self.database, owner, job_id, most_bytes)

    def pairs(self, owner: str, job_id: str, partial: bool = False) -> StoredPairs:
        return results.pairs(self.database, self._tables, owner, job_id, partial)

    def draws(self, owner: str, job_id: str, method: str | None = None) -> pd.DataFrame:
        return results.draws(self.database, owner, job_id, method)

    def by_column(self, owner: str, job_id: str, label: str) -> bytes:
        return results.by_column(self.database, owner, job_id, label)

    def check(self) -> None:
        """Raise UnavailableError unless the database and the broker both answer."""
        self.database.check()
        self.broker.check()

    def figures(self) -> Figures:
        return figures.count(self.database, self._supervisor.count if self._supervisor else 0)
