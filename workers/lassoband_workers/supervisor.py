"""Keeping a fixed number of worker processes alive."""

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
from lassoband_workers.broker import Broker
from lassoband_workers.processes import background, exit_with_parent, spawn
from lassoband_workers.settings import Settings
from lassoband_workers.store import units
from lassoband_workers.store.database import Database

_TICK_SECONDS = 0.25
_SILENT_LEASES = 3  # a worker that is silent for this many leases is frozen, and is replaced


@dataclass(frozen=True)
class Seat:
    """A worker's identity, and what it knows of the others on its node."""

    node: str
    name: str
    workers: int
    first: bool
    compiled: ctypes.c_bool  # shared: whether the kernels are in the cache


@dataclass
class _Child:
    seat: Seat
    process: BaseProcess
    pulse: Connection
    silent_ticks: int = 0  # counted, not timed, so that suspending the machine kills nobody


class Supervisor:
    def __init__(self, settings: Settings, database: Database, broker: Broker, count: int) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._node, self._count = secrets.token_hex(4), count
        self._stopping = threading.Event()
        self._compiled = multiprocessing.RawValue(ctypes.c_bool)
        self._children = [self._start(first=at == 0) for at in range(count)]
        self._watcher = background(self._watch)

    def stop(self) -> None:
        """End the workers at once. Their units go back in the queue and spend no attempt."""
        self._stopping.set()
        self._watcher.join()
        for child in self._children:
            child.process.kill()
        for child in self._children:
            child.process.join()
            self._give_back(child, lost=False)

    def _start(self, *, first: bool) -> _Child:
        name = f"{self._node}-{secrets.token_hex(4)}"
        seat = Seat(self._node, name, self._count, first, self._compiled)
        child = _Child(seat, *spawn(_work, self._settings, self._broker, seat))
        logs.event("worker started", worker_pid=child.process.pid)
        return child

    def _watch(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            for at, child in enumerate(self._children):
                try:
                    if not self._is_alive(child):
                        self._children[at] = self._replace(child)
                except OSError as error:  # no memory or no processes left; the next tick retries
                    logs.explain(error)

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

    def _replace(self, child: _Child) -> _Child:
        code = child.process.exitcode
        logs.event("worker ended", logging.WARNING, worker_pid=child.process.pid, exit_code=code)
        # In the background, because another worker may be frozen with the database locked.
        background(lambda: self._give_back(child, lost=code != -signal.SIGTERM))
        return self._start(first=child.seat.first)

    def _give_back(self, child: _Child, *, lost: bool) -> None:
        with suppress(LassobandError):  # without the database, the lease runs out instead
            self._broker.send(units.give_back(self._database, child.seat.name, lost=lost))


def _work(pulse: Connection, settings: Settings, broker: Broker, seat: Seat) -> None:
    def beat() -> None:
        with suppress(OSError):
            while True:
                pulse.send_bytes(b"")
                time.sleep(1)

    background(beat)
    database = Database(settings)
    exit_with_parent(lambda: units.give_back(database, seat.name, lost=False))
    from lassoband_workers.runner import Runner  # only workers load the numerical libraries

    broker.consume(Runner(settings, database, broker, seat))
