"""Values of any size, stored in rows of a few megabytes."""

import io
from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from lassoband_workers.errors import NotFoundError
from lassoband_workers.store.room import require_room
from lassoband_workers.store.tables import chunks

CHUNK_BYTES = 4 * 2**20

_INSERT = chunks.insert()
_ONE = sa.select(chunks.c["count"], chunks.c.data).where(
    *(chunks.c[key] == sa.bindparam(key) for key in ("holder", "name", "position"))
)
_NAMED = (chunks.c.holder == sa.bindparam("holder")) & chunks.c.name.startswith(
    sa.bindparam("prefix")
)
_ALL = sa.select(chunks.c.name, chunks.c.data).where(_NAMED).order_by("name", chunks.c.position)
_NAMES = sa.select(chunks.c.name).where(_NAMED, chunks.c.position == 0)
_DROP = chunks.delete().where(_NAMED)


def put(connection: sa.Connection, holder: str, values: Mapping[str, bytes]) -> None:
    require_room(connection, sum(map(len, values.values())))
    for name, value in values.items():
        starts = range(0, max(len(value), 1), CHUNK_BYTES)
        row = {"holder": holder, "name": name, "count": len(starts)}
        for position, start in enumerate(starts):
            data = value[start : start + CHUNK_BYTES]
            connection.execute(_INSERT, row | {"position": position, "data": data})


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


def size(connection: sa.Connection, holder: str, name: str) -> int:
    """The length of a value, rounded up to whole chunks."""
    key = {"holder": holder, "name": name, "position": 0}
    return CHUNK_BYTES * (connection.scalar(_ONE.with_only_columns(chunks.c["count"]), key) or 0)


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


def drop(connection: sa.Connection, holder: str, prefix: str = "") -> None:
    connection.execute(_DROP, {"holder": holder, "prefix": prefix})
