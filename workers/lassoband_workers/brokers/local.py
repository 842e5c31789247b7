"""The broker of one machine."""

import socket
from collections.abc import Iterator
from contextlib import suppress

from lassoband_workers.brokers.base import Consumer
from lassoband_workers.store.database import Database
from lassoband_workers.store.queue import News

_IDLE_SECONDS = 1.0


class LocalBroker:
    """Two socket pairs that `serve` shares with its workers.

    Each byte on the first wakes one idle worker. The second carries the ids of jobs that end.
    """

    def __init__(self) -> None:
        self._offers_in, self._offers_out = socket.socketpair()
        self._endings_in, self._endings_out = socket.socketpair()

    def send(self, news: News) -> None:
        _post(self._offers_out, b"." * news.offers)
        _post(self._endings_out, "".join(f"{job_id}\n" for job_id in news.ended).encode())

    def resend(self, database: Database) -> None:
        """Idle workers look for themselves every second."""

    def consume(self, consumer: Consumer) -> None:
        self._offers_in.settimeout(_IDLE_SECONDS)
        while True:
            if not consumer.run() and not consumer.warm_up():
                with suppress(TimeoutError, BlockingIOError):
                    self._offers_in.recv(1)

    def endings(self) -> Iterator[str]:
        return map(str.strip, self._endings_in.makefile(encoding="ascii"))

    def check(self) -> None:
        """Sockets within one machine do not fail."""


def _post(end: socket.socket, message: bytes) -> None:
    if message:
        end.setblocking(False)
        with suppress(OSError):
            end.send(message)
