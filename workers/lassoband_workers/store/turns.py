"""Whose unit runs next.

A free worker goes to the owner who holds the fewest workers, and among equals to the one who has
had the least of their time. An owner's own units go by priority, and then in the order queued.
A short fit goes before all of that, unless its owner has just run another.
"""

import sqlalchemy as sa

from lassoband_workers.store.database import NOW
from lassoband_workers.store.owned import Row
from lassoband_workers.store.queue import SHORT_FITS, is_unfinished
from lassoband_workers.store.tables import jobs, owners, units

# An owner's short fits jump the line this often. Any more, and they could starve other owners.
_SHORT_FIT_GAP_SECONDS = 2.0

_own = units.alias("own")
_FIRST_OF_OWNER = (
    sa.select(_own.c.id)
    .where(_own.c.state == "queued", _own.c.owner == owners.c.name)
    .order_by(_own.c.priority, _own.c.id)
    .limit(1)
    .correlate(owners)
    .scalar_subquery()
)
_RUNNING = (
    sa.select(sa.func.count())
    .where(_own.c.state == "running", _own.c.owner == owners.c.name)
    .correlate(owners)
)
_IS_SHORT = units.c.priority == SHORT_FITS
_JUMPS_THE_LINE = _IS_SHORT & (owners.c.short_fit_at < NOW - _SHORT_FIT_GAP_SECONDS)
_NEXT = (
    sa.select(units)
    .select_from(owners.join(units, units.c.id == _FIRST_OF_OWNER))
    .order_by(
        _JUMPS_THE_LINE.desc(), _RUNNING.scalar_subquery(), owners.c.worked_seconds, units.c.id
    )
    .limit(1)
)
_ON_SPARES = _RUNNING.where(_own.c.worker.startswith(sa.bindparam("spares"))).scalar_subquery()
_NEXT_FOR_A_SPARE = _NEXT.where(_IS_SHORT, _ON_SPARES == 0)

_OWNER = owners.update().where(owners.c.name == sa.bindparam("owner"))
_CHARGE = _OWNER.values(
    worked_seconds=owners.c.worked_seconds + sa.bindparam("seconds", type_=sa.Double)
)
_CHARGE_SHORT = _CHARGE.values(short_fit_at=NOW)
_IS_BUSY = sa.exists().where(jobs.c.owner == owners.c.name, is_unfinished(jobs))
_LEAST_OF_THE_BUSY = sa.select(sa.func.min(owners.c.worked_seconds)).where(_IS_BUSY)
_MOST_OF_ALL = sa.select(sa.func.max(owners.c.worked_seconds))
_CATCH_UP = _OWNER.where(owners.c.worked_seconds < sa.bindparam("level")).values(
    worked_seconds=sa.bindparam("level")
)


def next_unit(connection: sa.Connection, spares: str | None = None) -> Row | None:
    """The unit whose turn it is.

    A spare worker passes `spares`, the start of the names of its node's spares. It then gets only
    a short fit, and none of an owner who already holds one of them.
    """
    query = _NEXT if spares is None else _NEXT_FOR_A_SPARE
    return connection.execute(query, {"spares": spares}).first()


def charge(connection: sa.Connection, unit: Row, seconds: float) -> None:
    """Count a worker's time against the unit's owner."""
    statement = _CHARGE_SHORT if unit.priority == SHORT_FITS else _CHARGE
    connection.execute(statement, {"owner": unit.owner, "seconds": seconds})


def catch_up(connection: sa.Connection, owner: str) -> None:
    """Bring an idle owner level with the busy ones, so that idle time earns no turns."""
    level = connection.scalar(_LEAST_OF_THE_BUSY)
    if level is None:
        level = connection.scalar(_MOST_OF_ALL)
    connection.execute(_CATCH_UP, {"owner": owner, "level": level})
