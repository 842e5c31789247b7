"""Format 1: data sets, jobs, units and chunks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    _create_owned("datasets", *_required(deleted=sa.Boolean))
    _create_owned(
        "jobs",
        *_required(kind=sa.Text, title=sa.Text, labels=sa.JSON, state=sa.Text),
        *_required(unit_count=sa.Integer, units_released=sa.Integer, units_done=sa.Integer),
        *_required(run_seconds=sa.Double),
        *_optional(dataset_id=sa.Text, traits_id=sa.Text, error=sa.JSON),
        *_optional(ticked_at=sa.Double, started_at=sa.Double, finished_at=sa.Double),
        sa.Index("jobs_by_state", "state", "owner"),
        sa.Index("jobs_by_end", "finished_at"),
    )
    op.create_table(
        "units",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_required(job_id=sa.Text, position=sa.Integer, priority=sa.Integer, state=sa.Text),
        *_required(workers_lost=sa.Integer, fraction=sa.Double),
        *_optional(error=sa.JSON, worker=sa.Text, attempt=sa.Text),
        *_optional(lease_until=sa.Double, started_at=sa.Double, finished_at=sa.Double),
        sa.Index("units_by_job", "job_id", "position", unique=True),
        sa.Index("units_by_state", "state", "priority", "id"),
    )
    op.create_table(
        "chunks",
        *_required(holder=sa.Text, name=sa.Text, position=sa.Integer, count=sa.Integer),
        *_required(data=sa.LargeBinary),
        sa.PrimaryKeyConstraint("holder", "name", "position"),
    )


def _create_owned(name: str, *columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Text, primary_key=True),
        *_required(owner=sa.Text, created_at=sa.Double),
        *_optional(idempotency_key=sa.Text, fingerprint=sa.Text),
        *columns,
        sa.Index(f"{name}_by_owner", "owner", "id"),
        sa.Index(f"{name}_by_key", "owner", "idempotency_key", unique=True),
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]
