"""Genotypes and large sparse matrices over HTTP, in the client and on the command line."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import lassoband
from lassoband_schemas.limits import limits
from tests.genome import LOCI, write_study
from tests.jobs import look, outcome, wait_for_progress
from tests.servers import Service


def test_every_interface_gives_the_answer_of_the_library(tmp_path, start, monkeypatch):
    bed, archive = write_study(tmp_path)
    service = start(Service(tmp_path / "service", max_cells=300_000, lease_seconds=2))
    monkeypatch.setattr(limits(), "max_cells", 300_000)
    fit = lassoband.intervals(lassoband.read_table(bed), "PHENOTYPE")
    assert (fit.table["status"] == "screened").any()

    http, client = service.client, lassoband.Client(service.url)
    dataset = http.post("/v1/datasets", content=Path(archive).read_bytes()).json()
    assert (dataset["n_unlisted"], dataset["columns"]) == (2100, ["FID", "SEX", "PHENOTYPE"])
    request = {"data": {"dataset": dataset["id"], "response": "PHENOTYPE"}}
    job, cancelled = client.submit(request).id, client.submit(request).id
    client.cancel(cancelled)
    wait_for_progress(service, job)
    service.workers()[0].kill()  # the next one takes the job up again
    assert outcome(service, job)["results"][0]["n_unlisted"] > 1000
    assert look(service, cancelled, wait=60)["state"] == "cancelled"
    pd.testing.assert_frame_equal(client.wait(job)["model_averaged"].table, fit.table)

    query = {"chromosome": "3", "search": "RS1", "offset": 1, "limit": 5}
    page = http.get(f"/v1/jobs/{job}/coefficients", params=query).json()
    expected = fit.table[fit.table["chromosome"] == "3"].sort_values(
        "marginal_p_value", kind="stable"
    )
    assert page["total"] == 525
    assert [entry["name"] for entry in page["coefficients"]] == expected.index[1:6].tolist()
    text = http.get(f"/v1/jobs/{job}/result.csv").text
    table = pd.read_csv(io.StringIO(text), index_col="name")
    np.testing.assert_allclose(table["marginal_p_value"], fit.table["marginal_p_value"])
    plot = http.get(f"/v1/jobs/{job}/plot", params={"kind": "region", "signal": LOCI[1]})
    assert "chromosome 3" in plot.text

    assert client.upload(bed).n_columns == 2103
    found = client.scan(
        lassoband.read_table(Path(__file__).parents[1] / "inputs/calls.vcf"),
        np.eye(60)[:, :2] + np.arange(60)[:, None] % 7,
        "marginal",
    )
    assert not found.errors and found.result.n == 60

    X = sparse.random_array((200, 2000), density=0.1, rng=np.random.default_rng(0), format="csc")
    y = X[:, :1] @ [3.0] + np.random.default_rng(1).standard_normal(200)
    remote, local = (calls.intervals(X, y, "marginal").table for calls in (client, lassoband))
    pd.testing.assert_frame_equal(remote, local)

    command = [sys.executable, "-m", "lassoband_service.cli", "fit", bed, "-r", "PHENOTYPE"]
    command += ["--format", "csv", "--signals", tmp_path / "loci.csv"]
    limit = {"LASSOBAND_MAX_CELLS": "300000"}
    printed = subprocess.run(command, env=os.environ | limit, capture_output=True, check=True)
    assert printed.stdout.decode() == text
    loci = pd.read_csv(tmp_path / "loci.csv", dtype={"chromosome": str})
    assert sorted(loci["chromosome"]) == ["1", "3"]
