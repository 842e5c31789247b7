import ctypes

import pytest

from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.scans import ScanRequest
from lassoband_schemas.simulations import SimulationRequest
from lassoband_workers.brokers.local import LocalBroker
from lassoband_workers.identity import WorkerIdentity
from lassoband_workers.manager import JobManager
from lassoband_workers.runner import Runner
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
from tests.jobs import path_of


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """Settings for an empty database of each kind."""
    url = None
    if request.param == "postgres":
        url = request.getfixturevalue("postgres_server").new_database()
    return Settings(data_dir=tmp_path, database_url=url)


@pytest.fixture
def database(settings):
    database = Database(settings)
    migrate(database)
    yield database
    database.engine.dispose()


@pytest.fixture
def manager(database):
    """A manager with no workers: nothing runs until the test runs it."""
    return JobManager(database, LocalBroker())


@pytest.fixture
def submit(manager):
    def submit(request, owner="ann", key=None):
        kind = {"/v1/simulations": SimulationRequest, "/v1/scans": ScanRequest}
        model = kind.get(path_of(request), IntervalsRequest)
        return manager.submit(owner, model.parse(request), key).id

    return submit


@pytest.fixture
def work(settings, manager):
    """`work(k)` runs the next k units in this process, and `work()` all of them."""
    identity = WorkerIdentity("node", 1, "first", ctypes.c_bool())
    runner = Runner(settings, manager.database, manager.broker, identity)

    def work(count=10**6):
        while count and runner.run():
            count -= 1

    return work
