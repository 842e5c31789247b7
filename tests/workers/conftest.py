import ctypes

import pytest

from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.simulations import SimulationRequest
from lassoband_workers.broker import LocalBroker
from lassoband_workers.desk import Desk
from lassoband_workers.runner import Runner
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate
from lassoband_workers.supervisor import Seat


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
def desk(database):
    """A desk with no workers: nothing runs until the test runs it."""
    return Desk(database, LocalBroker())


@pytest.fixture
def submit(desk):
    def submit(request, owner="ann", key=None):
        model = SimulationRequest if "design" in request else IntervalsRequest
        return desk.submit(owner, model.parse(request), key).id

    return submit


@pytest.fixture
def work(settings, desk):
    """`work(k)` runs the next k units in this process, and `work()` all of them."""
    seat = Seat("node", "node-1", 1, "first", ctypes.c_bool())
    runner = Runner(settings, desk.database, desk.broker, seat)

    def work(count=10**6):
        while count and runner.run():
            count -= 1

    return work
