"""The default method on a whole genome, in the library and over HTTP, beside susieR."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from itertools import islice
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import psutil

import lassoband
from benchmarks.r_peers import call_r
from benchmarks.replicates import Sample, public_columns, public_data, scaled
from benchmarks.report import table
from benchmarks.signals import planted
from benchmarks.speed.cases import figure, peak_megabytes
from benchmarks.targets import Targets
from tests.servers import Service

# The number of loci, their effect per standard deviation, and the variance of the background.
_RESPONSES = {
    "None": (0, 0, 0),
    "1 × ±0.5": (1, 0.5, 0),
    "3 × ±0.2": (3, 0.2, 0),
    "5 × ±0.1": (5, 0.1, 0),
    "10 × ±0.25": (10, 0.25, 0),
    "30 × ±0.15": (30, 0.15, 0),
    "A background of 0.3": (0, 0, 0.3),
    "A background of 2": (0, 0, 2),
    "3 × ±0.3, and a background of 0.5": (3, 0.3, 0.5),
    "10 × ±0.2, and a background of 1": (10, 0.2, 1),
}


class _Cost(NamedTuple):
    seconds: float
    megabytes: float
    stall: float  # the longest share of the run in which progress stood still


def against_susie(quick: bool, targets: Targets) -> str:
    name = "wheat" if quick else "mice"
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        costs = {"Library": fresh.submit(_in_library, name).result(), "HTTP": _over_http(name)}
    data, none = public_data(name), np.arange(0)
    both = np.column_stack([data.y, public_columns(name)])
    for rows in data.groupby("sex").indices.values() if "sex" in data else []:
        both[rows] -= both[rows].mean(axis=0)  # susieR takes no covariates
    X = both[:, 1:]
    (peer,) = call_r("susie", [Sample(X, both[:, 0], none, none, none)])
    rows = []
    for way, (seconds, megabytes, stall) in costs.items():
        ratio = seconds / peer["seconds"]
        targets.record("At most twice susieR's time", f"{way} ({ratio:.2f})", ratio <= 2)
        targets.record("At most half of susieR's time", f"{way} ({ratio:.2f})", ratio <= 0.5)
        targets.record("At most 1.5 GB", f"{way} ({megabytes / 1000:.2f})", megabytes <= 1500)
        targets.record("No stall above a tenth of the run", f"{way} ({stall:.2f})", stall <= 0.1)
        rows.append([way, figure(seconds), figure(megabytes), f"{stall:.0%}"])
    heads = [
        f"{name}, {X.shape[0]:,} × {X.shape[1]:,}",
        "CPU seconds",
        "Peak (MB)",
        "Longest stall",
    ]
    return table(heads, [*rows, ["susieR", figure(peer["seconds"]), "", ""]])


def varied_responses(quick: bool, targets: Targets) -> str:
    """Both programs' times depend on the response, so these run from noise to many loci."""
    X = scaled(public_columns("wheat" if quick else "mice"))
    rng, rows, ratios = np.random.default_rng(0), [], []
    lassoband.intervals(X[:100, :400], X[:100, 500] + rng.normal(size=100))  # loads the kernels
    for label, (count, size, polygenic) in islice(_RESPONSES.items(), 2 if quick else None):
        sample, began = planted(lambda _: X, count, size, rng, None, polygenic), time.process_time()
        found = len(sample.fit().signals)
        seconds, (peer,) = time.process_time() - began, call_r("susie", [sample])
        ratios.append(ratio := seconds / peer["seconds"])
        targets.record("At most susieR's time", f"{label} ({ratio:.2f})", ratio <= 1)
        times = figure(seconds), figure(peer["seconds"]), f"{ratio:.2f}"
        rows.append([label, *times, f"{found}, {len(peer['sets'])}"])
    median = np.median(ratios)
    targets.record("A median of at most half of susieR's time", f"{median:.2f}", median <= 0.5)
    return table(["Effects", "Our CPU seconds", "susieR's", "Ratio", "Signals: ours, its"], rows)


def _in_library(name: str) -> _Cost:
    data, reached = public_data(name), {}
    lassoband.intervals(data.iloc[:100, :400], "y")  # loads the kernels
    began = time.process_time()
    lassoband.intervals(
        data,
        "y",
        adjust_for=data.columns.intersection(["sex"]),
        progress=lambda done: reached.setdefault(done, time.process_time()),
    )
    times = [began, *reached.values(), time.process_time()]
    return _Cost(times[-1] - began, peak_megabytes(), _longest_share(times))


def _over_http(name: str) -> _Cost:
    """All the service's processes together, from the upload of a CSV file to the result."""
    data, reached = public_data(name), {}
    fields = {"adjust_for": list(data.columns.intersection(["sex"]))}
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder, threads=1) as service,
        lassoband.Client(service.url) as client,
        ThreadPoolExecutor(1) as thread,
    ):
        data.to_csv(file := f"{folder}/table.csv", index=False)
        service.wait_for_workers()
        client.intervals(data.iloc[:100, :400], "y")
        api = psutil.Process(service.process.pid)

        def fit() -> None:
            job = client.submit(
                {"data": {"dataset": client.upload(file).id, "response": "y"}, **fields}
            )
            while (job := client.job(job.id)).state in ("queued", "running"):
                reached.setdefault(job.progress.fraction, time.perf_counter())
                time.sleep(0.2)
            reached[None] = time.perf_counter()
            client.wait(job.id)

        before, peak, fitting = _cpu_seconds(api), 0, thread.submit(fit)
        while wait([fitting], 0.1).not_done:
            processes = [api, *api.children(recursive=True)]
            peak = max(peak, sum(one.memory_full_info().pss for one in processes))
        fitting.result()
        return _Cost(_cpu_seconds(api) - before, peak / 1e6, _longest_share([*reached.values()]))


def _cpu_seconds(parent: psutil.Process) -> float:
    """Of a process and all its children, living or ended."""
    return sum(sum(one.cpu_times()[:4]) for one in [parent, *parent.children(recursive=True)])


def _longest_share(times: list[float]) -> float:
    return float(np.diff(times).max() / (times[-1] - times[0]))
