"""Keeping a node's worker processes alive.

The first worker compiles the kernels. A spare is added for a while when single fits wait behind
replicates that take long; it runs only fits.
"""

import ctypes
import logging
import multiprocessing
import secrets
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from lassoband_schemas.errors import LassobandError
from lassoband_workers import logs
from lassoband_workers.brokers.base import Broker, Consumer
from lassoband_workers.identity import Role, WorkerIdentity
from lassoband_workers.processes import background, exit_with_parent, spawn
from lassoband_workers.settings import Settings
from lassoband_workers.store import units
from lassoband_workers.store.database import Database

_TICK_SECONDS = 0.25
_SILENT_LEASES = 3  # a worker that is silent for this many leases is frozen, and is replaced
_SPARE_IDLE_SECONDS = 60


@dataclass
class _Child:
    identity: WorkerIdentity
    process: BaseProcess
    pulse: Connection
    silent_ticks: int = 0  # counted, not timed, so that suspending the machine kills nobody


class Supervisor:
    def __init__(self, settings: Settings, database: Database, broker: Broker, count: int) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._node, self._count = secrets.token_hex(4), count
        self._stopping, self._spare_needed = threading.Event(), threading.Event()
        self._compiled = multiprocessing.RawValue(ctypes.c_bool)
        self._children = [self._start("other" if at else "first") for at in range(count)]
        self._watcher = background(self._watch)

    def relieve(self) -> None:
        """Ask for a spare if a fit is waiting behind a long unit of a study."""
        if self._count and units.fit_is_held_up(self._database, self._node):
            self._spare_needed.set()

    def stop(self) -> None:
        """End the workers at once. Their units go back in the queue and spend no attempt."""
        self._stopping.set()
        self._watcher.join()
        for child in self._children:
            child.process.kill()
        for child in self._children:
            child.process.join()
            self._give_back(child, lost=False)

    def _start(self, role: Role) -> _Child:
        name = f"{self._node}-{secrets.token_hex(4)}"
        identity = WorkerIdentity(self._node, name, self._count, role, self._compiled)
        child = _Child(identity, *spawn(_work, self._settings, self._broker, identity))
        logs.event("worker started", worker_pid=child.process.pid, name=name, role=role)
        return child

    def _watch(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                self._tend()
            except OSError as error:  # no memory or no processes left; the next tick retries
                logs.explain(error)

    def _tend(self) -> None:
        for child in [child for child in self._children if not self._is_alive(child)]:
            self._bury(child)
            if child.identity.role != "spare":
                self._children.append(self._start(child.identity.role))
            self._children.remove(child)
        if self._spare_needed.is_set() and len(self._children) == self._count:
            self._children.append(self._start("spare"))
        self._spare_needed.clear()

    def _is_alive(self, child: _Child) -> bool:
        child.silent_ticks += 1
        with suppress(EOFError):
            while wait([child.pulse], 0):
                child.pulse.recv_bytes()
                child.silent_ticks = 0
        patience = max(_SILENT_LEASES * self._settings.lease_seconds, 20)
        if child.silent_ticks * _TICK_SECONDS > patience:
            child.process.kill()
        return child.process.is_alive()

    def _bury(self, child: _Child) -> None:
        code = child.process.exitcode
        level = logging.WARNING if code else logging.INFO
        logs.event("worker ended", level, worker_pid=child.process.pid, exit_code=code)
        # In the background, because another worker may be frozen with the database locked.
        background(lambda: self._give_back(child, lost=code != -signal.SIGTERM))

    def _give_back(self, child: _Child, *, lost: bool) -> None:
        with suppress(LassobandError):  # without the database, the lease runs out instead
            self._broker.send(units.give_back(self._database, child.identity.name, lost=lost))


def _work(pulse: Connection, settings: Settings, broker: Broker, identity: WorkerIdentity) -> None:
    def beat() -> None:
        with suppress(OSError):
            while True:
                pulse.send_bytes(b"")
                time.sleep(1)

    background(beat)
    database = Database(settings)
    exit_with_parent(lambda: units.give_back(database, identity.name, lost=False))
    from lassoband_workers.runner import Runner  # only workers load the numerical libraries

    consume = _stand_in if identity.role == "spare" else broker.consume
    consume(Runner(settings, database, broker, identity))


def _stand_in(consumer: Consumer) -> None:
    """Take units straight from the database, until none has come for a while."""
    busy_at = time.monotonic()
    while time.monotonic() - busy_at < _SPARE_IDLE_SECONDS:
        if consumer.run():
            busy_at = time.monotonic()
        else:
            time.sleep(0.1)
