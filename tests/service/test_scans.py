"""Scans through a real service, the client and the command line, with the library as the oracle."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lassoband
from tests.servers import wait_until
from tests.service.calls import WAIT, refusal, upload


@pytest.fixture(scope="module")
def tables():
    rng, ids = np.random.default_rng(2), pd.Index([f"s{i}" for i in range(40)], name="id")
    X = pd.DataFrame(rng.standard_normal((40, 6)), ids, ["=m0", *(f"m{j}" for j in range(1, 6))])
    Y = pd.DataFrame(rng.standard_normal((40, 3)), ids, ["g0", "g1", "g2"]).assign(flat=1.0)
    Y["g0"] += 2 * X["=m0"]
    Y.iloc[0, 1] = np.nan
    traits = pd.DataFrame({"age": rng.standard_normal(40)}, ids)
    return X.round(4), Y.round(4)[::-1], traits


def test_the_client_gives_the_library_s_scan_and_the_service_pages_it(service, tables):
    X, Y, traits = tables
    keywords = {"traits": traits, "adjust_for": "age", "keep_below": 1}
    expected = lassoband.scan(X, Y, **keywords)
    with lassoband.Client(service.url) as client:
        scan = client.scan(X, Y, **keywords)
        job = next(job for job in client.jobs() if job.kind == "scan")
    assert_frame_equal(scan.table, expected.table)
    assert_frame_equal(scan.signals, expected.signals)
    assert (scan.errors, scan.notes) == (expected.errors, expected.notes)

    def get(path, **query):
        return service.client.get(path, params=query)

    page = get(job.links.pairs, response="g1", offset=2, limit=3).json()
    assert page["total"] == 7
    assert page["columns"]["name"] == expected.table.loc["g1"].index[2:5].tolist()
    assert get(job.links.pairs, search="=M").json()["total"] == 3
    saved = pd.read_csv(io.StringIO(get(job.links.result, format="csv").text))
    assert (len(saved), saved.name[0]) == (21, "'=m0")
    assert get(job.links.result, format="csv", signals=True).text.startswith("response,lead")
    assert "no plot" in refusal(get(job.links.plot), 422)


def test_a_cancelled_scan_keeps_its_finished_blocks_without_its_data(service):
    client, rng = service.client, np.random.default_rng(3)
    frame = pd.DataFrame(rng.standard_normal((30, 404))).add_prefix("g")
    dataset = upload(client, frame.rename(columns={f"g{j}": f"m{j}" for j in range(4)}))["id"]
    request = {"data": {"dataset": dataset, "responses": ["g*"]}, "keep_below": 1}
    links = client.post("/v1/scans", json=request).json()["links"]
    wait_until(lambda: client.get(links["pairs"], params={"partial": True}).status_code == 200)
    client.post(links["cancel"])
    client.delete(f"/v1/datasets/{dataset}")
    result = client.get(links["result"], params={"partial": True}).json()
    assert 0 < len(result["responses"]) < result["n_responses"] == 400
    pairs = client.get(links["pairs"], params={"partial": True}).json()
    assert pairs["total"] == result["n_tests"] == 4 * len(result["responses"])
    assert "cancelled" in refusal(client.get(links["pairs"]), 409)


def test_a_fault_in_the_predictors_is_refused_at_once(service):
    data = {"X": [[None], *([i] for i in range(19))], "Y": [[i % 7] for i in range(20)]}
    answer = service.client.post("/v1/scans", json={"data": data}, headers=WAIT)
    assert "drop_rows" in refusal(answer, 422)


def test_a_scan_takes_one_method_by_name_and_a_failed_join_says_what_to_do(service, tables):
    X, Y, traits = tables
    files = {
        "dataset": X,
        "response_dataset": Y,
        "traits": traits.rename(str.upper).add_suffix("x", axis=0),
    }
    data = {role: upload(service.client, table.to_csv())["id"] for role, table in files.items()}
    request = {"data": data, "method": "marginal"}
    assert "Correct the ids" in refusal(service.client.post("/v1/scans", json=request), 422)
    del data["traits"]
    job = service.client.post("/v1/scans", json=request, headers=WAIT).json()
    assert job["result"]["method"] == "marginal"
