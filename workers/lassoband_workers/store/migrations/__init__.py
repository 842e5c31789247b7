"""Bringing a database of any earlier format up to date, with its unfinished jobs."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from lassoband_workers.errors import SetupError, UnavailableError
from lassoband_workers.store.database import Database, lock
from lassoband_workers.store.releases import start_over


def migrate(database: Database, to_format: str = "head") -> None:
    """Upgrade in one transaction under a lock, so that many processes may start at once."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        with database.write() as connection:
            if not database.is_sqlite:  # loading a migration may take longer than a lease
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            lock(connection, "migrations")
            config.attributes["connection"] = connection
            command.upgrade(config, to_format)
            if to_format == "head":
                start_over(connection)
    except CommandError:
        raise SetupError("A newer lassoband wrote this database. Upgrade this one.") from None
    except (UnavailableError, sa.exc.DatabaseError) as error:
        cause = error.cause if isinstance(error, UnavailableError) else error.orig
        cause = " ".join(str(cause).split())
        raise SetupError(f"The database cannot be opened: {cause}") from None
