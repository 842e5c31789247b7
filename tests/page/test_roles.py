"""Strata, late entry and two clusters, from their controls to the library's numbers."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import lassoband
from tests.page.steps import job_id, open_table, submit

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.standard_normal((120, 2)), columns=["a", "b"]).assign(
    start=RNG.uniform(0, 1, 120),
    y=lambda own: own.start + RNG.exponential(np.exp(-own.a)),
    died=RNG.binomial(1, 0.8, 120),
    site=np.arange(120) % 10,
    year=np.arange(120) // 10,
)


@pytest.mark.parametrize(
    ("typed", "fields", "facts"),
    [
        (
            {"Event": "died", "Strata": "site", "Entry": "start", "Leave out": "year"},
            {"event": "died", "strata": "site", "entry": "start", "exclude": "year"},
            ["Stratasite", "Entrystart"],
        ),
        (
            {"Cluster by": "site year", "Leave out": "start died"},
            {"cluster": ["site", "year"], "exclude": ["start", "died"]},
            ["Cluster bysite, year"],
        ),
    ],
)
def test_roles_reach_the_fit_and_its_account(page, service, typed, fields, facts):
    open_table(page, TABLE)
    page.get_by_text("More settings").click()
    for label, text in {"Response": "y", **typed}.items():
        page.get_by_label(label, exact=True).fill(text)
    submit(page)
    for fact in facts:
        expect(page.locator("section", has_text="What was fitted")).to_contain_text(fact)
    (own,) = service.client.get(f"/v1/jobs/{job_id(page)}/result").json()["results"]
    expected = lassoband.intervals(TABLE, "y", **fields).table["lower"].to_dict()
    assert {entry["name"]: entry["lower"] for entry in own["coefficients"]} == pytest.approx(
        expected
    )
