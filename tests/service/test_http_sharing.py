"""One owner's requests leave room for another's."""

import asyncio
from contextlib import closing

import psutil
import pytest

from lassoband_service import pool as pool_module
from lassoband_service.pool import Pool
from lassoband_workers.brokers.local import LocalBroker
from lassoband_workers.errors import TimeLimitError
from lassoband_workers.settings import Settings
from tests.servers import wait_until
from tests.service.calls import is_running, process_id


def test_the_pool_has_shares_and_a_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(pool_module, "_MOST_PROCESSES", 2)
    monkeypatch.setattr(pool_module, "_MOST_FOR_AN_OWNER", 1)
    monkeypatch.setattr(pool_module, "_GRACE_SECONDS", 0)
    settings = Settings(data_dir=tmp_path)

    async def scene(pool):
        def run(owner, seconds):
            return asyncio.create_task(pool.run(owner, process_id, (seconds,), "id"))

        pool.open()
        held = await run("ann", 0)
        endless = [run("ann", 3600) for _ in range(3)]
        other = await run("bob", 0)
        assert other != held and not any(task.done() for task in endless)
        (sleeper,) = psutil.Process(held).children()

        settings.max_request_seconds = 0.1
        with pytest.raises(TimeLimitError, match="LASSOBAND_MAX_REQUEST_SECONDS"):
            await run("bob", 3600)
        for task in reversed(endless):
            task.cancel()
        await asyncio.wait(endless)
        return held, other, sleeper.pid

    with closing(Pool(settings, LocalBroker())) as pool:
        used = asyncio.run(asyncio.wait_for(scene(pool), 120))
        wait_until(lambda: not any(map(is_running, used)), 10)
