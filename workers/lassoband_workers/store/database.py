"""Connections, transactions and the database's own clock."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from lassoband_workers.errors import SetupError, StorageFullError, UnavailableError
from lassoband_workers.settings import Settings

_SQLITE_PRAGMAS = (
    "journal_mode = WAL",  # readers never wait for the writer
    "journal_size_limit = 67108864",
    "secure_delete = FAST",  # zeroing a deleted table would need as much free space again
)
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRES_FULL = "53100"
_POOL = {"pool_size": 5, "max_overflow": 15, "pool_use_lifo": True, "hide_parameters": True}


class _Clock(FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(_Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Clock, "postgresql")
def _postgres_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


NOW = _Clock()  # seconds since 1970; the one clock that all machines agree on


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite(url) if self.is_sqlite else _postgres(url, settings.lease_seconds)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection on which each statement sees the latest commit."""
        with _plain_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """A transaction. One that is not `durable` skips the flush, so a power cut may undo it."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(
                    f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}"
                )
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection
            connection.commit()

    def check(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql("SELECT version_num FROM alembic_version")


def lock(connection: sa.Connection, name: str) -> None:
    """Hold `name` until the transaction ends. In SQLite a writer already holds everything."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(_private_file(settings.data_dir)))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    # After a bare @, the rest of a password would be looked up as a host, and logged.
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError(
        "LASSOBAND_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///file, "
        "with any @ in the password written as %40."
    )


def _private_file(folder: Path) -> Path:
    """The database file. A new one is closed to other users, even in a folder that is open."""
    file = folder.expanduser() / "lassoband.db"
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
    except OSError as error:
        raise SetupError(f"LASSOBAND_DATA_DIR cannot be used: {error}.") from None
    return file


def _sqlite(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: sa.URL, lease_seconds: float) -> sa.Engine:
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    try:
        engine = sa.create_engine(url, connect_args=timeouts, pool_pre_ping=True, **_POOL)
    except ImportError:
        raise SetupError("PostgreSQL needs the extra: pip install 'lassoband[cluster]'.") from None

    @sa.event.listens_for(engine, "connect")
    def free_the_locks_of_a_frozen_process(connection: Any, _: Any) -> None:
        connection.execute(f"SET idle_in_transaction_session_timeout = {lease_seconds * 1000:.0f}")
        connection.commit()

    return engine


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise UnavailableError("The database is overloaded. Try again shortly.") from error
    except sa.exc.DBAPIError as error:
        code = getattr(error.orig, "sqlite_errorcode", None) or getattr(error.orig, "sqlstate", "")
        if code in (*_SQLITE_FULL, _POSTGRES_FULL):
            raise StorageFullError from error
        if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
            raise UnavailableError("The database does not answer. Try again shortly.") from error
        raise
