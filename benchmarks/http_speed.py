"""What HTTP adds to the library: a small fit, an upload, and the first request after a restart.

Run as `python -m benchmarks.http_speed`. It rewrites its table in docs/evidence/performance.md.
"""

import io
import json
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd

import lassoband
from benchmarks.report import hardware, publish, shared_file, table
from benchmarks.targets import Targets
from lassoband_schemas.options import METHODS
from tests.servers import Service
from tests.service.calls import WAIT, finished, finished_with_peak

TARGET = 1.5
SMALL_FITS = [  # n, p, method, and whether the data are inline
    (100, 200, "model_averaged", False),
    (100, 200, "model_averaged", True),
    (100, 200, "desparsified", False),
    (100, 200, "desparsified", True),
    (50, 60, "model_averaged", False),
    (50, 60, "desparsified", False),
]


class Row(NamedTuple):
    work: str
    seconds: float
    yardstick: str
    yardstick_seconds: float
    has_target: bool = True

    @property
    def ratio(self) -> float:
        return self.seconds / self.yardstick_seconds


def drawn_table(n: int, p: int) -> pd.DataFrame:
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1))
    frame = pd.DataFrame(X, columns=[f"gene_{j}" for j in range(p)])
    frame.insert(0, "y", X[:, :3] @ [2, -1.5, 1] + rng.standard_normal(n))
    return frame.round(5)


def store(client: httpx.Client, content: bytes) -> str:
    return client.post("/v1/datasets", content=content).raise_for_status().json()["id"]


def small_fit(
    service: Service, n: int, p: int, method: str, inline: bool, repeats: int = 31
) -> Row:
    frame, client = drawn_table(n, p), service.client
    X, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    data = {"X": X.tolist(), "y": y.tolist()}
    if not inline:
        data = {"dataset": store(client, frame.to_csv(index=False).encode())}
    bodies = [json.dumps({"data": data, "methods": [method], "seed": s}) for s in range(repeats)]
    with closing(sqlite3.connect(service.folder / "commits.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS t(v)"
        )
        through_http, *parts = _medians(
            repeats,
            lambda seed: _fit(client, bodies[seed]),
            lambda seed: lassoband.intervals(X, y, method, seed=seed),
            lambda _: client.get("/healthz"),
            lambda seed: database.execute("INSERT INTO t VALUES (?)", (seed,)),
        )
    library, health, commit = (f"{1000 * part:.1f}" for part in parts)
    return Row(
        f"`{method}`, {n} × {p}, {'inline' if inline else 'stored'}",
        through_http,
        f"library {library} + `/healthz` {health} + commit {commit}",
        sum(parts),
    )


def upload(service: Service, n: int = 200, p: int = 20_000, repeats: int = 5) -> Row:
    content = drawn_table(n, p).to_csv(index=False).encode()
    through_http, by_pandas = _medians(
        repeats,
        lambda _: store(service.client, content),
        lambda _: pd.read_csv(io.BytesIO(content)),
    )
    work = f"Upload, parse and store {n:,} × {p:,} ({len(content) / 1e6:.0f} MB)"
    return Row(work, through_http, "`pandas.read_csv`", by_pandas)


def restart(service: Service) -> str:
    """Restart the service and fit at once, and then again when its worker has loaded all."""
    dataset = store(service.client, drawn_table(100, 200).to_csv(index=False).encode())
    body = json.dumps({"data": {"dataset": dataset}})
    service.stop()
    already, began = len(service.log), time.perf_counter()
    service.start()
    listening = time.perf_counter() - began
    first = _seconds(lambda: _fit(service.client, body))
    service.wait_for_workers()
    later = _seconds(lambda: _fit(service.client, body))
    compiled = "compil" in service.log[already:].lower()
    return (
        f"After a restart the service answers in {listening:.1f} s and compiles "
        f"{'its kernels again' if compiled else 'nothing'}. A fit sent at that moment takes "
        f"{first:.2f} s while the worker loads its kernels, and the next one {later:.2f} s."
    )


def riboflavin(folder: Path) -> str:
    if (file := shared_file("data/riboflavin.csv")) is None or sys.platform != "linux":
        return "Riboflavin was not measured."
    with Service(folder, workers=2) as service:
        service.wait_for_workers()
        request = {"data": {"dataset": store(service.client, file.read_bytes())}}
        default = _seconds(finished, service.client, request)
        job, peak = finished_with_peak(service, request | {"methods": [*METHODS]})
        every = job["result"]["timing"]["wall_seconds"]
        return (
            f"On riboflavin (71 × 4,088), with two workers and all cores, the default method takes "
            f"{default:.1f} s and all {len(METHODS)} methods in one request {every:.1f} s. The "
            f"service's processes peak together at {peak / 1e6:.0f} MB (proportional set size)."
        )


def rows(service: Service) -> Iterator[Row]:
    for case in SMALL_FITS:
        yield small_fit(service, *case)
    yield upload(service)
    yield upload(service, 100_000, 50)._replace(has_target=False)


def main() -> None:
    os.environ["LASSOBAND_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder, "small"), threads=1) as service:
            service.wait_for_workers()
            measured, after_restart = list(rows(service)), restart(service)
        on_real_data = riboflavin(Path(folder, "riboflavin"))
    lines = [
        (
            row.work,
            f"{1000 * row.seconds:.1f}",
            f"{row.yardstick} = {1000 * row.yardstick_seconds:.1f}",
            f"{row.ratio:.2f}",
        )
        for row in measured
    ]
    figures = table(("Work", "HTTP (ms)", "Yardstick (ms)", "Ratio"), lines)
    method = (
        "Median wall times, taken in turns, with one worker, one thread, SQLite and "
        f"`Prefer: wait`, on a {hardware()}. Command: `python -m benchmarks.http_speed`."
    )
    publish(
        "performance.md", "http-speed", "\n\n".join([figures, method, after_restart, on_real_data])
    )
    targets = Targets()
    for row in measured:
        if row.has_target:
            targets.record(
                f"HTTP at most {TARGET} times its yardstick", row.work, row.ratio <= TARGET
            )
    targets.publish("http-speed")


def _fit(client: httpx.Client, body: str) -> None:
    answer = client.post("/v1/intervals", content=body, headers=WAIT)
    assert b'"coefficients":[{' in answer.content, answer.text


def _seconds(call: Callable[..., object], *args: object) -> float:
    began = time.perf_counter()
    call(*args)
    return time.perf_counter() - began


def _medians(repeats: int, *calls: Callable[[int], object]) -> list[float]:
    """The calls take turns, so that a noisy moment touches all alike."""
    times = [[_seconds(call, repeat) for call in calls] for repeat in range(repeats)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


if __name__ == "__main__":
    main()
