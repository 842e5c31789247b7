"""The default method on ever more columns, and beside the first release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.report import ROOT, table
from benchmarks.speed.cases import Case, drawn, figure, first_columns
from benchmarks.targets import Targets

_DEFAULT = {"name": "model_averaged"}
_ROWS, _TARGETS = 100, 100
_COLUMNS = (500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
_MOST_GROWTH, _LEAST_GAIN = 12, 5
_RELEASE = "3116f58"
_TIME_A_FIT = """
import sys, time, numpy, lassoband
X, y = numpy.load(sys.argv[1]).values()
lassoband.intervals(X[:50, :100], y[:50])
began = time.process_time()
lassoband.intervals(X, y).table
print(time.process_time() - began)
"""


def many_columns(quick: bool, targets: Targets) -> str:
    seconds, rows = {}, []
    for p in (200, 2000) if quick else _COLUMNS:
        seconds[p] = drawn(_ROWS, p).seconds(_DEFAULT, targets=first_columns(_TARGETS))
        growth = seconds[p] / seconds.get(p // 10, np.nan)
        rows.append([f"{p:,}", figure(seconds[p]), "" if np.isnan(growth) else f"{growth:.1f}×"])
        if not np.isnan(growth):
            target = f"Ten times the columns in at most {_MOST_GROWTH} times the time"
            targets.record(target, f"{p // 10:,} to {p:,} ({growth:.1f})", growth <= _MOST_GROWTH)
    heads = [f"Columns, with {_ROWS} rows and {_TARGETS} targets", "CPU seconds"]
    growing = table([*heads, "Over a tenth of the columns"], rows)
    if quick:
        return growing

    case = drawn(200, 20_000)
    ours, released = case.seconds(_DEFAULT), _released_seconds(case)
    target = f"All coefficients {_LEAST_GAIN} times as fast as version 0.1.0"
    targets.record(target, case.label, released >= _LEAST_GAIN * ours)
    row = [case.label, figure(ours), figure(released), f"{released / ours:.1f}×"]
    heads = ["CPU seconds, all coefficients", "`model_averaged`", "Version 0.1.0", "Speed"]
    return f"{growing}\n\n{table(heads, [row])}"


def _released_seconds(case: Case) -> float:
    """The same fit by the release, taken from this repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        np.savez(data := Path(folder, "case.npz"), case.X, case.y)
        path = os.pathsep.join(f"{folder}/{package}" for package in ("inference", "schemas"))
        command = [sys.executable, "-c", _TIME_A_FIT, str(data)]
        return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))
