"""Stored tables. A data set's summary is the JSON that describes it to its owner."""

from datetime import UTC, datetime

import sqlalchemy as sa

from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import name_some
from lassoband_schemas.jobs import UNFINISHED
from lassoband_workers.errors import NotFoundError
from lassoband_workers.store import chunks, owned
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.outputs import OUTPUT
from lassoband_workers.store.owned import Origin, Row
from lassoband_workers.store.tables import datasets, is_id, jobs

_FIND = (
    datasets.select()
    .filter_by(id=sa.bindparam("id"), owner=sa.bindparam("owner"), deleted=False)
    .with_for_update(read=True)
)
_INSERT = datasets.insert().values(created_at=NOW).returning(datasets)
_HIDE = datasets.update().values(deleted=True, idempotency_key=None)


def add(database: Database, origin: Origin, table: bytes, summary: Dataset) -> Dataset:
    """Store a table with its summary, unless `origin` is a retry."""
    row = origin.new_row()
    values = {"table": table, "summary": summary.model_dump_json().encode()}
    with database.write() as connection:
        if origin.idempotency_key:
            origin.lock(connection)
        if earlier := origin.earlier(connection, datasets):
            return _described(earlier, chunks.get(connection, earlier.id, "summary"))
        stored = connection.execute(_INSERT, row).one()
        chunks.put(connection, stored.id, values)
    return _described(stored, values["summary"])


def require(connection: sa.Connection, owner: str, dataset_id: str) -> Row:
    """Make sure that `owner` has this data set, and keeps it until the transaction ends."""
    if row := _find(connection, owner, dataset_id):
        return row
    raise NotFoundError(
        f"There is no data set {name_some([dataset_id[:64]])}. GET /v1/datasets lists yours."
    )


def size(database: Database, owner: str, dataset_id: str) -> int:
    """About how many bytes the table takes; 0 if `owner` has no such data set."""
    with database.read() as connection:
        found = _find(connection, owner, dataset_id)
        return chunks.size(connection, dataset_id, "table") if found else 0


def summary(database: Database, owner: str, dataset_id: str) -> Dataset:
    with database.read() as connection:
        row = require(connection, owner, dataset_id)
        return _described(row, chunks.get(connection, dataset_id, "summary"))


def summaries(
    database: Database, owner: str, cursor: str | None, limit: int
) -> tuple[list[Dataset], str | None]:
    with database.read() as connection:
        rows, cursor = owned.page(connection, datasets, cursor, limit, owner=owner, deleted=False)
        found = ((row, chunks.get_all(connection, row.id, "summary")) for row in rows)
        return [_described(row, values[""]) for row, values in found if values], cursor


def delete(database: Database, owner: str, dataset_id: str) -> None:
    with database.read() as connection:
        require(connection, owner, dataset_id)
    with database.write() as connection:
        connection.execute(_HIDE.filter_by(id=dataset_id))
    purge(database)


def expire(database: Database, seconds: float) -> None:
    """Delete the data sets that were neither uploaded nor used in the last `seconds`."""
    since = NOW - seconds
    recent = sa.exists().where(_uses_dataset(), jobs.c.created_at > since)
    with database.write() as connection:
        connection.execute(_HIDE.where(datasets.c.created_at < since, ~recent))


def purge(database: Database) -> None:
    """Remove the deleted data sets that no job needs, to finish or to give its partial result."""
    has_partial_fit = (jobs.c.kind == "intervals") & chunks.holds(jobs.c.id, OUTPUT)
    needed = sa.exists().where(_uses_dataset(), jobs.c.state.in_(UNFINISHED) | has_partial_fit)
    with database.read() as connection:
        unneeded = list(
            connection.scalars(sa.select(datasets.c.id).where(datasets.c.deleted, ~needed))
        )
    for dataset_id in unneeded:
        with database.write() as connection:
            connection.execute(datasets.delete().filter_by(id=dataset_id))
            chunks.drop(connection, dataset_id)


def _find(connection: sa.Connection, owner: str, dataset_id: str) -> Row | None:
    if not is_id(dataset_id):
        return None
    return connection.execute(_FIND, {"id": dataset_id, "owner": owner}).first()


def _described(row: Row, summary: bytes) -> Dataset:
    known = {"id": row.id, "created_at": datetime.fromtimestamp(row.created_at, UTC)}
    return Dataset.model_validate_json(summary).model_copy(update=known)


def _uses_dataset() -> sa.ColumnElement[bool]:
    return (jobs.c.dataset_id == datasets.c.id) | (jobs.c.traits_id == datasets.c.id)
