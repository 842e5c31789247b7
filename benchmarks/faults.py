"""Jobs and a study under kills, freezes and server failures: `python -m benchmarks.faults`.

Every accepted job must end once, with the numbers that the library gives undisturbed.
"""

import argparse
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks import report
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.tables import units
from tests import jobs
from tests.servers import Node, Postgres, Redis, Service, Worker, cluster_lacks, wait_until

Json = dict[str, Any]

LEASE_SECONDS = 3
OUTAGE_SECONDS = 2
METHODS = [
    ["model_averaged"],
    ["desparsified"],
    [{"name": "adaptive_residual", "resamples": 100}, "desparsified"],
    [{"name": "bayesian_lasso", "draws": 200}],
]


class Deployment:
    """An API and two workers, and the faults that can befall them."""

    def __init__(self, mode: str, folder: Path, servers: ExitStack) -> None:
        settings: Json = {"lease_seconds": LEASE_SECONDS, "log_level": "debug"}
        self.faults: list[Callable[[], None]] = [self.kill_worker, self.freeze, self.kill_api]
        if mode == "cluster":
            self.redis = servers.enter_context(Redis(folder))
            self.postgres = servers.enter_context(Postgres())
            settings |= {"broker_url": self.redis.url, "database_url": self.postgres.new_database()}
            self.faults += [self.wipe_redis, self.crash_postgres, self.kill_worker_node]
            self.hosts: list[Node] = [
                servers.enter_context(Worker(folder, **settings)) for _ in range(2)
            ]
            self.api = servers.enter_context(Service(folder, 0, **settings))
        else:
            self.api = servers.enter_context(Service(folder, 2, **settings))
            self.hosts = [self.api]
        self.database = Database(Settings(data_dir=folder / "data", **settings))
        servers.callback(self.database.engine.dispose)
        for host in self.hosts:
            host.wait_for_workers()

    def events(self, message: str) -> list[Json]:
        return [entry for node in {self.api, *self.hosts} for entry in node.events(message)]

    def holders(self) -> set[int]:
        """The process ids of the workers that hold a unit."""
        with self.database.read() as connection:
            running = units.select().filter_by(state="running")
            names = {unit.worker for unit in connection.execute(running)}
        return {e["worker_pid"] for e in self.events("worker started") if e["name"] in names}

    def catch_at_work(self, hosts: list[Node]) -> psutil.Process:
        """Freeze a worker at a moment when it holds a unit."""

        def attempt() -> psutil.Process | None:
            holders = self.holders()
            for worker in (w for host in hosts for w in host.workers() if w.pid in holders):
                worker.suspend()
                if worker.pid in self.holders():
                    return worker
                worker.resume()
            return None

        return wait_until(attempt, pause=0.2)

    def kill_worker(self) -> None:
        self.catch_at_work(self.hosts).kill()

    def freeze(self) -> None:
        worker = self.catch_at_work(self.hosts)
        wait_until(lambda: worker.pid not in self.holders(), pause=0.5)
        with suppress(psutil.NoSuchProcess):  # one that froze with SQLite locked is replaced
            worker.resume()

    def kill_api(self) -> None:
        _interrupt(self.api)

    def kill_worker_node(self) -> None:
        self.catch_at_work(self.hosts[:1])
        _interrupt(self.hosts[0])

    def wipe_redis(self) -> None:
        _interrupt(self.redis)

    def crash_postgres(self) -> None:
        _interrupt(self.postgres)


def _interrupt(server: Any) -> None:
    server.kill()
    time.sleep(OUTAGE_SECONDS)
    server.start()


def insist(api: Service, method: str, path: str, **options: Any) -> Json:
    """Repeat a call until the service is there to answer it, as a client would."""

    def attempt() -> Json | None:
        try:
            answer = api.client.request(method, path, **options)
        except httpx.TransportError:
            return None
        return None if answer.status_code == 503 else answer.raise_for_status().json()

    return wait_until(attempt, 600, pause=0.2)


