"""How soon the command line answers, and what compiling costs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lassoband
from benchmarks.report import table
from benchmarks.speed.cases import figure, median_seconds
from benchmarks.targets import Targets

_NOTICE = "compiling"


def commands(quick: bool, targets: Targets) -> str:
    program = str(Path(sys.executable).with_name("lassoband"))
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "example.csv"
        lassoband.example_table().to_csv(data, index=False)
        fit = [program, "fit", str(data), "--response", "y"]
        yardstick = _seconds([sys.executable, "-c", "import numpy, typer"])
        helping = _seconds([program, "--help"])
        targets.record("Help as soon as NumPy and Typer import", "`--help`", helping <= yardstick)
        _run(fit, {})  # which may compile
        cpu = median_seconds(lambda _: _run(fit, {}), lambda: sum(os.times()[2:4]))
        targets.record("A warm fit in at most 1.2 s of CPU", "the example table", cpu <= 1.2)
        rows = [
            ["Importing NumPy and Typer, for comparison", figure(yardstick), ""],
            ["`lassoband --help`", figure(helping), ""],
            ["`lassoband fit` on the example table", figure(_seconds(fit)), ""],
        ]
        cache = {} if quick else {"NUMBA_CACHE_DIR": str(Path(folder) / "empty")}
        began = time.perf_counter()
        _run(fit, {name: f"{path} too" for name, path in cache.items()})
        first = time.perf_counter() - began
        targets.record("The first fit within 20 s", f"an empty cache ({first:.1f})", first <= 20)
        rows.append(["The same, with an empty cache", figure(first), ""])
        for when, compiles in ("after an install", not quick), ("from then on", False):
            began = time.perf_counter()
            said = _run([sys.executable, "-m", "lassoband.warm_up"], cache).count(_NOTICE)
            seconds = figure(time.perf_counter() - began)
            targets.record("One notice of compiling, and only then", when, said == compiles)
            rows.append([f"Loading every kernel, {when}", seconds, str(said)])
    return table(["Command", "Wall seconds", "Notices of compiling"], rows)


def _seconds(command: list[str]) -> float:
    return median_seconds(lambda _: _run(command, {}), time.perf_counter)


def _run(command: list[str], settings: dict[str, str]) -> str:
    environment = {**os.environ, **settings}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stderr
