"""The R package, installed from the checkout, against a real service."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import lassoband
from tests.servers import give_up_without
from tests.service.test_docs import ROOT, examples, run

R_LACKS = 'cat(setdiff(c("curl", "jsonlite"), .packages(all.available = TRUE)))'


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    give_up_without(run("Rscript", "-e", R_LACKS).split() if shutil.which("Rscript") else ["R"])
    folder = tmp_path_factory.mktemp("r-library")
    install = ["R", "CMD", "INSTALL", "--no-byte-compile", "--no-test-load", f"--library={folder}"]
    subprocess.run([*install, ROOT / "clients/r"], check=True)
    return folder


@pytest.fixture(autouse=True)
def in_r(library, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("R_LIBS", str(library), prepend=os.pathsep)
    monkeypatch.setenv("LASSOBAND_URL", service.url)


def test_the_package_agrees_with_r_and_tidies_up(service):
    before = service.client.get("/v1/datasets").json()
    run("Rscript", Path(__file__).with_name("check_client.R"))
    last = service.client.get("/v1/jobs").json()["jobs"][0]
    assert (last["title"], last["state"]) == ("left in R", "cancelled")
    assert service.client.get("/v1/datasets").json() == before


def test_the_page_s_examples_find_the_planted_genes(service):
    lassoband.example_table().to_csv("example.csv", index=False)
    Path("example.R").write_text(examples(ROOT / "docs/r.md", "r", service.url))
    assert "gene_020" in run("Rscript", "example.R")
