"""Results through HTTP: the library's numbers, as JSON, CSV and plots."""

import io
import json
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import psutil
import pytest

import lassoband
from lassoband.reporting.draws import load_draws
from lassoband_schemas.options import METHODS
from tests.public_data import shared_file
from tests.servers import Service
from tests.service.calls import (
    WAIT,
    finished,
    finished_with_peak,
    inline,
    refusal,
    small_table,
    upload,
)

ODD_NAMES = {"g0": "=1+1", "g1": "<b>x</b>", "g2": 'größe, "mm"'}
TABLE = small_table().rename(columns=ODD_NAMES).assign(ones=1.0, twin=lambda t: 2 * t.g9 + 1)
METHODS_ASKED = ["desparsified", {"name": "bayesian_lasso", "draws": 200}]
STUDY = {
    "design": {"n": 30, "p": 40, "rho": [0, 0.5]},
    "beta": [2, -1],
    "methods": ["desparsified", "oracle"],
    "replicates": 5,
}


@pytest.fixture(scope="module")
def job(service):
    return finished(service.client, inline(TABLE, methods=METHODS_ASKED))


def read_csv(answer):
    assert answer.headers["Content-Type"] == "text/csv; charset=utf-8"
    return pd.read_csv(io.BytesIO(answer.content))


def test_the_numbers_are_the_librarys(job):
    expected = lassoband.compare(TABLE, "y", METHODS_ASKED)
    for own in job["result"]["results"]:
        found = pd.DataFrame(own["coefficients"]).set_index("name")
        table = expected[own["label"]].table
        assert list(found.index) == list(TABLE)[1:]
        for field in ("estimate", "lower", "upper"):
            np.testing.assert_allclose(found[field].astype(float), table[field], rtol=1e-9)


def test_degenerate_columns_have_a_status_and_no_nan(service, job):
    text = service.client.get(job["links"]["result"]).text
    result = json.loads(text, parse_constant=pytest.fail)
    found = {c["name"]: (c["status"], c["lower"]) for c in result["results"][0]["coefficients"]}
    assert found["ones"] == ("constant", None)
    assert found["twin"] == found["g9"] == ("not_identifiable", None)


def test_csv_has_every_digit_and_no_formula(service, job):
    table = read_csv(service.client.get(job["links"]["result"], params={"format": "csv"}))
    expected = [c for own in job["result"]["results"] for c in own["coefficients"]]
    uppers = np.array([c["upper"] for c in expected], float)
    np.testing.assert_allclose(table.upper, uppers, rtol=1e-14)
    assert list(table.name[:3]) == ["'=1+1", "<b>x</b>", 'größe, "mm"']


def test_draws_give_back_the_interval(service):
    request = inline(methods=METHODS_ASKED, targets=["g0"])
    job = finished(service.client, request)
    draws = read_csv(service.client.get(job["links"]["draws"]))
    (reported,) = job["result"]["results"][1]["coefficients"]
    bounds = [reported["lower"], reported["upper"]]
    assert list(draws.g0.quantile([0.025, 0.975])) == pytest.approx(bounds, rel=0.02)
    binary = service.client.get(job["links"]["draws"], params={"format": "binary"}).content
    pd.testing.assert_frame_equal(load_draws(binary), draws)
    other = service.client.get(job["links"]["draws"], params={"method": "desparsified"})
    assert "bayesian_lasso" in refusal(other, 422)


def test_plots(service, job):
    def plot(**query):
        return service.client.get(job["links"]["plot"], params=query)

    svg = plot(top=3, width=400)
    assert svg.headers["Content-Type"] == "image/svg+xml"
    assert not any(tag.tag.endswith("}b") for tag in ElementTree.fromstring(svg.content).iter())
    assert plot(format="png", top=3).content.startswith(b"\x89PNG")
    assert "forest" in refusal(plot(kind="power"), 422)
    assert "top" in refusal(plot(top=0), 422)
    assert "width" in refusal(plot(width="nan"), 422)


def test_a_study_is_the_librarys(service):
    job = finished(service.client, STUDY)
    table = read_csv(service.client.get(job["links"]["result"], params={"format": "csv"}))
    expected = lassoband.simulate(STUDY, workers=1).table
    for field in ("coverage", "mean_width"):
        np.testing.assert_allclose(table[field], expected[field], rtol=1e-9)


def test_follow_up_questions_pass_through(service):
    table = small_table(n=60).assign(batch=list("abc") * 20, site=np.arange(60) // 2)
    request = {
        "data": {"dataset": upload(service.client, table)["id"]},
        "adjust_for": ["batch"],
        "exclude": ["g39"],
        "cluster": "site",
        "groups": {"pair": ["g0", "g1"]},
        "contrasts": {"difference": {"g0": 1, "g1": -1}},
        "simultaneous": True,
    }
    (own,) = finished(service.client, request)["result"]["results"]
    assert {group["name"]: group["p_value"] for group in own["groups"]}["pair"] < 0.01
    assert own["contrasts"][0]["lower"] < 5 < own["contrasts"][0]["upper"]
    assert not {"g39", "site"} & {c["name"] for c in own["coefficients"]}


def test_a_failed_job_carries_its_problem(service):
    design = {"dataset": upload(service.client, TABLE)["id"]}
    request = {"design": design, "beta": {"twin": 1}, "replicates": 2}
    job = service.client.post("/v1/simulations", json=request, headers=WAIT).json()
    assert (job["state"], job["error"]["type"]) == ("failed", "urn:lassoband:invalid-input")
    assert "twin" in refusal(service.client.get(job["links"]["result"]), 409)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells shared memory apart")
def test_all_methods_on_public_data_in_bounded_memory(start, tmp_path):
    files = {p: shared_file(f"data/{n}.csv") for n, p in (("riboflavin", 4088), ("eyedata", 200))}
    service = start(Service(tmp_path, workers=2))
    default, *published = METHODS
    for (p, file), methods in product(files.items(), [[default], published]):
        dataset = upload(service.client, file.read_bytes())
        request = {"data": {"dataset": dataset["id"]}, "methods": methods}
        job, peak_bytes = finished_with_peak(service, request)
        assert peak_bytes < 1.1e9
        for own in job["result"]["results"]:
            assert own["error"] is None
            assert [c["name"] for c in own["coefficients"]] == dataset["columns"][-p:]
            assert all(c["lower"] <= c["upper"] for c in own["coefficients"] if c["status"] == "ok")
