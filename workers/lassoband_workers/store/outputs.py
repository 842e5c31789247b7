"""What a job's finished units gave. It is kept until the job has its result."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from lassoband_schemas.errors import Problem
from lassoband_workers.store import chunks
from lassoband_workers.store.database import Database
from lassoband_workers.store.owned import Row
from lassoband_workers.store.tables import units

OUTPUT = "output/"  # followed by the unit's position
DRAWS = "draws/"  # followed by the method's position. They stay beside the result
BY_COLUMN = "columns/"  # likewise: the tests of every column of a large X, as Parquet
PARTIAL = "partial"  # a stopped fit's joined outputs, stored once its table has been deleted


class Outputs(Mapping[int, bytes | Problem]):
    """Each unit's output, or why its method failed, in the units' order.

    Each is fetched only when it is used, because a study's outputs together can be thousands of
    times as large as its result.
    """

    def __init__(self, database: Database, job: Row) -> None:
        self._database, self._job_id = database, job.id
        failed = sa.select(units.c.position, units.c.error).filter_by(job_id=job.id, state="failed")
        with database.read() as connection:
            self.stored = {*map(int, chunks.names(connection, job.id, OUTPUT))}
            rows = connection.execute(failed.where(units.c.position < len(job.labels)))
            self.errors = {position: Problem(**error) for position, error in rows}

    def __getitem__(self, position: int) -> bytes | Problem:
        if position not in self.stored:
            return self.errors[position]
        with self._database.read() as connection:
            return chunks.get(connection, self._job_id, f"{OUTPUT}{position}")

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self.stored | self.errors.keys()))

    def __len__(self) -> int:
        return len(self.stored) + len(self.errors)
