"""Calls that the HTTP tests share."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import psutil

from tests.jobs import path_of

WAIT = {"Prefer": "wait=280"}
LONG_STUDY = {
    "design": {"n": 60, "p": 80},
    "beta": [2, 1],
    "methods": ["oracle"],
    "replicates": 900_000,
}


def small_table(seed=0, n=30, p=40):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, p)), columns=[f"g{j}" for j in range(p)])
    frame.insert(0, "y", 3 * frame.g0 - 2 * frame.g1 + rng.standard_normal(n))
    return frame.round(4)


def inline(frame=None, **fields):
    frame = small_table() if frame is None else frame
    X = frame.drop(columns="y")
    data = {"X": X.to_numpy().tolist(), "y": frame.y.tolist(), "names": list(X)}
    return {"data": data, "methods": ["desparsified"], **fields}


def upload(client, table, headers=None, **options):
    content = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
    answer = client.post("/v1/datasets", content=content, params=options, headers=headers)
    assert answer.status_code == 201, answer.text
    return answer.json()


def finished(client, request):
    """The job of this request, which must succeed."""
    path = path_of(request) if "data" in request else "/v1/simulations"
    answer = client.post(path, json=request, headers=WAIT)
    assert answer.status_code == 200, answer.text
    assert answer.json()["state"] == "succeeded", answer.text
    return answer.json()


def refusal(answer, status):
    """The detail of an answer that must be problem+json with this status."""
    assert answer.status_code == status, answer.text
    assert answer.headers["Content-Type"] == "application/problem+json"
    problem = answer.json()
    assert problem.keys() == {"type", "title", "status", "detail"}
    assert problem["status"] == status
    assert problem["type"].startswith("urn:lassoband:")
    return problem["detail"]


def finished_with_peak(service, request):
    """The job, and the most memory that all the service's processes held at once while it ran.

    This is their proportional set size, in which a shared page counts once. Linux only.
    """
    api, peak = psutil.Process(service.process.pid), 0
    with ThreadPoolExecutor() as threads:
        job = threads.submit(finished, service.client, request)
        while wait([job], 0.1).not_done:
            peak = max(peak, sum(one.memory_full_info().pss for one in [api, *api.children()]))
    return job.result(), peak


def process_id(manager, owner, seconds):
    """A task for the pool, which must be able to import it."""
    subprocess.run(["sleep", str(seconds)], check=True)
    return os.getpid()


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
