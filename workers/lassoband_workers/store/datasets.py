"""Stored tables. A data set's summary is the JSON that describes it to its owner."""

from contextlib import suppress
from datetime import UTC, datetime

import sqlalchemy as sa

from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import name_some
from lassoband_workers.errors import NotFoundError
from lassoband_workers.store import chunks, owned
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.outputs import OUTPUT
from lassoband_workers.store.owned import Origin, Row
from lassoband_workers.store.queue import is_unfinished
from lassoband_workers.store.tables import datasets, is_id, jobs

_PAGE_BYTES = 16 * 2**20  # a page ends early once its summaries pass this size

_FIND = datasets.select().filter_by(
    id=sa.bindparam("id"), owner=sa.bindparam("owner"), deleted=False
)
_INSERT = datasets.insert().values(created_at=NOW)
_HIDE = datasets.update().values(deleted=True, idempotency_key=None)
_USES_DATASET = (jobs.c.owner == datasets.c.owner) & (
    (jobs.c.dataset_id == datasets.c.id) | (jobs.c.traits_id == datasets.c.id)
)
# Joining a fit's outputs takes its table. A study's outputs are joined without one.
_IS_UNJOINED_FIT = (
    jobs.c.state.in_(("failed", "cancelled"))
    & (jobs.c.kind == "intervals")
    & chunks.holds(jobs.c.id, OUTPUT)
)
_IS_NEEDED = sa.exists().where(_USES_DATASET, is_unfinished(jobs) | _IS_UNJOINED_FIT)
_UNNEEDED = datasets.select().where(datasets.c.deleted, ~_IS_NEEDED)
_UNJOINED = sa.select(jobs).where(datasets.c.deleted, _USES_DATASET, _IS_UNJOINED_FIT)


def add(database: Database, origin: Origin, table: bytes, summary: Dataset) -> str:
    """Store a table with its summary, unless `origin` is a retry. Return the data set's id."""
    row = origin.new_row()
    values = {"table": table, "summary": summary.model_dump_json().encode()}
    with database.write() as connection:
        if origin.idempotency_key:
            origin.lock(connection)
        if earlier := origin.earlier(connection, datasets):
            return earlier.id
        connection.execute(_INSERT, row)
        chunks.put(connection, origin.owner, row["id"], values)
    return row["id"]


def require(connection: sa.Connection, owner: str, dataset_id: str, *, lock: bool = False) -> Row:
    """The row of this owner's data set. With `lock`, it stays until the transaction ends."""
    query = _FIND.with_for_update(read=True) if lock else _FIND
    keys = {"id": dataset_id, "owner": owner}
    if is_id(dataset_id) and (row := connection.execute(query, keys).first()):
        return row
    raise NotFoundError(
        f"There is no data set {name_some([dataset_id[:64]])}. GET /v1/datasets lists yours."
    )


def size(database: Database, owner: str, dataset_id: str) -> int:
    """The bytes of the stored table."""
    with database.read() as connection:
        require(connection, owner, dataset_id)
        return chunks.size(connection, dataset_id, "table")


def summary(database: Database, owner: str, dataset_id: str, most_bytes: int | None) -> Dataset:
    with database.read() as connection:
        row = require(connection, owner, dataset_id)
        chunks.require_within(chunks.size(connection, dataset_id, "summary"), most_bytes)
        return _described(connection, row)


def summaries(
    database: Database, owner: str, cursor: str | None, limit: int, most_bytes: int | None
) -> tuple[list[Dataset], str | None]:
    """A page of data sets, and the cursor of the next."""
    found, total = [], 0
    with database.read() as connection:
        rows, cursor = owned.page(connection, datasets, cursor, limit, owner=owner, deleted=False)
        for row in rows:
            total += chunks.size(connection, row.id, "summary")
            chunks.require_within(total, most_bytes)
            with suppress(NotFoundError):  # it was deleted a moment ago
                found.append(_described(connection, row))
            if total > _PAGE_BYTES and row is not rows[-1]:
                return found, row.id
    return found, cursor


def hide(database: Database, owner: str, dataset_id: str) -> None:
    """Delete a data set as far as its owner can tell. `purge` removes its table."""
    with database.write() as connection:
        require(connection, owner, dataset_id)
        connection.execute(_HIDE.filter_by(id=dataset_id))


def expire(database: Database, seconds: float) -> None:
    """Hide the data sets that were neither uploaded nor used in the last `seconds`."""
    since = NOW - seconds
    recent = sa.exists().where(_USES_DATASET, jobs.c.created_at > since)
    with database.write() as connection:
        connection.execute(_HIDE.where(datasets.c.created_at < since, ~recent))


def unjoined_fits(database: Database, dataset_id: str | None = None) -> list[Row]:
    """The stopped fits that keep a deleted table, or this one, until their outputs are joined."""
    query = _UNJOINED if dataset_id is None else _UNJOINED.where(datasets.c.id == dataset_id)
    with database.read() as connection:
        return list(connection.execute(query))


def purge(database: Database) -> None:
    """Remove the deleted data sets that no job needs."""
    with database.read() as connection:
        unneeded = list(connection.execute(_UNNEEDED))
    for row in unneeded:
        with database.write() as connection:
            if connection.execute(datasets.delete().filter_by(id=row.id)).rowcount:
                chunks.drop(connection, row.owner, row.id)


def _described(connection: sa.Connection, row: Row) -> Dataset:
    summary = Dataset.model_validate_json(chunks.get(connection, row.id, "summary"))
    summary.id, summary.created_at = row.id, datetime.fromtimestamp(row.created_at, UTC)
    return summary
