"""One process of the pool, and both ends of its pipe."""

import io
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO, Any, TypeVar

from lassoband.core.spool import Bytes, spooled
from lassoband.tables import parse_table
from lassoband_schemas.errors import LassobandError
from lassoband_workers import logs
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import UnavailableError, full_disk_explained
from lassoband_workers.manager import JobManager
from lassoband_workers.processes import (
    background,
    exit_with_parent,
    release_memory,
    spawn,
    yield_to_api,
)
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database

T = TypeVar("T")
Content = bytes | Iterable[bytes]  # of a file, whole or in parts

_PIECE_BYTES = 2**20
_END_OF_FILE = b""


class PoolProcess:
    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._process, self._pipe = spawn(_serve_tasks, settings, broker)
        self._is_killed = False

    def wait_until_ready(self) -> None:
        with suppress(EOFError, OSError):
            self._pipe.recv_bytes()

    def is_alive(self) -> bool:
        return not self._is_killed and self._process.is_alive()

    def kill(self) -> None:
        """End the process, and any that it has started, as it does to read a workbook."""
        if hasattr(os, "killpg") and self._process.pid and self.is_alive():
            with suppress(OSError):  # it has no group of its own until it has started up
                os.killpg(self._process.pid, signal.SIGKILL)
        self._is_killed = True
        self._process.kill()
        background(self._process.join)  # a large process takes a while to end

    def call(
        self,
        task: Callable[..., T],
        args: tuple[Any, ...],
        request_id: str,
        file: IO[bytes] | None,
        into: IO[bytes] | None,
    ) -> T:
        """Block until the process has run the task. `Pool.run` describes the arguments."""
        try:
            with full_disk_explained():
                self._pipe.send((task, args, request_id, file is not None, into is not None))
                if file is not None:
                    _send_pieces(self._pipe, file)
                    self._pipe.send_bytes(_END_OF_FILE)
                if into is not None:
                    _receive_file(self._pipe, into)
                outcome = self._pipe.recv()
        except Exception as error:
            self.kill()  # the pipe may be left in the middle of a message
            if not isinstance(error, EOFError | OSError):
                raise
            raise UnavailableError(
                "The process that handled this request ended, perhaps for lack of memory. Try "
                "again; if it recurs, send a smaller table or give the service more memory."
            ) from None
        if isinstance(outcome, LassobandError):
            raise outcome
        return outcome


def _serve_tasks(pipe: Connection, settings: Settings, broker: Broker) -> None:
    exit_with_parent()
    if hasattr(os, "setpgrp"):
        os.setpgrp()
    manager = JobManager(Database(settings), broker)
    parse_table(b"y,x\n1,2\n3,4\n")  # loads the readers before the first upload needs them
    yield_to_api()
    with suppress(EOFError, BrokenPipeError):
        pipe.send_bytes(b"")
        while True:
            _serve_one(pipe, manager)
            release_memory()


def _serve_one(pipe: Connection, manager: JobManager) -> None:
    task, args, request_id, takes_file, gives_file = pipe.recv()
    try:
        with full_disk_explained():
            outcome = task(manager, *args, *([_receive_content(pipe)] if takes_file else []))
        if gives_file:
            for part in [outcome] if isinstance(outcome, bytes) else outcome:
                _send_pieces(pipe, io.BytesIO(part))
            outcome = None
    except Exception as cause:
        outcome = logs.explain(cause, request_id=request_id)
    if gives_file:
        pipe.send_bytes(_END_OF_FILE)
    pipe.send(outcome)


def _send_pieces(pipe: Connection, file: IO[bytes]) -> None:
    while piece := file.read(_PIECE_BYTES):
        pipe.send_bytes(piece)


def _receive_content(pipe: Connection) -> Bytes:
    pieces = iter(pipe.recv_bytes, _END_OF_FILE)
    try:
        return spooled(pieces)
    finally:
        deque(pieces, 0)  # a full disk must not leave the rest in the pipe


def _receive_file(pipe: Connection, file: IO[bytes]) -> None:
    while piece := pipe.recv_bytes():
        file.write(piece)
    file.flush()
