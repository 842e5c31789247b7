"""Titles of jobs, names of data sets, and their dates."""

from datetime import UTC, datetime

from typer.testing import CliRunner

import lassoband
from lassoband_service.cli import app
from tests.jobs import study_request
from tests.service.calls import inline, refusal, small_table, upload

CSV = small_table().to_csv(index=False)


def test_an_upload_has_the_name_given_or_else_its_files(service):
    client, form = service.client, {"files": {"file": ("mäuse 1.csv", CSV)}}
    made = [
        upload(client, CSV),
        upload(client, CSV, name="liver\0<b>"),
        client.post("/v1/datasets", **form).json(),
        client.post("/v1/datasets", params={"name": "kidney"}, **form).json(),
    ]
    assert [own["name"] for own in made] == [None, "liver <b>", "mäuse 1.csv", "kidney"]
    assert client.get("/v1/datasets", params={"limit": 4}).json()["datasets"] == made[::-1]
    age = datetime.now(UTC) - datetime.fromisoformat(made[0]["created_at"])
    assert abs(age.total_seconds()) < 600
    assert "name" in refusal(client.post("/v1/datasets?name=" + "n" * 201, content=CSV), 422)


def test_a_job_has_the_title_given_or_else_a_description(service):
    requests = [inline(title="Weight"), study_request(1) | {"title": "Pilot"}, inline(title="")]
    with lassoband.Client(service.url) as client:
        titles = [client.submit(request).title for request in requests]
    assert titles == ["Weight", "Pilot", "y on 30 × 40: desparsified"]


def test_the_command_line_names_and_lists(service, tmp_path):
    def run(*arguments):
        ran = CliRunner().invoke(app, [*map(str, arguments), "--url", service.url])
        assert ran.exit_code == 0, ran.output
        return ran.stdout

    (file := tmp_path / "mice.csv").write_text(CSV)
    first = run("upload", file).strip()
    run("upload", file, "--name", "Two fewer", "--reading", "skip=g1,g2")
    _, newer, older = run("datasets", "--top", 2).splitlines()
    assert newer.endswith("30 × 39  Two fewer")
    assert older.startswith(first) and older.endswith("mice.csv")
    run("fit", file, "-m", "desparsified", "--title", "Weight")
    _, day, _, state, title = run("jobs", "--top", 1).splitlines()[1].split()
    assert (state, title) == ("succeeded", "Weight")
    assert abs((datetime.now() - datetime.fromisoformat(day)).days) <= 1
    run("delete", first)
    assert first not in run("datasets")
