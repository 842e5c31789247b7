"""Connections, transactions and the database's own clock.

No statement in the store uses RETURNING, which SQLite has only since 3.35.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from lassoband_workers.store.failures import translated_errors

_OLDEST_SQLITE = (3, 27)  # the first with VACUUM INTO
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",  # readers never wait for the writer
    "journal_size_limit = 67108864",
    "secure_delete = FAST",  # zeroing a deleted table would need as much free space again
    "fullfsync = ON",  # on macOS a plain fsync leaves the data in the drive's cache
    "checkpoint_fullfsync = ON",
)
_POSTGRES_OPTIONS = {
    "autocommit": True,  # `Database.write` begins each transaction itself
    "prepare_threshold": None,  # behind a pooler, the next statement may get another session
    "client_encoding": "utf8",  # or a SQL_ASCII database would return bytes
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
}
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
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite(url) if self.is_sqlite else _postgres(url)
        self._lease_seconds = settings.lease_seconds

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection outside any transaction, so each statement sees the latest commit."""
        with translated_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """A transaction. One that is not `durable` skips the flush, so a power cut may undo it."""
        with self.read() as connection:
            for statement in self._opening_statements(durable):
                connection.exec_driver_sql(statement)
            yield connection
            connection.commit()

    def check(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql("SELECT version_num FROM alembic_version")

    def _opening_statements(self, durable: bool) -> list[str]:
        """Nothing relies on the server's defaults, or on a session that outlasts a transaction."""
        if self.is_sqlite:
            return [f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}", "BEGIN IMMEDIATE"]
        statements = [
            "BEGIN ISOLATION LEVEL READ COMMITTED",
            # The server then frees the locks of a process that has frozen.
            f"SET LOCAL idle_in_transaction_session_timeout = {self._lease_seconds * 1000:.0f}",
        ]
        if not durable:
            statements.append("SET LOCAL synchronous_commit = off")
        return ["; ".join(statements)]


def lock(connection: sa.Connection, name: str) -> None:
    """Hold `name` until the transaction ends. In SQLite a writer already holds everything."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create(
            "sqlite", database=str(settings.data_dir.expanduser() / "lassoband.db")
        )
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


def _create_private(file: Path) -> None:
    """A new database file is closed to other users, even in a folder that is open."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
    except OSError as error:
        raise SetupError(
            f"LASSOBAND_DATA_DIR, or the file in LASSOBAND_DATABASE_URL, cannot be used: {error}."
        ) from None


def _sqlite(url: sa.URL) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise SetupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and lassoband needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later. Use another Python, or PostgreSQL."
        )
    _create_private(Path(str(url.database)))
    engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, connect_args=_POSTGRES_OPTIONS, pool_pre_ping=True, **_POOL)
    except ImportError:
        raise SetupError("PostgreSQL needs the extra: pip install 'lassoband[cluster]'.") from None
