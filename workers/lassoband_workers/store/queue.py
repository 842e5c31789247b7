"""How a job moves on: releasing its units, and ending it.

Every transaction locks a job's row first, then its units, then its owner's row. So none can
deadlock.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from lassoband_schemas.errors import Problem
from lassoband_schemas.jobs import State
from lassoband_workers.store.database import NOW
from lassoband_workers.store.owned import Row
from lassoband_workers.store.tables import jobs, units

WINDOW = 4  # a job has at most this many units waiting, so an owner's jobs take turns
SHORT_FITS, FITS, STUDIES = -1, 0, 1  # priorities
SHORT_SECONDS = 5.0  # a method or a whole scan that should take no longer is a short fit

_RELEASE = units.insert()
_END_JOB = jobs.update().where(jobs.c.id == sa.bindparam("job")).values(finished_at=NOW)


@dataclass
class News:
    """What other processes should hear after a commit. If it is lost, they find out later."""

    offers: int = 0  # how many units were queued
    ended: list[str] = field(default_factory=list)


def is_unfinished(table: sa.Table) -> sa.ColumnElement[bool]:
    return (table.c.state == "queued") | (table.c.state == "running")


def release(connection: sa.Connection, job: Row, positions: Sequence[int]) -> News:
    """Queue these units of a job. The unit that joins the others' outputs counts as short."""
    for position in positions:
        priority = job.priority if position < job.unit_count else SHORT_FITS
        row = {"job_id": job.id, "owner": job.owner, "position": position, "priority": priority}
        connection.execute(_RELEASE, row)
    return News(len(positions))


def end(connection: sa.Connection, job_id: str, state: State, error: Problem | None = None) -> News:
    """End a locked, unfinished job. Workers on it notice when they next renew their leases."""
    problem = error and error.model_dump()
    connection.execute(_END_JOB, {"job": job_id, "state": state, "error": problem})
    if state != "succeeded":
        stop = units.update().where(units.c.job_id == job_id, is_unfinished(units))
        connection.execute(stop.values(state="cancelled", attempt=None, finished_at=NOW))
    return News(ended=[job_id])
