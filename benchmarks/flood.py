"""One owner floods each route in turn while another uploads and fits: `python -m benchmarks.flood`.

The service is this run's own, on loopback. The second owner's small upload and small fit must each
be answered within five seconds, the API process must stay under 500 MB, and nobody may get a 5xx.
"""

import argparse
import gzip
import http.client
import io
import json
import select
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import pandas as pd

from benchmarks import report
from benchmarks.scaling import deploy, modes
from tests import jobs
from tests.genome import write_study
from tests.servers import Service
from tests.service.calls import WAIT, finished, small_table, upload

LONGEST_SECONDS, MOST_MEGABYTES = 5.0, 500
MOST_REQUESTS = 200  # on each connection, in each flood
SETTINGS = {"api_keys": "ann:ann,bob:bob", "max_stored_bytes": 2**30}
SMALL_TABLE = small_table(n=20, p=6).to_csv(index=False)


@dataclass(frozen=True)
class Flood:
    name: str
    method: str
    path: str
    body: bytes | None = None
    connections: int = 32
    leaves: bool = False  # whether a client leaves after a second without an answer
    reads: bool = True  # whether it reads an answer's body


def post(name: str, request: dict[str, Any], **options: Any) -> Flood:
    body = json.dumps(request, separators=(",", ":")).encode()
    return Flood(name, "POST", jobs.path_of(request), body, **options)


def floods(ann: httpx.Client) -> Iterator[Flood]:
    """Each flood, after storing what it asks for."""
    tiny, long = jobs.fit_request(), jobs.endless_request()
    yield post("Fits of 10⁶ draws", long)
    yield post("Short fits of 1 MB", jobs.fit_request(n=100, p=500))
    yield post("Studies", jobs.study_request(100_000))
    yield post("Scans of 3,000 responses", jobs.scan_request(3000))
    yield post("Short scans", jobs.scan_request(20))
    yield post("520,000 numbers in `new_rows`", tiny | {"new_rows": [1] * 520_000})
    yield post("74,000 groups", tiny | {"groups": {f"{at:x}": [1] for at in range(74_000)}})
    many = jobs.fit_request({"name": "adaptive_residual", "resamples": 10**6}, p=2)
    yield post("10⁶ resamples × 5,000 new rows", many | {"new_rows": [[0, 0]] * 5000})

    slow = gzip.compress(b"y,a,b\n" + b"1.5,a,2\n2.5,b,1\n" * 10**7, 1)
    yield Flood("Slow uploads", "POST", "/v1/datasets", slow)
    yield Flood("Slow uploads whose clients leave", "POST", "/v1/datasets", slow, leaves=True)
    parquet = io.BytesIO()
    pd.DataFrame(np.full((240_000, 100), 0.5)).add_prefix("x").to_parquet(parquet)
    yield Flood("Small Parquet files of 192 MB each", "POST", "/v1/datasets", parquet.getvalue())
    yield Flood("Small uploads", "POST", "/v1/datasets", SMALL_TABLE.encode())

    wide = upload(ann, small_table(n=20, p=50_000))["id"]
    yield Flood("A wide data set", "GET", f"/v1/datasets/{wide}")
    yield Flood("Lists of data sets", "GET", "/v1/datasets?limit=1000")
    yield Flood("Lists of jobs", "GET", "/v1/jobs?limit=1000")
    sampler = {"name": "bayesian_lasso", "draws": 2000}
    links = finished(ann, jobs.fit_request(sampler, "adaptive_residual", p=4000))["links"]
    for part in ("result", "plot", "draws", "request"):
        yield Flood(f"A job's {part}", "GET", links[part])
    result = ann.get(links["result"]).content
    for part in ("plot", "csv"):
        yield Flood(f"`/v1/render/{part}`", "POST", f"/v1/render/{part}", result)
    yield Flood("Results that are never read", "GET", links["result"], connections=300, reads=False)
    every_pair = {"method": "desparsified", "keep_below": 1}
    pairs = finished(ann, jobs.scan_request(400, p=250) | every_pair)["links"]["pairs"]
    for query in ("limit=100000", "search=x1", "format=csv", "format=parquet"):
        yield Flood(f"A scan's pairs with `{query}`", "GET", f"{pairs}?{query}")
    yield from genotype_floods(ann)
    yield Flood("Polls", "GET", links["self"])
    yield Flood("Cancels", "POST", links["cancel"])
    yield Flood("Deletions", "DELETE", f"/v1/jobs/{'0' * 32}")
    endless = ann.post("/v1/intervals", json=long).json()["links"]["self"]
    yield Flood("Waits", "GET", endless, connections=300)
    for path in ("/v1/example", "/v1/methods", "/metrics", "/readyz", "/openapi.json"):
        yield Flood(f"`{path}`", "GET", path)


