"""Telling a database that is away, or full, from a fault in our own statements."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from lassoband_schemas.errors import InputError
from lassoband_workers.errors import StorageFullError, UnavailableError
from lassoband_workers.logs import database_code

# Each entry is the start of SQLite's name for an error, or of PostgreSQL's SQLSTATE.
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")
_OUTAGES = (
    *("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL"),  # another process holds the file
    *("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY"),
    "08",  # the connection failed
    "25006",  # the server is a standby, as during a failover
    "40",  # the transaction was rolled back, and may be tried again
    "53",  # the server lacks memory or connections
    "55P03",  # a lock was not granted in time
    "57",  # the server is starting or stopping
    "58",  # its disk failed
)
_UNTRANSLATABLE = "22P05"


@contextmanager
def translated_errors() -> Iterator[None]:
    """Raise the database's troubles as our errors. Any other error passes, as a fault of ours."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        message = "The database is overloaded. Try again shortly."
        raise UnavailableError(message, "every connection is in use") from error
    except sa.exc.DBAPIError as error:
        code = database_code(error) or ""
        if code.startswith(_FULL):
            raise StorageFullError from error
        if code == _UNTRANSLATABLE:
            raise InputError(
                "The database's encoding cannot hold a character of this title or owner. Give "
                "another title, or move the database to UTF8."
            ) from error
        # PostgreSQL gives no code when it cannot be reached at all.
        is_unreachable = not code and isinstance(error, sa.exc.OperationalError)
        if code.startswith(_OUTAGES) or is_unreachable or error.connection_invalidated:
            cause = " ".join(str(error.orig).split())
            message = "The database does not answer. Try again shortly."
            raise UnavailableError(message, cause) from error
        raise
