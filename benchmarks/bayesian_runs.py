"""Default runs of `bayesian_lasso` on one thread: convergence, time, memory and cancelling."""

import argparse
import os
import resource
import time
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd

import lassoband
from benchmarks.report import hardware, publish, shared_file, table
from lassoband.core.arrays import Floats
from lassoband.simulation.cells import Shape
from lassoband.simulation.draw import draw_design


class Case(NamedTuple):
    name: str  # a public data set, or a covariance
    n: int = 0
    p: int = 0
    rho: float = 0.0
    signals: tuple[float, ...] = (1, 1, 1)
    targets: int = 0
    slow: bool = False  # without selection

    def __str__(self) -> str:
        if not self.n:
            return self.name
        text = f"{self.n:,} × {self.p:,}, {self.name} {self.rho}, β = {self.signals}"
        return text + f", {self.targets} targets" * bool(self.targets)


CASES = [
    Case("diabetes"),
    Case("eyedata"),
    Case("riboflavin"),
    Case("ar1", 100, 200, 0.5),
    Case("ar1", 100, 1000, 0.5),
    Case("ar1", 100, 1000, 0.9, (5, -4, 3, -2, 1)),
    Case("compound", 100, 1000, 0.9),
    Case("ar1", 100_000, 50, 0.5),
    Case("ar1", 200, 20_000, 0.5),
    Case("ar1", 500, 100_000, 0.5, targets=20, slow=True),
]


def data(case: Case) -> tuple[Floats, Floats]:
    if not case.n:
        frame = pd.read_csv(shared_file(f"data/{case.name}.csv")).select_dtypes("number")
        return frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    rng = np.random.default_rng(0)
    X = draw_design(Shape(case.name, case.n, case.p, case.rho, fixed=False), rng)
    return X, X[:, : len(case.signals)] @ case.signals + rng.standard_normal(case.n)


def measure(case: Case, selection: bool) -> list[str]:
    """Run in a process of its own, so that the peak memory is this fit's."""
    X, y = data(case)
    lassoband.intervals(X[:30, :40], y[:30], "bayesian_lasso", selection=selection, draws=100)
    looks = [time.process_time()]
    found = lassoband.intervals(
        X,
        y,
        "bayesian_lasso",
        selection=selection,
        targets=[f"x{j + 1}" for j in range(case.targets)] or None,
        progress=lambda _: looks.append(time.process_time()),
    ).diagnostics
    return [
        str(case),
        str(selection).lower(),
        f"{found['iterations']:,}",
        f"{found['r_hat']:.3f}",
        f"{min(found['ess_bulk'], found['ess_tail']):,.0f}",
        f"{looks[-1] - looks[0]:.2f}",
        f"{np.diff(looks).max():.2f}",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}",
    ]


def main(slow: bool) -> None:
    os.environ["LASSOBAND_THREADS"] = "1"
    runs = [
        (case, selection)
        for case in CASES
        for selection in (True, False)
        if (case.n or shared_file(f"data/{case.name}.csv")) and (selection or slow or not case.slow)
    ]
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(measure, runs, chunksize=1)
    headers = ["Data", "`selection`", "Iterations", "R-hat", "ESS", "CPU s", "Wait s", "Peak MiB"]
    publish("bayesian-lasso.md", "runs", f"{table(headers, rows)}\n\nOn a {hardware()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow", action="store_true", help="add 100,000 columns without selection")
    main(parser.parse_args().slow)
