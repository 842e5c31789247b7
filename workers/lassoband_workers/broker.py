"""Telling workers of new units, and waiting requests of ended jobs.

A broker only saves time. The database is the record, so every message may be lost or repeated.
"""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.queue import News

_IDLE_SECONDS = 1.0


class Consumer(Protocol):
    def run(self, unit_id: int | None = None) -> bool:
        """Run this unit, or the next in line. False if there was none to claim."""

    def warm_up(self) -> bool:
        """Take one step towards having every kernel loaded. False if none was left."""


class Broker(Protocol):
    def send(self, news: News) -> None:
        """Pass the news on if that can be done at once. Never raises."""

    def resend(self, database: Database) -> None:
        """Make up for lost offers."""

    def consume(self, consumer: Consumer) -> None:
        """Hand units to `consumer`, for ever."""

    def endings(self) -> Iterator[str]:
        """The ids of jobs as they end, for ever."""

    def check(self) -> None:
        """Raise UnavailableError unless messages can pass."""


def connect(settings: Settings) -> Broker:
    if settings.broker_url is None:
        return LocalBroker()
    try:
        from lassoband_workers.celery_broker import CeleryBroker
    except ImportError:
        raise SetupError("A broker needs the extra: pip install 'lassoband[cluster]'.") from None
    return CeleryBroker(settings.broker_url.get_secret_value())


class LocalBroker:
    """Two socket pairs that `serve` shares with its workers. Each byte wakes one idle worker."""

    def __init__(self) -> None:
        self._bell, self._button = socket.socketpair()
        self._inbox, self._outbox = socket.socketpair()

    def send(self, news: News) -> None:
        _post(self._button, b"." * len(news.offers))
        _post(self._outbox, "".join(f"{job_id}\n" for job_id in news.ended).encode())

    def resend(self, database: Database) -> None:
        """Idle workers look for themselves every second."""

    def consume(self, consumer: Consumer) -> None:
        self._bell.settimeout(_IDLE_SECONDS)
        while True:
            if not consumer.run() and not consumer.warm_up():
                with suppress(TimeoutError, BlockingIOError):
                    self._bell.recv(1)

    def endings(self) -> Iterator[str]:
        return map(str.strip, self._inbox.makefile(encoding="ascii"))

    def check(self) -> None:
        """Sockets within one machine do not fail."""


def _post(end: socket.socket, message: bytes) -> None:
    if message:
        end.setblocking(False)
        with suppress(OSError):
            end.send(message)
