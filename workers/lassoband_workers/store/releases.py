"""Each job is computed by one release, since another's methods may give other numbers."""

import sqlalchemy as sa

from lassoband.core.version import __version__
from lassoband_workers.store import chunks, queue
from lassoband_workers.store.database import Database
from lassoband_workers.store.outputs import BY_COLUMN, DRAWS, OUTPUT
from lassoband_workers.store.queue import is_unfinished
from lassoband_workers.store.tables import jobs, units

_RELEASE = "release/"  # followed by the version and a slash. The value is empty
_UNRECORDED = "0.2.0 or earlier"

STAMP = f"{_RELEASE}{__version__}/"


def release_of(database: Database, job_id: str) -> str:
    """The version that computed the job's outputs."""
    with database.read() as connection:
        return min(chunks.names(connection, job_id, _RELEASE), default=_UNRECORDED).rstrip("/")


def start_over(connection: sa.Connection) -> None:
    """Make each unfinished job of another release as it was when it was accepted."""
    stale = jobs.select().where(is_unfinished(jobs), ~chunks.holds(jobs.c.id, STAMP))
    for job in connection.execute(stale.with_for_update()).all():
        released = min(job.unit_count, queue.WINDOW)
        counts = {"units_released": released, "units_done": 0, "run_seconds": 0}
        fresh = {"state": "queued", "started_at": None, "ticked_at": None}
        connection.execute(jobs.update().filter_by(id=job.id).values(counts | fresh))
        connection.execute(units.delete().filter_by(job_id=job.id))
        queue.release(connection, job, range(released))
        for prefix in (OUTPUT, DRAWS, BY_COLUMN, _RELEASE):
            chunks.drop(connection, job.owner, job.id, prefix)
        chunks.put(connection, job.owner, job.id, {STAMP: b""}, quotas=None)
