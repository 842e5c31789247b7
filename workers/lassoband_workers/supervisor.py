"""Keeping a node's worker processes alive.

The first worker compiles the kernels. While every worker is held by a long unit, a spare runs
short fits. If that one is held too, another is added. A shared service always has one spare ready,
because starting a process on busy cores takes seconds.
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
from lassoband_workers.processes import background, exit_with_parent, spawn, yield_to_api
from lassoband_workers.settings import Settings
from lassoband_workers.store import units
from lassoband_workers.store.database import Database

_TICK_SECONDS = 0.25
_SILENT_LEASES = 3  # a worker that is silent for this many leases is frozen, and is replaced
_HELD_SECONDS = 1.0  # a worker that has been on one unit for this long may stay on it for hours
_MOST_SPARES = 4
_SPARE_IDLE_SECONDS = 60
_STOP_NOTICE_SECONDS = 1.0  # from a signal to the whole node until its supervisor hears of it


@dataclass
class _Child:
    identity: WorkerIdentity
    process: BaseProcess
    pulse: Connection
    silent_ticks: int = 0  # ticks stop while the machine sleeps, so that is not taken for a freeze


class Supervisor:
    def __init__(self, settings: Settings, database: Database, broker: Broker, count: int) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._node, self.count = secrets.token_hex(4), count
        self._stopping = threading.Event()
        self._compiled = multiprocessing.RawValue(ctypes.c_bool)
        self._children = [self._start("other" if at else "first") for at in range(count)]
        if count and settings.is_shared:
            self._children.append(self._start("standby"))
        self._watcher = background(self._watch)

    def expect_stop(self) -> None:
        """From now on a worker that ends is not replaced, and is not held against its unit."""
        self._stopping.set()

    def stop(self) -> None:
        """End the workers at once. Their units go back in the queue and spend no attempt."""
        self.expect_stop()
        self._watcher.join()
        for child in self._children:
            child.process.kill()
        for child in self._children:
            child.process.join()
            self._give_back(child, lost=False)

    def _start(self, role: Role, is_held: bool = False) -> _Child:
        """A worker that `is_held` counts so until it is ready, and the spare stands in for it."""
        identity = WorkerIdentity(self._node, self.count, role, self._compiled)
        identity.busy_since.value = is_held * (time.monotonic() - _HELD_SECONDS)
        if role == "spare":
            identity.needed_at.value = time.monotonic()
        child = _Child(identity, *spawn(_work, self._settings, self._broker, identity))
        logs.event("worker started", worker_pid=child.process.pid, name=identity.name, role=role)
        return child

    def _watch(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                self._tend()
            except OSError as error:  # no memory or no processes left; the next tick retries
                logs.explain(error)

    def _tend(self) -> None:
        for child in [child for child in self._children if not self._is_alive(child)]:
            # SIGTERM comes from an init system that stops the whole node, or from a program such
            # as earlyoom that ends this worker alone. Only the second counts against the unit.
            was_terminated = child.process.exitcode == -signal.SIGTERM
            if was_terminated and self._stopping.wait(_STOP_NOTICE_SECONDS):
                return
            self._bury(child)
            if child.identity.role != "spare":
                successor = self._start(child.identity.role, is_held=self._settings.is_shared)
                self._children.insert(self._children.index(child), successor)
            self._children.remove(child)
        if self.count:
            self._keep_a_worker_free()

    def _keep_a_worker_free(self) -> None:
        """Each spare is needed while all the children before it are held. Spares come last."""
        now = time.monotonic()
        for child in self._children:
            child.identity.needed_at.value = now
            if not 0 < child.identity.busy_since.value < now - _HELD_SECONDS:
                return
        if len(self._children) < self.count + _MOST_SPARES and self._spare_is_wanted():
            self._children.append(self._start("spare"))

    def _spare_is_wanted(self) -> bool:
        """A shared service starts one ahead of need. A private one saves the memory until then."""
        with suppress(LassobandError):
            return self._settings.is_shared or units.short_fit_waits(self._database)
        return False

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
        background(lambda: self._give_back(child, lost=True))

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

    runner = Runner(settings, database, broker, identity)
    yield_to_api()
    if identity.spares:
        _stand_by(runner, identity)
    else:
        broker.consume(runner)


def _stand_by(consumer: Consumer, identity: WorkerIdentity) -> None:
    """Take short fits straight from the database while needed. An added spare ends when idle."""
    while True:
        unneeded_for = time.monotonic() - identity.needed_at.value
        if identity.role == "spare" and unneeded_for > _SPARE_IDLE_SECONDS:
            return
        if not (unneeded_for < _HELD_SECONDS and consumer.run()) and not consumer.warm_up():
            time.sleep(0.1)
