"""Format 2: requests may choose a model, and owners take turns and have storage quotas."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _keep_requests_linear()
    _count_what_owners_store()
    _queue_units_by_owner()
    op.add_column(
        "datasets", sa.Column("writing_until", sa.Double, nullable=False, server_default="0")
    )


def _keep_requests_linear() -> None:
    """Format 1 knew only the linear model. A request without `model` now has one chosen for it."""
    connection = op.get_bind()
    first_chunk = "holder = :job AND name = 'request/fields' AND position = 0"
    read = sa.text(f"SELECT data FROM chunks WHERE {first_chunk}")
    write = sa.text(f"UPDATE chunks SET data = :data WHERE {first_chunk}")
    for job in list(connection.scalars(sa.text("SELECT id FROM jobs"))):
        fields = connection.execute(read, {"job": job}).scalar_one().removeprefix(b"{")
        start = b'{"model":"linear"' if fields == b"}" else b'{"model":"linear",'
        connection.execute(write, {"job": job, "data": start + fields})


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
