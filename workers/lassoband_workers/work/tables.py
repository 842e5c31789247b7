"""Stored tables, with the small ones kept in memory between jobs."""

import threading
from collections import OrderedDict

from lassoband.tables import Table, load_table
from lassoband_schemas.datasets import Dataset
from lassoband_workers.store import chunks
from lassoband_workers.store.database import Database

_MOST_KEPT = 8


class Tables:
    """Gives any table by its id. The caller must already have checked its owner."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: OrderedDict[str, Table] = OrderedDict()  # a stored table never changes
        self._lock = threading.Lock()

    def name(self, dataset_id: str | None) -> str | None:
        """None if the data set has no name, or is gone: a study's partial result outlives it."""
        if dataset_id is None:
            return None
        with self._database.read() as connection:
            summary = chunks.get_all(connection, dataset_id, "summary")
        return Dataset.model_validate_json(summary[""]).name if summary else None

    def __getitem__(self, dataset_id: str) -> Table:
        if (table := self._kept.get(dataset_id)) is not None:
            return table
        with self._database.read() as connection:
            stored = chunks.get(connection, dataset_id, "table")
        table = load_table(stored)
        if max(len(stored), table.numbers.nbytes) <= chunks.CHUNK_BYTES:
            with self._lock:
                self._kept[dataset_id] = table
                if len(self._kept) > _MOST_KEPT:
                    self._kept.popitem(last=False)
        return table
