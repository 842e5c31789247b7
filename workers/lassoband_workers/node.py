"""What `serve` and `worker` both run: the store, the broker, the sweeper and some workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lassoband_workers import logs
from lassoband_workers.brokers import connect
from lassoband_workers.brokers.base import Broker
from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
from lassoband_workers.supervisor import Supervisor
from lassoband_workers.sweeper import Sweeper


@dataclass(frozen=True)
class Node:
    database: Database
    broker: Broker
    supervisor: Supervisor


@contextmanager
def run_node(settings: Settings, workers: int) -> Iterator[Node]:
    if workers < 0:
        raise SetupError("The number of workers cannot be negative.")
    logs.configure(settings)
    database, broker = Database(settings), connect(settings)
    migrate(database)
    supervisor = Supervisor(settings, database, broker, workers)
    sweeper = Sweeper(settings, database, broker)
    try:
        yield Node(database, broker, supervisor)
    finally:
        sweeper.stop()
        supervisor.stop()
        database.engine.dispose()
        logs.event("stopped")
