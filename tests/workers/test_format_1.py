"""A database of format 1 opens whole. The file is never made again: it stands for users' own."""

import json

import numpy as np
import pytest

from lassoband.tables import dump_table, from_arrays
from lassoband_schemas.results import IntervalsResult
from lassoband_schemas.simulations import SimulationResult
from lassoband_workers.store import quota, tables
from lassoband_workers.store.database import Database
from tests.jobs import fit_request
from tests.workers.stored import holds, restore

RESULTS = {"intervals": IntervalsResult, "simulation": SimulationResult}
# Oldest first. Each job's seed is its place in this list.
JOBS = [
    ("intervals", "succeeded"),  # every method, on the data set, with the key "first"
    ("simulation", "succeeded"),
    ("intervals", "failed"),
    ("simulation", "cancelled"),  # after three of its eight replicates
    (
        "simulation",
        "queued",
    ),  # it was running on the data set, with three of its eight replicates done
    ("intervals", "queued"),  # it was running, with one of its two methods done
    ("intervals", "queued"),  # with inline data
]


@pytest.fixture
def settings(settings):
    """Each kind of database, with the stored file's rows in the tables of format 1."""
    return restore(settings, "1")


@pytest.fixture
def jobs(manager):
    return manager.jobs("ann").jobs[::-1]


def test_the_data_set_has_its_cells(manager):
    (dataset,) = manager.datasets("ann").datasets
    assert (dataset.n_rows, dataset.categorical) == (24, {"site": ["north", "süd"]})
    frame, row = manager.table("ann", dataset.id).to_frame(), np.arange(24)
    assert frame.index.tolist() == [f"s{at}" for at in row]
    assert frame.site.tolist() == ["north", "süd"] * 12
    assert frame.y.tolist() == (row * 5 % 7 + row**2 % 11).tolist()
    assert frame.gene_2.tolist() == (row**2 % 11 / 2).tolist()
    assert np.flatnonzero(frame.weight.isna()).tolist() == [3]


def test_the_jobs_keep_their_states_requests_and_keys(manager, jobs, submit):
    assert [(job.kind, job.state) for job in jobs] == JOBS
    assert jobs[2].error.type == "urn:lassoband:worker-lost"
    requests = [json.loads(manager.request("ann", job.id)) for job in jobs]
    assert [request["seed"] for request in requests] == list(range(len(JOBS)))
    as_first_sent = {name: value for name, value in requests[0].items() if name != "model"}
    assert submit(as_first_sent, key="first") == jobs[0].id
    assert all(submit(request) for request in requests)


def test_the_results_lose_nothing(manager, jobs):
    for job in jobs[:2]:
        kind, stored = manager.result("ann", job.id)
        now = RESULTS[kind].model_validate_json(stored).model_dump(mode="json")
        assert holds(now, json.loads(stored))
    draws = manager.draws("ann", jobs[0].id)
    assert (len(draws), draws.chain.max(), (draws.sigma > 0).all()) == (100, 4, True)
    partial = SimulationResult.model_validate_json(manager.result("ann", jobs[3].id, True)[1])
    assert partial.cells[0].results[0].replicates == 3


def test_the_unfinished_jobs_run_to_their_end(manager, jobs, work):
    work()
    study, two_methods, inline = (json.loads(manager.result("ann", job.id)[1]) for job in jobs[4:])
    assert (study["complete"], study["cells"][0]["results"][0]["replicates"]) == (True, 8)
    assert [len(own["coefficients"]) for own in two_methods["results"]] == [5, 5]
    assert (inline["n"], inline["p"]) == (30, 12)


def test_what_was_stored_counts_against_its_owner(database, manager, jobs):
    def stored():
        with database.read() as connection:
            return quota.stored_bytes(connection, "ann")

    assert stored() > 10_000
    for job in jobs:
        manager.delete("ann", job.id)
    manager.delete_dataset("ann", manager.datasets("ann").datasets[0].id)
    assert stored() == 0


@pytest.mark.parametrize("fields", [b"{}", b'{"methods":["desparsified"]}'])
def test_a_fit_of_a_two_valued_response_stays_linear(settings, request, fields):
    data = fit_request()["data"]
    table = dump_table(from_arrays(data["X"], np.greater(data["y"], 0).astype(float)))
    old = Database(settings)
    with old.write() as connection:
        queued = connection.exec_driver_sql("SELECT id FROM jobs WHERE state = 'queued'").scalar()
        for part, value in {"fields": fields, "table": table}.items():
            stored = tables.chunks.update().filter_by(holder=queued, name=f"request/{part}")
            connection.execute(stored.values(data=value))
    old.engine.dispose()

    manager, submit, work = map(request.getfixturevalue, ("manager", "submit", "work"))
    for job in manager.jobs("ann").jobs[1:]:
        manager.cancel("ann", job.id)
    asked = json.loads(manager.request("ann", queued))
    jobs = [queued, submit(asked)]
    work()
    assert [json.loads(manager.result("ann", job)[1])["model"] for job in jobs] == ["linear"] * 2
