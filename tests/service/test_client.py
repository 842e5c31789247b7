"""`lassoband.Client` against a real service, with the library as its oracle."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import lassoband
from tests.servers import Service, free_port

LONG_STUDY = {"design": {"n": 100, "p": 200}, "beta": [1], "replicates": 50_000}


@pytest.fixture
def client(service):
    with lassoband.Client(service.url) as opened:
        yield opened


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((40, 6)), columns=["=1+1", "'=2", *"abcd"])
    frame["batch"] = pd.Categorical(rng.choice(["new", "old"], 40), ["old", "new"])
    frame.index = [f"s{i}" for i in range(40)]
    return frame.assign(y=2 * frame.a + rng.standard_normal(40))


@pytest.fixture
def flaky_url(service):
    """A proxy that loses the first answer to each POST, and is busy at the first GET."""
    seen = set()

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            is_first = (self.command, self.path) not in seen
            seen.add((self.command, self.path))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = service.client.request(self.command, self.path, content=body, headers=headers)
            if not (is_first and self.command == "POST"):
                self.send_response(
                    503 if is_first and self.command == "GET" else answer.status_code
                )
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def dataset_ids(service):
    return {dataset["id"] for dataset in service.client.get("/v1/datasets").json()["datasets"]}


def test_arrays_give_the_librarys_bits_and_leave_no_data_set(client, service):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 50)), rng.standard_normal(30)
    before, fractions = dataset_ids(service), []
    fit = client.intervals(X, y, "desparsified", robust=True, level=0.9, progress=fractions.append)
    local = lassoband.intervals(X, y, "desparsified", robust=True, level=0.9)
    assert_frame_equal(fit.table, local.table, check_exact=True)
    assert (fit.tuning, fit.notes) == (local.tuning, local.notes)
    assert fractions[-1] == 1
    assert dataset_ids(service) == before


def test_categories_traits_and_draws_arrive_whole(client, table):
    call = (table.drop(columns=["y", "d"]), "y", ["model_averaged", "bayesian_lasso"])
    fields = {"traits": table[["y", "d"]][::-1], "contrasts": {"gap": {"a": 1, "b": -1}}}
    remote, local = client.compare(*call, **fields), lassoband.compare(*call, **fields)
    assert_frame_equal(remote.table, local.table, check_exact=True)
    assert_frame_equal(remote["model_averaged"].contrasts, local["model_averaged"].contrasts)
    assert_frame_equal(remote["bayesian_lasso"].draws, local["bayesian_lasso"].draws)


def test_studies_equal_the_librarys(client, table):
    fields = {"methods": ["oracle"], "replicates": 10}
    for call in [({"design": {"n": 20, "p": 30}, "beta": [1]},), (None, table, "y")]:
        local = lassoband.simulate(*call, workers=1, **fields)
        assert_frame_equal(client.simulate(*call, **fields).table, local.table, check_exact=True)


def test_errors_are_the_librarys(client, table):
    for frame, fields in [(table.assign(y=1.0), {}), (table, {"targets": ["e"]})]:
        with pytest.raises(lassoband.InputError) as local:
            lassoband.intervals(frame, "y", **fields)
        with pytest.raises(lassoband.InputError) as remote:
            client.intervals(frame, "y", **fields)
        assert str(remote.value) == str(local.value)


def test_an_upload_takes_what_the_library_takes(client, tmp_path):
    assert client.upload(pl.DataFrame({"y": [1.5, 2], "x": [3, 4]})).columns == ["y", "x"]
    with pytest.raises(lassoband.InputError, match="No such file"):
        client.upload(tmp_path / "absent.csv")


def test_a_job_is_collected_later(client, table, tmp_path):
    table.T.to_csv(tmp_path / "wide.csv")
    dataset = client.upload(tmp_path / "wide.csv", transpose=True)
    job = client.submit({"data": {"dataset": dataset.id}})
    client.delete_dataset(dataset.id)
    assert client.wait(job.id)["model_averaged"].leading(1).index[0] == "a"
    assert next(client.jobs()).id == job.id
    client.delete_job(job.id)
    with pytest.raises(lassoband.ServiceError) as refusal:
        client.job(job.id)
    assert refusal.value.answer.status == 404


def test_lost_answers_make_one_job_and_one_data_set(client, service, flaky_url, table):
    jobs, datasets = len(list(client.jobs())), dataset_ids(service)
    with lassoband.Client(flaky_url) as patient:
        assert patient.intervals(table, "y").leading(1).index[0] == "a"
    assert len(list(client.jobs())) == jobs + 1
    assert dataset_ids(service) == datasets


def test_an_error_from_progress_cancels_the_job(client):
    with pytest.raises(ZeroDivisionError):
        client.simulate(LONG_STUDY, progress=lambda fraction: 1 / 0)
    assert next(client.jobs()).state == "cancelled"


def test_the_key_comes_from_the_environment(start, tmp_path, monkeypatch):
    key = "the-right-key-0123456789"
    url = start(Service(tmp_path, workers=0, api_keys=key)).url
    monkeypatch.setenv("LASSOBAND_API_KEY", key)
    assert list(lassoband.Client(url).jobs()) == []
    with pytest.raises(lassoband.ServiceError) as refusal:
        list(lassoband.Client(url, api_key="another").jobs())
    assert refusal.value.answer.status == 401


def test_a_wrong_address_is_named():
    with pytest.raises(lassoband.InputError, match="http://"):
        lassoband.Client("localhost:8000")
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(lassoband.ServiceError, match=f"No answer from {url}"):
        lassoband.Client(url, retry_seconds=0).job("any")
