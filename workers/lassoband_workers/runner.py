"""Running a unit, the same way under either broker: claim, compute, commit."""

import gc
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lassoband.core.run import usable_cores
from lassoband.warm_up import warm_up_steps
from lassoband_schemas.errors import Problem
from lassoband_schemas.results import Timing
from lassoband_workers import logs
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import QuotaError, StorageFullError, UnavailableError
from lassoband_workers.identity import WorkerIdentity
from lassoband_workers.lease import Hold, Leaseholder, Unwanted
from lassoband_workers.processes import release_memory
from lassoband_workers.settings import Settings
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.outputs import OUTPUT, Outputs
from lassoband_workers.store.units import Claim
from lassoband_workers.work import final_values, load_work
from lassoband_workers.work.recent import RecentStudies
from lassoband_workers.work.tables import Tables

_RETRY_SECONDS = 0.5
_QUICK_SECONDS = 0.25  # a quicker unit frees little memory, which the next one can use

Outcome = dict[str, bytes] | Problem  # the values to store, or why there are none


class Runner:
    def __init__(
        self, settings: Settings, database: Database, broker: Broker, identity: WorkerIdentity
    ) -> None:
        self._settings, self._database, self._broker, self._identity = (
            settings,
            database,
            broker,
            identity,
        )
        self._leases = Leaseholder(database, settings.lease_seconds)
        self._tables = Tables(database)
        self._studies = RecentStudies()
        self._warming = self._warm_up_steps()

    def run(self) -> bool:
        """Run the unit whose turn it is. False if there was none to claim."""
        identity, lease = self._identity, self._settings.lease_seconds
        try:
            claimed = units.claim(self._database, identity.name, lease, identity.spares)
        except (UnavailableError, StorageFullError):
            return False
        if claimed is None:
            return False
        claim, news = claimed
        self._broker.send(news)
        began, state, error = time.perf_counter(), "dropped", None
        identity.busy_since.value = time.monotonic()
        with self._leases.hold(claim) as held, suppress(Unwanted):
            state, error = self._commit(held, self._attempt(claim, held))
        identity.busy_since.value = 0
        if time.perf_counter() - began > _QUICK_SECONDS:
            release_memory()
        logs.event(
            f"unit {state}",
            logging.INFO if claim.job.labels or claim.ends_job or error else logging.DEBUG,
            job_id=claim.job.id,
            unit=claim.unit.position,
            problem=error and error.type.rpartition(":")[2],
            seconds=round(time.perf_counter() - began, 3),
        )
        return True

    def warm_up(self) -> bool:
        """Take one step towards having every kernel loaded. False if none was left."""
        return next(self._warming, None) is not None

    def _warm_up_steps(self) -> Iterator[str]:
        """The first worker compiles what the cache lacks, and the others then load it."""
        while not (self._identity.role == "first" or self._identity.compiled.value):
            time.sleep(0.05)
            yield "waiting"
        try:
            yield from warm_up_steps(sparing=True)
        except Exception as error:  # a job that needs the faulty step will report it
            logs.explain(error)
        self._identity.compiled.value = True
        gc.collect()
        release_memory()
        gc.freeze()  # a full collection over the libraries would outlast a small fit
        self._identity.busy_since.value = 0
        logs.event("worker ready")

    def _attempt(self, claim: Claim, held: Hold) -> Outcome:
        while True:
            try:
                return self._compute(claim, held)
            except UnavailableError:
                _pause(held)
            except Exception as error:
                return logs.explain(error, job_id=claim.job.id).problem()

    def _compute(self, claim: Claim, held: Hold) -> Outcome:
        began, job, position = time.perf_counter(), claim.job, claim.unit.position
        work = self._studies.take(job.id) or load_work(self._database, job, self._tables)
        values: dict[str, bytes] = {}
        outputs: Mapping[int, Any]
        if claim.joins:
            outputs = finished = Outputs(self._database, job)
            if len(finished.errors) == job.unit_count:
                return finished.errors[0]
        else:
            output, values = work.run(position, held.progress, self._threads())
            if not claim.ends_job:
                if job.kind != "intervals":
                    self._studies.keep(job.id, work)
                return values | {f"{OUTPUT}{position}": work.dump(output)}
            outputs = {position: output}
        timing = Timing(
            queued_seconds=job.started_at - job.created_at,
            wall_seconds=job.ticked_at - job.started_at + time.perf_counter() - began,
        )
        return values | final_values(work, outputs, timing)

    def _threads(self) -> int:
        """The cores that this node's other units leave free."""
        if self._settings.threads is not None:
            return self._settings.threads
        rivals = min(
            units.count_rivals(self._database, self._identity.node), self._identity.workers
        )
        return max(usable_cores() // max(rivals, 1), 1)

    def _commit(self, held: Hold, outcome: Outcome) -> tuple[str, Problem | None]:
        """Store the outcome, however long the database is away. Return the state and error."""
        while True:
            values, error = ({}, outcome) if isinstance(outcome, Problem) else (outcome, None)
            try:
                news = units.finish(self._database, held.unit, values, error, held.take_seconds())
            except (StorageFullError, QuotaError) as full:
                outcome = error or full.problem()
                _pause(held)
            except UnavailableError:
                _pause(held)
            else:
                if news is None:
                    return "dropped", None
                self._broker.send(news)
                return "failed" if error else "succeeded", error


def _pause(held: Hold) -> None:
    time.sleep(_RETRY_SECONDS)
    held.progress(held.fraction)
