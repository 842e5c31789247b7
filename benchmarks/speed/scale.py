"""Two cores, very large tables, and how time and memory grow."""

import math
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple
from unittest.mock import patch

import lassoband
from benchmarks.report import table
from benchmarks.speed.cases import (
    METHODS,
    Method,
    drawn,
    figure,
    first_columns,
    median_seconds,
    peak_megabytes,
)
from benchmarks.targets import Targets
from lassoband.core.run import usable_cores

_DISTINCT = {label: METHODS[label] for label in list(METHODS)[:4]}  # the bootstraps scale alike


def two_cores(quick: bool, targets: Targets) -> str:
    if usable_cores() < 2:
        return "Not measured: the machine has one core."
    case, rows = drawn(50, 300) if quick else drawn(300, 25_000, 0.9), []
    for label, method in _DISTINCT.items():
        seconds = []
        for threads in "1", "2":
            with patch.dict(os.environ, LASSOBAND_THREADS=threads):
                fit = partial(case.fit, method)
                seconds.append(median_seconds(lambda _, fit=fit: fit(), time.perf_counter))
        gain = seconds[0] / seconds[1]
        targets.record("Two threads at least 1.7 times as fast as one", label, gain >= 1.7)
        rows.append([label, *map(figure, seconds), f"{gain:.2f}×"])
    return table([f"Wall seconds, {case.label}", "One thread", "Two", "Speed"], rows)


class _Footprint(NamedTuple):
    seconds: float
    start_up: float  # megabytes after a tiny fit
    peak: float  # megabytes, the caller's own copy of X included


def large_tables(quick: bool, targets: Targets) -> str:
    shapes = [(200, 20_000, None), (500, 100_000, 20), (100_000, 50, None)]
    rows = []
    for n, p, reported in [(50, 2000, 20)] if quick else shapes:
        matrix = 8 * n * p / 1e6
        for label, method in _DISTINCT.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                used = fresh.submit(_footprint, method, n, p, reported).result()
            shape = f"{n:,} × {p:,}" + f", {reported} targets" * bool(reported)
            if (n, p) == shapes[0][:2]:
                targets.record(f"{shape} in at most 1 GB", label, used.peak <= 1000)
            else:
                target = f"{shape} in at most four times the matrix, plus start-up"
                targets.record(target, label, used.peak <= 4 * matrix + used.start_up)
            sizes = (f"{size:,.0f}" for size in (used.peak, matrix, used.start_up))
            rows.append([shape, label, figure(used.seconds), *sizes])
    heads = ["Table", "Method", "CPU seconds", "Peak (MB)", "Matrix", "Start-up"]
    return table(heads, rows)


def _footprint(method: Method, n: int, p: int, targets: int | None) -> _Footprint:
    drawn(20, 30).fit(method)
    start_up, case = peak_megabytes(), drawn(n, p)
    began = time.process_time()
    case.fit(method, targets=targets and first_columns(targets))
    return _Footprint(time.process_time() - began, start_up, peak_megabytes())


class _Growth(NamedTuple):
    what: str
    method: str
    size: int  # grows to ten times this
    needed: int  # the exponent of the work that the algorithm must do
    prepare: Callable[[int], Callable[[], object]]


def growth(quick: bool, targets: Targets) -> str:
    rows = []
    for what, method, size, needed, prepare in _growths():
        sizes = [size // 8, size // 4] if quick else [size, 10 * size]
        calls = [prepare(size) for size in sizes]
        seconds = [median_seconds(lambda _, call=call: call()) for call in calls]
        memory = [_allocated(call) for call in calls]
        exponents = (
            f"{math.log(large / small, sizes[1] / sizes[0]):.2f}"
            for small, large in (seconds, memory)
        )
        span, times = f"{sizes[0]:,} → {sizes[1]:,}", " → ".join(map(figure, seconds))
        rows.append([what, span, method, times, needed, *exponents])
    heads = ["What grows", "From → to", "Method", "CPU seconds", "Exponent needed"]
    return table([*heads, "Of time", "Of memory"], rows)


def _growths() -> Iterator[_Growth]:
    def fit(n: int, p: int, method: Method, **fields: object) -> Callable[[], object]:
        return partial(drawn(n, p).fit, method, **fields)

    for label, method in _DISTINCT.items():
        by_rows = partial(fit, p=50, method=method)
        by_columns = partial(fit, 100, method=method, targets=first_columns(10))
        yield _Growth("Rows, p = 50", label, 5000, 1, by_rows)
        if method["name"] != "model_averaged":  # it has a table of its own
            yield _Growth("Columns, n = 100, 10 targets", label, 2000, 1, by_columns)
    for label in "`model_averaged`", "`desparsified`":
        by_columns = partial(fit, 100, method=METHODS[label])
        yield _Growth("Columns, n = 100, all targets", label, 500, 2, by_columns)
    for option, label in ("resamples", "`adaptive_residual`"), ("draws", "`bayesian_lasso`"):

        def by_count(count: int, option: str = option, label: str = label) -> Callable[[], object]:
            return fit(100, 500, {**METHODS[label], option: count})

        yield _Growth(f"`{option}`, 100 × 500", label, 4000, 1, by_count)

    def by_replicates(count: int) -> Callable[[], object]:
        study = {"design": {"n": 60, "p": 100}, "beta": [1, 1, 1], "methods": ["desparsified"]}
        return partial(lassoband.simulate, study, replicates=count, workers=1)

    yield _Growth("A study's `replicates`, 60 × 100", "`desparsified`", 16, 1, by_replicates)


def _allocated(call: Callable[[], object]) -> int:
    """The most bytes that a call holds at once."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
