"""Jobs run unit by unit give what the library gives."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband.methods import desparsified
from lassoband.simulation.plan import Plan
from lassoband.tables import from_frame
from lassoband_schemas.errors import InputError
from lassoband_workers.errors import NotFoundError, NotReadyError
from lassoband_workers.manager import JobManager
from lassoband_workers.store import units
from lassoband_workers.work import intervals
from lassoband_workers.work.tables import Tables
from tests.jobs import fit_request, numbers, study_request, undisturbed

SAMPLER = {"name": "bayesian_lasso", "draws": 100}
BOOTSTRAP = {"name": "adaptive_residual", "resamples": 100}
MANY_DRAWS, MANY_RESAMPLES = SAMPLER | {"draws": 10**6}, BOOTSTRAP | {"resamples": 10**6}
WILD = {"name": "desparsified", "bootstrap": "wild"}
ROWS = {"new_rows": [[0] * 12] * 101}


def result(manager, job, partial=False):
    return numbers(manager.result("ann", job, partial)[1])


def lose_next_unit(database):
    for _ in range(units.MOST_WORKERS_LOST):
        units.claim(database, "doomed", 60)
        units.give_back(database, "doomed", lost=True)


@pytest.mark.parametrize(
    "asked",
    [
        fit_request("model_averaged"),
        fit_request(
            "model_averaged",
            "desparsified",
            {"name": "desparsified", "robust": True},
            SAMPLER,
            BOOTSTRAP,
        ),
        study_request(),
        study_request(1, p=[12]),
    ],
    ids=["one method", "five methods", "study", "study of one unit"],
)
def test_a_job_gives_the_librarys_numbers(manager, submit, work, asked):
    job = submit(asked)
    work()
    assert result(manager, job) == undisturbed(asked)
    assert manager.job("ann", job).progress.fraction == 1


def test_stored_tables_give_the_librarys_numbers(manager, submit, work):
    frame = lassoband.example_table().iloc[:40, :25].rename(columns={"y": "yield\0"})
    frame.index = pd.Index([f"s{row}" for row in range(len(frame))], name="sample")
    genes, traits = frame.iloc[:, 1:], frame.iloc[::-1, :1]
    ids = [manager.add_dataset("ann", from_frame(table)) for table in (genes, traits)]
    fit = submit({"data": {"dataset": ids[0], "traits": ids[1], "response": "yield\0"}})
    spec = {"beta": {"gene_003": 1.0}, "methods": ["desparsified"], "replicates": 8}
    study = submit(spec | {"design": {"dataset": ids[0]}})
    work()
    expected = (
        lassoband.intervals(genes, "yield\0", traits=traits),
        lassoband.simulate(spec, genes, workers=1),
    )
    assert [result(manager, fit), result(manager, study)] == [
        numbers(own.result.model_dump_json()) for own in expected
    ]


@pytest.mark.parametrize("names", [{}, {"names": ["y", "gène"]}])
def test_an_inline_request_comes_back_as_it_was_sent(manager, submit, names):
    asked = fit_request({"name": "desparsified", "robust": True}, p=2) | {"missing": "drop_rows"}
    asked["data"] |= names
    asked["data"]["X"][3][1] = asked["data"]["y"][5] = None
    assert json.loads(manager.request("ann", submit(asked))) == asked


def test_the_draws_are_the_librarys(manager, submit, work):
    asked = fit_request("desparsified", SAMPLER)
    job, without = submit(asked), submit(fit_request())
    with pytest.raises(NotReadyError):
        manager.draws("ann", job)
    work()
    expected = lassoband.intervals(**asked["data"], method=SAMPLER).draws
    pd.testing.assert_frame_equal(manager.draws("ann", job), expected)
    with pytest.raises(InputError, match="bayesian_lasso"):
        manager.draws("ann", job, "desparsified")
    with pytest.raises(NotFoundError, match="no draws"):
        manager.draws("ann", without)


def test_a_failed_method_keeps_the_others_results(database, manager, submit, work):
    job = submit(fit_request(SAMPLER, "desparsified"))
    lose_next_unit(database)
    work()
    lost, kept = result(manager, job)["results"]
    assert lost["error"]["type"] == "urn:lassoband:worker-lost"
    assert kept == undisturbed(fit_request("desparsified"))["results"][0]
    assert [m.state for m in manager.job("ann", job).progress.methods] == ["failed", "succeeded"]


def test_a_job_fails_when_all_its_methods_do(database, manager, submit, work):
    job = submit(fit_request(SAMPLER, "desparsified"))
    lose_next_unit(database)
    lose_next_unit(database)
    work()
    with pytest.raises(NotReadyError, match="failed: 3 workers died"):
        manager.result("ann", job, partial=True)


def test_an_unforeseen_error_fails_the_job_without_its_text(manager, submit, work, monkeypatch):
    monkeypatch.setattr(intervals, "fit_method", lambda *_: {}["a patient's name"])
    job = submit(fit_request())
    work()
    error = manager.job("ann", job).error
    assert (error.status, "KeyError" in error.detail, "patient" in error.detail) == (
        500,
        True,
        False,
    )


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_the_log_says_why_a_study_failed(manager, submit, work, caplog):
    frame = lassoband.example_table().iloc[:30, :12].assign(copy=lambda own: own.gene_001)
    design = {"dataset": manager.add_dataset("ann", from_frame(frame))}
    job = submit({"design": design, "beta": {"copy": 1}, "replicates": 8})
    with caplog.at_level("INFO", "lassoband"):
        work()
    (entry,) = (record.fields for record in caplog.records if record.message == "unit failed")
    assert (entry["job_id"], entry["problem"]) == (job, "invalid-input")


def test_a_partial_result_holds_the_finished_units(manager, submit, work):
    study = submit(study_request())
    with pytest.raises(NotReadyError, match="queued"):
        manager.result("ann", study, partial=True)
    work(3)
    progress, so_far = manager.job("ann", study).progress, result(manager, study, partial=True)
    done = sum(cell["results"][0]["replicates"] for cell in so_far["cells"])
    assert 0 < progress.fraction == done / 16 < 1
    assert progress.eta_seconds > 0
    fit = submit(fit_request("desparsified", SAMPLER))
    work(1)
    for job in (study, fit):
        manager.cancel("ann", job)
        with pytest.raises(NotReadyError, match="cancelled"):
            manager.result("ann", job)
    held, _, advice = so_far["partial"].partition(" The job is still running")
    assert advice and result(manager, study, partial=True) == so_far | {"partial": held}
    lacking = {
        "partial": "This result holds 1 of 2 methods: desparsified. It lacks bayesian_lasso."
    }
    assert result(manager, fit, partial=True) == undisturbed(fit_request("desparsified")) | lacking


def test_a_partial_result_outlives_its_table(database, manager, submit, work):
    dataset = manager.add_dataset("ann", from_frame(lassoband.example_table().iloc[:30, :12]))
    job = submit({"data": {"dataset": dataset}, "methods": ["desparsified", SAMPLER]})
    work(1)
    manager.cancel("ann", job)
    so_far = result(manager, job, partial=True)
    assert manager.delete_dataset("ann", dataset)
    assert result(JobManager(database, manager.broker), job, partial=True) == so_far
    manager.release_table("ann", dataset)
    with pytest.raises(NotFoundError):
        Tables(database)[dataset]
    assert result(JobManager(database, manager.broker), job, partial=True) == so_far


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_joining_a_study_takes_no_more_memory_for_more_blocks(manager, submit, work, monkeypatch):
    blocks = Plan.blocks
    monkeypatch.setattr(Plan, "blocks", lambda plan: blocks(plan, 1))
    job = submit(study_request(200, p=[200], methods=["oracle"]) | {"report": 200})

    def peak_after(count):
        work(count)
        tracemalloc.start()
        result(manager, job, partial=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert 1.5 * peak_after(10) > peak_after(180)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (fit_request() | {"targets": ["x99"]}, "x99"),
        (fit_request(n=5), "5 rows"),
        ({"data": fit_request()["data"] | {"y": [1.0] * 30}}, "constant"),
        ({"data": fit_request()["data"] | {"y": [1.0, 2.0]}}, "2 values"),
        (study_request(10**6), "LASSOBAND_MAX_FITS"),
        (fit_request(MANY_DRAWS) | ROWS, "draws × contrasts and new rows"),
        (fit_request(MANY_RESAMPLES) | ROWS, "resamples × contrasts and new rows"),
        (fit_request(MANY_RESAMPLES | WILD, p=120), "resamples × targets"),
        (study_request(1, n=300, p=[300], methods=[MANY_RESAMPLES]), "largest possible model"),
    ],
)
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_bad_input_is_refused_before_it_is_queued(manager, submit, asked, cause):
    with pytest.raises(InputError, match=cause):
        submit(asked)
    assert manager.jobs("ann").jobs == []


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_the_api_side_never_imports_numba(settings, manager, submit, work):
    frame = lassoband.example_table().iloc[:30, :12]
    dataset = manager.add_dataset("ann", from_frame(frame))
    own = {"design": {"dataset": dataset}, "methods": ["oracle"], "replicates": 8}
    jobs = [submit(own)]
    work(1)
    jobs.append(submit(fit_request("desparsified", SAMPLER)))
    work(1)
    script = """
import json, sys
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.simulations import SimulationRequest
from lassoband_workers.manager import open_manager
from lassoband_workers.settings import Settings

folder, jobs = json.loads(sys.argv[1])
with open_manager(Settings(data_dir=folder), workers=0) as manager:
    for job, model in zip(jobs, (SimulationRequest, IntervalsRequest)):
        manager.submit("ann", model.model_validate_json(manager.request("ann", job)))
        manager.result("ann", job, partial=True)
assert "numba" not in sys.modules
"""
    given = json.dumps([str(settings.data_dir), jobs])
    subprocess.run([sys.executable, "-c", script, given], check=True)


def test_a_singular_matrix_in_one_method_leaves_the_others(manager, submit, work, monkeypatch):
    monkeypatch.setattr(desparsified, "fit", lambda *_: np.linalg.inv(np.zeros((2, 2))))
    asked = fit_request("desparsified", BOOTSTRAP)
    job = submit(asked)
    work()
    assert result(manager, job) == undisturbed(asked)  # which is the library's `compare`
    broken, whole = json.loads(manager.result("ann", job, False)[1])["results"]
    assert broken["error"]["type"] == "urn:lassoband:not-converged"
    assert "Singular matrix" in broken["error"]["detail"]
    assert whole["coefficients"]
