"""The time to read files beside pandas.read_csv, and the time and memory to encode arrays."""

import io
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import report
from benchmarks.targets import Targets
from lassoband.preparation.encode import encode_arrays
from lassoband.tables import parse_table
from lassoband_schemas.intervals import Analysis

FILES = [
    (80, 200, "plain"),
    (200, 2_000, "plain"),
    (200, 20_000, "plain"),
    (200, 20_000, "quoted ids"),
    (10_000, 50, "plain"),
    (100_000, 50, "plain"),
    (100_000, 50, "a footnote"),
    (100_000, 50, "blank lines"),
]
ARRAYS = [(80, 200), (500, 10_000), (500, 100_000), (100_000, 50)]


def make_csv(n: int, p: int, style: str) -> bytes:
    values = np.random.default_rng(0).normal(size=(n, p)).round(4)
    rows = [[f"g{j}" for j in range(p)], *(map(repr, row) for row in values.tolist())]
    quote = '"' * (style == "quoted ids")
    ids = ["id", *(f"S{i}" for i in range(n))]
    lines = (f"{quote}{id}{quote},{','.join(row)}" for id, row in zip(ids, rows, strict=True))
    end = "\n\n" if style == "blank lines" else "\n"
    return (end.join(lines) + "\n\nSource: the lab" * (style == "a footnote")).encode()


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def files(targets: Targets) -> Iterator[list[str]]:
    for n, p, style in FILES:
        content = make_csv(n, p, style)
        own = cpu_seconds(partial(parse_table, content))
        peer = cpu_seconds(lambda content=content: pd.read_csv(io.BytesIO(content)))
        case = f"{n:,} × {p:,}, {style}"
        if n > p:
            targets.record("A tall file in at most 1.5 times pandas' time", case, own <= 1.5 * peer)
        elif p >= 1000:
            targets.record("A wide file in at most pandas' time", case, own <= peer)
        yield [case, f"{own:.3f} s", f"{peer:.3f} s", f"{own / peer:.2f}"]


def arrays() -> Iterator[list[str]]:
    for n, p in ARRAYS:
        X = np.random.default_rng(0).random((n, p))
        encode = partial(encode_arrays, X, X[:, 0].copy(), Analysis())
        seconds = cpu_seconds(encode)
        tracemalloc.start()
        encode()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"{n:,} × {p:,}", f"{seconds * 1000:.1f} ms", f"{peak / X.nbytes:.0%}"]


def main() -> None:
    targets = Targets()
    parts = [
        report.table(["CSV file", "Reading", "`pandas.read_csv`", "Ratio"], files(targets)),
        report.table(["Array", "Encoding", "Extra memory, as a share of the array"], arrays()),
        f"On a {report.hardware()}.",
    ]
    report.publish("performance.md", "reading", "\n\n".join(parts))
    targets.publish("reading")


if __name__ == "__main__":
    main()
