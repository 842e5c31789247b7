"""The default method on a whole genome, beside susieR."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import lassoband
from benchmarks.r_peers import call_r
from benchmarks.replicates import Sample, public_columns, public_data
from benchmarks.report import table
from benchmarks.speed.cases import figure
from benchmarks.targets import Targets


def against_susie(quick: bool, targets: Targets) -> str:
    name = "wheat" if quick else "mice"
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        seconds, megabytes, stall = fresh.submit(_fit, name).result()
    X, none = public_columns(name), np.arange(0)
    (peer,) = call_r("susie", [Sample(X, public_data(name).y.to_numpy(), none, none, none)])
    ratio = seconds / peer["seconds"]
    targets.record("At most twice susieR's time", f"{name} ({ratio:.2f})", ratio <= 2)
    targets.record("At most 1.5 GB", f"{name} ({megabytes / 1000:.1f})", megabytes <= 1500)
    targets.record("No stall above a tenth of the run", f"{name} ({stall:.2f})", stall <= 0.1)
    row = [f"{name}, {X.shape[0]:,} × {X.shape[1]:,}", figure(seconds), figure(peer["seconds"])]
    return table(
        ["CPU seconds", "`model_averaged`", "susieR", "Peak (MB)"], [[*row, figure(megabytes)]]
    )


def _fit(name: str) -> tuple[float, float, float]:
    """CPU seconds, peak megabytes on Linux, and the longest share of the run without progress."""
    data, reached = public_data(name), {}
    lassoband.intervals(lassoband.example_table(), "y")
    began = time.process_time()
    lassoband.intervals(
        data,
        "y",
        adjust_for=data.columns.intersection(["sex"]),
        progress=lambda done: reached.setdefault(done, time.process_time()),
    )
    times = np.array([began, *reached.values(), time.process_time()])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return times[-1] - began, peak, np.diff(times).max() / (times[-1] - began)
