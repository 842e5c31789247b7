"""What every broker offers, and what it needs of a worker."""

from collections.abc import Iterator
from typing import Protocol

from lassoband_workers.store.database import Database
from lassoband_workers.store.queue import News


class Consumer(Protocol):
    def run(self) -> bool:
        """Run the unit whose turn it is. False if there was none to claim."""

    def warm_up(self) -> bool:
        """Take one step towards having every kernel loaded. False if none was left."""


class Broker(Protocol):
    def send(self, news: News) -> None:
        """Pass the news on if that can be done at once. Never raises."""

    def resend(self, database: Database) -> None:
        """Make up for lost offers."""

    def consume(self, consumer: Consumer) -> None:
        """Have `consumer` run whenever a unit may be waiting, for ever."""

    def endings(self) -> Iterator[str]:
        """The ids of jobs as they end, for ever."""

    def check(self) -> None:
        """Raise UnavailableError unless messages can pass."""
