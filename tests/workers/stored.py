"""The databases that earlier releases wrote."""

import gzip
from pathlib import Path

import sqlalchemy as sa

from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate


def restore(settings, stored_format):
    """Put the rows of the stored file in the database of `settings`, in that format's tables."""
    file = settings.data_dir / "lassoband.db"
    packed = Path(__file__).with_name(f"format_{stored_format}.db.gz")
    file.write_bytes(gzip.decompress(packed.read_bytes()))
    if settings.database_url is None:
        return settings
    database = Database(settings)
    migrate(database, stored_format)
    source, stored = sa.create_engine(f"sqlite:///{file}"), sa.MetaData()
    stored.reflect(source, only=lambda name, _: "alembic" not in name)
    with source.connect() as reading, database.write() as writing:
        for table in stored.tables.values():
            writing.execute(table.insert(), reading.execute(table.select()).mappings().all())
        writing.exec_driver_sql("SELECT setval('units_id_seq', max(id)) FROM units")
    source.dispose()
    database.engine.dispose()
    return settings


def holds(now, then):
    """Whether `now` has every value that `then` has. Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
