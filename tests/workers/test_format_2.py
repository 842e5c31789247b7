"""What release 0.2.0 stored opens whole. The file is never made again: it stands for users' own."""

import json

import numpy as np
import pytest

from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.scans import ScanResult
from lassoband_schemas.simulations import SimulationResult
from lassoband_workers.store import quota
from lassoband_workers.store.migrations import migrate
from tests.jobs import numbers
from tests.workers.stored import holds, restore

RESULTS = {"intervals": IntervalsResult, "scan": ScanResult, "simulation": SimulationResult}
# Oldest first. Each job's seed is its place in this list, and its key is "key" and that number.
JOBS = [
    ("intervals", "succeeded"),  # logistic, with traits, a treatment and two methods
    ("intervals", "succeeded"),  # with inline data and weights
    ("intervals", "succeeded"),  # with draws
    ("scan", "succeeded"),
    ("simulation", "succeeded"),
    ("intervals", "cancelled"),  # each of these four after one unit. This one's table was deleted
    ("intervals", "cancelled"),
    ("scan", "cancelled"),
    ("simulation", "cancelled"),
    ("scan", "queued"),  # these three were running, with a unit done, and one was held by a worker
    ("simulation", "queued"),
    ("intervals", "queued"),  # Cox
    ("scan", "queued"),  # with inline data
]


@pytest.fixture
def settings(settings):
    return restore(settings, "2")


@pytest.fixture
def jobs(manager):
    return manager.jobs("ann").jobs[::-1]


def test_the_data_sets_have_their_cells(manager):
    ids = {dataset.name: dataset.id for dataset in manager.datasets("ann").datasets}
    assert list(ids) == ["genes", "survival", "status", "markers"]
    markers, row = manager.table("ann", ids["markers"]).to_frame(), np.arange(40)
    assert markers.index.tolist() == [f"s{at}" for at in row]
    assert markers.m1.tolist() == ((row + row**2 // 5) % 3).tolist()
    assert markers.dose.tolist() == (row / 4).tolist()
    assert manager.dataset("ann", ids["status"]).categorical == {"status": ["case", "control"]}


def test_the_jobs_keep_their_states_requests_and_keys(manager, jobs, submit):
    assert [(job.kind, job.state) for job in jobs] == JOBS
    for place, job in enumerate(jobs):
        request = json.loads(manager.request("ann", job.id))
        assert request["seed"] == place
        assert submit(request, key=f"key {place}") == job.id


def test_whole_and_partial_results_lose_nothing(manager, jobs):
    results = []
    for job in jobs[:9]:
        kind, stored = manager.result("ann", job.id, partial=job.state == "cancelled")
        results.append(RESULTS[kind].model_validate_json(stored))
        assert holds(results[-1].model_dump(mode="json"), json.loads(stored))
    assert [result.version for result in results] == ["0.2.0"] * 6 + ["0.2.0 or earlier"] * 3
    assert [len(result.results[0].coefficients) for result in results[5:7]] == [6, 6]
    assert 0 < results[8].cells[0].results[0].replicates < 8
    assert len(manager.draws("ann", jobs[2].id)) == 100
    for at in (3, 7):
        pairs = manager.pairs("ann", jobs[at].id, partial=at == 7)
        assert len(pairs.find(None, None, None)) == 6 * len(results[at].responses) > 0
        assert pairs.take(pairs.find("g0", None, None))["name"][0].as_py() == "m0"


def test_the_unfinished_jobs_start_over_once_and_mix_no_releases(manager, jobs, submit, work):
    assert [job.progress.fraction for job in jobs[9:]] == [0] * 4
    work(3)
    before = [manager.job("ann", job.id).progress.fraction for job in jobs[9:]]
    migrate(manager.database)  # as another node of this release does when it starts
    assert [manager.job("ann", job.id).progress.fraction for job in jobs[9:]] == before != [0] * 4
    anew = [submit(json.loads(manager.request("ann", job.id))) for job in jobs[9:]]
    work()
    for job, twin in zip(jobs[9:], anew, strict=True):
        assert numbers(manager.result("ann", job.id)[1]) == numbers(manager.result("ann", twin)[1])

    for job in manager.jobs("ann").jobs:
        manager.delete("ann", job.id)
    for dataset in manager.datasets("ann").datasets:
        manager.delete_dataset("ann", dataset.id)
    with manager.database.read() as connection:
        assert quota.stored_bytes(connection, "ann") == 0
