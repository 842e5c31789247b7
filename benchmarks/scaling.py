"""Two workers against one, and how soon a busy worker turns: `python -m benchmarks.scaling`."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from benchmarks import report
from tests import jobs
from tests.servers import Postgres, Redis, Service, Worker, cluster_lacks, wait_until

LEAST_SPEED_UP = 1.8
LONGEST_CANCEL_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 5.0
METHODS = ("model_averaged", "desparsified")
TRIES = 3


def modes() -> list[str]:
    return ["one machine"] if cluster_lacks() else ["one machine", "cluster"]


@contextmanager
def deploy(mode: str, workers: int, **settings: Any) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        start = servers.enter_context
        if mode == "cluster":
            database = start(Postgres()).new_database()
            settings |= {"broker_url": start(Redis(folder)).url, "database_url": database}
            api = start(Service(folder, 0, **settings))
            start(Worker(folder, workers, **settings)).wait_for_workers()
        else:
            api = start(Service(folder, workers, **settings))
            api.wait_for_workers()
        yield api


def study(replicates: int) -> dict[str, Any]:
    return jobs.study_request(replicates, n=100, p=(200, 500), methods=METHODS)


def time_study(api: Service, replicates: int) -> tuple[float, dict[str, Any]]:
    began = time.perf_counter()
    numbers = jobs.outcome(api, jobs.post(api, study(replicates)))
    return time.perf_counter() - began, numbers


def wait_behind(api: Service, request: dict[str, Any]) -> float:
    """How long a short fit is queued while `request` runs on the only worker."""
    busy = jobs.post(api, request)
    jobs.wait_for_progress(api, busy)
    fit = jobs.post(api, jobs.fit_request())
    queued = jobs.look(api, fit, wait=240)["result"]["timing"]["queued_seconds"]
    api.client.delete(f"/v1/jobs/{busy}")
    return queued


def wait_after_cancel(api: Service) -> float:
    """How long the only worker takes to turn from a cancelled fit to the next long one."""
    busy, waiting = (jobs.post(api, jobs.endless_request()) for _ in range(2))
    jobs.wait_for_progress(api, busy)
    began = time.perf_counter()
    api.client.post(f"/v1/jobs/{busy}/cancel")
    wait_until(lambda: jobs.look(api, waiting)["state"] == "running")
    seconds = time.perf_counter() - began
    api.client.delete(f"/v1/jobs/{waiting}")
    return seconds


def measure_speed_up(mode: str, replicates: int) -> tuple[list[str], bool]:
    with deploy(mode, 1) as api:
        alone, numbers = time_study(api, replicates)
    with deploy(mode, 2) as api:
        together, same_numbers = time_study(api, replicates)
    if numbers != same_numbers:
        raise SystemExit("One worker and two gave different numbers.")
    row = [mode, f"{alone:.1f} s", f"{together:.1f} s", f"{alone / together:.2f}×"]
    return row, alone / together >= LEAST_SPEED_UP


def measure_waits(mode: str) -> tuple[list[str], bool]:
    with deploy(mode, 1) as api:
        # The long fit comes first, so that its first try includes the start of a spare.
        behind = [
            max(wait_behind(api, request) for _ in range(TRIES))
            for request in (jobs.endless_request(), study(10_000))
        ]
        freed = max(wait_after_cancel(api) for _ in range(TRIES))
    row = [mode, *(f"{seconds:.1f} s" for seconds in (*behind, freed))]
    return row, max(behind) <= LONGEST_WAIT_SECONDS and freed <= LONGEST_CANCEL_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=400)
    parser.add_argument("--only-waits", action="store_true")
    args = parser.parse_args()
    rows, met = zip(*map(measure_waits, modes()), strict=True)
    table = report.table(["Mode", "Behind a long fit", "Behind a study", "After a cancel"], rows)
    report.publish("service.md", "waits", f"{table}\n\n{report.hardware()}.")
    if not args.only_waits:
        rows, fast = zip(
            *(measure_speed_up(mode, args.replicates) for mode in modes()), strict=True
        )
        table = report.table(["Mode", "One worker", "Two workers", "Speed-up"], rows)
        text = f"{table}\n\n{args.replicates} replicates; {report.hardware()}."
        report.publish("service.md", "scaling", text)
        met += fast
    if not all(met):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
