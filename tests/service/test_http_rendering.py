"""Plots and tables of a result that the caller holds."""

import io

import pandas as pd
import pytest

from tests import jobs


@pytest.fixture(scope="module")
def study(service):
    request = jobs.study_request(methods=["oracle"])
    return jobs.look(service, jobs.post(service, request), wait=240)


def test_a_posted_result_gives_the_job_s_own_files(service, study):
    client, links, result = service.client, study["links"], study["result"]
    plot = client.post("/v1/render/plot?kind=power", json=result)
    assert plot.content == client.get(f"{links['plot']}?kind=power").raise_for_status().content
    summary = client.post("/v1/render/csv?summary=true", json=result)
    assert summary.content == client.get(f"{links['result']}?format=csv&summary=true").content
    verdicts = [cell["results"][0]["verdict"] for cell in result["cells"]]
    assert pd.read_csv(io.BytesIO(summary.content)).verdict.tolist() == verdicts


def test_a_result_whose_parts_do_not_fit_is_refused(service, study):
    first, second = (cell["results"][0] for cell in study["result"]["cells"])
    uneven = study["result"]["cells"][0] | {"results": [first, second | {"coefficients": []}]}
    for body in ({}, study["result"] | {"cells": [uneven]}):
        answer = service.client.post("/v1/render/plot", json=body)
        assert (answer.status_code, "a job's result" in answer.text) == (422, True)
