"""The inputs that are timed, and how a time is taken and shown."""

import re
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import lassoband
from benchmarks.report import shared_file
from lassoband.core.arrays import Floats

Method = dict[str, Any]

METHODS: dict[str, Method] = {
    "`model_averaged`": {"name": "model_averaged"},
    "`desparsified`": {"name": "desparsified"},
    "`bayesian_lasso`": {"name": "bayesian_lasso"},
    "`adaptive_residual`": {"name": "adaptive_residual"},
    "`adaptive_perturbation`": {"name": "adaptive_perturbation"},
}


class Case(NamedTuple):
    label: str
    X: Floats
    y: Floats

    def fit(self, method: Method, **fields: Any) -> lassoband.Fit:
        return lassoband.intervals(self.X, self.y, method, **fields)

    def seconds(self, method: Method, **fields: Any) -> float:
        """The CPU time of the whole library call, as far as its table."""
        return median_seconds(lambda seed: self.fit(method, seed=seed, **fields).table)


def drawn(n: int, p: int, rho: float = 0.5, beta: tuple[float, ...] = (1, 1, 1)) -> Case:
    """AR(1) columns and standard normal noise."""
    rng = np.random.default_rng([n, p])
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    y = X[:, : len(beta)] @ np.array(beta, float) + rng.standard_normal(n)
    return Case(f"{n:,} × {p:,}" + f", ρ = {rho}" * (rho != 0.5), X, y)


def public(*names: str) -> Iterable[Case]:
    """Those of the public data sets that are at hand."""
    for name in names:
        if path := shared_file(f"data/{name}.csv"):
            frame = pd.read_csv(path)
            X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
            yield Case(f"{name}, {X.shape[0]} × {X.shape[1]:,}", X, y)


def first_columns(count: int) -> list[str]:
    return [f"x{j + 1}" for j in range(count)]


def median_seconds(
    call: Callable[[int], object], clock: Callable[[], float] = time.process_time
) -> float:
    """The median of nine calls, or of as many as begin within ten seconds. Each gets its number."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 10:
        began = clock()
        call(len(times))
        times.append(clock() - began)
    return statistics.median(times)


def peak_megabytes() -> float:
    """Linux's high-water mark. Unlike `getrusage`, it does not start from the parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
