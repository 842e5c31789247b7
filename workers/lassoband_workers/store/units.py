"""Units as workers see them: claimed under a lease, and committed by the current attempt only."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from lassoband_schemas.errors import Problem
from lassoband_workers.errors import WorkerLostError
from lassoband_workers.store import chunks, queue, quota, turns
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.outputs import OUTPUT
from lassoband_workers.store.owned import Row
from lassoband_workers.store.queue import News, is_unfinished
from lassoband_workers.store.tables import jobs, units

MOST_WORKERS_LOST = 3
_LONGEST_TICK = 2.0  # a longer gap between ticks means that no unit ran, so it is not counted

_JOB = jobs.update().where(jobs.c.id == sa.bindparam("job"))
_FIND_JOB = jobs.select().filter_by(id=sa.bindparam("job"))
_SINCE_TICK = NOW - jobs.c.ticked_at
_TICK = _JOB.where(is_unfinished(jobs)).values(
    state="running",
    started_at=sa.func.coalesce(jobs.c.started_at, NOW),
    ticked_at=NOW,
    run_seconds=jobs.c.run_seconds
    + sa.case((_SINCE_TICK.between(0, _LONGEST_TICK), _SINCE_TICK), else_=0),
)
_UNIT = units.update().where(units.c.id == sa.bindparam("unit"))
_FIND_UNIT = units.select().filter_by(id=sa.bindparam("unit"))
_LEASE = NOW + sa.bindparam("lease", type_=sa.Double)
_TAKE = _UNIT.filter_by(state="queued", job_id=sa.bindparam("job")).values(
    state="running", started_at=NOW, lease_until=_LEASE
)
_HELD = _UNIT.where(units.c.attempt == sa.bindparam("held"))
_RENEW = _HELD.values(lease_until=_LEASE)
_FINISH = _HELD.values(attempt=None, finished_at=NOW)
_REQUEUE = _HELD.values(state="queued", attempt=None, fraction=0, started_at=None)
_WAITING = sa.select(sa.func.count()).where(units.c.state == "queued")
_UNBEGUN_SHORT_FIT = (
    sa.select(units.c.id)
    .join(jobs, jobs.c.id == units.c.job_id)
    .where(
        units.c.state == "queued", units.c.priority == queue.SHORT_FITS, jobs.c.state == "queued"
    )
    .limit(1)
)
_ON_NODE = (units.c.state == "running") & units.c.worker.startswith(sa.bindparam("node"))
_RIVALS = sa.select(sa.func.count()).where((units.c.state == "queued") | _ON_NODE)


@dataclass(frozen=True)
class Claim:
    job: Row
    unit: Row

    @property
    def joins(self) -> bool:
        """Whether this is the last unit, which only joins the others' outputs."""
        return self.unit.position == self.job.unit_count

    @property
    def ends_job(self) -> bool:
        return self.joins or self.job.unit_count == 1


def claim(
    database: Database, worker: str, lease: float, spares: str | None = None
) -> tuple[Claim, News] | None:
    """Take the unit whose turn it is, if any. Its job then queues another."""
    while True:
        with database.read() as connection:
            if (waiting := turns.next_unit(connection, spares)) is None:
                return None
        keys = {"job": waiting.job_id, "unit": waiting.id}
        taking = keys | {"worker": worker, "attempt": secrets.token_hex(8), "lease": lease}
        with database.write(durable=False) as connection:
            if (job := _lock(connection, waiting)) and connection.execute(_TAKE, taking).rowcount:
                unit = connection.execute(_FIND_UNIT, keys).one()
                news = _release_next(connection, job)
                turns.charge(connection, unit, 0.0)
                return Claim(job, unit), news


def short_fit_waits(database: Database) -> bool:
    """Whether a short fit is queued that no worker has begun."""
    with database.read() as connection:
        return connection.execute(_UNBEGUN_SHORT_FIT).first() is not None


def renew(
    database: Database, unit: Row, lease: float, fraction: float, worked: float = 0.0
) -> bool:
    """Extend the lease, and note the progress and the seconds `worked` since the last renewal.

    False means that the work is no longer wanted.
    """
    with database.write(durable=False) as connection:
        values = _attempt(unit) | {"lease": lease, "fraction": fraction}
        if not (_lock(connection, unit) and connection.execute(_RENEW, values).rowcount):
            return False
        turns.charge(connection, unit, worked)
        return True


