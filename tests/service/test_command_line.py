"""`lassoband fit` and `lassoband simulate`, here and with `--url`."""

import gc
import io
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband_service.cli import main
from tests.sample_tables import rows_of, xlsx
from tests.servers import wait_until

COMMAND = [sys.executable, "-m", "lassoband_service.cli"]
STUDY = {"design": {"n": 30, "p": 20}, "beta": [2, -1], "methods": ["oracle"], "replicates": 10}
LONG_STUDY = json.dumps({"design": {"n": 100, "p": 200}, "beta": [1], "replicates": 50_000})


@pytest.fixture
def run(monkeypatch, capfd):
    """Run the command in this process, and give its exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["lassoband", *arguments])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        gc.unfreeze()
        out, err = capfd.readouterr()
        code = ending.value.code
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return run


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    names = ["[red]a", "=1+1", "dose, mg", "\x1b[2Jb", "c"]
    frame = pd.DataFrame(rng.standard_normal((40, 5)), columns=names).round(4)
    frame["y"] = (3 * frame["[red]a"] + rng.standard_normal(40)).round(4)
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture(params=["here", "on a service"])
def where(request):
    return [] if request.param == "here" else ["--url", request.getfixturevalue("service").url]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "rich", "fastapi"}


def test_options_become_the_librarys_request(run, table, where):
    status, out, _ = run(
        *("fit", "data.csv", "-m", "desparsified:robust=true,correction=bh", "--level", "0.9"),
        *("--adjust-for", '"dose, mg"', "--exclude", "c", "--contrast", "gap=[red]a:1,=1+1:-1"),
        *("--format", "csv", "--plot", "forest.svg", *where),
    )
    fit = lassoband.intervals(
        table,
        "y",
        {"name": "desparsified", "robust": True, "correction": "bh"},
        level=0.9,
        adjust_for=["dose, mg"],
        exclude=["c"],
        contrasts={"gap": {"[red]a": 1, "=1+1": -1}},
    )
    printed = pd.read_csv(io.StringIO(out))
    assert status == 0
    np.testing.assert_allclose(printed.lower, [*fit.table.lower, *fit.contrasts.lower])
    assert printed.name[1] == "'=1+1"
    assert "90% intervals for y" in Path("forest.svg").read_text()


def test_the_table_leads_with_the_signal_and_keeps_names_as_text(run, table):
    status, out, _ = run("fit", "data.csv")
    name, *numbers = out.rpartition("─\n")[2].splitlines()[0].split()
    assert "Signal: [red]a has an effect" in out
    expected = lassoband.intervals(table, "y").table.loc["[red]a", ["estimate", "lower", "upper"]]
    assert (status, name) == (0, "[red]a")
    np.testing.assert_allclose(list(map(float, numbers[:3])), list(expected), atol=0.006)
    assert "\x1b" not in out


def test_reading_options_and_draws(run, table, where):
    table.astype(object).mask(table == table.iat[3, 2], "n.d.").T.to_csv("wide.csv", sep=";")
    status, out, _ = run(
        *("fit", "wide.csv", "--transpose", "--missing-marks", "n.d.", "--missing", "drop_rows"),
        *("-m", "bayesian_lasso", "--draws", "draws.csv", "--format", "json", *where),
    )
    assert (status, json.loads(out)["n"]) == (0, 39)
    assert pd.read_csv("draws.csv")["[red]a"].mean() == pytest.approx(3, abs=0.5)


def test_simulate_equals_the_library(run, where):
    Path("study.json").write_text(json.dumps(STUDY))
    status, out, _ = run("simulate", "study.json", "--seed", "3", "--format", "csv", *where)
    expected = lassoband.simulate(STUDY, seed=3, workers=1).table
    assert status == 0
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out)).mean_width, expected.mean_width)


def test_simulate_on_a_table(run, where):
    status, out, _ = run(
        *("simulate", "--data", "data.csv", "--exclude", "c", "-m", "oracle"),
        *("--replicates", "10", "--plot", "coverage.png", *where),
    )
    assert status == 0
    assert "oracle" in out
    assert Path("coverage.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit data.csv -r weight", "'weight'"),
        ("fit data.csv -m ridge", "desparsified"),
        ("fit data.csv -m desparsified:robust", "KEY=VALUE"),
        ("fit data.csv --level 95", "level"),
        ("fit data.csv --plot forest.gif", ".svg"),
        ("fit data.csv --plot absent/forest.png", "folder"),
        ("fit data.csv --url localhost", "http://"),
        ("simulate {bad", "JSON"),
        ("simulate", "SPEC"),
        ("simulate power_grid --exclude c", "--data"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(run, arguments, named):
    status, out, err = run(*arguments.split())
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert named in err


def test_ctrl_c_on_a_terminal_ends_the_bar_and_cancels_the_job(service):
    client = lassoband.Client(service.url)
    screen, terminal = pty.openpty()
    command = [*COMMAND, "simulate", LONG_STUDY, "--url", service.url]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        job = wait_until(lambda: next((job for job in client.jobs() if not job.finished), None))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    shown = os.read(screen, 2**16)
    os.close(screen)
    assert b"Simulating" in shown
    assert b"Traceback" not in shown
    assert client.job(job.id).state == "cancelled"


def test_second_tables_have_read_options_of_their_own(run, table):
    table = table.set_axis(list("abcdey"), axis=1).rename(index="S{}".format).rename_axis("id")
    table.loc["S3", "y"] = np.nan
    traits = table[["y"]].fillna(-999).assign(note="x", lot=1)[::-1]
    turned = table.drop(columns="y").T
    Path("book.xlsx").write_bytes(xlsx(genes=rows_of(turned), mice=rows_of(traits)))
    turned[["S1", "S2", "S4"]].to_csv("new.csv")
    common = ("fit", "book.xlsx", "--transpose", "--traits", "book.xlsx", "--traits-options")
    status, out, err = run(
        *(*common, "sheet=mice,skip=note,lot", "--missing-marks", "-999", "--missing", "drop_rows"),
        *("--new-rows", "new.csv", "--new-rows-options", "transpose=true", "--format", "csv"),
    )
    fit = lassoband.intervals(table, "y", missing="drop_rows", new_rows=table.iloc[[1, 2, 4]])
    assert status == 0
    assert "New rows: Read as" in err
    expected = [*fit.table.lower, *fit.means.lower]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out)).lower, expected)
    assert "--traits (read with --traits-options): sheet:" in run(*common, "sheet=rats")[2]


def test_scan_takes_a_second_file_or_names(run):
    table = lassoband.example_table().filter(regex="^(y|gene_0[12]0|gene_03.)$")
    table["y"] += 3 * table["gene_020"]
    table.to_csv("all.csv", index=False)
    table.drop(columns=["y", "gene_010"]).to_csv("X.csv", index=False)
    table[["y", "gene_010"]].T.to_csv("Y.csv", header=[f"s{i}" for i in table.index])
    expected = lassoband.scan(table, ["y", "gene_010"], keep_below=0.5).table
    apart = "X.csv", "Y.csv", "--response-options", "transpose=true"
    code, out, _ = run("scan", *apart, "--keep-below", "0.5", "--format", "csv")
    assert code == 0
    saved = pd.read_csv(io.StringIO(out), index_col=["response", "name"])
    assert saved.p_adjusted.to_dict() == pytest.approx(expected.p_adjusted.to_dict())
    code, out, _ = run("scan", "all.csv", "-r", "y,gene_010", "--signals", "signals.csv")
    assert "2 responses" in out
    assert "gene_020" in out
    assert pd.read_csv("signals.csv").lead.tolist() == ["gene_020"]
