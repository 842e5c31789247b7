"""Values of any size, stored in rows of a few megabytes."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from lassoband_workers.errors import NotFoundError, ValueTooLargeError
from lassoband_workers.store import quota
from lassoband_workers.store.room import require_room
from lassoband_workers.store.tables import chunks

CHUNK_BYTES = 4 * 2**20

Value = bytes | list[bytes | memoryview]  # whole, or in parts

_INSERT = chunks.insert()
_ONE = sa.select(chunks.c["count"], chunks.c.data).where(
    *(chunks.c[key] == sa.bindparam(key) for key in ("holder", "name", "position"))
)
_NAMED = (chunks.c.holder == sa.bindparam("holder")) & chunks.c.name.startswith(
    sa.bindparam("prefix")
)
_ALL = sa.select(chunks.c.name, chunks.c.data).where(_NAMED).order_by("name", chunks.c.position)
_NAMES = sa.select(chunks.c.name).where(_NAMED, chunks.c.position == 0)
_SIZE = sa.select(sa.func.sum(sa.func.length(chunks.c.data))).where(_NAMED)
_DROP = chunks.delete().where(_NAMED)


@dataclass(frozen=True)
class Chunk:
    holder: str
    name: str
    position: int
    count: int  # of the chunks in its value
    data: memoryview


def put(
    connection: sa.Connection,
    owner: str,
    holder: str,
    values: Mapping[str, bytes],
    quotas: int | None = 1,
) -> None:
    """Store values that count against `owner`, who may fill this many times the quota, or any."""
    insert(connection, owner, cut(holder, values), quotas)


def parts_of(value: Value) -> list[bytes | memoryview]:
    return value if isinstance(value, list) else [value]


def cut(holder: str, values: Mapping[str, Value]) -> list[Chunk]:
    """The rows that hold these values. They are views, and copy nothing."""
    rows = []
    for name, value in values.items():
        pieces = [
            memoryview(part)[start : start + CHUNK_BYTES]
            for part in parts_of(value)
            for start in range(0, max(len(part), 1), CHUNK_BYTES)
        ]
        rows += [Chunk(holder, name, at, len(pieces), piece) for at, piece in enumerate(pieces)]
    return rows


def check_room(
    connection: sa.Connection, owner: str, rows: Sequence[Chunk], quotas: int | None = 1
) -> int:
    """The bytes in these rows, for which the owner's quota and the disk must have room."""
    total = sum(len(row.data) for row in rows)
    quota.require(quota.stored_bytes(connection, owner), total, quotas)
    require_room(connection, total)
    return total


def insert(
    connection: sa.Connection, owner: str, rows: Sequence[Chunk], quotas: int | None = 1
) -> None:
    if not rows:
        return
    total = check_room(connection, owner, rows, quotas)
    for row in rows:
        connection.execute(_INSERT, vars(row))
    # The owner's row is locked only now, so a long write keeps none of their other work waiting.
    # Another write may have committed meanwhile, so the quota is checked again.
    quota.add(connection, owner, total)
    quota.require(quota.stored_bytes(connection, owner) - total, total, quotas)


def get(connection: sa.Connection, holder: str, name: str) -> bytes:
    """A value, fetched a chunk at a time so that memory holds it only once."""
    value, position, count = io.BytesIO(), 0, 1
    while position < count:
        key = {"holder": holder, "name": name, "position": position}
        if (row := connection.execute(_ONE, key).first()) is None:
            raise NotFoundError(f"The {name} of {holder} has been deleted.")
        count, data = row
        value.write(data)
        position += 1
    return value.getvalue()


def size(connection: sa.Connection, holder: str, prefix: str) -> int:
    """The total length of the values whose names start with `prefix`. It reads none of them."""
    return connection.scalar(_SIZE, {"holder": holder, "prefix": prefix}) or 0


def require_within(size: int, most_bytes: int | None) -> None:
    if most_bytes is not None and size > most_bytes:
        raise ValueTooLargeError


def get_all(connection: sa.Connection, holder: str, prefix: str) -> dict[str, bytes]:
    """The values whose names start with `prefix`, by the rest of their names."""
    parts = defaultdict(list)
    for name, data in connection.execute(_ALL, {"holder": holder, "prefix": prefix}):
        parts[name.removeprefix(prefix)].append(data)
    return {name: b"".join(value) for name, value in parts.items()}


def names(connection: sa.Connection, holder: str, prefix: str) -> set[str]:
    """What follows `prefix` in the names that start with it."""
    found = connection.scalars(_NAMES, {"holder": holder, "prefix": prefix})
    return {name.removeprefix(prefix) for name in found}


def holds(holder: sa.ColumnElement[str], prefix: str) -> sa.ColumnElement[bool]:
    """The condition that `holder` has a value whose name starts with `prefix`."""
    return sa.exists().where(chunks.c.holder == holder, chunks.c.name.startswith(prefix))


def drop(connection: sa.Connection, owner: str, holder: str, prefix: str = "") -> None:
    """Delete the values whose names start with `prefix`. The holder's row must be locked."""
    freed = size(connection, holder, prefix)
    connection.execute(_DROP, {"holder": holder, "prefix": prefix})
    quota.add(connection, owner, -freed)
