"""The page from start to end, as its users go through it."""

import csv
import io
import json
import os
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import lassoband
from tests.inference.lasso_cases import correlated
from tests.page.steps import (
    KEYS,
    button,
    choose_file,
    choose_only,
    download,
    drop,
    enter_key,
    first_column,
    job_id,
    open_table,
    small_table,
    submit,
    wait_for_plot,
)
from tests.servers import require

MARKUP, FORMULA, QUOTES = "<b>x</b>", "=1+1", "it's $(false) `false`"


def test_from_a_dropped_file_to_downloads(page):
    table = lassoband.example_table().rename(columns={"y": "yield"})
    page.goto("/")
    text = table.to_csv(sep=";", decimal=",", index=False)
    drop(page, page.get_by_text("Drop a table here"), "mine.csv", text)
    expect(page.get_by_text("80 rows × 201 columns")).to_be_visible()
    expect(page.get_by_text("semicolon").first).to_be_visible()
    page.get_by_label("Response").fill("yield")
    page.get_by_label("Adjust for").fill("gene_001, gene_002")
    page.get_by_role("checkbox", name="desparsified").check()
    button(page, "Compute intervals").click()
    job_id(page)
    page.reload()
    wait_for_plot(page)

    methods, covariates = ["model_averaged", "desparsified"], ["gene_001", "gene_002"]
    expected = lassoband.compare(table, "yield", methods, adjust_for=covariates).table
    saved = pd.read_csv(io.BytesIO(download(page, "CSV")), index_col=["method", "name"])
    np.testing.assert_allclose(saved.upper, expected.upper.loc[saved.index], rtol=1e-9)
    assert len(saved) == len(expected)
    assert json.loads(download(page, "JSON"))["response"] == "yield"
    assert download(page, "PNG").startswith(b"\x89PNG")

    names = first_column(page, "coefficients")
    expect(names.first).to_have_text("gene_020")
    plotted = ElementTree.fromstring(download(page, "SVG")).itertext()
    assert [text for text in plotted if text.startswith("gene_")] == names.all_inner_texts()[::2]
    button(page, "Estimate").click()
    expect(names.first).to_have_text(expected.estimate.idxmin()[1])
    page.get_by_label("Search coefficients").fill("_199")
    expect(names).to_have_text(["gene_199"] * 2)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_the_keyboard_alone(page):
    def tab_to(control):
        control.wait_for()
        for _ in range(40):
            page.keyboard.press("Tab")
            if control.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {control}")

    page.goto("/")
    tab_to(button(page, "Use the example"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Leave out"))
    page.keyboard.type("gene_020\n")
    tab_to(button(page, "Compute intervals"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Search coefficients"))
    page.keyboard.type("gene_02")
    expect(first_column(page, "coefficients")).to_have_count(9)

    page.go_back()
    expect(button(page, "Remove gene_020")).to_be_visible()


def test_an_unreadable_file_is_explained_and_can_be_read_again(page):
    page.goto("/")
    choose_file(page, "y,a,a\n1,2,3\n4,5,7\n")
    expect(page.get_by_role("alert")).to_contain_text("'a'")
    choose_file(page, bytes(range(256)) * 8)
    expect(page.get_by_role("alert")).not_to_contain_text("'a'")

    choose_file(page, small_table().T.to_csv())
    expect(page.get_by_text("4 rows × 30 columns")).to_be_visible()
    page.get_by_label("Response").fill("weight")
    page.get_by_text("Reading options").click()
    page.get_by_role("checkbox", name="Variables are in rows").check()
    button(page, "Read the file again").click()
    expect(page.get_by_text("30 rows × 4 columns")).to_be_visible()
    button(page, "Compute intervals").click()  # the form has been kept
    expect(page.get_by_role("alert")).to_contain_text(re.compile("“Response”.*'weight'"))
    page.reload()
    expect(page.get_by_text("30 rows × 4 columns")).to_be_visible()


def test_traits_have_reading_options_and_are_never_left_out_unread(page):
    table = small_table().rename(index="S{}".format)
    traits = table[["y"]].astype(object)
    traits.iloc[3] = "n.d."
    page.goto("/")
    choose_file(page, table.drop(columns="y").to_csv())
    page.get_by_label("Response").fill("y")
    page.get_by_label("Drop rows").check()
    page.get_by_text("More settings").click()
    file = {"name": "traits.csv", "mimeType": "text/csv", "buffer": traits.to_csv().encode()}
    page.get_by_label("Sample traits").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("“Further marks of a missing value”")
    button(page, "Compute intervals").click()
    expect(page.get_by_role("alert").last).to_contain_text("has not been read")
    form = page.locator("main form")
    form.get_by_label("Further marks").fill("n.d.")
    button(page, "Compute intervals").click()  # it applies the changed option
    expect(page.get_by_text("Dropped 1 of 30 rows")).to_be_visible()


def test_a_code_in_one_column_is_marked_and_its_rows_are_listed(page):
    table = small_table().rename(index="S{}".format).assign(change=range(-15, 15))
    table["bmi"] = [-9] * 9 + [20 + at * 7 % 11 for at in range(21)]
    page.goto("/")
    choose_file(page, table.to_csv())
    expect(page.get_by_role("alert")).to_contain_text("bmi=-9")
    page.get_by_label("Further marks").fill("bmi=-9")
    button(page, "Read the file again").click()
    page.get_by_label("Response").fill("y")
    page.get_by_label("Drop rows").check()
    button(page, "Compute intervals").click()
    page.get_by_text("All dropped rows").click()
    expect(page.get_by_text("S7, S8", exact=False).last).to_be_visible()


def test_names_stay_text_in_page_plot_csv_and_curl(page):
    require("curl")
    names = [MARKUP, FORMULA, QUOTES]
    table = small_table(names).rename(columns={"y": "<i>y</i>"})
    page.goto("/")
    choose_file(page, table.to_csv(index=False))
    page.get_by_label("Response").fill("<i>y</i>")
    page.get_by_label("Adjust for").fill(QUOTES)
    expect(page.get_by_text(MARKUP)).to_be_visible()
    button(page, "Compute intervals").click()
    wait_for_plot(page)

    assert set(first_column(page, "coefficients").all_inner_texts()) == set(names)
    expect(page.get_by_role("heading", level=1)).to_contain_text("<i>y</i>")
    expect(page.locator("main b, main i")).to_have_count(0)
    assert set(names) <= set(ElementTree.fromstring(download(page, "SVG")).itertext())
    rows = csv.DictReader(io.StringIO(download(page, "CSV").decode("utf-8-sig")))
    assert [row["name"] for row in rows] == [MARKUP, f"'{FORMULA}", QUOTES]

    command = page.locator("pre").text_content()
    job = json.loads(subprocess.run(["sh", "-c", command], capture_output=True, check=True).stdout)
    assert [entry["name"] for entry in job["result"]["results"][0]["coefficients"]] == names


def test_a_study_from_the_form(page):
    page.goto("/#/study")
    for label, text in {"Replicates": "12", "Rows, n": "30", "Predictors, p": "20"}.items():
        page.get_by_label(label).fill(text)
    choose_only(page, "oracle")
    request = submit(page, "Run the study")
    wait_for_plot(page)

    spec = {"design": {"n": 30, "p": 20, "rho": [0, 0.9]}, "beta": [5, -4, 3, -2, 1]}
    expected = lassoband.simulate(spec, methods=["oracle"], replicates=12, workers=1)
    saved = pd.read_csv(io.BytesIO(download(page, "CSV")))
    np.testing.assert_allclose(saved.mean_width, expected.table.mean_width)
    expect(first_column(page, "summary")).to_have_text([c.label for c in expected.result.cells])
    page.get_by_label("Plot", exact=True).select_option("power")
    assert b"Power against type I error" in download(page, "SVG")

    expect(page.locator(".verdicts .badge")).to_have_text("unclear")
    first = page.url
    assert submit(page, "Run 200 replicates") == request | {"replicates": 200}
    expect(page.locator(".verdicts")).not_to_contain_text("12 replicates")
    page.goto(first)
    page.get_by_role("link", name="New study").click()
    expect(page.get_by_label("Rows, n")).to_have_value("30")
    assert submit(page, "Run the study") == request


def test_one_button_checks_coverage_on_the_same_design(page, service):
    page.goto("/")
    choose_file(page, small_table().to_csv(index=False))
    page.get_by_label("Leave out").fill("c")
    choose_only(page, "desparsified")
    button(page, "Compute intervals").click()
    wait_for_plot(page)
    button(page, "Check coverage").click()
    expect(first_column(page, "summary")).to_have_text(["desparsified"])
    (cell,) = service.client.get(f"/v1/jobs/{job_id(page)}/result").json()["cells"]
    assert (cell["n"], cell["p"], set(cell["beta"])) == (30, 2, {"a", "b"})
    expect(page.get_by_role("link", name="mine.csv")).to_be_visible()
    page.get_by_role("link", name="New study").click()
    expect(page.get_by_label("Further request fields")).to_have_value(re.compile('"exclude":."c"'))
    page.get_by_role("link", name="the table's form").click()
    expect(button(page, "Remove c")).to_be_visible()
    expect(page.get_by_role("checkbox", name="desparsified")).to_be_checked()


def test_cancelling_then_deleting(page, service):
    page.goto("/#/study")
    page.get_by_label("Replicates").fill("20000")
    button(page, "Run the study").click()
    path = f"/v1/jobs/{job_id(page)}"
    expect(page.get_by_role("status")).to_contain_text("running")
    button(page, "Cancel").click()
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    assert service.client.get(path).json()["state"] == "cancelled"

    page.get_by_role("link", name="Jobs").click()
    newest = page.locator(".jobs li").first
    expect(newest).to_contain_text("cancelled")
    page.on("dialog", lambda dialog: dialog.accept())
    with page.expect_response(f"**{path}"):
        button(newest, "Delete").click()
    assert service.client.get(path).status_code == 404


def test_a_service_with_keys(page, keyed_service):
    require("curl")
    key = KEYS["ann"]
    page.goto(keyed_service.url)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("needs a key")
    page.keyboard.type("a-wrong-key\n")
    expect(dialog).to_contain_text("refused this key")
    enter_key(page, key)
    choose_file(page, small_table().to_csv(index=False))
    submit(page)
    page.reload()
    expect(first_column(page, "coefficients")).to_have_count(3)
    assert b"model_averaged" in download(page, "CSV")
    assert key not in page.content() + page.url

    def paste_curl(**variables):
        command = ["sh", "-c", page.locator("pre").text_content()]
        path = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, env=path | variables, capture_output=True, text=True)

    assert "LASSOBAND_API_KEY: set this variable" in paste_curl().stderr
    assert json.loads(paste_curl(LASSOBAND_API_KEY=key).stdout)["state"] == "succeeded"


def test_blanks_are_filled_in_and_each_column_is_tested_alone(page):
    X, y = correlated(40, 6, (5, -4, 3), rho=0.5)
    table = pd.DataFrame(X).add_prefix("g").assign(y=y)
    table.loc[4:6, "g2"] = np.nan
    open_table(page, table)
    page.get_by_label("Fill in missing predictors").check()
    choose_only(page, "marginal")
    submit(page)
    expect(page.get_by_text("3 values, in g2")).to_be_visible()
    assert b"marginal,coefficient,g2," in download(page, "CSV")


def test_a_result_says_what_was_found_and_a_check_whether_to_trust_it(page):
    X, y = correlated(40, 50, (5, -4, 3), rho=0.9)
    table = pd.DataFrame(X).add_prefix("g").assign(y=y)
    table.loc[4, "g9"] = np.nan
    open_table(page, table)
    page.get_by_label("Adjust for").fill("g40")
    page.get_by_label("Drop rows").check()
    choose_only(page, "desparsified")
    submit(page)
    fitted = page.locator("section", has_text="What was fitted")
    for fact in ("mine.csv", "Linear", "g40", "Holm", "Seed0", "dropped1: line 6"):
        expect(fitted).to_contain_text(fact)
    fit = lassoband.intervals(table, "y", "desparsified", adjust_for="g40", missing="drop_rows")
    expect(fitted).to_contain_text(fit.methods_paragraph)
    expect(page.locator(".warning")).to_have_text(fit.warning)

    submit(page, "Check coverage")
    expect(page.get_by_role("heading", level=1)).to_contain_text("y in mine.csv")
    summary = pd.read_csv(io.BytesIO(download(page, "Summary")))
    expect(page.locator(".verdicts")).to_have_text(summary.verdict[0] + summary.advice[0])


def test_from_cases_and_controls_to_odds_ratios_and_a_verdict(page):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((120, 5)), columns=list("abcde"))
    table["status"] = np.where(1.5 * table.a + rng.logistic(size=120) > 0, "case", "control")
    open_table(page, table)
    page.get_by_label("Response").fill("status")
    submit(page)
    expect(page.get_by_role("heading", name="Odds ratios, with 95% intervals")).to_be_visible()
    cells = page.get_by_role("table", name="coefficients").locator("tbody tr").first.locator("td")
    name, *shown = cells.all_inner_texts()[:4]
    expected = lassoband.intervals(table, "status").table.loc[
        "a", ["ratio", "ratio_lower", "ratio_upper"]
    ]
    assert name == "a"
    assert list(map(float, shown)) == pytest.approx(list(expected), rel=0.005)
    assert b"Odds ratio (log scale)" in download(page, "SVG")
    submit(page, "Check coverage")
    expect(page.locator(".verdicts .badge")).to_have_text(["holds"])
    expect(page.get_by_text("logistic model").first).to_be_visible()


def test_twins_that_hide_each_other_are_shown_as_one_signal(page):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((50, 40))).add_prefix("g")
    table["twin"] = table.g0 + 0.03 * rng.standard_normal(50)
    table["y"] = table.g0 + table.twin + rng.standard_normal(50)
    open_table(page, table)
    submit(page)
    fit = lassoband.intervals(table, "y")
    (members,) = fit.signals["columns"]
    assert set(members) == {"g0", "twin"}
    assert f"at least one of {' and '.join(members)}" in repr(fit)
    expect(page.get_by_role("table", name="signals")).to_contain_text(", ".join(members))
    found = page.locator("section", has_text="What was found").locator("p")
    expect(found).to_have_text(fit.found)
    assert first_column(page, "coefficients").all_inner_texts() == list(fit.leading(20).index)
    assert pd.read_csv(io.BytesIO(download(page, "Signals")))["columns"][0] == "; ".join(members)
    page.get_by_label("Plot", exact=True).select_option("columns")
    assert b"(set of 2)" in download(page, "SVG")
