"""Each question has one answer on the page, and each click does one thing."""

import json
import re
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from lassoband_schemas.options import METHODS
from lassoband_schemas.roles import ROLES
from tests import jobs
from tests.inference.test_findings import trial
from tests.page.steps import (
    button,
    download,
    first_column,
    hold,
    job_id,
    open_table,
    submit,
)
from tests.servers import wait_until

INPUTS = Path(__file__).parents[1] / "inputs"


def test_what_was_asked_leads_and_one_click_turns_it_round(page, service):
    def count_jobs():
        return len(service.client.get("/v1/jobs?limit=1000").json()["jobs"])

    open_table(page, trial())
    for fold in ("More settings", "Groups, contrasts and means"):
        page.get_by_text(fold).click()
    for role in ROLES.values():
        expect(page.get_by_label(role.label, exact=True)).to_be_visible()
    expect(page.locator(".method b")).to_have_text(list(METHODS))
    button(page, "Add contrast").click()
    typed = {"Response": "days", "Event": "fate", "Treatments": "arm", "Title": "  "}
    for label, text in (typed | {"Contrast name": "gap", "Level": "0.05"}).items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Effects per standard deviation").check()
    page.get_by_text("Options", exact=True).first.click()
    page.get_by_label("False discovery rate").fill("10%")
    before = count_jobs()
    page.get_by_label("Column", exact=True).first.focus()
    page.keyboard.type("a\n1\nb\n-1\n")
    button(page, "Compute intervals").click()
    expect(page.get_by_role("alert")).to_contain_text("“Level”: did you mean 95%?")
    page.get_by_label("Level", exact=True).fill("95")
    loading = hold(page, "**/v1/jobs/*/request")
    with page.expect_request("**/v1/jobs/*/request"):
        button(page, "Compute intervals").dblclick(delay=100)
    expect(page.locator("main")).to_have_text("Loading…")
    page.unroute("**/v1/jobs/*/request")

    found = page.locator("section", has_text="What was found").locator("p")
    expect(found.first).to_contain_text(re.compile(r"^arm, placebo against drug: hazard ratio \d"))
    expect(found.nth(1)).to_contain_text("Contrast gap")
    expect(found.nth(2)).to_contain_text(re.compile("a has an effect.*each standard deviation"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("days in mine.csv")
    expect(page.locator("dl").first).to_contain_text("False discovery rate of signals0.1")
    request = service.client.get(f"/v1/jobs/{job_id(page)}/request").json()
    assert (request["level"], request["contrasts"]) == (0.95, {"gap": {"a": 1, "b": -1}})
    assert (count_jobs(), len(loading)) == (before + 1, 1)
    assert submit(page, "Turn it round") == request | {"reference": {"arm": "placebo"}}
    expect(found.first).to_contain_text("arm, drug against placebo: hazard ratio 0.")


def test_a_coefficient_has_one_row_and_every_row_says_what_is_known(page):
    table = pd.read_csv(INPUTS / "two-verdicts.csv").copy()
    table = table.assign(twin=table.G5, y=table.y + 9 * table.G5)
    table.loc[3, "G7"] = None
    open_table(page, table)
    for box in ("Drop rows", "Fill in missing"):
        page.get_by_label(box).check()
    expect(page.get_by_label("Drop rows")).not_to_be_checked()
    page.get_by_label("Adjust for").fill("Sex, Age")
    page.get_by_role("checkbox", name="desparsified").check()
    submit(page)
    rows, search = page.get_by_role("table", name="coefficients"), page.get_by_label("Search coef")
    search.fill("twin")
    expect(rows.locator("tbody tr").first).to_have_text(re.compile("0.500G5not identifiable$"))
    expect(page.get_by_text("1 value, in G7")).to_be_visible()
    expect(page.get_by_text("Group tests")).to_have_count(0)
    search.fill("averaged")
    expect(first_column(page, "coefficients")).to_have_count(0)
    search.fill("g1")
    expect(first_column(page, "coefficients").first).to_have_text("G1")

    def as_an_earlier_release_stored_it(route):
        later = {"found", "signal", "reference", "outcome", "imputed", "marginal_p_adjusted"}
        text = route.fetch().text()
        route.fulfill(json=json.loads(text, object_hook=lambda o: {k: o[k] for k in {*o} - later}))

    page.route("**/result", as_an_earlier_release_stored_it)
    page.reload()
    expect(page.get_by_role("table", name="signals")).to_contain_text("G5, twin")
    expect(page.get_by_text("Signal: ")).to_have_count(0)


def test_a_cancelled_fit_says_what_it_holds_and_a_long_call_what_it_needs(page, service):
    methods = ["desparsified", jobs.ENDLESS]
    job = jobs.post(service, jobs.endless_request() | {"methods": methods, "title": " "})
    wait_until(lambda: service.client.get(f"/v1/jobs/{job}/result?partial=true").is_success)
    service.client.post(f"/v1/jobs/{job}/cancel")
    page.goto("/#/jobs")
    page.locator(".jobs a").first.click()
    expect(page.locator(".warning").first).to_contain_text("holds 1 of 2 methods: desparsified.")
    page.get_by_text("The same call with curl").click()
    expect(page.get_by_text("Download request.json, and run")).to_be_visible()
    assert download(page, "request.json") == service.client.get(f"/v1/jobs/{job}/request").content
    shown = page.evaluate("async () => (await import('./static/format.js')).pValue(0)")
    assert shown == "< 1e−290"
