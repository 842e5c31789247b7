"""The bytes that each owner has stored, and the limit on them."""

import sqlalchemy as sa

from lassoband_schemas.limits import limits
from lassoband_workers.errors import QuotaError
from lassoband_workers.store.tables import owners

# Results may take an owner to this multiple of the quota, so that accepted jobs can finish.
FOR_RESULTS = 2

_STORED = sa.select(owners.c.stored_bytes).filter_by(name=sa.bindparam("owner"))
_ADD = sa.text("""
    INSERT INTO owners (name, stored_bytes) VALUES (:owner, :size)
    ON CONFLICT (name) DO UPDATE SET stored_bytes = owners.stored_bytes + excluded.stored_bytes
""")


def stored_bytes(connection: sa.Connection, owner: str) -> int:
    return connection.scalar(_STORED, {"owner": owner}) or 0


def add(connection: sa.Connection, owner: str, size: int) -> None:
    """Count `size` more bytes, or fewer if it is negative. This locks the owner's row."""
    connection.execute(_ADD, {"owner": owner, "size": size})


def require(stored: int, size: int, quotas: int | None) -> None:
    """Refuse `size` more bytes if they would take `stored` past this many times the quota."""
    most = limits().max_stored_bytes
    if quotas is not None and stored + size > quotas * most:
        raise QuotaError(
            f"This needs {size:,} bytes, and you have stored {stored:,}. Your quota is {most:,} "
            "(LASSOBAND_MAX_STORED_BYTES). Delete data sets or jobs to make room."
        )
