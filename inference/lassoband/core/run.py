"""What a method runs with: randomness, threads, a stopping rule, progress and a stopwatch."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from lassoband.core.arrays import Mask
from lassoband_schemas.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 0.2  # seconds that the calling thread waits before it checks for a cancel

# Called with the fraction done, from the calling thread. It cancels the work by raising.
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """The callback of a caller who does not watch."""


def share_of(progress: Progress, done: int, count: int) -> Progress:
    """The callback for one of `count` equal steps, after `done` of them."""
    if not callable(progress):
        raise InputError("progress takes a function of the fraction done, such as print.")
    return lambda fraction: progress((done + fraction) / count)


def pieces(count: int, size: float) -> list[slice]:
    """`count` items in consecutive slices of `size`, or of one if that is more."""
    step = max(int(size), 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def usable_cores() -> int:
    """The cores that this process may run on, within its container's CPU quota."""
    from joblib import cpu_count  # slow to import, and not needed when the threads are given

    return cpu_count()


def default_threads() -> int:
    """LASSOBAND_THREADS, or else the cores that this process may use."""
    given = os.environ.get("LASSOBAND_THREADS")
    if not given:
        return usable_cores()
    if not given.isdecimal() or int(given) < 1:
        raise InputError(f"LASSOBAND_THREADS must be a positive whole number, not {given!r}.")
    return int(given)


@dataclass(frozen=True)
class StoppingRule:
    """Which targets the caller has no use for, so that a method may leave them rough.

    Each bound is on the absolute t statistic. By default every target is wanted.
    """

    wanted_from: float = 0.0  # a target that is clearly below this needs no more draws
    robust_from: float = 0.0  # one that is below this needs only its classical error
    always: Mask | None = None  # (p,) the columns that are wanted whatever their statistics


@dataclass
class Run:
    rng: np.random.Generator
    progress: Progress = no_progress
    threads: int = 1
    stopping: StoppingRule = field(default_factory=StoppingRule)
    stages: dict[str, float] = field(default_factory=dict)
    _span: tuple[float, float] = (0.0, 1.0)
    _done: float = 0.0
    _in_threads: bool = False
    _abandoned: bool = False

    def report(self, fraction: float = 0.0) -> None:
        """Report the fraction of the current stage that is done, and let the caller cancel.

        Progress never moves back, so `report()` only checks for cancellation.
        """
        start, end = self._span
        self._done = max(self._done, start + (end - start) * min(fraction, 1.0))
        self.progress(self._done)

    @contextmanager
    def stage(self, name: str, until: float | None = None) -> Iterator[None]:
        """Time a stage, which takes overall progress up to `until`.

        Repeated names add up, and a stage's time leaves out the stages inside it.
        """
        outer, began = self._span, self._unclaimed()
        self._span = (self._done, self._done if until is None else max(until, self._done))
        yield
        self.report(1.0)
        self._span = outer
        self.stages[name] = self.stages.get(name, 0.0) + self._unclaimed() - began

    def part(self, start: float, end: float) -> "Run":
        """A run for one step, whose whole progress takes the current stage from start to end."""

        def progress(fraction: float) -> None:
            self.report(start + (end - start) * fraction)

        return replace(self, progress=progress, _span=(0.0, 1.0), _done=0.0)

    def parts(self, costs: Sequence[float]) -> list["Run"]:
        """Runs for consecutive steps, which share the current stage as their `costs` do."""
        ends = np.cumsum([0, *costs]) / (sum(costs) or 1)
        return [self.part(start, end) for start, end in pairwise(ends.tolist())]

    def _unclaimed(self) -> float:
        """A clock that stands still for the time of finished stages."""
        return time.perf_counter() - sum(self.stages.values())

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Apply `work` to each item across the threads, reporting the stage's progress.

        Numbers must not depend on the thread count: cut items by size, never by `threads`, and
        give each its own generator. So that a cancel is prompt, an item calls `pause` at least
        every half second.
        """
        results = []
        if self.threads == 1 or len(items) < 2:
            for item in items:
                results.append(work(item))
                self.report(len(results) / len(items))
            return results
        pool, self._in_threads = ThreadPoolExecutor(self.threads), True
        try:
            for future in [pool.submit(work, item) for item in items]:
                while wait([future], _PATIENCE).not_done:
                    self.report()
                results.append(future.result())
                self.report(len(results) / len(items))
            return results
        finally:
            self._abandoned = True
            pool.shutdown(cancel_futures=True)
            self._in_threads = self._abandoned = False

    def pause(self) -> None:
        """Raise if the work is cancelled. Unlike `report`, any thread of `map` may call this."""
        if self._abandoned:
            raise CancelledError
        if not self._in_threads:
            self.report()


def unwatched() -> Run:
    """A run on one thread, for work that draws nothing and whose progress no one follows."""
    return Run(np.random.default_rng(0))
