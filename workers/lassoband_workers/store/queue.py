"""How a job moves on: releasing its units, and ending it.

Every transaction locks the job's row before it touches the job's units, so none can deadlock.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from lassoband_schemas.errors import Problem
from lassoband_schemas.jobs import State
from lassoband_workers.store.database import NOW
from lassoband_workers.store.owned import Row
from lassoband_workers.store.tables import jobs, units

WINDOW = 4  # a job has at most this many units waiting, so jobs take turns
FITS, STUDIES = 0, 1  # priorities

_RELEASE = units.insert().returning(units.c.id)
_END_JOB = jobs.update().where(jobs.c.id == sa.bindparam("job")).values(finished_at=NOW)


class Offer(NamedTuple):
    unit_id: int
    priority: int


@dataclass
class News:
    """What other processes should hear after a commit. If it is lost, they find out later."""

    offers: list[Offer] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)


def is_unfinished(table: sa.Table) -> sa.ColumnElement[bool]:
    return (table.c.state == "queued") | (table.c.state == "running")


def release(connection: sa.Connection, job: Row, positions: Iterable[int]) -> list[Offer]:
    """Queue these units of a job."""
    offers = []
    for position in positions:
        priority = STUDIES if job.kind == "simulation" and position < job.unit_count else FITS
        row = {"job_id": job.id, "position": position, "priority": priority}
        offers.append(Offer(connection.execute(_RELEASE, row).scalar_one(), priority))
    return offers


def end(connection: sa.Connection, job_id: str, state: State, error: Problem | None = None) -> News:
    """End a locked, unfinished job. Workers on it notice when they next renew their leases."""
    problem = error and error.model_dump()
    connection.execute(_END_JOB, {"job": job_id, "state": state, "error": problem})
    if state != "succeeded":
        stop = units.update().where(units.c.job_id == job_id, is_unfinished(units))
        connection.execute(stop.values(state="cancelled", attempt=None, finished_at=NOW))
    return News(ended=[job_id])
