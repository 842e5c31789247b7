"""The job model, on SQLite and on PostgreSQL. The tests play the workers' part."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lassoband.tables import from_arrays
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.limits import limits
from lassoband_workers import manager as manager_module
from lassoband_workers.errors import (
    KeyReusedError,
    NotFoundError,
    QueueFullError,
    SetupError,
    StorageFullError,
)
from lassoband_workers.store import chunks, datasets, jobs, tables, units
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
from tests.jobs import fit_request, study_request

FIT = fit_request()


def claim(database, worker="one", lease=60):
    claimed = units.claim(database, worker, lease)
    return claimed and claimed[0]


def rows_in(database):
    with database.read() as connection:
        count, held = (
            sa.select(sa.func.count()),
            set(tables.metadata.tables.values()) - {tables.owners},
        )
        return sum(connection.scalar(count.select_from(t)) for t in held)


def stored_fit(manager, owner="ann"):
    dataset = manager.add_dataset(owner, from_arrays(**FIT["data"]))
    return FIT | {"data": {"dataset": dataset}}


def together(work, count=8):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, range(count)))


def test_the_migrations_build_todays_tables(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_nodes_that_start_together_migrate_once(settings):
    nodes = [Database(settings) for _ in range(4)]
    together(lambda at: migrate(nodes[at]), len(nodes))
    assert [rows_in(node) for node in nodes] == [0] * len(nodes)


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(SetupError, match="newer lassoband"):
        migrate(database)


def test_a_value_of_any_length_comes_back_whole(database, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4)
    values = {f"v/{size}": np.random.default_rng(size).bytes(size) for size in (0, 1, 4, 5, 47)}
    with database.write() as connection:
        chunks.put(connection, "ann", "holder", values)
        assert {name: chunks.get(connection, "holder", name) for name in values} == values
        assert chunks.get_all(connection, "holder", "") == values


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_disk_that_is_nearly_full_keeps_room_for_deleting(settings, manager, monkeypatch):
    def disk_of_twelve_megabytes(_):
        used = sum(file.stat().st_size for file in settings.data_dir.iterdir())
        assert used <= 12 * 2**20
        return SimpleNamespace(free=12 * 2**20 - used)

    monkeypatch.setattr(shutil, "disk_usage", disk_of_twelve_megabytes)
    table, stored = from_arrays(np.full((1000, 100), 0.5)), []
    with pytest.raises(StorageFullError):
        for _ in range(20):
            stored.append(manager.add_dataset("ann", table))
    for dataset in stored[:2]:
        manager.delete_dataset("ann", dataset)
    assert manager.dataset("ann", manager.add_dataset("ann", table)).n_rows == 1000


def test_each_unit_goes_to_one_of_many_workers(database, submit):
    submitted = [submit(FIT) for _ in range(20)]

    def drain(worker):
        return list(iter(lambda: claim(database, str(worker)), None))

    claimed = [held.job.id for own in together(drain) for held in own]
    assert sorted(claimed) == sorted(submitted)


def test_only_the_current_attempt_commits(database, manager, submit):
    job = submit(FIT)
    frozen = claim(database, lease=-1)
    assert units.recover_expired(database).offers
    current = claim(database, "two")
    assert not units.recover_expired(database).offers
    assert not units.renew(database, frozen.unit, 60, 0.5)
    assert units.finish(database, frozen.unit, {"result": b"stale"}) is None
    assert units.finish(database, current.unit, {"result": b"current"}).ended == [job]
    assert units.finish(database, current.unit, {"result": b"again"}) is None
    assert manager.result("ann", job) == ("intervals", b"current")


def test_three_lost_workers_fail_a_job_and_graceful_stops_do_not(database, manager, submit):
    job, other = submit(FIT), submit(FIT)
    for lost in [False] * 4 + [True] * 3:
        assert claim(database).job.id == job
        units.give_back(database, "one", lost=lost)
    assert manager.job("ann", job).error.type == "urn:lassoband:worker-lost"
    assert claim(database).job.id == other


def test_a_fit_goes_before_a_study_and_studies_take_turns(database, submit):
    first, second = submit(study_request(10_000)), submit(study_request(10_000))
    assert [claim(database).job.id for _ in range(16)].count(second) == 8
    fit = submit(FIT)
    assert [claim(database).job.id for _ in range(2)] == [fit, first]


def test_a_cancelled_job_tells_its_worker_and_releases_nothing(database, manager, submit):
    job = submit(study_request(100))
    held = claim(database)
    assert manager.cancel("ann", job).state == "cancelled"
    assert not units.renew(database, held.unit, 60, 0.5)
    assert units.finish(database, held.unit, {}) is None
    assert claim(database) is None


def test_retries_with_one_key_make_one_job(manager, submit):
    (job,) = set(together(lambda _: submit(FIT, key="k")))
    assert [listed.id for listed in manager.jobs("ann").jobs] == [job]
    assert submit(FIT, "bob", key="k") != job
    with pytest.raises(KeyReusedError):
        submit(FIT | {"seed": 1}, key="k")


def test_the_queue_limit_holds_for_each_owner(manager, submit, monkeypatch):
    monkeypatch.setattr(limits(), "max_unfinished_jobs", 3)
    first = submit(FIT, key="k")

    def accepted(_):
        try:
            return bool(submit(FIT))
        except QueueFullError:
            return False

    assert sum(together(accepted)) == 2
    assert submit(FIT, key="k") == first
    assert submit(FIT, "bob")
    manager.cancel("ann", first)
    assert accepted(0)


def test_another_owner_finds_nothing(manager, submit):
    request = stored_fit(manager)
    job, dataset = submit(request), request["data"]["dataset"]
    for call in (
        manager.job,
        manager.cancel,
        manager.delete,
        manager.result,
        manager.request,
        manager.draws,
    ):
        with pytest.raises(NotFoundError):
            call("bob", job)
    for call in (manager.dataset, manager.table, manager.delete_dataset):
        with pytest.raises(NotFoundError):
            call("bob", dataset)
    with pytest.raises(NotFoundError):  # and not a message that names the table's columns
        submit(request | {"targets": ["nothing"]}, "bob")
    assert manager.jobs("bob").jobs == manager.datasets("bob").datasets == []


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("levels", "is_large"), [(2, False), (1000, True)])
def test_a_small_table_can_make_a_large_design(manager, levels, is_large):
    frame = pd.DataFrame({"site": [f"s{row % levels}" for row in range(3000)]})
    dataset = manager.add_dataset("ann", from_arrays(frame, np.arange(3000.0)))
    assert (
        manager.is_large("ann", IntervalsRequest.parse({"data": {"dataset": dataset}})) == is_large
    )


def test_pages_hold_each_job_once_newest_first(manager, submit):
    submitted = [submit(FIT) for _ in range(5)]
    pages = [manager.jobs("ann", None, 2)]
    while pages[-1].next_cursor:
        pages.append(manager.jobs("ann", pages[-1].next_cursor, 2))
    assert [job.id for page in pages for job in page.jobs] == submitted[::-1]
    with pytest.raises(InputError, match="cursor"):
        manager.jobs("ann", "\0")


def test_a_deleted_data_set_stays_until_its_jobs_end(database, manager, submit, work):
    request = stored_fit(manager)
    job = submit(request, key="k")
    manager.delete_dataset("ann", request["data"]["dataset"])
    assert submit(request, key="k") == job
    with pytest.raises(NotFoundError):
        submit(request)
    work()
    assert manager.job("ann", job).state == "succeeded"
    manager.delete("ann", job)
    datasets.purge(database)
    assert rows_in(database) == 0


def test_retention_spares_what_is_recent_or_unfinished(database, manager, submit, work):
    ended = submit(FIT)
    work()
    waiting = submit(stored_fit(manager))
    for seconds, kept in ((3600, [waiting, ended]), (-1, [waiting])):
        jobs.expire(database, seconds)
        datasets.expire(database, seconds)
        datasets.purge(database)
        assert [job.id for job in manager.jobs("ann").jobs] == kept
    work()
    assert manager.job("ann", waiting).state == "succeeded"


def test_the_time_limit_counts_running_and_not_waiting(database, manager, submit, work):
    study = submit(study_request())
    work(2)
    waiting = submit(FIT)
    assert jobs.stop_overdue(database, 3600).ended == []
    assert jobs.stop_overdue(database, 1e-6).ended == [study]
    assert "LASSOBAND_MAX_JOB_SECONDS" in manager.job("ann", study).error.detail
    assert b'"complete":false' in manager.result("ann", study, partial=True)[1]
    assert manager.job("ann", waiting).state == "queued"


def test_a_wait_is_woken_by_the_jobs_end(manager, submit, work, monkeypatch):
    monkeypatch.setattr(manager_module, "_LOOK_AGAIN_SECONDS", 3600)
    threading.Thread(target=manager.listen, daemon=True).start()
    job = submit(FIT)
    threading.Timer(0.1, work).start()
    ended = asyncio.run(asyncio.wait_for(manager.wait("ann", job, 3600), 120))
    assert ended.state == "succeeded"


def test_figures_count_jobs_and_units(database, manager, submit):
    submit(stored_fit(manager))
    submit(FIT, "bob")
    claim(database)
    figures = manager.figures()
    assert figures.jobs == {("intervals", "running"): 1, ("intervals", "queued"): 1}
    assert (figures.units, figures.datasets) == ({"queued": 1, "running": 1}, 1)
