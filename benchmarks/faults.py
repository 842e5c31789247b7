"""Fits, scans and a study under kills, freezes and server failures: `python -m benchmarks.faults`.

Some fits and scans are on a genotype file, which is screened.
Some jobs are cancelled or deleted, and some lose their data set, right after they are accepted.
Every job that is not deleted must end once. If it succeeds, as all must that are not cancelled, it
must have the numbers that the library gives undisturbed. Nothing deleted may stay in the database.
"""

import argparse
import io
import random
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
import sqlalchemy as sa

import lassoband
from benchmarks import report
from lassoband.scans.data import response_matrix
from lassoband.tables import dump_table, from_arrays
from lassoband_schemas.limits import limits
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.tables import chunks, datasets, owners, units
from tests import jobs
from tests.genome import responses_for, write_study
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
SCAN_EVERY, GENOME_EVERY = 5, 25  # the jobs on genotypes are fits and scans in turn
# What happens to each job in turn, once it has been accepted. 7 shares no factor with 4 or 5.
FATES = [
    "kept",
    "cancelled",
    "kept",
    "table deleted",
    "kept",
    "deleted",
    "table deleted, cancelled",
]


class Deployment:
    """An API and two workers, and the faults that can befall them."""

    def __init__(self, mode: str, folder: Path, servers: ExitStack) -> None:
        settings: Json = {
            "lease_seconds": LEASE_SECONDS,
            "log_level": "debug",
            "max_dense_genotypes": 1,
        }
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
        self.database = Database(
            Settings(data_dir=folder / "data", database_url=settings.get("database_url"))
        )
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
        if answer.status_code == 503:
            return None
        if method == "DELETE" and answer.status_code in (204, 404):  # 404: an earlier try did it
            return {"deleted": True}
        return answer.raise_for_status().json()

    return wait_until(attempt, 600, pause=0.2)


def upload(api: Service, key: str, data: Json) -> Json:
    """Store the data of a fit or a scan, and return the `data` that names them."""
    files = {"dataset": data.get("archive") or dump_table(from_arrays(data["X"], data.get("y")))}
    if "Y" in data:
        files["response_dataset"] = dump_table(response_matrix(data["Y"]))
    stored = {}
    for field, content in files.items():
        once = {"Idempotency-Key": f"{key}-{field}"}
        stored[field] = insist(api, "POST", "/v1/datasets", content=content, headers=once)["id"]
    return stored


def on_genotypes(count: int) -> list[Json]:
    """Screened fits and scans. X is for the library, and the service gets the zip archive."""
    limits().max_dense_genotypes = 1
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(write_study(Path(folder))[1]).read_bytes()
    X = lassoband.read_table(io.BytesIO(archive))
    kinds = {"y": "PHENOTYPE"}, {"Y": responses_for(X).tolist()}
    return [
        {"data": {"X": X, "archive": archive} | kinds[seed % 2], "seed": seed}
        for seed in range(count)
    ]


def see_through(api: Service, key: str, request: Json, fate: str = "kept") -> Json:
    """Submit a job, and return it with its fate, as it looks when first seen to have ended."""
    once = {"Idempotency-Key": key}
    data, stored = request.get("data", {}), {}
    if fate.startswith("table deleted") or "archive" in data:
        stored = upload(api, key, data)
        named = {"response": data["y"]} if isinstance(data.get("y"), str) else {}
        request = request | {"data": stored | named}
    job = insist(api, "POST", jobs.path_of(request), json=request, headers=once)
    for dataset in stored.values():
        insist(api, "DELETE", f"/v1/datasets/{dataset}")
    if fate.endswith("cancelled"):
        time.sleep(random.uniform(0, 0.5))
        job = insist(api, "POST", job["links"]["cancel"])
    if fate == "deleted":
        time.sleep(random.uniform(0, 0.5))
        insist(api, "DELETE", job["links"]["self"])
    while fate != "deleted" and job["finished_at"] is None:
        job = insist(api, "GET", job["links"]["self"], headers={"Prefer": "wait=30"})
    return job | {"fate": fate}


def disturb(
    deployment: Deployment, study: Json, fits: list[Json], rounds: int
) -> tuple[list[Json], list[Json]]:
    """Strike each time that a batch of small jobs is sent. Return those jobs and the studies'."""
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
                    asked = f"fit-{number}", fits[number], FATES[number % len(FATES)]
                    seen[number] = clients.submit(see_through, api, *asked)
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
    endings = {job["id"]: (job["state"], job["finished_at"]) for job in stored}
    commits = Counter((e["job_id"], e["unit"]) for e in deployment.events("unit succeeded"))
    kept = [pair for pair in zip(ended, expected, strict=True) if pair[0]["fate"] != "deleted"]
    kept_ids = {job["id"] for job, _ in kept}

    def is_changed(job: Json, numbers: Json) -> bool:
        if endings.get(job["id"]) != (job["state"], job["finished_at"]):
            return True
        if job["state"] == "succeeded":
            return jobs.numbers(api.client.get(job["links"]["result"]).content) != numbers
        return not (job["state"] == "cancelled" and job["fate"].endswith("cancelled"))

    with suppress(TimeoutError):
        wait_until(lambda: not count_leftovers(deployment.database, kept_ids), 30, pause=1)
    return {
        "Cancelled": sum(job["state"] == "cancelled" for job, _ in kept),
        "Deleted": len(ended) - len(kept),
        "Lost": len(kept_ids - endings.keys()),
        "Repeated": len(endings.keys() - kept_ids) + sum(n > 1 for n in commits.values()),
        "Changed": sum(is_changed(*pair) for pair in kept),
        "Left behind": count_leftovers(deployment.database, kept_ids),
    }


def count_leftovers(database: Database, kept_ids: set[str]) -> int:
    """The deleted jobs and data sets that still have rows, plus one if the quota's count is off."""
    with database.read() as connection:
        columns = (chunks.c.holder, units.c.job_id, datasets.c.id)
        ids = {found for column in columns for found in connection.scalars(sa.select(column))}
        stored, counted = (
            connection.scalar(sa.select(sa.func.sum(sizes)))
            for sizes in (sa.func.length(chunks.c.data), owners.c.stored_bytes)
        )
    return len(ids - kept_ids) + (stored != counted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--replicates", type=int, default=100, help="of the study")
    parser.add_argument("--rounds", type=int, default=2, help="times that each fault strikes")
    args = parser.parse_args()
    if missing := cluster_lacks():
        raise SystemExit(f"Cluster mode needs {', '.join(missing)}.")
    study = jobs.study_request(args.replicates, n=80, p=(100, 200))
    fits = [
        jobs.fit_request(*METHODS[at % 4], n=20, p=24, seed=at)
        if at % SCAN_EVERY
        else jobs.scan_request(8, n=20, p=24, seed=at)
        for at in range(args.jobs)
    ]
    fits[::GENOME_EVERY] = on_genotypes(len(fits[::GENOME_EVERY]))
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
            sound &= not any(counts[bad] for bad in ("Lost", "Repeated", "Changed", "Left behind"))
    table = report.table(
        ["Mode", "Faults", "Leases that ran out", "Small + studies", *counts], rows
    )
    if args == parser.parse_args([]):
        report.publish("service.md", "faults", table)
    else:
        print(table)
    if not sound:
        raise SystemExit("Some job was lost, repeated, changed or left behind.")


if __name__ == "__main__":
    main()
