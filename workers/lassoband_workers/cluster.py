"""`lassoband worker`: worker processes that take their units from the broker."""

import signal
import time
from contextlib import suppress

from lassoband.core.run import usable_cores
from lassoband_workers import logs
from lassoband_workers.errors import SetupError
from lassoband_workers.node import run_node
from lassoband_workers.settings import Settings


def run_worker(concurrency: int | None = None) -> None:
    """Run `concurrency` workers, by default one for each core, until SIGTERM or Ctrl-C."""
    settings = Settings.load()
    if settings.broker_url is None:
        raise SetupError(
            "A separate worker needs LASSOBAND_BROKER_URL. "
            "Without a broker, `lassoband serve` runs its own workers."
        )
    count = usable_cores() if concurrency is None else concurrency
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), run_node(settings, count):
        logs.event("started", workers=count)
        while True:
            time.sleep(3600)