def see_through(api: Service, key: str, request: Json) -> Json:
    """Submit a job, and return it as it looks when first seen to have ended."""
    job = insist(api, "POST", jobs.path_of(request), json=request, headers={"Idempotency-Key": key})
    while job["finished_at"] is None:
        job = insist(api, "GET", f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=30"})
    return job


def disturb(
    deployment: Deployment, study: Json, fits: list[Json], rounds: int
) -> tuple[list[Json], list[Json]]:
    """Strike each time that a batch of fits is sent. Return the fits' jobs and the studies'."""
    faults, api, calm = deployment.faults * rounds, deployment.api, threading.Event()

    def keep_studying() -> list[Json]:
        studies: list[Json] = []
        while not calm.is_set():
            studies.append(see_through(api, f"study-{len(studies)}", study))
        return studies

    with ThreadPoolExecutor(40) as clients:
        studying, seen = clients.submit(keep_studying), {}
        try:
            for at, fault in enumerate(faults):
                for number in range(at, len(fits), len(faults)):
                    seen[number] = clients.submit(see_through, api, f"fit-{number}", fits[number])
                print(f"  {fault.__name__}", flush=True)
                fault()
        finally:
            calm.set()
        return [seen[number].result() for number in sorted(seen)], studying.result()


def audit(deployment: Deployment, ended: list[Json], expected: list[Json]) -> dict[str, int]:
    api, stored, query = deployment.api, [], {"limit": 100}
    while query.get("cursor", "") is not None:
        page = insist(api, "GET", "/v1/jobs", params=query)
        stored, query = stored + page["jobs"], query | {"cursor": page["next_cursor"]}
    finished_at = {job["id"]: job["finished_at"] for job in stored}
    commits = Counter((e["job_id"], e["unit"]) for e in deployment.events("unit succeeded"))
    repeated = {job_id for (job_id, _), count in commits.items() if count > 1}
    once = [
        j for j in ended if finished_at[j["id"]] == j["finished_at"] and j["id"] not in repeated
    ]
    results = (api.client.get(f"/v1/jobs/{job['id']}/result").content for job in ended)
    return {
        "Jobs stored": len(stored),
        "Ended once": len(once),
        "Same numbers": sum(jobs.numbers(a) == b for a, b in zip(results, expected, strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--replicates", type=int, default=200, help="of the study")
    parser.add_argument("--rounds", type=int, default=2, help="times that each fault strikes")
    args = parser.parse_args()
    if missing := cluster_lacks():
        raise SystemExit(f"Cluster mode needs {', '.join(missing)}.")
    study = jobs.study_request(args.replicates, n=80, p=(100, 200))
    fits = [jobs.fit_request(*METHODS[at % 4], n=40, p=50, seed=at) for at in range(args.jobs)]
    of_study, *of_fits = (jobs.undisturbed(request) for request in (study, *fits))
    rows, sound = [], True
    for mode in ("one machine", "cluster"):
        print(mode, flush=True)
        with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
            deployment = Deployment(mode, Path(folder), servers)
            fitted, studied = disturb(deployment, study, fits, args.rounds)
            counts = audit(deployment, fitted + studied, of_fits + [of_study] * len(studied))
            expired = sum(entry["units"] for entry in deployment.events("leases ran out"))
            struck, sent = len(deployment.faults) * args.rounds, f"{len(fitted)} + {len(studied)}"
            rows.append([mode, struck, expired, sent, *counts.values()])
            sound &= set(counts.values()) == {len(fitted) + len(studied)}
    table = report.table(["Mode", "Faults", "Leases that ran out", "Fits + studies", *counts], rows)
    report.publish("operations.md", "faults", table)
    if not sound:
        raise SystemExit("Some job was lost, repeated or changed.")


if __name__ == "__main__":
    main()
