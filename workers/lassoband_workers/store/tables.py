"""The tables as they stand today. Times are seconds since 1970 on the database's clock."""

import re
import secrets
import time
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def new_id() -> str:
    """An id that cannot be guessed, and that sorts by the time it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def _owned(name: str, *columns: Any) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),  # hashed
        sa.Column("fingerprint", sa.Text),  # of the request that came with the key
        sa.Column("created_at", sa.Double, nullable=False),
        *columns,
        sa.Index(f"{name}_by_owner", "owner", "id"),
        sa.Index(f"{name}_by_key", "owner", "idempotency_key", unique=True),
    )


# What each owner has taken of the disk and of the workers.
owners = sa.Table(
    "owners",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("stored_bytes", sa.BigInteger, nullable=False),
    sa.Column("worked_seconds", sa.Double, nullable=False, server_default="0"),
    sa.Column("short_fit_at", sa.Double, nullable=False, server_default="0"),  # when one last ran
)

# A deleted data set is hidden at once, and purged when no job needs it. One that is still being
# written counts as deleted too, so that it is purged if its writer dies.
datasets = _owned(
    "datasets",
    sa.Column("deleted", sa.Boolean, nullable=False, default=False),
    sa.Column("writing_until", sa.Double, nullable=False, server_default="0"),  # the writer's lease
)

jobs = _owned(
    "jobs",
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("labels", sa.JSON, nullable=False),  # one for each unit, if the units are methods
    sa.Column("dataset_id", sa.Text),
    sa.Column("traits_id", sa.Text),
    sa.Column("state", sa.Text, nullable=False, default="queued"),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("priority", sa.Integer, nullable=False, server_default="0"),  # of its units
    sa.Column("unit_count", sa.Integer, nullable=False),
    sa.Column("units_released", sa.Integer, nullable=False),
    sa.Column("units_done", sa.Integer, nullable=False, default=0),
    sa.Column("run_seconds", sa.Double, nullable=False, default=0),  # while any unit ran
    sa.Column("ticked_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("jobs_by_state", "state", "owner"),
    sa.Index("jobs_by_end", "finished_at"),
)

units = sa.Table(
    "units",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False, server_default=""),  # its job's
    sa.Column("position", sa.Integer, nullable=False),  # `unit_count` for the joining unit
    sa.Column("priority", sa.Integer, nullable=False),  # an owner's lowest goes first
    sa.Column("state", sa.Text, nullable=False, default="queued"),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("workers_lost", sa.Integer, nullable=False, default=0),
    sa.Column("worker", sa.Text),
    sa.Column("attempt", sa.Text),  # only the holder of this token may commit
    sa.Column("lease_until", sa.Double),
    sa.Column("fraction", sa.Double, nullable=False, default=0),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("units_by_job", "job_id", "position", unique=True),
    sa.Index("units_by_state", "state", "owner", "priority", "id"),
)

# The named values of a job or data set, such as its request, table or result.
chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("holder", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("count", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
