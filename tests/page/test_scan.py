"""Starting a scan on the page, and browsing it."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.page.steps import as_file, button, download, first_column, open_table, submit


def test_a_scan_from_a_second_file_to_its_pairs(page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((40, 8))).add_prefix("m")
    Y = pd.DataFrame(rng.standard_normal((40, 3)), columns=["g0", "<b>g1</b>", "g2"])
    Y = Y.assign(g2=Y["g2"] + 3 * X["m5"], flat=1)
    open_table(page, X)
    page.get_by_role("link", name="Scan many responses").click()
    page.get_by_label("Responses from a file").set_input_files(as_file(Y, "Y.csv", index=False))
    page.get_by_label("Keep p-values up to").fill("1")
    submit(page, "Start the scan")

    expect(page.get_by_text("1–20 of 24 pairs")).to_be_visible()
    expect(first_column(page, "pairs").first).to_have_text("g2")
    expect(first_column(page, "responses").first).to_have_text("flat")
    button(page, "Next").click()
    expect(first_column(page, "pairs")).to_have_count(4)
    page.get_by_label("Search pairs").fill("G1")
    expect(first_column(page, "pairs")).to_have_text(["<b>g1</b>"] * 8)
    assert len(pd.read_csv(io.BytesIO(download(page, "Pairs")))) == 24
