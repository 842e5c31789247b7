"""Fixed effects beside pyfixest, and what strata and late entry add to a Cox fit."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.report import table
from benchmarks.speed.cases import Case, drawn, figure
from benchmarks.targets import Targets


def study_designs(quick: bool, targets: Targets) -> str:
    return f"{_panel(5000 if quick else 200_000, targets)}\n\n{_survival(quick, targets)}"


def _panel(n: int, targets: Targets) -> str:
    peer, rows, seconds = os.environ.get("LASSOBAND_PEER_PYTHON", sys.executable), [], []
    label, script = f"{n:,} × 100", str(Path(__file__).with_name("fit_panel.py"))
    for package, python in ("lassoband", sys.executable), ("pyfixest", peer):
        ended = subprocess.run([python, script, package, str(n)], capture_output=True, text=True)
        if ended.returncode:
            rows.append([package, "absent" if ended.returncode == 3 else "failed", ""])
            continue
        spent, peak, version = ended.stdout.split()[-3:]
        rows.append([f"{package} {version}", figure(float(spent)), f"{float(peak):,.0f}"])
        seconds.append(float(spent))
        if package == "lassoband":
            targets.record("Fixed effects in under 1.5 GB", label, float(peak) < 1500)
    if len(seconds) == 2:
        targets.record("At most twice pyfixest's time", label, seconds[0] <= 2 * seconds[1])
    return table([f"Panel of {label}", "CPU seconds", "Peak (MB)"], rows)


def _survival(quick: bool, targets: Targets) -> str:
    rows, method = [], {"name": "model_averaged"}
    for n, p in [(60, 40)] if quick else [(200, 300), (300, 1000), (5000, 50)]:
        X, rng = drawn(n, p).X, np.random.default_rng(0)
        times = rng.exponential(np.exp(-0.5 * X[:, :3].sum(axis=1)))
        entry = np.quantile(times, rng.uniform(0, 0.5, n)) * (rng.random(n) < 0.5)
        event, strata = rng.random(n) < 0.7, {"strata": np.arange(n) % 10}
        plain = Case(f"{n:,} × {p:,}", X, times)
        late = plain._replace(y=times + entry)  # a constant hazard has no memory
        usual = plain.seconds(method, event=event)
        ratios = [
            case.seconds(method, event=event, **fields) / usual
            for case, fields in [
                (plain, strata),
                (late, {"entry": entry}),
                (late, strata | {"entry": entry}),
            ]
        ]
        targets.record("Strata and entry add at most half", plain.label, max(ratios) <= 1.5)
        rows.append([plain.label, figure(usual), *(f"{ratio:.2f}×" for ratio in ratios)])
    return table(["Cox fit", "CPU seconds", "With strata", "With entry", "With both"], rows)
