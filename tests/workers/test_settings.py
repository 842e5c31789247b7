"""Where the settings put the data, and what a mistaken one reveals."""

import re
from pathlib import Path

import pytest

from lassoband_schemas.limits import Limits
from lassoband_workers.brokers import connect
from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from lassoband_workers.store.database import Database
from lassoband_workers.store.migrations import migrate


def test_every_setting_reaches_the_containers():
    compose = (Path(__file__).parents[2] / "docker-compose.yml").read_text()
    shared = compose.partition("x-settings: &settings")[2].partition("\n\n")[0]
    passed = {name.lower() for name in re.findall(r"^  LASSOBAND_(\w+):", shared, re.MULTILINE)}
    # The image sets its own data folder, and only the API gets the keys.
    assert passed == {*Settings.model_fields, *Limits.model_fields} - {"data_dir", "api_keys"}
    assert (compose.count("*settings"), compose.count("LASSOBAND_API_KEYS: ")) == (2, 1)


def test_the_database_is_private_in_a_folder_that_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "shared").mkdir(0o755)
    database = Database(Settings(data_dir="~/shared"))
    migrate(database)
    assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o600}
    database.engine.dispose()


@pytest.mark.parametrize(
    ("opener", "name", "url"),
    [
        (connect, "broker_url", "redis://:secret/secret@127.0.0.1/0"),
        (Database, "database_url", "postgresql://ann:secret@secret@127.0.0.1/lassoband"),
    ],
)
def test_a_password_that_breaks_its_url_is_not_shown(opener, name, url):
    pytest.importorskip("celery")
    with pytest.raises(SetupError, match=f"LASSOBAND_{name.upper()}.*password") as raised:
        opener(Settings(**{name: url}))
    assert "secret" not in str(raised.value)
