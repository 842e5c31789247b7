"""Holding a unit while it is computed: renewing its lease, and learning that it is unwanted."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lassoband_workers import logs
from lassoband_workers.processes import background
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.owned import Row

# A beat also stores the progress, so young jobs beat faster: a short one then moves steadily too.
_FIRST_BEAT_SECONDS, _BEAT_SECONDS, _BEATS_IN_A_RUN = 0.15, 0.4, 25
_GRACE_SECONDS = 1.0  # cancelled work that has not stopped after this long ends its process


class Unwanted(BaseException):
    """The job was cancelled or deleted, or the unit has gone to another worker.

    Like KeyboardInterrupt, it passes the handlers that turn an exception into a failed fit.
    """


@dataclass
class Hold:
    """A unit in this worker's hands, and what has happened to it."""

    unit: Row
    job_began: float  # by `time.monotonic`, as if the job had run without a break
    fraction: float = 0.0
    wanted: bool = True
    charged_at: float = field(default_factory=time.monotonic)

    def progress(self, fraction: float) -> None:
        if not self.wanted:
            raise Unwanted
        self.fraction = float(fraction)

    @property
    def beat_seconds(self) -> float:
        share = (time.monotonic() - self.job_began) / _BEATS_IN_A_RUN
        return min(max(share, _FIRST_BEAT_SECONDS), _BEAT_SECONDS)

    def take_seconds(self) -> float:
        """The time worked since the last call, to be counted against the unit's owner."""
        before, self.charged_at = self.charged_at, time.monotonic()
        return self.charged_at - before


class Leaseholder:
    """One thread that renews the lease of whichever unit its worker holds."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._held: Hold | None = None
        background(self._beat)

    @contextmanager
    def hold(self, claim: units.Claim) -> Iterator[Hold]:
        self._held = Hold(claim.unit, time.monotonic() - claim.job.run_seconds)
        try:
            yield self._held
        finally:
            self._held = None

    def _beat(self) -> None:
        while True:
            before = self._held
            time.sleep(_FIRST_BEAT_SECONDS if before is None else before.beat_seconds)
            if before is not None and before is self._held:  # a quick unit is never renewed
                try:
                    self._renew(before)
                except Exception as error:  # the work goes on while the database is away
                    logs.explain(error)

    def _renew(self, held: Hold) -> None:
        lease, worked = self._lease_seconds, held.take_seconds()
        if units.renew(self._database, held.unit, lease, held.fraction, worked):
            return
        held.wanted = False
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._held is held:
            if time.monotonic() > deadline:
                logs.event("restarting to stop work", logging.WARNING, job_id=held.unit.job_id)
                os._exit(0)
            time.sleep(0.05)
