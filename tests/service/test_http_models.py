"""Models, events, offsets and weights over HTTP, with the library as the oracle."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lassoband
from tests.public_data import shared_file
from tests.service.calls import finished, inline, refusal, small_table, upload

METHODS = ["model_averaged", "desparsified"]

TABLE = small_table(n=40, p=6)
SIDES = np.where(TABLE.y > 0, "case", "control")
BASE = np.linspace(0.5, 2, len(TABLE))


def with_data(request, **parts):
    return request | {"data": request["data"] | parts}


def test_inline_text_and_vectors_are_fitted_and_come_back_as_sent(service):
    request = with_data(inline(TABLE, model="linear"), y=SIDES.tolist(), offset=BASE.tolist())
    job = finished(service.client, request)
    expected = lassoband.intervals(
        TABLE.drop(columns="y"), SIDES, "desparsified", model="linear", offset=BASE
    )
    estimates = [row["estimate"] for row in job["result"]["results"][0]["coefficients"]]
    assert estimates == pytest.approx(expected.table.estimate.tolist())
    stored = service.client.get(f"/v1/jobs/{job['id']}/request").json()
    assert stored["data"] == request["data"]
    assert "offset" not in stored


def test_the_client_takes_vectors(service):
    with lassoband.Client(service.url) as client:
        fit = client.intervals(TABLE, "y", offset=BASE)
    assert_frame_equal(fit.table, lassoband.intervals(TABLE, "y", offset=BASE).table)


@pytest.mark.parametrize(
    ("fields", "data", "cause"),
    [
        ({"family": "binomial"}, {}, 'set model: "logistic"'),
        ({"methods": ["bayesian_lasso"]}, {"y": SIDES.tolist()}, "two values"),
        ({"methods": ["bayesian_lasso"]}, {"weights": BASE.tolist()}, "cannot honour 'weights'"),
        ({"offset": "g1"}, {"offset": BASE.tolist()}, "not both"),
        ({}, {"event": [1, 0]}, "event has 2 values"),
    ],
)
def test_a_request_that_cannot_be_fitted_is_refused_at_once(service, fields, data, cause):
    request = with_data(inline(TABLE, **fields), **data)
    assert cause in refusal(service.client.post("/v1/intervals", json=request), 422)


def fitted_from_file(service, name, **fields):
    """The result and its CSV, for a public data set that is uploaded as it is stored."""
    content = shared_file(f"data/{name}.csv.xz").read_bytes()
    data = {"dataset": upload(service.client, content)["id"]}
    job = finished(service.client, {"data": data, **fields})
    answer = service.client.get(f"/v1/jobs/{job['id']}/result", params={"format": "csv"})
    return job["result"], pd.read_csv(io.StringIO(answer.text))


def assert_finite_ratios(table):
    found = table[(table.kind == "coefficient") & (table.status == "ok")]
    assert set(found.method) == set(METHODS)
    assert np.isfinite(found[["lower", "upper"]]).all(axis=None)
    np.testing.assert_allclose(found.ratio_lower, np.exp(found.lower))


def test_golub_is_fitted_as_logistic_although_it_is_separable(service):
    result, table = fitted_from_file(service, "golub", methods=METHODS, targets=["M27*"])
    assert (result["model"], result["n"], result["p"]) == ("logistic", 38, 3051)
    assert_finite_ratios(table)
    assert (table.status == "ok").mean() > 0.99


def test_breast_is_fitted_by_cox_s_model(service):
    result, table = fitted_from_file(service, "breast", event="event", methods=METHODS)
    assert (result["model"], result["n"]) == ("cox", 198)
    assert any("(51 rows)" in note for note in result["notes"])
    assert "event" not in set(table.name)
    assert_finite_ratios(table)
