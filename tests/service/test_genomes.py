"""Genotypes and large sparse matrices over HTTP, in the client and on the command line."""

import io
import os
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lassoband
from benchmarks.genomes.simulated import write_genome
from lassoband.client.connection import Pieces
from lassoband.core.spool import spooled
from lassoband.tables import dump_table, from_frame, parse_table
from lassoband_schemas.jobs import UploadQuery
from lassoband_schemas.limits import limits
from lassoband_service.tasks import store_table
from lassoband_workers.brokers.local import LocalBroker
from lassoband_workers.manager import JobManager
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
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


@pytest.mark.parametrize("is_archive", [True, False])
def test_an_upload_is_stored_with_no_copy_of_its_calls_in_memory(tmp_path, monkeypatch, is_archive):
    bed = write_genome(tmp_path / "g", 8000, 25, chromosomes=1)
    calls = np.random.default_rng(0).bytes(2000 * 8000)
    bed.write_bytes(bed.read_bytes()[:3] + calls)
    bed.with_suffix(".bim").write_text("".join(f"1 m{j} 0 {j} A G\n" for j in range(8000)))
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        for suffix in ".bed", ".bim", ".fam":
            files.write(bed.with_suffix(suffix), f"g{suffix}")
    sent = archive.getvalue() if is_archive else dump_table(from_frame(lassoband.read_table(bed)))
    migrate(database := Database(Settings(data_dir=tmp_path)))
    manager = JobManager(database, LocalBroker())
    parse_table(b"y,x\n1,2\n3,4\n")  # the readers are imported
    monkeypatch.setattr("lassoband.core.spool._IN_MEMORY_BYTES", 2**20)
    tracemalloc.start()
    content = spooled(Pieces([sent]))
    stored = store_table(manager, "ann", UploadQuery(), "key", False, content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(calls) / 2
    assert manager.table("ann", stored).compact.matrix.packed.tobytes() == calls
    assert store_table(manager, "ann", UploadQuery(), "key", False, sent) == stored
    database.engine.dispose()
