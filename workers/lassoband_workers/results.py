"""Reading what a job has produced: its result, the part that has finished, and its draws."""

from contextlib import suppress

import pandas as pd

from lassoband.reporting.draws import load_draws
from lassoband.scans.pairs import StoredPairs, cut_pairs
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.jobs import UNFINISHED, Kind
from lassoband_schemas.options import METHODS_WITH_CHAINS
from lassoband_schemas.results import Timing
from lassoband_workers.errors import NotFoundError, NotReadyError
from lassoband_workers.store import chunks, datasets, jobs, releases
from lassoband_workers.store.database import Database
from lassoband_workers.store.outputs import BY_COLUMN, DRAWS, PARTIAL, Outputs
from lassoband_workers.store.owned import Row
from lassoband_workers.work import load_work
from lassoband_workers.work.scan import PAIRS, ScanWork
from lassoband_workers.work.tables import Tables


def result(
    database: Database, owner: str, job_id: str, most_bytes: int | None = None
) -> tuple[Kind, bytes]:
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
        if job.state != "succeeded":
            raise _no_result(job)
        chunks.require_within(chunks.size(connection, job_id, "result"), most_bytes)
        return job.kind, chunks.get(connection, job_id, "result")


def partial_result(
    database: Database, tables: Tables, owner: str, job_id: str
) -> tuple[Kind, bytes]:
    """What has finished of a job, which is all of it if the job has succeeded."""
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
    # Another process may replace the outputs meanwhile, with a partial result or a whole one.
    with suppress(NotFoundError):
        if joined := _join_outputs(database, tables, job):
            return job.kind, joined
    with suppress(NotFoundError), database.read() as connection:
        return job.kind, chunks.get(connection, job_id, PARTIAL)
    return result(database, owner, job_id)


def release_deleted_tables(database: Database, dataset_id: str | None = None) -> None:
    """Store the partial results that need a deleted table, or this one, and then remove it."""
    tables = Tables(database)
    for job in datasets.unjoined_fits(database, dataset_id):
        with suppress(NotFoundError):  # the job was deleted, or another process was first
            try:
                joined = _join_outputs(database, tables, job)
            except InputError:  # a limit has been lowered since, so this result could not be opened
                joined = None
            jobs.replace_outputs(database, job, joined)
    datasets.purge(database)


def _join_outputs(database: Database, tables: Tables, job: Row) -> bytes | None:
    if not (job.units_done and (outputs := Outputs(database, job)).stored):
        return None
    timing = Timing(
        queued_seconds=job.started_at - job.created_at, wall_seconds=job.ticked_at - job.started_at
    )
    joined = load_work(database, job, tables).join(outputs, timing)
    joined.version = releases.release_of(database, job.id)
    if joined.partial and job.state in UNFINISHED:
        joined.partial += " The job is still running, so wait for the rest."
    return joined.model_dump_json().encode()


def pairs(
    database: Database, tables: Tables, owner: str, job_id: str, partial: bool
) -> StoredPairs:
    """A scan's kept pairs. With `partial`, those of the blocks that have finished."""
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
    if job.kind != "scan":
        raise NotFoundError("This job has no pairs. Only a scan has them.")
    if partial and (outputs := Outputs(database, job)).stored:
        with suppress(NotFoundError):  # the scan has ended meanwhile
            work = ScanWork(jobs.request(database, job_id), tables)
            return StoredPairs(
                cut_pairs(work.scan(outputs, Timing(wall_seconds=0)).pairs).__getitem__
            )
    with database.read() as connection:
        if (job := jobs.find(connection, owner, job_id)).state != "succeeded":
            raise _no_result(job)

    def fetch(name: str) -> bytes:
        with database.read() as connection:
            return chunks.get(connection, job_id, PAIRS + name)

    return StoredPairs(fetch)


def draws(database: Database, owner: str, job_id: str, label: str | None) -> pd.DataFrame:
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
        positions = sorted(map(int, chunks.names(connection, job_id, DRAWS)))
        drawn = {job.labels[position]: position for position in positions}
        if label is None and len(drawn) == 1:
            (label,) = drawn
        if label in drawn:
            return load_draws(chunks.get(connection, job_id, f"{DRAWS}{drawn[label]}"))
    if job.state != "succeeded":
        raise _no_result(job)
    if drawn:
        raise InputError(f"method: choose one that has draws: {name_some(list(drawn))}.")
    raise NotFoundError(
        f"This job has no draws. Only intervals from {METHODS_WITH_CHAINS} have them."
    )


def by_column(database: Database, owner: str, job_id: str, label: str) -> bytes:
    """One method's tests of every column of a large X."""
    with database.read() as connection:
        labels = jobs.find(connection, owner, job_id).labels
        return chunks.get(connection, job_id, f"{BY_COLUMN}{labels.index(label)}")


def _no_result(job: Row) -> NotReadyError:
    if job.state in UNFINISHED:
        return NotReadyError(
            f"The job is {job.state}. Ask again later, or wait for it with 'Prefer: wait=60'."
        )
    cause = f"failed: {job.error['detail']}" if job.error else "was cancelled."
    return NotReadyError(f"There is no result, because the job {cause}")