def finish(
    database: Database,
    unit: Row,
    values: Mapping[str, bytes],
    error: Problem | None = None,
    worked: float = 0.0,
) -> News | None:
    """Commit a unit's values or its error. None means that the attempt was no longer current.

    SQLite loses an unflushed commit only in a power cut, after which the unit would run again.
    PostgreSQL would lose it in a mere crash, while clients remember that the job had ended.
    """
    with database.write(durable=not database.is_sqlite) as connection:
        if (job := _lock(connection, unit)) is None:
            return None
        news = _finish(connection, Claim(job, unit), values, error)
        turns.charge(connection, unit, worked)
        return news


def give_back(database: Database, worker: str, *, lost: bool) -> News:
    """Offer again what a worker held when it stopped, or when it was `lost`."""
    return _recover(database, units.c.worker == worker, lost)


def recover_expired(database: Database) -> News:
    return _recover(database, units.c.lease_until < NOW, lost=True)


def count_waiting(database: Database) -> int:
    with database.read() as connection:
        return connection.execute(_WAITING).scalar_one()


def count_rivals(database: Database, node: str) -> int:
    """How many units are running on this node's workers, or waiting for any."""
    with database.read() as connection:
        return connection.execute(_RIVALS, {"node": node}).scalar_one()


def _lock(connection: sa.Connection, unit: Row) -> Row | None:
    """Lock the unit's job and advance its clock, unless it has ended."""
    key = {"job": unit.job_id}
    is_locked = connection.execute(_TICK, key).rowcount
    return connection.execute(_FIND_JOB, key).one() if is_locked else None


def _attempt(unit: Row) -> dict[str, object]:
    return {"unit": unit.id, "held": unit.attempt}


def _release_next(connection: sa.Connection, job: Row) -> News:
    if job.units_released == job.unit_count:
        return News()
    connection.execute(_JOB, {"job": job.id, "units_released": job.units_released + 1})
    return queue.release(connection, job, [job.units_released])


def _finish(
    connection: sa.Connection, held: Claim, values: Mapping[str, bytes], error: Problem | None
) -> News | None:
    job = held.job
    outcome = (
        {"state": "failed", "error": error.model_dump()}
        if error
        else {"state": "succeeded", "fraction": 1.0}
    )
    if not connection.execute(_FINISH, _attempt(held.unit) | outcome).rowcount:
        return None
    chunks.put(connection, job.owner, job.id, values, quota.FOR_RESULTS)
    if error and (held.ends_job or not job.labels):  # a failed method leaves the others running
        return queue.end(connection, job.id, "failed", error)
    if held.joins:
        chunks.drop(connection, job.owner, job.id, OUTPUT)
        spent = units.c.position >= len(job.labels)
        connection.execute(units.delete().where(units.c.job_id == job.id, spent))
    if held.ends_job:
        return queue.end(connection, job.id, "succeeded")
    connection.execute(_JOB, {"job": job.id, "units_done": job.units_done + 1})
    all_done = job.units_done + 1 == job.unit_count
    return queue.release(connection, job, [job.unit_count] if all_done else [])


def _recover(database: Database, condition: sa.ColumnElement[bool], lost: bool) -> News:
    running = units.select().where(units.c.state == "running", condition)
    with database.read() as connection:
        suspects = list(connection.execute(running))
    news = News()
    for suspect in suspects:
        with database.write() as connection:
            if (job := _lock(connection, suspect)) and (
                unit := connection.execute(running.filter_by(id=suspect.id)).first()
            ):
                more = _requeue(connection, Claim(job, unit), unit.workers_lost + lost)
                news.offers += more.offers
                news.ended += more.ended
    return news


def _requeue(connection: sa.Connection, held: Claim, workers_lost: int) -> News:
    if workers_lost < MOST_WORKERS_LOST:
        connection.execute(_REQUEUE, _attempt(held.unit) | {"workers_lost": workers_lost})
        return News(offers=1)
    error = WorkerLostError(
        f"{workers_lost} workers died or froze on this work, most likely for lack of memory. "
        "Ask for fewer targets or draws, or give the workers more memory."
    )
    return _finish(connection, held, {}, error.problem()) or News()
