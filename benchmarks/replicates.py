"""Replicates of designs that a simulation request cannot describe, fitted as a user would."""

import argparse
import os
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

import lassoband
from benchmarks.report import publish, shared_file
from benchmarks.targets import Targets
from lassoband.core.arrays import Floats, Indices
from lassoband.core.run import default_threads
from lassoband.simulation.cells import Shape
from lassoband.simulation.draw import draw_design

T = TypeVar("T")
Rng = np.random.Generator


@dataclass(frozen=True)
class Sample:
    """One drawn data set, with the truth behind it."""

    X: Floats
    y: Floats
    beta: Floats  # (p,)
    signals: Indices  # the columns that are scored as signals
    zeros: Indices  # and as zeros; under a background their true effects are small, not zero
    request: dict[str, Any] = field(default_factory=dict)

    def fit(self, method: str = "model_averaged", **fields: Any) -> "lassoband.Fit":
        return lassoband.intervals(self.X, self.y, method, **self.request | fields)


Scenario = Callable[[Rng], Sample]


def names(columns: Indices) -> list[str]:
    return [f"x{column + 1}" for column in columns]


def gaussian(rng: Rng, n: int, p: int, rho: float = 0.0, covariance: Any = "ar1") -> Floats:
    return draw_design(Shape(covariance=covariance, n=n, p=p, rho=rho, fixed=False), rng)


def padded(effects: Any, p: int) -> Floats:
    return np.pad(np.array(effects, float), (0, p - len(effects)))


@cache
def public_data(name: str) -> pd.DataFrame:
    path = shared_file(f"data/{name}.csv") or shared_file(f"data/{name}.csv.xz")
    if path is None:
        raise SystemExit(f"The data set {name} is not in LASSOBAND_SHARED_DIR.")
    return pd.read_csv(path)


@cache
def public_columns(name: str) -> Floats:
    """The numeric predictors of a public data set."""
    others = public_data(name).drop(columns=["y", "event", "sex"], errors="ignore")
    return others.select_dtypes("number").to_numpy(float)


def adjacent_markers(rng: Rng, name: str, n: int, p: int) -> Floats:
    """Random rows of p adjacent markers, less those that are constant among them."""
    X = public_columns(name)
    start = rng.integers(X.shape[1] - p)
    X = X[rng.choice(len(X), n, replace=False), start : start + p]
    return X[:, X.std(axis=0) > 0]


def scaled(X: Floats) -> Floats:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def score_intervals(sample: Sample, method: str = "model_averaged", **fields: Any) -> pd.Series:
    """Coverage of the signals and the zeros, and the signals' width and power.

    A fit that fails, or a coefficient that does not converge, counts as a miss. A column that
    others determine is not scored.
    """
    scored, began = np.concatenate([sample.signals, sample.zeros]), time.process_time()
    try:
        table = sample.fit(method, targets=names(scored), **fields).table.loc[names(scored)]
    except lassoband.ConvergenceError:
        return pd.Series({"signals": 0.0, "zeros": 0.0, "failed": 1.0})
    covered = (table.lower <= sample.beta[scored]) & (sample.beta[scored] <= table.upper)
    covered = covered.astype(float).where(table.status != "not_identifiable")
    signals = table.iloc[: len(sample.signals)].dropna(subset="lower")
    return pd.Series(
        {
            "signals": covered.iloc[: len(sample.signals)].mean(),
            "zeros": covered.iloc[len(sample.signals) :].mean(),
            "width": (signals.upper - signals.lower).mean(),
            "power": ((signals.lower > 0) | (signals.upper < 0)).mean(),
            "failed": float((table.status == "not_converged").any()),
            "seconds": time.process_time() - began,
        }
    )


@dataclass
class Bench:
    """Runs replicates across processes, and keeps count of the targets that they meet."""

    share: float = 1.0  # of each part's replicates
    seed: int = 0
    workers: int = 1
    targets: Targets = field(default_factory=Targets)

    def count(self, replicates: int) -> int:
        return max(2, round(self.share * replicates))

    def streams(self, case: str, replicates: int) -> list[Rng]:
        rng = np.random.default_rng([self.seed, zlib.crc32(case.encode())])
        return rng.spawn(self.count(replicates))

    def each(self, case: str, replicates: int, work: Callable[[Rng], T]) -> list[T]:
        with parallel_config("loky", inner_max_num_threads=1):
            return Parallel(self.workers)(map(delayed(work), self.streams(case, replicates)))

    def mean(self, case: str, replicates: int, work: Callable[[Rng], pd.Series]) -> pd.Series:
        return pd.DataFrame(self.each(case, replicates, work)).mean()

    def at_least(self, what: str, case: str, value: float, least: float) -> str:
        self.targets.record(f"{what} at least {least:g}", f"{case} ({value:.3g})", value >= least)
        return f"{value:.3f}"

    def at_most(self, what: str, case: str, value: float, most: float) -> str:
        self.targets.record(f"{what} at most {most:g}", f"{case} ({value:.3g})", value <= most)
        return f"{value:.3f}"


def run_parts(description: str | None, parts: Mapping[str, tuple[str, Callable[..., str]]]) -> None:
    """The command line of a benchmark. Each part fills the block of its name on a docs page."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--share", type=float, default=1, help="multiplies the replicates")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=default_threads(), help="processes")
    arguments, misses = parser.parse_args(), []
    os.environ["LASSOBAND_THREADS"] = "1"
    for name in arguments.only:
        bench, (page, part) = Bench(arguments.share, arguments.seed, arguments.workers), parts[name]
        publish(page, name, part(bench))
        bench.targets.publish(name)
        misses += bench.targets.misses
    if misses:
        raise SystemExit("Targets missed:\n" + "\n".join(misses))
