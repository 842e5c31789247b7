"""What jobs and data sets share: an owner, idempotency keys and pages."""

import hashlib
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from lassoband_schemas.base import LONGEST_TITLE
from lassoband_schemas.errors import InputError
from lassoband_workers.errors import KeyReusedError
from lassoband_workers.store.chunks import Value, parts_of
from lassoband_workers.store.database import lock
from lassoband_workers.store.tables import is_id, new_id

Row = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Origin:
    """Who asks to store something, and the hashes by which a retry is recognised."""

    owner: str
    idempotency_key: str | None = None
    fingerprint: str | None = None

    @classmethod
    def of(cls, owner: str, key: str | None, *request: Value) -> "Origin":
        if key is None:
            return cls(owner)
        digests = b"".join(map(_digest, request))
        return cls(owner, *(hashlib.sha256(text).hexdigest() for text in (key.encode(), digests)))

    def new_row(self) -> dict[str, Any]:
        return {"id": new_id(), **vars(self)}

    def lock(self, connection: sa.Connection) -> None:
        """Keep this owner's other submissions waiting until the transaction ends."""
        lock(connection, f"owner {self.owner}")

    def earlier(self, connection: sa.Connection, table: sa.Table) -> Row | None:
        """The row that the same request has already made."""
        if self.idempotency_key is None:
            return None
        same_key = table.select().filter_by(owner=self.owner, idempotency_key=self.idempotency_key)
        row = connection.execute(same_key).first()
        if row is not None and row.fingerprint != self.fingerprint:
            raise KeyReusedError(
                "This Idempotency-Key came with a different request before. Use a new key."
            )
        return row


def _digest(value: Value) -> bytes:
    state = hashlib.sha256()
    for part in parts_of(value):
        state.update(part)
    return state.digest()


def one_line(title: str) -> str:
    """A title or a name, fit for a listing and for PostgreSQL, whose text cannot hold NUL."""
    return "".join(c if c.isprintable() else " " for c in title[:LONGEST_TITLE])


def page(
    connection: sa.Connection, table: sa.Table, cursor: str | None, limit: int, **equal: Any
) -> tuple[list[Row], str | None]:
    """The newest rows before `cursor`, and the cursor of the next page. None matches anything."""
    query = table.select().filter_by(**{name: v for name, v in equal.items() if v is not None})
    if cursor is not None:
        if not is_id(cursor):
            raise InputError("cursor: pass the next_cursor of the previous page, or none.")
        query = query.where(table.c.id < cursor)
    rows = list(connection.execute(query.order_by(table.c.id.desc()).limit(limit + 1)))
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
