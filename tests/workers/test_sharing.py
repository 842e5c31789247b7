"""Owners' turns on the workers and their storage quotas. The tests play the workers' part."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from lassoband.tables import from_arrays
from lassoband_schemas.limits import limits
from lassoband_workers.errors import QuotaError, UnavailableError
from lassoband_workers.store import chunks, datasets, quota, units
from lassoband_workers.store.database import Database
from tests.jobs import ENDLESS, fit_request, scan_request, study_request

SHORT, LONG, STUDY = fit_request(), fit_request(ENDLESS), study_request(100_000)
TABLE = from_arrays(np.full((100, 100), 0.5))  # a little over 80,000 bytes


def claim(database, worker="one", spares=None):
    claimed = units.claim(database, worker, 60, spares)
    return claimed and claimed[0]


def take_turns(database, seconds, count):
    """The owners of the next units on one worker. `seconds` is how long each owner's units take."""
    served = []
    for _ in range(count):
        held = claim(database)
        units.finish(database, held.unit, {}, worked=seconds[held.job.owner])
        served.append(held.job.owner[0])
    return "".join(served)


def test_a_free_worker_goes_to_the_owner_who_holds_fewest(database, submit):
    for _ in range(5):
        submit(LONG, "ann")
    assert [claim(database).job.owner for _ in range(2)] == ["ann", "ann"]
    submit(STUDY, "bob")
    assert [claim(database).job.owner for _ in range(2)] == ["bob", "bob"]
    assert {claim(database).job.owner for _ in range(2)} == {"ann", "bob"}


def test_owners_get_equal_time_and_idle_time_earns_none(database, submit):
    submit(STUDY, "bob")
    take_turns(database, {"bob": 1}, 1)
    units.finish(database, claim(database).unit, {}, worked=10_000)
    for _ in range(5):
        submit(LONG, "ann")
    served = take_turns(database, {"ann": 4, "bob": 1}, 15)
    assert (served.count("a"), served.count("b"), "aa" in served) == (3, 12, False)


def test_only_a_tiny_scan_counts_as_a_short_fit(database, submit):
    submit(scan_request(500))
    assert not units.short_fit_waits(database)
    tiny = submit(scan_request(5))
    assert claim(database, spares="spare").job.id == tiny


def test_a_short_fit_jumps_the_line_but_a_stream_of_them_does_not(database, submit):
    submit(LONG, "ann")
    submit(STUDY, "bob")
    assert units.renew(database, claim(database).unit, 60, 0.5, worked=10_000)
    for _ in range(4):
        submit(SHORT, "ann")
    assert take_turns(database, {"ann": 1, "bob": 1}, 3) == "abb"


def test_spares_take_only_short_fits_and_one_for_each_owner(database, submit):
    for request in (LONG, STUDY, SHORT, SHORT):
        submit(request, "ann")
    assert claim(database, "node-spare-1", "node-spare-").unit.priority < 0
    assert claim(database, "node-spare-2", "node-spare-") is None
    fit = submit(SHORT, "bob")
    assert claim(database, "node-spare-2", "node-spare-").job.id == fit


def test_the_quota_holds_for_each_owner_under_uploads_at_once(manager, submit, monkeypatch):
    monkeypatch.setattr(limits(), "max_stored_bytes", 260_000)

    def upload(_):
        with suppress(QuotaError):
            return manager.add_dataset("ann", TABLE)

    with ThreadPoolExecutor(8) as threads:
        stored = [dataset for dataset in threads.map(upload, range(8)) if dataset]
    assert len(stored) == 3
    with pytest.raises(QuotaError, match="LASSOBAND_MAX_STORED_BYTES"):
        submit(fit_request(n=100, p=100))
    assert manager.add_dataset("bob", TABLE)
    manager.delete_dataset("ann", stored[0])
    assert upload(0)


def test_results_may_pass_the_quota_but_not_without_end(
    database, manager, submit, work, monkeypatch
):
    monkeypatch.setattr(limits(), "max_stored_bytes", 100_000)
    methods = ["desparsified", {"name": "bayesian_lasso", "draws": 600}]
    first = submit(fit_request(*methods, p=8))
    second = submit(fit_request(methods[1] | {"draws": 4000}, p=8))
    work()
    assert manager.job("ann", first).state == "succeeded"
    assert manager.job("ann", second).error.type == "urn:lassoband:quota-exceeded"
    for job in (first, second):
        manager.delete("ann", job)
    with database.read() as connection:
        assert quota.stored_bytes(connection, "ann") == 0


def test_a_table_written_in_steps_is_whole_or_gone(settings, database, manager, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 5000)
    with ThreadPoolExecutor(3) as threads:
        (dataset,) = set(threads.map(lambda _: manager.add_dataset("ann", TABLE, "key"), range(3)))
    assert (manager.table("ann", dataset).numbers == TABLE.numbers).all()
    manager.delete_dataset("ann", dataset)

    def insert_and_stall(*arguments):
        assert manager.datasets("ann").datasets == []
        monkeypatch.setattr(datasets, "_WRITING_SECONDS", -1)
        insert(*arguments)

    @contextmanager
    def sweep_and_write(**options):
        datasets.purge(Database(settings))
        with write(**options) as connection:
            yield connection

    insert, write = chunks.insert, database.write
    monkeypatch.setattr(chunks, "insert", insert_and_stall)
    monkeypatch.setattr(database, "write", sweep_and_write)
    with pytest.raises(UnavailableError, match="interrupted"):
        manager.add_dataset("ann", TABLE)
    with database.read() as connection:
        assert quota.stored_bytes(connection, "ann") == 0
        assert connection.exec_driver_sql("SELECT count(*) FROM chunks").scalar() == 0
