"""A real service on one machine, with its processes killed and its disk filled."""

import sqlite3
from contextlib import closing

import psutil
import pytest

import lassoband
from tests.jobs import (
    ENDLESS,
    endless_request,
    fit_request,
    look,
    outcome,
    post,
    study_request,
    undisturbed,
    wait_for_progress,
)
from tests.servers import Service, wait_until

FIT = fit_request()
# Long enough to be caught at work.
SLOW_FIT = fit_request({"name": "bayesian_lasso", "selection": False, "draws": 4000}, n=60, p=80)
STUDY = study_request(64)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """With one worker, so that a test knows which process has its job."""
    with Service(tmp_path_factory.mktemp("local"), workers=1, lease_seconds=2) as running:
        yield running


def wait_for_start(service, job):
    wait_until(lambda: look(service, job)["state"] == "running", pause=0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def query(service, sql):
    with closing(sqlite3.connect(service.folder / "data" / "lassoband.db")) as connection:
        return connection.execute(sql).fetchall()


def test_a_job_survives_the_kill_of_its_worker(local):
    job = post(local, SLOW_FIT)
    wait_for_start(local, job)
    local.workers()[0].kill()
    assert outcome(local, job) == undisturbed(SLOW_FIT)
    assert query(local, f"SELECT workers_lost FROM units WHERE job_id = '{job}'") == [(1,)]


def test_a_study_survives_the_kill_of_the_service_and_keeps_its_finished_units(local):
    study = post(local, STUDY)
    wait_for_progress(local, study, beyond=0.2)
    fit = post(local, FIT)
    local.kill()
    ((state, done, count),) = query(
        local, f"SELECT state, units_done, unit_count FROM jobs WHERE id = '{study}'"
    )
    local.start()
    assert state == "running"
    assert look(local, study)["progress"]["fraction"] >= done / count > 0
    assert [outcome(local, study), outcome(local, fit)] == [undisturbed(STUDY), undisturbed(FIT)]


def test_a_fit_does_not_wait_for_a_study(local):
    study = post(local, study_request(100_000))
    wait_for_start(local, study)
    assert outcome(local, post(local, FIT)) == undisturbed(FIT)
    assert local.client.post(f"/v1/jobs/{study}/cancel").json()["state"] == "cancelled"


def test_cancelling_frees_the_worker(local):
    endless = post(local, endless_request())
    wait_for_progress(local, endless)
    queued = post(local, FIT)
    local.client.post(f"/v1/jobs/{endless}/cancel")
    assert outcome(local, queued) == undisturbed(FIT)
    assert [entry["job_id"] for entry in local.events("unit dropped")].count(endless) == 1


def test_a_unit_that_kills_every_worker_fails_only_its_own_job(local):
    poisonous, other = post(local, endless_request()), post(local, FIT)
    for lost in range(3):
        holding = f"job_id = '{poisonous}' AND state = 'running' AND workers_lost = {lost}"
        wait_until(lambda own=holding: query(local, f"SELECT id FROM units WHERE {own}"))
        local.workers()[0].kill()
    assert look(local, poisonous, wait=120)["error"]["type"] == "urn:lassoband:worker-lost"
    assert outcome(local, other) == undisturbed(FIT)


def test_a_graceful_stop_ends_the_workers_and_spends_no_attempt(local):
    job = post(local, endless_request())
    wait_for_start(local, job)
    workers = local.workers()
    assert local.stop() == 0
    assert not any(worker.is_running() for worker in workers)
    unit = query(local, f"SELECT state, workers_lost FROM units WHERE job_id = '{job}'")
    local.start().client.delete(f"/v1/jobs/{job}")
    assert unit == [("queued", 0)]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's limit on file sizes")
def test_a_full_disk_gives_a_clear_error_and_harms_nothing(local):
    table = lassoband.example_table().to_csv(index=False)
    dataset = local.client.post("/v1/datasets", content=table).json()
    earlier = post(local, FIT)
    before = outcome(local, earlier)
    many_draws = fit_request({"name": "bayesian_lasso", "draws": 40_000})

    query(local, "PRAGMA wal_checkpoint(TRUNCATE)")
    processes = [*psutil.Process(local.process.pid).children(), psutil.Process(local.process.pid)]
    usual = processes[0].rlimit(psutil.RLIMIT_FSIZE)
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (2**21, usual[1]))
    refused = local.client.post("/v1/intervals", json=fit_request(n=300, p=1000))
    unstored = look(local, post(local, many_draws), wait=120)
    assert (refused.status_code, unstored["error"]["status"]) == (507, 507)
    assert "disk is full" in refused.json()["detail"]
    assert outcome(local, earlier) == before
    assert local.client.get(f"/v1/datasets/{dataset['id']}").json() == dataset

    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert outcome(local, post(local, FIT)) == before
    assert query(local, "PRAGMA integrity_check") == [("ok",)]


def test_a_spare_worker_runs_a_fit_that_waits_behind_one_long_replicate(local):
    study = post(local, study_request(n=150, p=[200], methods=[ENDLESS]))
    wait_for_start(local, study)
    assert outcome(local, post(local, FIT)) == undisturbed(FIT)
    assert [entry["role"] for entry in local.events("worker started")].count("spare") == 1
    assert query(local, f"SELECT units_done FROM jobs WHERE id = '{study}'") == [(0,)]
    local.client.delete(f"/v1/jobs/{study}")


def test_workers_end_with_a_killed_parent(local):
    job = post(local, endless_request())
    wait_for_start(local, job)
    workers = local.workers()
    local.process.kill()
    wait_until(lambda: all(map(has_ended, workers)))
    assert query(local, f"SELECT state FROM units WHERE job_id = '{job}'") == [("queued",)]
