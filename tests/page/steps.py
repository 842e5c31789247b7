"""What a user does on the page, and what to give it."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

PATIENCE_MS = 120_000  # a first fit may have to compile
KEYS = {"ann": "the-right-key-0123456789", "bob": "another-key-0123456789"}


def find_browser(name):
    if not (program := shutil.which(name)):
        give_up = pytest.fail if os.environ.get("LASSOBAND_REQUIRE_SERVERS") == "1" else pytest.skip
        give_up(f"The page is not tested without {name}.")
    return program


def button(page, name):
    return page.get_by_role("button", name=name)


def small_table(names=("a", "b", "c")):
    X = np.random.default_rng(0).standard_normal((30, len(names) + 1))
    table = pd.DataFrame(X[:, 1:], columns=names)
    return table.assign(y=table.sum(axis=1) + 0.1 * X[:, 0])


def choose_file(page, text):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").click()
    content = text if isinstance(text, bytes) else text.encode()
    chooser.value.set_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": content})


def choose_only(page, method):
    page.get_by_role("checkbox", name="model_averaged").uncheck()
    page.get_by_role("checkbox", name=method).check()


def download(page, name):
    with page.expect_download() as saved:
        button(page, f"Download {name}").click()
    return saved.value.path().read_bytes()


def wait_for_plot(page):
    """One look asks for all, since a plot may be drawn again between two."""
    expect(page.locator(".plot:not([aria-busy]) img")).not_to_have_js_property("naturalWidth", 0)


def first_column(page, table):
    return page.get_by_role("table", name=table).locator("td:first-child")


def job_id(page):
    page.wait_for_url("**/jobs/*")
    return page.url.rpartition("/")[2]


def as_file(table, name, **options):
    return {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(**options).encode()}


def open_table(page, table, **options):
    """Upload a table, and wait for its form."""
    page.goto("/")
    choose_file(page, table.to_csv(**{"index": False, **options}))
    button(page, "Compute intervals").wait_for()


def drop(page, target, name, text, copies=1):
    held = page.evaluate_handle(
        "([name, text, copies]) => { const held = new DataTransfer();"
        " while (copies--) held.items.add(new File([text], name)); return held; }",
        [name, text, copies],
    )
    target.dispatch_event("drop", {"dataTransfer": held})


def submit(page, label="Compute intervals"):
    """Press a button that starts a job, and return the request that it sent."""
    with page.expect_response(re.compile("/v1/(intervals|scans|simulations)$")) as sent:
        button(page, label).click()
    assert sent.value.ok, sent.value.text()
    page.wait_for_url(f"**/jobs/{sent.value.json()['id']}")
    return sent.value.request.post_data_json


def hold(page, pattern):
    """Keep back the page's calls to these addresses, and return the list of them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def enter_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    with page.expect_event("load"):
        button(page, "Use this key").click()
