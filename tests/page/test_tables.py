"""A table from its file to its deletion: one copy, read as the screen says."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.page.steps import button, drop, first_column, hold, small_table, submit


def pick(page, label, path):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    chooser.value.set_files(path)


def test_reading_options_are_applied_and_kept_and_leave_one_table(page, service, tmp_path):
    def stored():
        tables = service.client.get("/v1/datasets").json()["datasets"]
        return [table["columns"] for table in tables if table["name"] == "study.csv"]

    table, file = small_table(["a", "secret"]), tmp_path / "study.csv"
    table["y"] = 1.087 * table.a + 0.01 * table.secret
    table.to_csv(file, sep=";", decimal=",", float_format="%.3f", index=False)
    page.goto("/")
    pick(page, "Choose a file", file)
    page.get_by_text("How it was read").wait_for()
    page.get_by_text("Reading options", exact=True).click()
    page.get_by_label("Columns to skip").first.fill("secret")
    page.get_by_label("Decimal mark").first.select_option(label="Comma")
    submit(page)  # without "Read the file again"
    expect(first_column(page, "coefficients")).to_have_text(["a"])
    estimate = page.get_by_role("table", name="coefficients").locator("td").nth(1).inner_text()
    assert float(estimate) == pytest.approx(1.087, abs=0.01)
    assert stored() == [["a", "y"]]

    page.get_by_role("link", name="New fit").click()
    page.get_by_text("Reading options", exact=True).click()
    expect(button(page, "Remove secret")).to_be_visible()
    table.rename(columns={"a": "fixed"}).to_csv(file, sep=";", decimal=",", index=False)
    os.utime(file, (0, 0))
    button(page, "Read the file again").click()
    expect(page.get_by_role("alert")).to_have_text(re.compile("study.csv has changed.*Choose it"))
    pick(page, "Choose the file anew", file)
    expect(page.get_by_text("2 columns: fixed, y")).to_be_visible()

    page.reload()  # which loses the file
    page.get_by_text("Reading options", exact=True).click()
    expect(page.get_by_label("Decimal mark").first).to_have_value(",")
    button(page, "Remove secret").click()
    button(page, "Compute intervals").click()
    expect(page.get_by_role("alert")).to_contain_text("“Read the file again” there and pick study")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        pick(page, "Read the file again", file)
    assert stored() == [["fixed", "secret", "y"]]

    for at in range(55):
        service.client.post(f"/v1/datasets?name=later{at}", content="a,y\n1,2\n3,5\n")
    page.get_by_role("link", name="Tables").click()
    page.get_by_label("Search tables").fill("SECRET")
    expect(page.locator("main li")).to_have_text([re.compile("study.csv.*fixed, secret, y")])
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("status")).to_have_text("0 tables")
    assert stored() == []


def test_no_dropped_file_is_ignored_without_a_word(page, service):
    text = small_table().to_csv()
    page.goto("/")
    zone, alert = page.get_by_text("Drop a table here"), page.get_by_role("alert")
    page.get_by_text("Reading options").click()
    page.get_by_label("The unnamed first column").check()
    drop(page, zone, "both.csv", text, copies=2)
    expect(alert).to_contain_text("None of these 2 files was read")
    uploads = hold(page, "**/v1/datasets?*name=*")
    with page.expect_request("**/v1/datasets?*name=*"):
        drop(page, zone, "first.csv", text)
    drop(page, zone, "second.csv", text)
    expect(alert).to_contain_text("second.csv was not read, because first.csv")
    uploads[0].continue_()
    drop(page, page.get_by_text("How it was read"), "third.csv", text)
    expect(alert).to_contain_text("third.csv was not read. For a new table")
    stored = service.client.get(f"/v1/datasets/{page.url.rpartition('/')[2]}").json()
    assert stored["read_options"] == {"labels": ""}
