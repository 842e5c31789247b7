"""The round that each API and worker node makes every second. Any number may run at once."""

import logging
import threading
import time

from lassoband_workers import logs
from lassoband_workers.brokers.base import Broker
from lassoband_workers.processes import background
from lassoband_workers.settings import Settings
from lassoband_workers.store import datasets, jobs, units
from lassoband_workers.store.database import Database
from lassoband_workers.supervisor import Supervisor

_PERIOD_SECONDS = 1.0
_LONGEST_GAP = 3.0
_GRACE_ROUNDS = 2
_DAY = 86_400


class Sweeper:
    def __init__(
        self, settings: Settings, database: Database, broker: Broker, supervisor: Supervisor
    ) -> None:
        self._supervisor = supervisor
        self._settings, self._database, self._broker = settings, database, broker
        self._stopping = threading.Event()
        self._steady_rounds = 0
        self._wrote_at = self._expired_at = 0.0
        background(self._run)

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(_PERIOD_SECONDS):
            try:
                self._sweep()
            except Exception as error:
                if self._steady_rounds:
                    logs.event("upkeep paused", logging.WARNING, cause=logs.explain(error).slug)
                self._steady_rounds = 0

    def _sweep(self) -> None:
        self._broker.send(jobs.stop_overdue(self._database, self._settings.max_job_seconds))
        if self._leases_could_be_renewed():
            news = units.recover_expired(self._database)
            if news.offers or news.ended:
                logs.event("leases ran out", logging.WARNING, units=len(news.offers))
            self._broker.send(news)
        self._supervisor.relieve()
        self._apply_retention()
        datasets.purge(self._database)
        self._broker.resend(self._database)

    def _leases_could_be_renewed(self) -> bool:
        """After an outage, a long write or a suspend, healthy workers get time to speak up."""
        gap, self._wrote_at = time.time() - self._wrote_at, time.time()
        self._steady_rounds = self._steady_rounds + 1 if gap < _LONGEST_GAP else 1
        return self._steady_rounds > _GRACE_ROUNDS

    def _apply_retention(self) -> None:
        if self._settings.retention_days is None:
            return
        seconds = self._settings.retention_days * _DAY
        jobs.expire(self._database, seconds)
        if time.time() - self._expired_at > min(seconds / 10, 600):
            datasets.expire(self._database, seconds)
            self._expired_at = time.time()
