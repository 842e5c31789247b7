"""Counts over the whole database, for monitoring."""

from dataclasses import dataclass

import sqlalchemy as sa

from lassoband_schemas.jobs import UNFINISHED
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.queue import is_unfinished
from lassoband_workers.store.tables import datasets, jobs, units

_COUNT = sa.func.count()
_JOBS = sa.select(jobs.c.kind, jobs.c.state, _COUNT).group_by(jobs.c.kind, jobs.c.state)
_UNITS = (
    sa.select(units.c.state, _COUNT.label("units")).where(is_unfinished(units)).group_by("state")
)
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
        counted = {row.state: row.units for row in connection.execute(_UNITS)}
        return Figures(
            jobs={(kind, state): n for kind, state, n in connection.execute(_JOBS)},
            units={state: counted.get(state, 0) for state in UNFINISHED},
            datasets=connection.execute(_DATASETS).scalar_one(),
            oldest_queued_seconds=connection.scalar(_OLDEST) or 0.0,
            workers=workers,
        )
