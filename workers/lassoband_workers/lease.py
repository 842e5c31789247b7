"""Holding a unit while it is computed: renewing its lease, and learning that it is unwanted."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from lassoband_schemas.errors import LassobandError
from lassoband_workers import logs
from lassoband_workers.processes import background
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.owned import Row

_BEAT_SECONDS = 0.4
_GRACE_SECONDS = 1.0  # for unwanted work to stop by itself, before its process is ended


class Unwanted(BaseException):
    """The job was cancelled or deleted, or the unit has gone to another worker.

    Like KeyboardInterrupt, it passes the handlers that turn an exception into a failed fit.
    """


@dataclass
class Hold:
    unit: Row
    fraction: float = 0.0
    wanted: bool = True

    def progress(self, fraction: float) -> None:
        if not self.wanted:
            raise Unwanted
        self.fraction = float(fraction)


class Leaseholder:
    """One thread that speaks for whichever unit its worker holds."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._held: Hold | None = None
        background(self._beat)

    @contextmanager
    def hold(self, unit: Row) -> Iterator[Hold]:
        self._held = Hold(unit)
        try:
            yield self._held
        finally:
            self._held = None

    def _beat(self) -> None:
        while True:
            before = self._held
            time.sleep(_BEAT_SECONDS / 2 if before is None else _BEAT_SECONDS)
            if before is not None and before is self._held:  # a quick unit costs no write
                with suppress(LassobandError):  # the work goes on while the database is away
                    self._renew(before)

    def _renew(self, held: Hold) -> None:
        if units.renew(self._database, held.unit, self._lease_seconds, held.fraction):
            return
        held.wanted = False
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._held is held:
            if time.monotonic() > deadline:
                logs.event("restarting to stop work", logging.WARNING, job_id=held.unit.job_id)
                os._exit(0)
            time.sleep(0.05)
