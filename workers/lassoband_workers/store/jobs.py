"""Jobs as their owners see them: accepting, finding, cancelling and deleting."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from lassoband_schemas.errors import name_some
from lassoband_schemas.jobs import UNFINISHED, Kind, State
from lassoband_schemas.limits import limits
from lassoband_workers.errors import NotFoundError, QueueFullError, TimeLimitError
from lassoband_workers.store import chunks, datasets, owned, queue, releases, turns
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.outputs import OUTPUT, PARTIAL
from lassoband_workers.store.owned import Origin, Row
from lassoband_workers.store.queue import News, is_unfinished
from lassoband_workers.store.tables import is_id, jobs, units

_REQUEST = "request/"  # followed by the name of a part
_DATASET_COLUMNS = ("dataset_id", "traits_id")
_EXPIRED_AT_ONCE = 100

_INSERT = jobs.insert().values(created_at=NOW)
_FIND = jobs.select().filter_by(id=sa.bindparam("id"), owner=sa.bindparam("owner"))
_COUNT_UNFINISHED = sa.select(sa.func.count()).where(
    jobs.c.owner == sa.bindparam("owner"), is_unfinished(jobs)
)
_UNITS = sa.select(units, NOW.label("now"))
_METHOD_UNITS = _UNITS.where(units.c.job_id == sa.bindparam("id"))
_RUNNING_UNITS = _METHOD_UNITS.where(units.c.state == "running")


@dataclass(frozen=True)
class Outline:
    """What the store needs to know of a request."""

    kind: Kind
    title: str
    unit_count: int
    labels: list[str]
    priority: int


@dataclass(frozen=True)
class Snapshot:
    job: Row
    units: list[Row]  # each method's unit, or a study's running ones


def screen(database: Database, origin: Origin, dataset_ids: list[str]) -> Row | None:
    """The job that `origin` has already made, or else None if it may use these data sets."""
    if origin.idempotency_key is None and not dataset_ids:
        return None
    with database.read() as connection:
        return _screen(connection, origin, dataset_ids)


def add(
    database: Database,
    origin: Origin,
    outline: Outline,
    dataset_ids: list[str],
    parts: Mapping[str, bytes],
) -> tuple[Row, News]:
    """Commit a new job with its first units, unless `origin` is a retry."""
    released = min(outline.unit_count, queue.WINDOW)
    row = origin.new_row() | vars(outline) | dict(zip(_DATASET_COLUMNS, dataset_ids, strict=False))
    row |= {"units_released": released, "title": owned.one_line(outline.title)}
    with database.write() as connection:
        origin.lock(connection)
        if earlier := _screen(connection, origin, dataset_ids, lock=True):
            return earlier, News()
        unfinished = _require_room(connection, origin.owner)
        request = {_REQUEST + name: part for name, part in parts.items()}
        chunks.put(connection, origin.owner, row["id"], request | {releases.STAMP: b""})
        if not unfinished:
            turns.catch_up(connection, origin.owner)
        connection.execute(_INSERT, row)
        job = find(connection, origin.owner, row["id"])
        return job, queue.release(connection, job, range(released))


def find(connection: sa.Connection, owner: str, job_id: str, *, lock: bool = False) -> Row:
    query = _FIND.with_for_update() if lock else _FIND
    if is_id(job_id) and (job := connection.execute(query, {"id": job_id, "owner": owner}).first()):
        return job
    raise NotFoundError(f"There is no job {name_some([job_id[:64]])}. GET /v1/jobs lists yours.")


def snapshot(database: Database, owner: str, job_id: str) -> Snapshot:
    with database.read() as connection:
        job = find(connection, owner, job_id)
        found = connection.execute(_METHOD_UNITS if job.labels else _RUNNING_UNITS, {"id": job_id})
        return Snapshot(job, list(found))


def snapshots(
    database: Database,
    owner: str,
    cursor: str | None,
    limit: int,
    state: State | None,
    kind: Kind | None,
) -> tuple[list[Snapshot], str | None]:
    with database.read() as connection:
        rows, cursor = owned.page(
            connection, jobs, cursor, limit, owner=owner, state=state, kind=kind
        )
        of_methods = units.c.job_id.in_([job.id for job in rows if job.labels])
        by_job = defaultdict(list)
        for unit in connection.execute(_UNITS.where(of_methods | (units.c.state == "running"))):
            by_job[unit.job_id].append(unit)
    return [Snapshot(job, by_job[job.id]) for job in rows], cursor


def request(database: Database, job_id: str) -> dict[str, bytes]:
    """The parts of a job's request."""
    with database.read() as connection:
        if parts := chunks.get_all(connection, job_id, _REQUEST):
            return parts
    raise NotFoundError(f"The job {job_id} has been deleted.")


