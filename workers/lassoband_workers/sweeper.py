"""Upkeep that each node does every second: time limits, expired leases and deletions.

Any number of nodes may do it at once.
"""

import logging
import threading
import time
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from lassoband_workers import logs, results
from lassoband_workers.brokers.base import Broker
from lassoband_workers.processes import background, exit_with_parent, spawn, yield_to_api
from lassoband_workers.settings import Settings
from lassoband_workers.store import datasets, jobs, units
from lassoband_workers.store.database import Database

_PERIOD_SECONDS = 1.0
_LONGEST_GAP = 3.0
_GRACE_ROUNDS = 2
_RETRY_SECONDS = 60
_DAY = 86_400


class Sweeper:
    def __init__(self, settings: Settings, database: Database, broker: Broker) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._stopping = threading.Event()
        self._steady_rounds, self._is_paused = 0, False
        self._wrote_at = self._expired_at = self._release_after = 0.0
        self._releasing: BaseProcess | None = None
        background(self._run)

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(_PERIOD_SECONDS):
            try:
                self._sweep()
                self._is_paused = False
            except Exception as fault:
                if not self._is_paused:
                    error = logs.explain(fault)
                    cause = logs.cause_of(error)
                    logs.event("upkeep paused", logging.WARNING, problem=error.slug, cause=cause)
                self._steady_rounds, self._is_paused = 0, True

    def _sweep(self) -> None:
        self._broker.send(jobs.stop_overdue(self._database, self._settings.max_job_seconds))
        if self._leases_could_be_renewed():
            news = units.recover_expired(self._database)
            if news.offers or news.ended:
                logs.event("leases ran out", logging.WARNING, units=news.offers)
            self._broker.send(news)
        self._apply_retention()
        datasets.purge(self._database)
        self._release_deleted_tables()
        self._broker.resend(self._database)

    def _leases_could_be_renewed(self) -> bool:
        """After an outage, a long write or a suspend, healthy workers get two rounds to renew."""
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

    def _release_deleted_tables(self) -> None:
        """This loads whole tables, so it runs in a process of its own."""
        if self._releasing is not None:
            if self._releasing.is_alive():
                return
            if self._releasing.exitcode:
                self._release_after = time.time() + _RETRY_SECONDS
            self._releasing = None
        if time.time() > self._release_after and datasets.unjoined_fits(self._database):
            self._releasing, _ = spawn(_release_deleted_tables, self._settings)


def _release_deleted_tables(_: Connection, settings: Settings) -> None:
    exit_with_parent()
    yield_to_api()
    results.release_deleted_tables(Database(settings))
