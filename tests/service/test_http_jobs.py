"""Submitting, waiting, listing, cancelling, and the refusal of bad requests."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import wait_until
from tests.service.calls import LONG_STUDY, WAIT, finished, inline, refusal, small_table, upload


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture
def long_job(client):
    job = client.post("/v1/simulations", json=LONG_STUDY).json()
    yield job
    client.delete(job["links"]["self"])


def test_a_job_is_accepted_then_waited_for(client):
    answer = client.post("/v1/intervals", json=inline())
    assert answer.status_code == 202
    job = client.get(answer.headers["Location"], headers=WAIT).json()
    assert (job["id"], job["state"]) == (answer.json()["id"], "succeeded")
    assert job["progress"]["fraction"] == 1
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert client.get(job["links"]["result"]).json() == job["result"]
    assert client.get(job["links"]["self"]).json() == job | {"result": None}
    assert client.get(job["links"]["request"]).json()["data"] == inline()["data"]


def test_a_wait_that_runs_out_gives_202(client):
    prefer = {"Prefer": "respond-async, wait=0.2"}
    answer = client.post("/v1/simulations", json=LONG_STUDY, headers=prefer)
    client.delete(answer.headers["Location"])
    assert (answer.status_code, answer.headers["Preference-Applied"]) == (202, "wait=0.2")
    assert answer.elapsed.total_seconds() >= 0.2
    assert answer.json()["result"] is None


def test_cancelling_ends_a_wait_and_keeps_what_had_finished(client, long_job):
    links = long_job["links"]
    assert "Prefer" in refusal(client.get(links["result"]), 409)
    assert refusal(client.get(links["plot"]), 409)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.get, links["self"], headers=WAIT)
        wait_until(lambda: client.get(links["result"], params={"partial": True}).is_success, 280)
        assert client.post(links["cancel"]).json()["state"] == "cancelled"
        assert waiting.result(10).json()["state"] == "cancelled"
    assert "cancelled" in refusal(client.get(links["result"]), 409)
    partial = client.get(links["result"], params={"partial": True}).json()
    assert not partial["complete"]
    assert 0 < partial["cells"][0]["results"][0]["replicates"] < LONG_STUDY["replicates"]


def test_cancelling_long_chains_frees_their_workers_within_two_seconds(service, client):
    service.wait_for_workers()
    chains = [{"name": "bayesian_lasso", "draws": 900_000, "tau": tau} for tau in (1, 2)]
    request = inline(small_table(n=100, p=400), methods=chains)
    links = client.post("/v1/intervals", json=request).json()["links"]

    def both_run():
        methods = client.get(links["self"]).json()["progress"]["methods"]
        return [method["state"] for method in methods] == ["running"] * 2

    wait_until(both_run)
    time.sleep(0.5)
    client.post(links["cancel"])
    assert finished(client, inline())["result"]["timing"]["queued_seconds"] < 2


def test_a_deleted_job_is_gone(client, long_job):
    assert client.delete(long_job["links"]["self"]).status_code == 204
    for name, link in long_job["links"].items():
        answer = client.post(link) if name == "cancel" else client.get(link)
        assert long_job["id"] in refusal(answer, 404)


def test_simultaneous_retries_make_one_job(client):
    def send(request):
        return client.post("/v1/intervals", json=request, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(send, [inline()] * 6))
    assert {answer.status_code for answer in answers} == {202}
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert "Idempotency-Key" in refusal(send(inline(seed=1)), 422)


def test_pages_hold_each_job_once_while_more_arrive(client):
    ids = [finished(client, inline(seed=seed))["id"] for seed in range(3)]
    query = {"limit": 2, "state": "succeeded", "kind": "intervals"}
    first = client.get("/v1/jobs", params=query).json()
    finished(client, inline())
    second = client.get("/v1/jobs", params=query | {"cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]][:3] == ids[::-1]


def test_large_inline_and_stored_data_agree(client):
    table = small_table(n=30_000, p=20)
    stored = {"data": {"dataset": upload(client, table)["id"]}, "methods": ["desparsified"]}
    first, second = (
        finished(client, request)["result"]["results"][0]["coefficients"]
        for request in (inline(table), stored)
    )
    assert [c["lower"] for c in first] == pytest.approx([c["lower"] for c in second], rel=1e-6)


def test_json_as_windows_saves_it_and_curl_sends_it(client):
    content = json.dumps(inline()).encode("utf-8-sig")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/v1/intervals", content=content, headers=headers).status_code == 202


def changed(**data):
    return json.dumps(inline() | {"data": inline()["data"] | data})


X, Y = inline()["data"]["X"], inline()["data"]["y"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 422, "no body"),
        ('{"data": ', 400, "line 1 column"),
        (b"\xff\xfe{\x00", 400, "UTF-8"),
        ("[" * 10_000, 400, "JSON"),
        ("[1]", 422, "object"),
        ("{}", 422, "data"),
        (changed(X=[*X[:3], X[3][:-1], *X[4:]]), 422, "row 4"),
        (changed(X=[[float("nan"), *X[0][1:]], *X[1:]]), 422, "data.X[0][0]"),
        (changed(y=[*Y[:-1], float("inf")]), 422, "y[29]"),
        (changed(y=[None, *Y[1:]]), 422, "drop_rows"),
        (changed(y=[1.5] * 30), 422, "constant"),
        (changed(y=Y[:-1]), 422, "29"),
        (changed(X=X[:2], y=Y[:2]), 422, "minimum"),
        (json.dumps(inline(levle=0.9)), 422, "levle"),
        (json.dumps(inline(level=95)), 422, "level"),
        (json.dumps(inline(targets=["g400"])), 422, "g400"),
        (json.dumps(inline(methods=["lasso"])), 422, "desparsified"),
        (json.dumps(inline(methods=[{"name": "desparsified", "robus": 1}])), 422, "robus"),
        (json.dumps(inline(methods=["bayesian_lasso"], cluster="g1")), 422, "model_averaged"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_bad_request_is_refused_with_its_cause(client, body, status, cause):
    assert cause in refusal(client.post("/v1/intervals", content=body), status)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"design": {"n": 20, "p": 5, "rho": 1.5}}, 422, "design.rho"),
        ({"beta": [1] * 81}, 422, "beta"),
        ({"replicates": 10**7}, 413, "LASSOBAND_MAX_FITS"),
        ({"design": {"n": 10**6, "p": 10**6}}, 413, "LASSOBAND_MAX_CELLS"),
    ],
)
def test_an_impossible_study_is_never_queued(client, fields, status, cause):
    newest = client.get("/v1/jobs", params={"limit": 1}).json()["next_cursor"]
    assert cause in refusal(client.post("/v1/simulations", json=LONG_STUDY | fields), status)
    assert client.get("/v1/jobs", params={"limit": 1}).json()["next_cursor"] == newest


def test_mistaken_calls_say_what_would_work(client):
    assert "/docs" in refusal(client.get("/v1/interval"), 404)
    wrong_method = client.put("/v1/datasets")
    assert refusal(wrong_method, 405) and wrong_method.headers["Allow"] == "POST, GET"
    assert "'wait'" in refusal(client.post("/v1/intervals?wait=5", json=inline()), 422)
    soon = client.post("/v1/intervals", json=inline(), headers={"Prefer": "wait=soon"})
    assert "wait=30" in refusal(soon, 422)
    assert "cursor" in refusal(client.get("/v1/jobs?cursor=2"), 422)
    assert "stat" in refusal(client.get("/v1/jobs?stat=running"), 422)
    assert "There is no job" in refusal(client.get("/v1/jobs/%00"), 404)


def test_an_unencoded_url_gets_problem_json(client):
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall("GET /v1/jobs?state=grün HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head, _, body = connection.makefile().read().partition("\n\n")
    assert head.startswith("HTTP/1.1 400") and "application/problem+json" in head
    assert "Percent-encode" in json.loads(body)["detail"]
