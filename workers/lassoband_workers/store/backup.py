"""`lassoband backup`: a copy of the SQLite database, taken while the service runs."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import database_url


def back_up(settings: Settings, target: Path) -> None:
    """Write the database as it is at one moment. `target` appears whole or not at all.

    SQLite's backup API starts again whenever another process writes, so on a busy service it
    never ends. VACUUM INTO reads one snapshot, and leaves out the bytes of deleted data.
    """
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise SetupError("This service's database is PostgreSQL. Back it up with pg_dump.")
    source = Path(str(url.database))
    if not source.is_file():
        raise SetupError(f"There is no database at {source}. Set LASSOBAND_DATA_DIR as for serve.")
    if target.exists() or not target.parent.is_dir():
        raise SetupError(f"{target} must be a new file in an existing folder.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".lassoband-") as folder:
        copy = Path(folder, "copy.db").absolute()
        copy.touch(0o600)
        try:
            with closing(sqlite3.connect(source, timeout=60)) as connection:
                connection.execute("VACUUM INTO ?", [str(copy)])
        except sqlite3.Error as error:
            raise SetupError(f"The backup failed: {error}.") from None
        with copy.open("r+b") as file:
            os.fsync(file.fileno())
        copy.rename(target)
