"""Starting a scan on the page, and browsing it."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.steps import as_file, button, download, first_column, open_table, submit


def test_a_scan_from_a_second_file_to_its_pairs(page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((60, 8))).add_prefix("m").rename(columns={"m0": "age"})
    X["m10"] = X.m1 + 0.01 * rng.standard_normal(60)
    Y = pd.DataFrame(rng.standard_normal((60, 3)), columns=["gene_1", "gene_10", "<b>ill</b>"])
    Y = Y.assign(gene_1=Y.gene_1 + 2 * X.age + 2 * X.m1, flat=1)
    Y["<b>ill</b>"] = (Y["<b>ill</b>"] > 0).astype(int)
    open_table(page, X)
    page.get_by_role("link", name="Scan many responses").click()
    page.get_by_label("Responses from a file").set_input_files(as_file(Y, "Y.csv", index=False))
    page.get_by_label("Keep p-values up to").fill("1")
    page.get_by_label("Adjust for").fill("age")
    request = submit(page, "Start the scan")

    found = page.locator("section", has_text="What was found")
    expect(found.locator("p").first).to_have_text("The scan found 1 signal in 1 response.")
    expect(found).to_contain_text("Covariates are not counted: age.")
    expect(found).not_to_contain_text(re.compile(r"\b0 "))
    for fact in ("mine.csv", "model_averaged", "Adjust forage", "Logistic"):
        expect(page.locator("section", has_text="What was fitted")).to_contain_text(fact)
    expect(page.get_by_text("1–20 of 24 pairs")).to_be_visible()
    expect(first_column(page, "responses").first).to_have_text("flat")
    button(page, "Next").click()
    expect(first_column(page, "pairs")).to_have_count(4)
    page.get_by_label("Only this response").fill("gene_1")
    expect(first_column(page, "pairs")).to_have_text(["gene_1"] * 8)
    page.get_by_label("Only this response").fill("")
    page.get_by_label("Only this predictor").fill("m1")
    page.get_by_label("Search pairs").fill("ILL")
    expect(first_column(page, "pairs")).to_have_text(["<b>ill</b>"])
    pairs = pd.read_csv(io.BytesIO(download(page, "Pairs")), index_col=["response", "name"])
    cells = page.get_by_role("table", name="pairs").locator("td").all_inner_texts()
    ratios = pairs.loc[("<b>ill</b>", "m1"), ["ratio", "ratio_lower", "ratio_upper"]]
    shown = [float(cell.replace("−", "-")) for cell in cells[2:5]]
    assert (len(pairs), shown) == (27, pytest.approx(list(ratios), rel=0.005))

    expect(page.get_by_role("link", name="Y.csv")).to_be_visible()
    page.get_by_role("link", name="New scan").click()
    expect(button(page, "Remove age")).to_be_visible()
    page.get_by_role("radio", name="desparsified").check()
    assert submit(page, "Start the scan") == request | {"methods": ["desparsified"]}