def genotype_floods(ann: httpx.Client) -> Iterator[Flood]:
    with TemporaryDirectory() as folder:
        archive = Path(write_study(Path(folder), 600, 50_000)[1]).read_bytes()
    yield Flood("Uploads of genotypes", "POST", "/v1/datasets", archive)
    data = {"dataset": upload(ann, archive)["id"]}
    fit = {"data": data | {"response": "PHENOTYPE"}}
    yield post("Fits on genotypes", fit)
    traits = upload(ann, small_table(n=600, p=100))["id"]
    yield post("Scans on genotypes", {"data": data | {"response_dataset": traits}})
    job = finished(ann, fit)["links"]["self"]
    for part in ("coefficients?search=rs1", "result.csv", "plot?kind=manhattan"):
        yield Flood(f"A genome's `{part}`", "GET", f"{job}/{part}")


def keep_asking(url: str, flood: Flood, is_over: threading.Event) -> Counter[int]:
    """One connection of the flood. Return how often it got each status."""
    statuses: Counter[int] = Counter()
    headers = {"Authorization": "Bearer ann"} | (WAIT if flood.name == "Waits" else {})
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as client:
        for _ in range(MOST_REQUESTS):
            if is_over.is_set():
                break
            with suppress(OSError):
                client.request(flood.method, flood.path, flood.body, headers)
                while not select.select([client.sock], [], [], 1)[0]:
                    if flood.leaves or is_over.is_set():
                        raise TimeoutError
                answer = client.getresponse()
                statuses[answer.status] += 1
                if not flood.reads or answer.status == 429:
                    is_over.wait(1 if flood.reads else None)
                answer.read()
                continue
            client.close()
    return statuses


def upload_and_fit(bob: httpx.Client) -> tuple[float, float]:
    began = time.perf_counter()
    dataset = upload(bob, SMALL_TABLE)
    uploaded = time.perf_counter()
    finished(bob, {"data": {"dataset": dataset["id"]}})
    return uploaded - began, time.perf_counter() - uploaded


def withstand(api: Service, bob: httpx.Client, flood: Flood, seconds: float) -> list[Any]:
    """The flood's statuses, and the other owner's slowest upload and fit."""
    is_over, times, ends = threading.Event(), [], time.monotonic() + seconds
    with ThreadPoolExecutor(flood.connections) as threads:
        asking = [
            threads.submit(keep_asking, api.url, flood, is_over) for _ in range(flood.connections)
        ]
        try:
            while time.monotonic() < ends:
                time.sleep(0.5)
                times.append(upload_and_fit(bob))
        finally:
            is_over.set()
    return [sum((own.result() for own in asking), Counter()), *np.max(times, axis=0)]


def clear_up(ann: httpx.Client, flood: Flood) -> None:
    """Stop the flood's jobs, and delete its large tables."""
    for state in ("queued", "running"):
        while listed := ann.get("/v1/jobs", params={"state": state}).json()["jobs"]:
            for job in listed:
                ann.post(job["links"]["cancel"])
    if flood.path == "/v1/datasets":
        for dataset in ann.get("/v1/datasets").json()["datasets"]:
            ann.delete(f"/v1/datasets/{dataset['id']}")


def peak_megabytes(pid: int) -> float:
    """The most resident memory that the process has had. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(mode: str, seconds: float, only: str) -> tuple[list[Any], bool]:
    with deploy(mode, 2, **SETTINGS) as api, ExitStack() as clients:
        ann, bob = (
            clients.enter_context(
                httpx.Client(
                    base_url=api.url,
                    headers={"Authorization": f"Bearer {key}"},
                    timeout=300,
                    trust_env=False,
                )
            )
            for key in ("ann", "bob")
        )
        outcomes = {}
        for flood in floods(ann):
            if only in flood.name:
                statuses, *times = outcomes[flood.name] = withstand(api, bob, flood, seconds)
                peak = peak_megabytes(api.process.pid)
                print(f"  {flood.name}: {dict(statuses)} {np.round(times, 2)} s, {peak:.0f} MB")
                clear_up(ann, flood)
        errors = sum(entry["status"] >= 500 for entry in api.events("request"))
    slowest = [max((own[at], name) for name, own in outcomes.items()) for at in (1, 2)]
    answers = sum(own[0].total() for own in outcomes.values())
    row = [mode, len(outcomes), f"{answers:,}", errors]
    row += [*(f"{seconds:.1f} s ({name})" for seconds, name in slowest), f"{peak:.0f} MB"]
    return row, max(slowest)[0] <= LONGEST_SECONDS and peak < MOST_MEGABYTES and not errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of each flood")
    parser.add_argument("--only", default="", help="the floods with this text in their names")
    parser.add_argument("--mode", choices=modes())
    given = parser.parse_args()
    chosen = [given.mode] if given.mode else modes()
    rows, met = zip(*(measure(mode, given.seconds, given.only) for mode in chosen), strict=True)
    headers = ["Mode", "Floods", "Answers", "5xx", "Slowest upload", "Slowest fit", "API's peak"]
    text = f"{report.table(headers, rows)}\n\n{report.hardware()}."
    if given == parser.parse_args([]):
        report.publish("service.md", "flood", text)
    else:
        print(text)
    if not all(met):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
