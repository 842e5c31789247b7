"""The service as its operator meets it: logs, metrics, faults and stopping."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Service, wait_until
from tests.service.calls import WAIT, finished, inline, is_running, refusal, small_table, upload

on_linux = pytest.mark.skipif(not psutil.LINUX, reason="needs /proc and prlimit")


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A service without workers, so that its jobs stay queued."""
    with Service(tmp_path_factory.mktemp("idle"), 0) as running:
        yield running


def metric(service, name, **labels):
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def pool_of(service):
    children = psutil.Process(service.process.pid).children()
    children = [child for child in children if is_running(child.pid)]
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def test_a_request_is_logged_with_its_ids_and_counted(idle):
    labels = {"route": "/v1/intervals", "status": "202"}
    before = metric(idle, "lassoband_http_requests_total", **labels)
    queued = metric(idle, "lassoband_jobs", state="queued")
    answer = idle.client.post("/v1/intervals", json=inline())
    request_id = answer.headers["X-Request-ID"]
    (entry,) = wait_until(
        lambda: [entry for entry in idle.events("request") if entry["request_id"] == request_id]
    )
    assert (entry["job_id"], entry["status"]) == (answer.json()["id"], 202)
    assert metric(idle, "lassoband_http_requests_total", **labels) == before + 1
    assert metric(idle, "lassoband_jobs", state="queued") == queued + 1


@on_linux
def test_the_api_process_loads_neither_numba_nor_matplotlib(service):
    service.client.get(finished(service.client, inline())["links"]["plot"], params={"top": 1})
    mapped = " ".join(part.path for part in psutil.Process(service.process.pid).memory_maps())
    assert "numpy" in mapped
    assert "llvmlite" not in mapped and "matplotlib" not in mapped


def test_polling_goes_on_while_an_upload_is_stuck_and_its_process_dies(idle):
    link = idle.client.post("/v1/intervals", json=inline()).headers["Location"]
    upload(idle.client, small_table())
    frozen = pool_of(idle)
    for process in frozen:
        process.suspend()
    with ThreadPoolExecutor() as threads:
        stuck = threads.submit(idle.client.post, "/v1/datasets", content="y,a\n1,2\n3,4\n")
        with pytest.raises(TimeoutError):
            stuck.result(0.5)
        assert idle.client.get(link).json()["state"] == "queued"
        for process in frozen:
            process.kill()
        assert "memory" in refusal(stuck.result(), 503)
    assert upload(idle.client, small_table())["n_rows"] == 30


def test_a_wait_ends_when_its_client_leaves(idle):
    with pytest.raises(httpx.ReadTimeout):
        idle.client.post("/v1/intervals", json=inline(), headers=WAIT, timeout=0.3)
    assert wait_until(lambda: metric(idle, "lassoband_http_requests_total", status="499"), 30) == 1


def test_an_upload_is_stopped_when_its_client_leaves(idle):
    upload(idle.client, small_table())
    frozen = pool_of(idle)
    for process in frozen:
        process.suspend()
    with pytest.raises(httpx.ReadTimeout):
        idle.client.post("/v1/datasets", content="y,a\n1,2\n3,4\n", timeout=0.2)
    wait_until(lambda: not all(is_running(process.pid) for process in frozen), 30)
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.resume()
    assert upload(idle.client, small_table())["n_rows"] == 30


def test_repeated_prefer_headers_are_one_list(idle):
    link = idle.client.post("/v1/intervals", json=inline()).headers["Location"]
    given = ['note="a, wait=9"; wait=8', 'Wait = "0.01"; soon', "wait=7"]
    answer = idle.client.get(link, headers=[("Prefer", value) for value in given])
    assert answer.headers["Preference-Applied"] == "wait=0.01"


@on_linux
def test_a_full_disk_is_named_and_harms_nothing(idle):
    kept, large = upload(idle.client, small_table()), small_table(n=8000).to_csv().encode()
    api, unlimited = psutil.Process(idle.process.pid), psutil.RLIM_INFINITY
    for full in ([api], pool_of(idle)):  # the temporary file, then the database
        for process in full:
            process.rlimit(psutil.RLIMIT_FSIZE, (2**21, unlimited))
        for parts in ({"content": large}, {"files": {"file": large}}):
            assert "disk is full" in refusal(idle.client.post("/v1/datasets", **parts), 507)
        for process in full:
            process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    assert idle.client.get("/v1/datasets").json()["datasets"][0] == kept
    assert upload(idle.client, large)["n_rows"] == 8000


def test_a_taken_port_is_one_clear_message(idle, tmp_path):
    command = [sys.executable, "-m", "lassoband_service.cli", "serve", "--port"]
    ran = subprocess.run(
        [*command, idle.url.rpartition(":")[2]],
        env={"LASSOBAND_DATA_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stderr.count("\n"), "--port" in ran.stderr) == (1, 1, True)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_stopping_answers_the_waits_and_keeps_their_jobs(idle, how):
    queued = metric(idle, "lassoband_jobs", state="queued")
    children = psutil.Process(idle.process.pid).children()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(idle.client.post, "/v1/intervals", json=inline(), headers=WAIT)
        wait_until(lambda: metric(idle, "lassoband_jobs", state="queued") > queued)
        assert idle.stop(how) == 0
    assert waiting.result().status_code == 202
    assert "Traceback" not in idle.log and "unexpected" not in idle.log
    wait_until(lambda: not any(is_running(child.pid) for child in children), 10)
    idle.start()
    assert idle.client.get(waiting.result().headers["Location"]).json()["state"] == "queued"


def test_readiness_follows_the_database_and_the_broker(
    start, tmp_path, cluster, redis_server, postgres_server
):
    service = start(Service(tmp_path, 0, **cluster))
    client = service.client
    assert client.get("/readyz").status_code == 200
    waiting = start(ThreadPoolExecutor()).submit(
        client.post, "/v1/intervals", json=inline(), headers=WAIT
    )
    wait_until(lambda: metric(service, "lassoband_jobs"))
    postgres_server.stop()
    try:
        assert waiting.result().status_code == 202
        assert "database" in refusal(client.get("/readyz"), 503)
        for answer in (
            client.get("/v1/jobs"),
            client.post("/v1/intervals", json=inline()),
            client.post("/v1/datasets", content="y,a\n1,2\n3,4\n"),
        ):
            assert "database" in refusal(answer, 503) and answer.headers["Retry-After"]
        assert client.get("/healthz").status_code == 200
        assert any("refused" in entry.get("cause", "") for entry in service.events("request"))
        assert metric(service, "lassoband_database_up") == 0
    finally:
        postgres_server.start()
    assert metric(service, "lassoband_database_up") == 1
    redis_server.kill()
    assert "broker" in refusal(client.get("/readyz"), 503)
    assert client.post("/v1/intervals", json=inline()).status_code == 202
