"""A role is one entry in a table, and every interface follows it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import lassoband
import lassoband_schemas
from lassoband_service.cli import app
from tests.public_data import REFERENCE

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((60, 3)), columns=["a", "b", "c"])
Y = X["a"] + RNG.standard_normal(60) + np.repeat(RNG.standard_normal(12), 5)
# As numbers, these would be only six clusters.
SITES = [f"{'0' * (row // 30)}{row // 5 % 6}" for row in range(60)]
WITH_COLUMN = X.assign(site=np.repeat(np.arange(12), 5))


@pytest.mark.parametrize("form", [list, np.array, pd.Categorical, lambda s: pd.Series(s)[::-1]])
def test_cluster_takes_a_vector(form):
    expected = lassoband.intervals(WITH_COLUMN, Y, cluster="site").table
    assert_frame_equal(lassoband.intervals(X, Y, cluster=form(SITES)).table, expected)


def test_scans_and_studies_take_the_vector_too(service):
    scanned = lassoband.scan(WITH_COLUMN, Y, cluster="site", keep_below=1).table
    study = {"methods": "oracle", "replicates": 4}
    studied = lassoband.simulate(X=WITH_COLUMN, y=Y, cluster="site", **study).table
    with lassoband.Client(service.url) as client:
        assert_frame_equal(client.scan(X, Y, cluster=SITES, keep_below=1).table, scanned)
        found = client.simulate(X=X, y=Y, cluster=SITES, **study).table
        assert found["mean_width"].tolist() == pytest.approx(studied["mean_width"].tolist())

        data = {"X": X.to_numpy().tolist(), "names": list(X), "cluster": SITES}
        scan = client.submit({"data": data | {"Y": Y.to_frame().values.tolist()}, "keep_below": 1})
        assert client.wait(scan.id).table["upper"].tolist() == pytest.approx(
            scanned["upper"].tolist()
        )
        job = client.submit({"data": data | {"y": Y.tolist()}})
        expected = lassoband.intervals(WITH_COLUMN, Y, cluster="site").table
        assert_frame_equal(client.wait(job.id).table.droplevel("method"), expected)
    assert httpx.get(service.url + job.links.request).json() == {"data": data | {"y": Y.tolist()}}


NEW_ROLE = """
    layers: Annotated[
        list[str],
        Role("Layers", "Levels apart.", holds="labels", most=None, model="cox", phrase="by {}"),
    ] = []

    def given_roles("""
USE = """
import json, lassoband
from typer.main import get_command
from lassoband_schemas.intervals import InlineData
from lassoband_schemas.simulations import OwnDesign
from lassoband_service.cli import app

table = lassoband.example_table().iloc[:80, :4].abs().assign(dead=1, arm=["a", "b"] * 40)
centres = table[["arm"]].rename(columns={"arm": "centre"}).assign(ward=[1, 1, 2, 2] * 20)
fits = [lassoband.intervals(table, "y", event="dead", layers=s) for s in ("arm", centres)]
try:
    lassoband.intervals(table, "y", layers="arm", model="linear")
except lassoband.InputError as error:
    refusal = str(error)
commands = get_command(app).commands
print(json.dumps({
    "results": [fit.result.layers for fit in fits],
    "predictors": fits[0].result.p,
    "lines": [str(fit).splitlines() for fit in fits],
    "refusal": refusal,
    "schemas": ["layers" in model.model_fields for model in (InlineData, OwnDesign)],
    "commands": [n for n, own in commands.items() if any(p.name == "layers" for p in own.params)],
}))
"""


def test_one_entry_adds_a_role_of_several_columns(tmp_path):
    package = Path(lassoband_schemas.__file__).parent
    copy = tmp_path / package.name
    copy.mkdir()
    for entry in package.iterdir():
        if entry.name not in ("roles.py", "__pycache__"):
            (copy / entry.name).symlink_to(entry)
    table = (package / "roles.py").read_text("utf-8")
    (copy / "roles.py").write_text(table.replace("\n    def given_roles(", NEW_ROLE), "utf-8")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    said = subprocess.check_output(
        [sys.executable, "-c", USE], env=os.environ | {"PYTHONPATH": path}
    )
    found = json.loads(said)
    assert found["results"] == [["arm"], ["centre", "ward"]]
    assert found["predictors"] == 3
    assert any("; by centre and ward;" in line for line in found["lines"][1])
    assert found["refusal"].startswith('layers applies only to model "cox"')
    assert found["schemas"] == [True, True]
    assert found["commands"] == ["fit", "scan", "simulate"]


PANEL = pd.read_csv(REFERENCE / "panel.csv")[:300]
DESIGNS = {
    "instruments": (["y", "d", "a", "z1", "z2"], {"treatments": "d", "instruments": ["z1", "z2"]}),
    "absorb": (["y", "a", "b", "firm", "year"], {"absorb": ["firm", "year"], "cluster": "firm"}),
    "two ways": (["y", "a", "b", "firm", "year"], {"cluster": ["firm", "year"]}),
    "survival": (
        ["y", "a", "dead", "region", "start"],
        {"event": "dead", "strata": ["region"], "entry": "start", "treatments": "a"},
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_gives_the_same_fit_in_every_interface(design, service, tmp_path):
    columns, request = DESIGNS[design]
    table = PANEL.assign(y=PANEL.y + 30, dead=PANEL["count"].clip(0, 1), start=PANEL.y + 27)
    table, file = table[columns].round(2), tmp_path / "panel.csv"
    expected = lassoband.intervals(table, "y", **request)
    with lassoband.Client(service.url) as client:
        remote = client.intervals(table, "y", **request)
    assert_frame_equal(remote.table, expected.table)
    assert (remote.diagnostics, remote.notes) == (expected.diagnostics, expected.notes)
    table.to_csv(file, index=False)
    options = [f"--{field}={','.join(np.ravel(names))}" for field, names in request.items()]
    printed = CliRunner().invoke(app, ["fit", str(file), "--format=json", *options])
    (result,) = json.loads(printed.stdout)["results"]
    assert [own["upper"] for own in result["coefficients"]] == pytest.approx(
        expected.table.upper.tolist()
    )
