"""Where a table could be misread, the page asks, and a control answers."""

from playwright.sync_api import expect

from tests.page.steps import button, job_id, open_table
from tests.sample_tables import example


def compute(page, **typed):
    for label, text in typed.items():
        page.get_by_label(label).first.fill(text)
    button(page, "Compute intervals").click()


def result(page, service):
    job = service.client.get(f"/v1/jobs/{job_id(page)}", headers={"Prefer": "wait=120"})
    return job.json()["result"]


def test_an_event_column_that_could_mean_either(page, service):
    table = example("cnsr.csv").rename(columns={"CNSR": "cens"})
    open_table(page, table)
    page.get_by_text("More settings").click()
    page.get_by_label("Model", exact=True).select_option("cox")
    compute(page, Response="time", Event="cens")
    expect(page.get_by_role("alert")).to_contain_text("is the event?")
    button(page, "Add reference level").click()
    page.get_by_label("Category", exact=True).fill("cens")
    compute(page, **{"Its reference": "1"})
    assert result(page, service)["outcome"]["count"] == (table.cens == 0).sum()


def test_an_exposure_that_was_given_as_the_offset(page, service):
    open_table(page, example("exposure-not-logged.csv"))
    page.get_by_text("More settings").click()
    page.get_by_label("Model", exact=True).select_option("poisson")
    compute(page, Response="y", Offset="person_years")
    expect(page.get_by_role("alert")).to_contain_text("like an exposure")
    compute(page, Offset="", Exposure="person_years")
    assert round(result(page, service)["results"][0]["coefficients"][0]["ratio"], 2) == 1.49
