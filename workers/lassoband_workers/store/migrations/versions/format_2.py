"""Format 2: owners take turns on the workers, and each has a storage quota."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _count_what_owners_store()
    _queue_units_by_owner()
    op.add_column(
        "datasets", sa.Column("writing_until", sa.Double, nullable=False, server_default="0")
    )


def _count_what_owners_store() -> None:
    op.create_table(
        "owners",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("stored_bytes", sa.BigInteger, nullable=False),
        sa.Column("worked_seconds", sa.Double, nullable=False, server_default="0"),
        sa.Column("short_fit_at", sa.Double, nullable=False, server_default="0"),
    )
    op.execute("""
        INSERT INTO owners (name, stored_bytes)
        SELECT owner, coalesce(sum(length(data)), 0)
        FROM (SELECT id, owner FROM jobs UNION ALL SELECT id, owner FROM datasets) AS holders
        LEFT JOIN chunks ON holder = id
        GROUP BY owner
    """)


def _queue_units_by_owner() -> None:
    op.add_column("jobs", sa.Column("priority", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE jobs SET priority = 1 WHERE kind = 'simulation'")
    op.add_column("units", sa.Column("owner", sa.Text, nullable=False, server_default=""))
    op.execute("UPDATE units SET owner = (SELECT owner FROM jobs WHERE jobs.id = units.job_id)")
    op.drop_index("units_by_state", "units")
    op.create_index("units_by_state", "units", ["state", "owner", "priority", "id"])
