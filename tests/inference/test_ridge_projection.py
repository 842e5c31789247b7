"""The ridge projection against R's hdi, and against its own formula."""

import numpy as np
import pytest
import statsmodels.api as sm

import lassoband
from tests.inference.lasso_cases import correlated
from tests.public_data import load_data, load_reference

REFERENCE = load_reference("ridge_projection_linear")


def table(X, y, **keywords):
    return lassoband.intervals(X, y, "ridge_projection", **keywords).table


def test_matches_hdi_at_a_fixed_start():
    found = table(*load_data("linear"), **REFERENCE["options"])
    for field, expected in REFERENCE["fixed"].items():
        ours = found["p_adjusted" if field == "p_holm" else field]
        np.testing.assert_allclose(ours, expected, atol=1e-3 if field[:2] == "p_" else 1e-5)


def test_default_tuning_is_close_to_hdi():
    found = table(*load_data("linear"))
    for run in REFERENCE["runs"]:
        assert np.median(np.abs(found.estimate - run["estimate"]) / run["std_error"]) < 0.2
        widths = (found.upper - found.lower) / np.subtract(run["upper"], run["lower"])
        assert np.median(widths) == pytest.approx(1, abs=0.15)


def test_columns_in_adjust_for_carry_no_ridge_penalty():
    """A start of zero leaves the ridge estimate, less the share of the forced columns."""
    X, y = correlated(40, 60)
    found = table(X, y, adjust_for=["x1", "x2"], penalty=100, sigma=1).estimate
    forced = sm.add_constant(X[:, :2])
    free = sm.OLS(X[:, 2:] / X[:, 2:].std(axis=0, ddof=1), forced).fit().resid
    ridge = np.linalg.solve(free.T @ free + np.eye(58), free.T @ y)
    scaled = ridge / X[:, 2:].std(axis=0, ddof=1)
    np.testing.assert_allclose(found[2:], scaled / np.diag(np.linalg.pinv(free) @ free), atol=1e-7)
    np.testing.assert_allclose(found[:2], sm.OLS(y - X[:, 2:] @ scaled, forced).fit().params[1:])


def test_with_rows_enough_it_is_least_squares():
    X, y = correlated(100, 5)
    expected = sm.OLS(y, sm.add_constant(X)).fit().conf_int()[1:]
    np.testing.assert_allclose(table(X, y)[["lower", "upper"]], expected, rtol=1e-3)
