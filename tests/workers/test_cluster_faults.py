"""Two API replicas and a worker, on real Redis and PostgreSQL servers that fail."""

from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest

import lassoband
from lassoband_schemas.limits import limits
from tests.genome import responses_for, write_study
from tests.jobs import (
    endless_request,
    fit_request,
    look,
    numbers,
    outcome,
    post,
    scan_request,
    study_request,
    undisturbed,
    wait_for_progress,
)
from tests.servers import Redis, Service, Worker, wait_until

FIT = fit_request()
STUDY = study_request(32)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, postgres_server):
    """They start at once on an empty database, each in a folder of its own."""
    folder = tmp_path_factory.mktemp
    with ExitStack() as servers:
        redis = servers.enter_context(Redis(folder("redis")))
        url = postgres_server.new_database()
        settings = {"broker_url": redis.url, "database_url": url, "lease_seconds": 2}
        settings["max_dense_genotypes"] = 1
        api, replica = (Service(folder("api"), 0, **settings) for _ in range(2))
        worker = Worker(folder("worker"), **settings)
        for node in (api, replica, worker):
            servers.push(node.start(wait=False))
        for node in (api, replica, worker):
            node.wait()
        yield SimpleNamespace(redis=redis, api=api, replica=replica, worker=worker)


def readiness(service):
    return service.client.get("/readyz")


def test_replicas_and_workers_share_only_the_two_servers(nodes):
    frame = lassoband.example_table().iloc[:, :30]
    dataset = nodes.api.client.post("/v1/datasets", content=frame.to_csv(index=False)).json()
    methods = ["model_averaged", "desparsified"]
    job = post(nodes.replica, {"data": {"dataset": dataset["id"]}, "methods": methods})
    found = outcome(nodes.api, job)["results"]
    assert (
        found == numbers(lassoband.compare(frame, "y", methods).result.model_dump_json())["results"]
    )
    assert not any((node.folder / "data").exists() for node in (nodes.api, nodes.worker))


def test_a_scan_is_the_library_s_and_another_replica_pages_it(nodes):
    request = scan_request(40) | {"method": "desparsified"}
    job, expected = post(nodes.api, request), undisturbed(request)
    assert outcome(nodes.replica, job) == expected
    assert expected["method"] == "desparsified"
    assert nodes.replica.client.get(f"/v1/jobs/{job}/pairs").json() == expected["table"]


def test_a_scan_of_genotypes_is_screened_in_several_units(nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(limits(), "max_dense_genotypes", 1)
    genotypes = lassoband.read_table(write_study(tmp_path)[0])
    Y, before = responses_for(genotypes, 2), len(nodes.worker.events("unit succeeded"))
    found = lassoband.Client(nodes.api.url).scan(genotypes, Y)
    assert "are screened" in found.responses["notes"]["y1"][-1]
    assert found.signals["chromosome"].tolist() == ["1", "3"]
    pd.testing.assert_frame_equal(found.table, lassoband.scan(genotypes, Y).table)
    wait_until(lambda: nodes.worker.events("unit succeeded")[before:])
    assert nodes.worker.events("unit succeeded")[-1]["unit"] == 2  # it joins the two blocks


def test_a_short_fit_waits_neither_for_a_long_one_nor_for_a_study(nodes):
    endless = post(nodes.api, endless_request())
    study = post(nodes.api, study_request(100_000))
    wait_until(lambda: look(nodes.api, endless)["state"] == "running")
    assert outcome(nodes.api, post(nodes.api, FIT)) == undisturbed(FIT)
    for job in (endless, study):
        assert nodes.replica.client.post(f"/v1/jobs/{job}/cancel").json()["state"] == "cancelled"


def test_cancelling_frees_the_worker(nodes):
    endless = post(nodes.api, endless_request())
    wait_for_progress(nodes.api, endless)
    queued = post(nodes.api, FIT)
    nodes.replica.client.post(f"/v1/jobs/{endless}/cancel")
    assert outcome(nodes.api, queued) == undisturbed(FIT)


def test_jobs_are_accepted_without_redis_and_survive_its_wipe(nodes):
    study = post(nodes.api, STUDY)
    wait_for_progress(nodes.api, study)
    nodes.redis.kill()
    assert "broker" in readiness(nodes.api).json()["detail"]
    fit = post(nodes.api, FIT)
    nodes.redis.start()
    assert outcome(nodes.api, study) == undisturbed(STUDY)
    assert outcome(nodes.api, fit) == undisturbed(FIT)
    assert readiness(nodes.api).status_code == 200


def test_a_study_survives_a_crash_of_postgresql(nodes, postgres_server):
    study = post(nodes.api, STUDY)
    wait_for_progress(nodes.api, study)
    postgres_server.kill()
    unready, refused = readiness(nodes.api), nodes.api.client.post("/v1/intervals", json=FIT)
    postgres_server.start()
    assert (unready.status_code, refused.status_code) == (503, 503)
    assert "database" in unready.json()["detail"]
    assert outcome(nodes.api, study) == undisturbed(STUDY)


def test_a_frozen_worker_loses_its_unit_and_then_works_on(nodes):
    process = nodes.worker.workers()[0]
    study = post(nodes.api, STUDY)

    def freeze_on_a_unit():
        process.resume()
        wait_until(lambda: 'units{state="running"} 1' in nodes.api.client.get("/metrics").text)
        process.suspend()
        return 'units{state="running"} 1' in nodes.api.client.get("/metrics").text

    wait_until(freeze_on_a_unit)
    wait_until(
        lambda: any(n.events("leases ran out") for n in (nodes.api, nodes.replica, nodes.worker))
    )
    process.resume()
    assert outcome(nodes.api, study) == undisturbed(STUDY)


def test_a_study_survives_the_kill_of_the_worker_and_of_the_api(nodes):
    study = post(nodes.api, STUDY)
    wait_for_progress(nodes.api, study)
    nodes.worker.kill()
    nodes.api.kill()
    nodes.worker.start()
    assert outcome(nodes.replica, study) == undisturbed(STUDY)
    assert nodes.worker.stop() == 0
