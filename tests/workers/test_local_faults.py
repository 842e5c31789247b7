"""A real service on one machine, with its processes killed and its disk filled."""

import os
import signal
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
from tests.service.calls import is_running, small_table, upload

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
    """The kernel ends a process that is out of memory with SIGKILL, and earlyoom with SIGTERM."""
    poisonous, other = post(local, endless_request()), post(local, FIT)
    for lost, how in enumerate([signal.SIGTERM, signal.SIGKILL, signal.SIGTERM]):
        holding = f"job_id = '{poisonous}' AND state = 'running' AND workers_lost = {lost}"
        wait_until(lambda own=holding: query(local, f"SELECT id FROM units WHERE {own}"))
        local.workers()[0].send_signal(how)
    assert look(local, poisonous, wait=120)["error"]["type"] == "urn:lassoband:worker-lost"
    assert outcome(local, other) == undisturbed(FIT)


def test_a_graceful_stop_ends_the_workers_and_spends_no_attempt(local):
    job = post(local, endless_request())
    wait_for_start(local, job)
    workers = local.workers()
    os.killpg(local.process.pid, signal.SIGTERM)  # every process at once, as systemd does
    assert local.process.wait(60) == 0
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


def test_a_short_fit_runs_while_long_work_holds_the_worker(local):
    study = post(local, study_request(n=150, p=[200], methods=[ENDLESS]))
    wait_for_start(local, study)
    long_fit = post(local, endless_request())
    assert outcome(local, post(local, FIT)) == undisturbed(FIT)
    assert query(local, f"SELECT units_done FROM jobs WHERE id = '{study}'") == [(0,)]
    assert look(local, long_fit)["state"] == "queued"
    for job in (long_fit, study):
        local.client.delete(f"/v1/jobs/{job}")


def test_a_backup_taken_under_writes_is_private_and_restores(local, start, tmp_path):
    ended = post(local, FIT)
    numbers, running = outcome(local, ended), post(local, endless_request())
    wait_for_start(local, running)
    (folder := tmp_path / "data").mkdir()
    file = folder / "lassoband.db"
    first, again = local.run("backup", file), local.run("backup", file)
    local.client.delete(f"/v1/jobs/{running}")
    assert (first.returncode, again.returncode, "new file" in again.stderr) == (0, 1, True)
    assert [(own, own.stat().st_mode & 0o777) for own in folder.iterdir()] == [(file, 0o600)]
    restored = start(Service(tmp_path, workers=0))
    assert outcome(restored, ended) == numbers
    assert look(restored, running)["finished_at"] is None


def test_a_fit_that_is_cancelled_lets_go_of_its_deleted_table(local):
    table = small_table(n=150, p=200)
    dataset = upload(local.client, table)["id"]
    job = post(local, {"data": {"dataset": dataset}, "methods": ["desparsified", ENDLESS]})
    wait_for_progress(local, job, beyond=0.5)
    local.client.delete(f"/v1/datasets/{dataset}")
    stored = f"SELECT name FROM chunks WHERE holder = '{dataset}'"
    assert query(local, stored)
    local.client.post(f"/v1/jobs/{job}/cancel")
    wait_until(lambda: not query(local, stored))
    (own,) = local.client.get(f"/v1/jobs/{job}/result?partial=true").json()["results"]
    assert len(own["coefficients"]) == 200


def test_workers_end_with_a_killed_parent(local):
    job = post(local, endless_request())
    wait_for_start(local, job)
    workers = local.workers()
    local.process.kill()
    wait_until(lambda: not any(is_running(worker.pid) for worker in workers))
    assert query(local, f"SELECT state FROM units WHERE job_id = '{job}'") == [("queued",)]


def test_the_standby_stands_in_while_a_worker_is_replaced(tmp_path, start):
    service = start(Service(tmp_path, api_keys="ann:ann,bob:bob"))
    service.client.headers["Authorization"] = "Bearer bob"
    first = service.workers()[0]
    first.kill()
    wait_until(lambda: len(service.events("worker started")) == 3, pause=0.01)
    (successor := service.workers()[0]).suspend()  # as on cores that are too busy to start it
    outcome(service, post(service, fit_request()))
    assert successor.is_running() and successor.pid != first.pid
