"""Each feature through the library, the command line and HTTP, from a file to a table."""

import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyreadstat
import rdata

import lassoband
from benchmarks.report import table
from benchmarks.speed.cases import drawn, figure, first_columns
from benchmarks.targets import Targets
from tests.servers import Service

_SHAPES, _QUICK_SHAPES = [(80, 150), (300, 2500)], [(60, 80)]
_RESPONSES = [f"r{at + 1}" for at in range(4)]
_OTHER_COLUMNS = ["y", "case", "count", "time", "died", "exposure", "weight", *_RESPONSES]
_MOST_SLOWDOWN, _SLACK_SECONDS = 1.25, 0.1

# The response or responses, and the request's fields.
_FITS: dict[str, tuple[str | list[str], dict[str, Any]]] = {
    "Linear, with signals": ("y", {}),
    "Logistic": ("case", {}),
    "Poisson, with an offset": ("count", {"model": "poisson", "offset": "exposure"}),
    "Cox": ("time", {"event": "died"}),
    "Weights": ("y", {"weights": "weight"}),
    "Two treatments": ("y", {"treatments": ["x1", "x40"]}),
    "Groups, by patterns": ("y", {"groups": {f"g{j}": [f"x{j}*"] for j in (2, 4, 6)}}),
    "Interactions": ("y", {"interactions": [["x1", "x2*"]]}),
    f"A scan of {len(_RESPONSES)} responses": (_RESPONSES, {}),
}

# The file's suffix, how it is written, and the options with which it is read.
_FILES: dict[str, tuple[str, Callable[[pd.DataFrame, Path], object], dict[str, Any]]] = {
    "CSV": ("csv", partial(pd.DataFrame.to_csv, index=False), {}),
    "CSV, `keep` and `labels`": ("csv", pd.DataFrame.to_csv, {"keep": "x1*", "labels": "id"}),
    "CSV in a zip archive": ("zip", pd.DataFrame.to_csv, {}),
    "Stata": ("dta", pyreadstat.write_dta, {}),
    "SPSS": ("sav", pyreadstat.write_sav, {}),
    "SAS transport": ("xpt", pyreadstat.write_xport, {}),
    "R": ("rds", lambda frame, path: rdata.write_rds(path, frame.reset_index(drop=True)), {}),
    "npy": ("npy", lambda frame, path: np.save(path, frame.to_numpy()), {}),
}


class _Times(NamedTuple):
    feature: str
    library: float
    command: float
    http: float


def through_interfaces(quick: bool, targets: Targets) -> str:
    tables = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), threads=1) as service,
        lassoband.Client(service.url) as client,
    ):
        service.wait_for_workers()
        tiny, frames = _frame(40, 60), [_frame(*s) for s in (_QUICK_SHAPES if quick else _SHAPES)]
        client.intervals(tiny[["time", "died", "x1", "x2"]], "time", event="died")  # loads models
        for measure, title in (_fits, "Reading and fitting"), (_files, "Reading"):
            # The first row of a tiny table takes little but the command's start-up.
            first = next(measure(tiny, Path(folder), client, service.url))
            start_up = first.command - first.library
            for frame in frames:
                shape = f"{len(frame):,} × {frame.shape[1] - len(_OTHER_COLUMNS):,}"
                rows = list(measure(frame, Path(folder), client, service.url))
                for row in rows:
                    _record(targets, row, start_up, f"{row.feature}, {shape}")
                heads = [f"{title} {shape}", "Library (s)", "Command line adds", "HTTP adds"]
                tables.append(table(heads, map(_line, rows)))
    return "\n\n".join(tables)


def _record(targets: Targets, row: _Times, start_up: float, case: str) -> None:
    most = _MOST_SLOWDOWN * row.library + _SLACK_SECONDS
    limit = f"at most {_MOST_SLOWDOWN} times the library's time, plus {_SLACK_SECONDS} s"
    targets.record(f"HTTP takes {limit}", case, row.http <= most)
    met = row.command <= most + _MOST_SLOWDOWN * start_up
    targets.record(f"Beyond its start-up, the command line takes {limit}", case, met)


def _line(row: _Times) -> list[str]:
    added = (f"{seconds - row.library:.2f}".replace("-", "−") for seconds in row[2:])
    return [row.feature, figure(row.library), *added]


def _frame(n: int, p: int) -> pd.DataFrame:
    """AR(1) columns, with a response for each model that depends on three of them."""
    case, rng = drawn(n, p), np.random.default_rng([p, n])
    effect, exposure = 0.4 * case.X[:, :3].sum(axis=1), rng.uniform(-0.5, 0.5, n)
    columns = {
        "y": case.y,
        "case": rng.logistic(size=n) < 2 * effect,
        "count": rng.poisson(np.exp(effect + exposure)),
        "time": 0.001 + rng.exponential(np.exp(-effect)),
        "died": rng.random(n) < 0.7,
        "exposure": exposure,
        "weight": rng.uniform(0.5, 2, n),
    }
    columns |= {name: case.X[:, 10 * at] + rng.normal(size=n) for at, name in enumerate(_RESPONSES)}
    values = np.column_stack([*columns.values(), case.X]).round(5)
    ids = pd.Index([f"s{row}" for row in range(n)], name="id")
    return pd.DataFrame(values, ids, [*columns, *first_columns(p)])


def _fits(
    frame: pd.DataFrame, folder: Path, client: lassoband.Client, url: str
) -> Iterator[_Times]:
    for feature, (response, fields) in _FITS.items():
        used = [*np.ravel(response), *fields.values()]
        file = folder / "fit.csv"
        frame.drop(columns=[name for name in _OTHER_COLUMNS if name not in used]).to_csv(file)
        calls = _fit_calls(file, response, fields, client)
        yield _Times(feature, *map(_seconds, calls))


def _fit_calls(
    file: Path, response: str | list[str], fields: dict[str, Any], client: lassoband.Client
) -> list[Callable[[], object]]:
    is_scan = isinstance(response, list)
    data = {"responses" if is_scan else "response": response}

    def by_library() -> object:
        call = lassoband.scan if is_scan else lassoband.intervals
        return call(lassoband.read_table(file), response, **fields).table

    def by_command() -> object:
        if is_scan:
            arguments = ["scan", file, "--responses", ",".join(response)]
        else:
            arguments = ["fit", file, "--response", response, "--request", json.dumps(fields)]
        return pd.read_csv(io.BytesIO(_run(*arguments, "--format", "csv")))

    def by_http() -> object:
        job = client.submit({"data": {"dataset": client.upload(file).id, **data}, **fields})
        return client.wait(job.id).table

    return [by_library, by_command, by_http]


def _files(
    frame: pd.DataFrame, folder: Path, client: lassoband.Client, url: str
) -> Iterator[_Times]:
    for feature, (suffix, write, options) in _FILES.items():
        write(frame, file := folder / f"table.{suffix}")
        reading = ",".join(f"{name}={value}" for name, value in options.items())
        calls = [
            partial(lassoband.read_table, file, **options),
            partial(_run, "upload", file, "--url", url, *["--reading", reading] * bool(options)),
            partial(client.upload, file, **options),
        ]
        yield _Times(feature, *map(_seconds, calls))


def _run(*arguments: object) -> bytes:
    command = [sys.executable, "-m", "lassoband_service.cli", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def _seconds(call: Callable[[], object]) -> float:
    """The least wall time of three calls, or of as many as begin within a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)
