"""Stored tables. A data set's summary is the JSON that describes it to its owner."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from lassoband_schemas.datasets import Dataset
from lassoband_schemas.errors import LassobandError, name_some
from lassoband_workers.errors import NotFoundError, UnavailableError
from lassoband_workers.store import chunks, owned
from lassoband_workers.store.database import NOW, Database
from lassoband_workers.store.outputs import OUTPUT
from lassoband_workers.store.owned import Origin, Row
from lassoband_workers.store.queue import is_unfinished
from lassoband_workers.store.tables import datasets, is_id, jobs

_CHUNKS_AT_ONCE = 4
_WRITING_SECONDS = 60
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
_IS_DELETED = datasets.c.deleted & (datasets.c.writing_until < NOW)
_UNNEEDED = datasets.select().where(_IS_DELETED, ~_IS_NEEDED)
_UNJOINED = sa.select(jobs).where(datasets.c.deleted, _USES_DATASET, _IS_UNJOINED_FIT)


def add(database: Database, origin: Origin, table: chunks.Value, summary: Dataset) -> str:
    """Store a table with its summary, unless `origin` is a retry. Return the data set's id."""
    row = origin.new_row()
    rows = chunks.cut(row["id"], {"table": table, "summary": summary.model_dump_json().encode()})
    if sum(len(own.data) for own in rows) > (_CHUNKS_AT_ONCE - 1) * chunks.CHUNK_BYTES:
        return _add_in_steps(database, origin, row, rows)
    with database.write() as connection:
        if earlier := _earlier(connection, origin):
            return earlier.id
        connection.execute(_INSERT, row)
        chunks.insert(connection, origin.owner, rows)
    return row["id"]


def _add_in_steps(
    database: Database, origin: Origin, row: dict[str, Any], rows: list[chunks.Chunk]
) -> str:
    """SQLite has one writer at a time, so one long transaction would stall every other owner."""
    with database.write() as connection:
        if earlier := _earlier(connection, origin):
            return earlier.id
        chunks.check_room(connection, origin.owner, rows)
        hidden = row | {"deleted": True, "idempotency_key": None}
        connection.execute(_INSERT.values(writing_until=NOW + _WRITING_SECONDS), hidden)
    own = datasets.update().filter_by(id=row["id"])
    try:
        for start in range(0, len(rows), _CHUNKS_AT_ONCE):
            # SQLite loses an unflushed commit only in a power cut, which ends this process too.
            with database.write(durable=not database.is_sqlite) as connection:
                _go_on_writing(connection, own.values(writing_until=NOW + _WRITING_SECONDS))
                chunks.insert(connection, origin.owner, rows[start : start + _CHUNKS_AT_ONCE])
        with database.write() as connection:
            if earlier := _earlier(connection, origin):
                return earlier.id
            shown = own.values(deleted=False, idempotency_key=origin.idempotency_key)
            _go_on_writing(connection, shown)
        return row["id"]
    finally:
        with suppress(LassobandError):  # or else the lease runs out
            with database.write() as connection:
                connection.execute(own.values(writing_until=0))
            purge(database)


def _go_on_writing(connection: sa.Connection, update: sa.Update) -> None:
    if not connection.execute(update).rowcount:
        raise UnavailableError("Storing the table was interrupted for too long. Send it again.")


def _earlier(connection: sa.Connection, origin: Origin) -> Row | None:
    if origin.idempotency_key:
        origin.lock(connection)
    return origin.earlier(connection, datasets)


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
            if connection.execute(
                datasets.delete().where(_IS_DELETED).filter_by(id=row.id)
            ).rowcount:
                chunks.drop(connection, row.owner, row.id)


def _described(connection: sa.Connection, row: Row) -> Dataset:
    summary = Dataset.model_validate_json(chunks.get(connection, row.id, "summary"))
    summary.id, summary.created_at = row.id, datetime.fromtimestamp(row.created_at, UTC)
    return summary
