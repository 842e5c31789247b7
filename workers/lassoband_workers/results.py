"""Reading what a job has produced: its result, the part that has finished, and its draws."""

from contextlib import suppress

import pandas as pd

from lassoband.reporting.draws import load_draws
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.jobs import UNFINISHED, Kind
from lassoband_schemas.results import Timing
from lassoband_workers.errors import NotFoundError, NotReadyError
from lassoband_workers.store import chunks, jobs
from lassoband_workers.store.database import Database
from lassoband_workers.store.outputs import Outputs
from lassoband_workers.store.owned import Row
from lassoband_workers.work import load_work
from lassoband_workers.work.intervals import DRAWS
from lassoband_workers.work.tables import Tables


def result(
    database: Database, tables: Tables, owner: str, job_id: str, partial: bool
) -> tuple[Kind, bytes]:
    if partial:
        with suppress(NotFoundError):  # if the job succeeds meanwhile, its outputs are dropped
            if found := _so_far(database, tables, owner, job_id):
                return found
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
        if job.state != "succeeded":
            raise _no_result(job)
        return job.kind, chunks.get(connection, job_id, "result")


def _so_far(
    database: Database, tables: Tables, owner: str, job_id: str
) -> tuple[Kind, bytes] | None:
    with database.read() as connection:
        job = jobs.find(connection, owner, job_id)
    if not (job.units_done and (outputs := Outputs(database, job)).stored):
        return None
    timing = Timing(
        queued_seconds=job.started_at - job.created_at, wall_seconds=job.ticked_at - job.started_at
    )
    joined = load_work(database, job, tables).join(outputs, timing)
    return job.kind, joined.model_dump_json().encode()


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
    raise NotFoundError("This job has no draws. Only intervals from bayesian_lasso have them.")


def _no_result(job: Row) -> NotReadyError:
    if job.state in UNFINISHED:
        return NotReadyError(
            f"The job is {job.state}. Ask again later, or wait for it with 'Prefer: wait=60'."
        )
    cause = f"failed: {job.error['detail']}" if job.error else "was cancelled."
    return NotReadyError(f"There is no result, because the job {cause}")
