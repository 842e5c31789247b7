"""Fifty clients submit and poll while every worker is busy and a large file is being uploaded.

Run as `python -m benchmarks.load [--seconds 60] [--megabytes 200]`. With the defaults it rewrites
its table in docs/evidence/service.md. It fails on any refusal or failed job, and on slow polling.
"""

import argparse
import http.client
import json
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.http_speed import drawn_table, store
from benchmarks.report import hardware, publish, table
from lassoband.core.run import usable_cores
from tests.servers import Service
from tests.service.calls import WAIT

CLIENTS, POLL_SECONDS, MOST_SLOWDOWN = 50, 0.2, 10
LONG_STUDY = {"design": {"n": 100, "p": 200}, "beta": [2, -1], "replicates": 500_000}


@dataclass
class Phase:
    """What the clients saw. They use http.client, which takes little of the service's CPU."""

    url: str
    seconds: float
    is_over: threading.Event = field(default_factory=threading.Event)
    statuses: list[int] = field(default_factory=list)
    polls: list[float] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    uploads: list[float] = field(default_factory=list)

    def run(self, *clients: Callable[["Client"], None]) -> "Phase":
        def keep_going(step: Callable[[Client], None]) -> None:
            with closing(Client(self)) as client:
                while not self.is_over.is_set():
                    step(client)

        with ThreadPoolExecutor(len(clients)) as threads:
            running = [threads.submit(keep_going, step) for step in clients]
            try:
                time.sleep(self.seconds)
            finally:
                self.is_over.set()
        for client in running:
            client.result()
        return self

    def milliseconds(self, percentile: float) -> float:
        return 1000 * float(np.percentile(self.polls, percentile))


class Client(http.client.HTTPConnection):
    def __init__(self, phase: Phase) -> None:
        super().__init__(phase.url.removeprefix("http://"), timeout=600)
        self.phase = phase

    def call(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self.request(method, path, body)
        answer = self.getresponse()
        content = answer.read()
        self.phase.statuses.append(answer.status)
        assert answer.status < 400, content
        return content

    def poll(self, path: str) -> str:
        time.sleep(POLL_SECONDS * random.uniform(0.5, 1.5))
        began = time.perf_counter()
        content = self.call("GET", path)
        if not self.phase.is_over.is_set():
            self.phase.polls.append(time.perf_counter() - began)
        return json.loads(content)["state"]

    def fit(self, request: dict[str, Any]) -> None:
        body = json.dumps(request | {"seed": random.randrange(10**6)}).encode()
        links = json.loads(self.call("POST", "/v1/intervals", body))["links"]
        while (state := self.poll(links["self"])) in ("queued", "running"):
            pass
        self.phase.endings.append(state)
        self.call("GET", links["result"])

    def upload(self, content: bytes) -> None:
        began = time.perf_counter()
        dataset = json.loads(self.call("POST", "/v1/datasets", content))
        self.phase.uploads.append(time.perf_counter() - began)
        self.call("DELETE", f"/v1/datasets/{dataset['id']}")


def large_csv(megabytes: int) -> bytes:
    header, _, rows = drawn_table(10, 20_000).to_csv(index=False).encode().partition(b"\n")
    return b"".join([header, b"\n", rows * -(-megabytes * 10**6 // len(rows))])


def measure(service: Service, seconds: float, megabytes: int) -> tuple[Phase, Phase]:
    """The same fifty pollers on an idle service, and then under load."""
    content, small = large_csv(megabytes), drawn_table(100, 200).to_csv(index=False).encode()
    request = {"data": {"dataset": store(service.client, small)}}
    ended = service.client.post("/v1/intervals", json=request, headers=WAIT).headers["Location"]
    service.wait_for_workers()
    idle = Phase(service.url, seconds / 4).run(*[lambda client: client.poll(ended)] * CLIENTS)
    service.client.post("/v1/simulations", json=LONG_STUDY).raise_for_status()
    busy = Phase(service.url, seconds).run(
        lambda client: client.upload(content), *[lambda client: client.fit(request)] * CLIENTS
    )
    return idle, busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--megabytes", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), usable_cores()) as service:
        idle, busy = measure(service, given.seconds, given.megabytes)
    slowdown = busy.milliseconds(99) / idle.milliseconds(99)
    lines = [
        (name, f"{len(phase.polls):,}", *(f"{phase.milliseconds(q):.1f}" for q in (50, 99)))
        for name, phase in (("Idle", idle), ("Under load", busy))
    ]
    text = (
        f"{table(('Service', 'Polls', 'Median (ms)', '99th percentile (ms)'), lines)}\n\n"
        f"At the 99th percentile polling is {slowdown:.1f} times its idle latency. "
        f"Of {len(busy.statuses):,} requests under load, "
        f"{sum(status >= 500 for status in busy.statuses)} got a 5xx. "
        f"{Counter(busy.endings)['succeeded']:,} of {len(busy.endings):,} fits succeeded, and "
        f"{len(busy.uploads)} uploads took {np.median(busy.uploads):.1f} s each. "
        f"Measured on a {hardware()}, with SQLite, and with the clients on the same cores."
    )
    if given == parser.parse_args([]):
        publish("service.md", "load", text)
    else:
        print(text)
    if slowdown > MOST_SLOWDOWN:
        raise SystemExit("Polling is too slow under load.")


if __name__ == "__main__":
    main()
