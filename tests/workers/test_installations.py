"""Databases and brokers as other people have set them up."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from lassoband.tables import from_arrays
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_workers.brokers import connect
from lassoband_workers.brokers.local import LocalBroker
from lassoband_workers.errors import SetupError, UnavailableError
from lassoband_workers.manager import JobManager
from lassoband_workers.settings import Settings
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
from lassoband_workers.store.queue import News
from tests.jobs import fit_request
from tests.servers import PgBouncer, Redis, require, wait_until

FIT = fit_request() | {"title": "Größe 体重"}


def opened(url):
    database = Database(Settings(database_url=url))
    migrate(database)
    return JobManager(database, LocalBroker())


def run_many_jobs(manager):
    """Submit and commit jobs from several threads. Each key comes twice, and makes one job."""
    request = IntervalsRequest.parse(FIT)

    def one(number):
        manager.submit("ann", request, str(number // 2))
        if claimed := units.claim(manager.database, "worker", 60):
            units.finish(manager.database, claimed[0].unit, {"result": b"{}"})

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(one, range(30)))
    found = [(job.title, job.state) for job in manager.jobs("ann").jobs]
    assert found == [(FIT["title"], "succeeded")] * 15
    manager.database.engine.dispose()


def test_behind_pgbouncer_with_a_default_of_repeatable_read(postgres_server, start):
    require("pgbouncer")
    url = postgres_server.new_whole_database(default_transaction_isolation="repeatable read")
    run_many_jobs(opened(start(PgBouncer(url)).url))


def test_a_database_in_sql_ascii_holds_any_title(postgres_server):
    run_many_jobs(opened(postgres_server.new_whole_database("SQL_ASCII")))


def test_a_database_in_latin_1_names_what_it_cannot_hold(postgres_server):
    manager = opened(postgres_server.new_whole_database("LATIN1"))
    with pytest.raises(InputError, match="encoding"):
        manager.submit("ann", IntervalsRequest.parse(FIT))
    manager.database.engine.dispose()


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_no_statement_needs_the_returning_of_sqlite_3_35(settings):
    database, statements = Database(settings), []
    database.engine.dialect.insert_returning = False  # as SQLAlchemy sets it for SQLite 3.34
    sa.event.listen(database.engine, "before_cursor_execute", lambda *c: statements.append(c[2]))
    migrate(database)
    manager = JobManager(database, LocalBroker())
    manager.delete_dataset("ann", manager.add_dataset("ann", from_arrays(**FIT["data"])))
    run_many_jobs(manager)
    assert len(statements) > 100 and not any("RETURNING" in text for text in statements)


def test_a_fault_in_a_statement_is_no_outage(database):
    with pytest.raises(sa.exc.DBAPIError), database.read() as connection:
        connection.exec_driver_sql("SELECT nothing FROM jobs")


def test_a_refused_connection_gives_its_cause(postgres_server):
    url = postgres_server.new_database().replace("/postgres?", "/misspelt?")
    with pytest.raises(SetupError, match=r'"misspelt" does not exist'):
        opened(url)


def test_redis_over_tls_is_verified(tmp_path, start, monkeypatch):
    require("redis-server", "openssl")
    kombu_error = pytest.importorskip("kombu.exceptions").OperationalError
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", certificate], check=True)
    server = start(Redis(tmp_path, tls=(certificate, key)))
    trusted = f"{server.tls_url}?ssl_ca_certs={certificate}"

    for url in (server.tls_url, trusted.replace("127.0.0.1", "localhost")):
        broker = connect(Settings(broker_url=url))
        with pytest.raises(UnavailableError) as raised:
            broker.check()
        assert "certificate verify failed" in raised.value.cause
        with pytest.raises(kombu_error, match="certificate verify failed"):
            broker._app.connection_for_read().ensure_connection(max_retries=0)  # a worker's own
    assert server.queued() == 0

    monkeypatch.setenv("CELERY_BROKER_URL", server.url.replace("/0", "/1"))
    connect(Settings(broker_url=trusted)).send(News(offers=2))
    wait_until(lambda: server.queued() == 2, 10)