def cancel(database: Database, owner: str, job_id: str) -> News:
    with database.write() as connection:
        job = find(connection, owner, job_id, lock=True)
        return queue.end(connection, job_id, "cancelled") if job.state in UNFINISHED else News()


def delete(database: Database, owner: str, job_id: str) -> News:
    with database.write() as connection:
        _remove(connection, find(connection, owner, job_id, lock=True))
    return News(ended=[job_id])


def replace_outputs(database: Database, job: Row, partial: bytes | None) -> None:
    """Keep a stopped job's partial result, if it has one, in place of its units' outputs."""
    with database.write() as connection:
        find(connection, job.owner, job.id, lock=True)
        if chunks.names(connection, job.id, OUTPUT):  # unless another process was first
            chunks.drop(connection, job.owner, job.id, OUTPUT)
            if partial is not None:
                chunks.put(connection, job.owner, job.id, {PARTIAL: partial}, quotas=None)


def expire(database: Database, seconds: float) -> None:
    """Delete some of the jobs that ended more than `seconds` ago."""
    old = jobs.select().where(jobs.c.finished_at < NOW - seconds).limit(1)
    for _ in range(_EXPIRED_AT_ONCE):
        with database.write() as connection:
            if (job := connection.execute(old.with_for_update(skip_locked=True)).first()) is None:
                return
            _remove(connection, job)


def stop_overdue(database: Database, seconds: float) -> News:
    """Fail the jobs that have run for more than `seconds`."""
    overdue = sa.select(jobs.c.id).where(jobs.c.state == "running", jobs.c.run_seconds > seconds)
    error = TimeLimitError(
        f"The job ran past the limit of {seconds:g} seconds (LASSOBAND_MAX_JOB_SECONDS). "
        "Ask for less, or raise the limit. What had finished is in the partial result."
    )
    with database.write() as connection:
        ended = list(connection.scalars(overdue.with_for_update(skip_locked=True)))
        for job_id in ended:
            queue.end(connection, job_id, "failed", error.problem())
    return News(ended=ended)


def _screen(
    connection: sa.Connection, origin: Origin, dataset_ids: list[str], *, lock: bool = False
) -> Row | None:
    if earlier := origin.earlier(connection, jobs):
        return earlier
    for dataset_id in dataset_ids:
        datasets.require(connection, origin.owner, dataset_id, lock=lock)
    return None


def _require_room(connection: sa.Connection, owner: str) -> int:
    """The number of the owner's unfinished jobs, which must leave room for another."""
    most = limits().max_unfinished_jobs
    count = connection.execute(_COUNT_UNFINISHED, {"owner": owner}).scalar_one()
    if count >= most:
        raise QueueFullError(
            f"You have {most:,} unfinished jobs, which is the limit "
            "(LASSOBAND_MAX_UNFINISHED_JOBS). Wait for some to end, or cancel them."
        )
    return count


def _remove(connection: sa.Connection, job: Row) -> None:
    connection.execute(jobs.delete().filter_by(id=job.id))
    connection.execute(units.delete().filter_by(job_id=job.id))
    chunks.drop(connection, job.owner, job.id)
