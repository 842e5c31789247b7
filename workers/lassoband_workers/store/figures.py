"""Counts over the whole database, for monitoring."""

from dataclasses import dataclass

import sqlalchemy as sa

from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.queue import is_unfinished
from lassoband_workers.store.tables import datasets, jobs, units

_COUNT = sa.func.count()
_JOBS = sa.select(jobs.c.kind, jobs.c.state, _COUNT).group_by(jobs.c.kind, jobs.c.state)
_UNITS = sa.select(units.c.state, _COUNT).where(is_unfinished(units)).group_by(units.c.state)
_DATASETS = sa.select(_COUNT).where(~datasets.c.deleted)
_OLDEST = sa.select(NOW - sa.func.min(jobs.c.created_at)).where(jobs.c.state == "queued")


@dataclass(frozen=True)
class Figures:
    jobs: dict[tuple[str, str], int]  # by kind and state
    units: dict[str, int]  # queued and running
    datasets: int
    oldest_queued_seconds: float
    workers: int  # of this node


def count(database: Database, workers: int) -> Figures:
    with database.read() as connection:
        return Figures(
            jobs={(kind, state): n for kind, state, n in connection.execute(_JOBS)},
            units={"queued": 0, "running": 0} | dict(connection.execute(_UNITS).tuples().all()),
            datasets=connection.execute(_DATASETS).scalar_one(),
            oldest_queued_seconds=connection.scalar(_OLDEST) or 0.0,
            workers=workers,
        )
