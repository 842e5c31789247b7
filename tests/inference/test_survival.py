"""Strata, late entry and the test of proportional hazards, against R's survival and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg

import lassoband
from lassoband.core.response import Response
from lassoband.kernels.glm.likelihood import information
from lassoband.solvers.glm import likelihood_of, score_and_weights
from tests.public_data import REFERENCE, load_reference

ROWS, RECORDED = pd.read_csv(REFERENCE / "survival.csv"), load_reference("survival")
COLUMNS = ["a", "b", "dose"]


def fit(table=ROWS, **request):
    named = np.hstack([request.get(role, []) for role in ("strata", "entry", "weights", "cluster")])
    table = table[[*COLUMNS, "stop", "event", *named]]
    return lassoband.intervals(table, "stop", event="event", **{"treatments": COLUMNS} | request)


@pytest.mark.parametrize("case", RECORDED["fits"])
def test_matches_survival(case):
    found, is_plain = fit(**case["request"]), "cluster" not in case["request"]
    np.testing.assert_allclose(found.table.estimate, case["estimate"], rtol=1e-6)
    slack = 1e-6 if is_plain else 0.04  # its sandwich has no allowance for leverage
    np.testing.assert_allclose(found.table.std_error, case["std_error"], rtol=slack)
    if is_plain:
        p_values = list(found.diagnostics["proportional_hazards"].values())
        np.testing.assert_allclose(p_values, case["hazards_p"], rtol=1e-4)
        assert found.diagnostics["proportional_hazards_p"] == pytest.approx(
            min(3 * min(p_values), 1)
        )


def test_matched_sets_give_conditional_logistic_regression():
    found = fit(ROWS.assign(stop=1, event=ROWS.case), strata="set")
    for field, expected in RECORDED["matched"].items():
        np.testing.assert_allclose(found.table[field], expected, rtol=1e-6)
    assert found.diagnostics["proportional_hazards_p"] is None
    told = f"{found} {found.result.methods_paragraph}"
    assert "conditional logistic regression of event" in told and "odds ratios" in told
    assert "hazard ratio" not in told.lower() and "censored" not in told


@settings(max_examples=40)
@given(st.integers(0, 9999), st.integers(1, 6), st.integers(1, 12))
def test_scores_and_information_are_those_of_statsmodels(seed, strata, longest):
    rng = np.random.default_rng(seed)
    X, entry, stratum = rng.normal(size=(40, 2)), rng.integers(12, size=40), np.arange(40) % strata
    times, event = entry + 1.0 + rng.integers(longest, size=40), rng.random(40) < 0.6
    beta, response = np.array([0.8, -0.5]), Response(times, "cox", event)
    likelihood = likelihood_of(replace(response, strata=stratum, entry=1.0 * entry))
    residual, curvature = score_and_weights(likelihood, X @ beta)
    # statsmodels has a row at risk at its entry itself.
    oracle = PHReg(times, X, event, entry + 0.5, stratum, ties="efron")
    np.testing.assert_allclose(residual @ X, oracle.score(beta), atol=1e-9)
    found = information(likelihood, X @ beta, curvature, X.T.copy())
    np.testing.assert_allclose(found, -oracle.hessian(beta), atol=1e-9)


def test_a_fading_effect_gets_a_sentence_and_a_steady_one_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 200))).add_prefix("x").assign(drug=[0, 1] * 150)
    steady = rng.exponential(np.exp(-X.x0 - 0.5 * X.drug))
    fading = steady ** (1 + 1.5 * X.drug)
    fits = [
        lassoband.intervals(X, y, event=np.ones(300), treatments="drug") for y in (steady, fading)
    ]
    assert list(fits[0].diagnostics["proportional_hazards"]) == ["drug", "x0"]
    assert not any("proportional" in note for note in fits[0].notes)
    assert any("hazard ratio of 'drug' falls" in note for note in fits[1].notes)


def test_many_columns_in_matched_pairs():
    rng, pair = np.random.default_rng(0), np.arange(400) // 2
    X = pd.DataFrame(rng.normal(size=(400, 250)) + 2 * rng.normal(size=200)[pair, None])
    X = X.add_prefix("x").assign(pair=pair, age=pair % 30)
    case = (X.x0 + rng.gumbel(size=400)).groupby(pair).rank() - 1
    found = lassoband.intervals(X, np.ones(400), event=case.rename("case"), strata="pair")
    table = found.table
    assert found.signals.lead.tolist() == ["x0"] and table.lower["x0"] < 1 < table.upper["x0"]
    assert 0.92 < (table.p_value[1:250] > 0.05).mean() < 0.995
    assert table.status["age"] == "not_identifiable"


def test_a_stratum_without_an_event_is_dropped_and_named():
    table = ROWS.assign(event=ROWS.event * (ROWS.centre != 2))
    found = fit(table, strata="centre")
    assert len(found.dropped_rows) == (ROWS.centre == 2).sum()
    assert any("in a stratum with no event" in note for note in found.notes)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"entry": "centre"}, "'centre' is not before 'stop'"),
        ({"entry": "start", "method": "desparsified"}, "cannot honour 'entry'"),
        ({"strata": "centre", "method": "desparsified"}, "cannot honour 'strata'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(keywords, message):
    with pytest.raises(lassoband.InputError, match=message):
        fit(**keywords)
