"""Refusing a value that would fill SQLite's disk.

Even a deletion writes to the log, so on a disk that is quite full nothing could be deleted.
"""

import shutil
from pathlib import Path

import sqlalchemy as sa

from lassoband_workers.errors import StorageFullError

_LOG_BYTES = 6 * 2**20  # the log's usual 4 MB between checkpoints, and room for deletions
_ROW_BYTES = 2**18  # for the rows and indexes around a value
_PLENTY_BYTES = 2**28
_PAGES = "SELECT * FROM pragma_page_size, pragma_page_count, pragma_freelist_count"


def require_room(connection: sa.Connection, size: int) -> None:
    """A value goes first to the log, and then to the file's free pages or to its end."""
    if connection.dialect.name != "sqlite" or not size:
        return
    file = Path(str(connection.engine.url.database))
    free = shutil.disk_usage(file).free
    if free > 2 * size + _PLENTY_BYTES:
        return
    page_bytes, pages, free_pages = connection.exec_driver_sql(_PAGES).one()
    size += size // 100 + _ROW_BYTES
    needs = {
        file: pages * page_bytes + max(size - free_pages * page_bytes, 0),
        Path(f"{file.resolve()}-wal"): size + _LOG_BYTES,
    }
    if sum(max(need - path.stat().st_size, 0) for path, need in needs.items()) > free:
        raise StorageFullError
