"""Dividing the API's threads, processes and temporary files among owners."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Shares(defaultdict[str, asyncio.Semaphore]):
    """`async with shares[owner]` lets `each` of an owner's requests in at a time.

    The rest wait in that owner's own line, so other owners never queue behind them.
    """

    def __init__(self, each: int) -> None:
        super().__init__(lambda: asyncio.Semaphore(each))


class SharedThreads:
    def __init__(self, name: str, total: int, each: int) -> None:
        self._threads, self._shares = ThreadPoolExecutor(total, name), Shares(each)

    async def run(self, owner: str, work: Callable[..., T], *args: Any) -> T:
        async with self._shares[owner]:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *args)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
