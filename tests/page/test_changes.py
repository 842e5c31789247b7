"""The page stays true while keys, tables, jobs and the network change under it."""

import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from lassoband import plots
from lassoband_schemas.simulations import SimulationResult
from tests import jobs
from tests.page.steps import (
    KEYS,
    button,
    choose_file,
    download,
    enter_key,
    first_column,
    open_table,
    small_table,
    submit,
)
from tests.servers import wait_until


@pytest.fixture
def blocker(service):
    """A job that keeps the only worker busy until it is deleted."""
    job = jobs.post(service, jobs.endless_request())
    wait_until(lambda: jobs.look(service, job)["state"] == "running")
    yield job
    service.client.delete(f"/v1/jobs/{job}")


def state(page):
    return page.locator("main .badge").first


def test_another_key_finds_nothing_of_the_first_owner_s(page, keyed_service):
    page.goto(keyed_service.url)
    enter_key(page, KEYS["ann"])
    choose_file(page, small_table(["private"]).to_csv(index=False))
    expect(page.get_by_text("private, y")).to_be_visible()
    button(page, "API key").click()
    enter_key(page, KEYS["bob"])
    expect(page.get_by_role("alert")).to_contain_text("another API key")
    assert "private" not in page.content()
    assert "Read the file again" not in page.content()


def test_results_so_far_download_and_plot_as_they_are_on_screen(page, service):
    job = jobs.post(service, jobs.study_request(20_000, methods=["oracle"]))
    so_far = f"/v1/jobs/{job}/result?partial=true"
    wait_until(lambda: service.client.get(so_far).is_success)
    page.goto(f"/#/jobs/{job}")
    with page.expect_response(f"**{so_far}") as answer:
        button(page, "Show results so far").click()
    shown = answer.value.json()
    expect(first_column(page, "summary").first).to_have_text("p=12")
    wait_until(lambda: service.client.get(so_far).json()["cells"] != shown["cells"])

    expect(page.locator(".warning")).to_contain_text(re.compile(r"of \d cells.* so wait"))
    expect(button(page, re.compile("Run .* replicates"))).to_have_count(0)
    assert json.loads(download(page, "JSON")) == shown
    counts = [cell["results"][0]["replicates"] for cell in shown["cells"]]
    assert pd.read_csv(io.BytesIO(download(page, "Summary"))).replicates.tolist() == counts
    page.get_by_label("Plot", exact=True).select_option("power")
    expected = plots.figure(SimulationResult.model_validate(shown), "power")
    assert download(page, "SVG") == plots.render(expected, "svg")
    service.client.delete(f"/v1/jobs/{job}")


def test_a_job_does_not_offer_what_needs_its_deleted_table(page):
    open_table(page, small_table())
    page.get_by_label("Adjust for").fill("c")
    submit(page)
    address, promises = page.url, []
    page.on("dialog", lambda dialog: (promises.append(dialog.message), dialog.accept()))
    page.get_by_role("link", name="New fit").click()
    button(page, "Delete").click()
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    assert "will need the file again" in promises[0]
    page.goto(address)
    expect(first_column(page, "coefficients")).to_have_count(3)
    expect(page.get_by_text("table is no longer on the service")).to_be_visible()
    for offer in ("New fit", "Check coverage", "The same call with curl"):
        expect(page.get_by_text(offer)).to_have_count(0)
    page.get_by_role("link", name="Use its settings with another table").click()
    choose_file(page, small_table().to_csv(index=False))
    expect(button(page, "Remove c")).to_be_visible()


def test_errors_clear_once_they_no_longer_hold(page, service, blocker):
    page.goto(f"/#/jobs/{jobs.post(service, jobs.study_request(methods=['oracle']))}")
    button(page, "Cancel").wait_for()
    page.context.set_offline(True)
    button(page, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    expect(state(page)).to_have_text("unknown")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)

    button(page, "Show results so far").click()
    expect(page.get_by_role("alert")).to_have_text("No part of this job has finished yet.")
    service.client.delete(f"/v1/jobs/{blocker}")
    expect(state(page)).to_have_text("succeeded")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_job_that_is_deleted_or_out_of_reach_is_not_called_running(page, service, blocker):
    page.goto("/#/jobs")
    expect(state(page)).to_have_text("running")
    page.context.set_offline(True)
    expect(page.locator(".jobs li").first).to_contain_text("The service is not answering")
    page.context.set_offline(False)
    other = page.context.new_page()
    other.goto(f"/#/jobs/{blocker}")
    expect(state(other)).to_have_text("running")
    service.client.delete(f"/v1/jobs/{blocker}")
    for window in (page, other):
        expect(state(window)).to_have_text("deleted")
    expect(button(other, "Cancel")).to_have_count(0)


def test_a_result_lost_on_its_way_is_fetched_again(page, service):
    for part in ("result", "plot"):
        page.route(f"**/v1/jobs/*/{part}*", lambda route: route.abort(), times=1)
    page.goto(f"/#/jobs/{jobs.post(service, jobs.fit_request())}")
    expect(page.get_by_text("The result is kept; trying again")).to_be_visible()
    expect(first_column(page, "coefficients")).to_have_count(12)
    expect(page.locator(".plot img")).to_be_visible()
