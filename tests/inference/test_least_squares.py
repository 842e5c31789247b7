"""With many more rows than columns, the default method agrees with statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import ndtri

import lassoband
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.core.run import unwatched
from lassoband.solvers import orthogonal
from lassoband.solvers.least_squares import oracle

NAMES = list("abcdef")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    X = (rng.normal(size=(400, 6)) + rng.normal(size=(400, 1))) * [1, 10, 0.1, 1, 1, 1] + 3
    site = rng.integers(40, size=400)
    noise = rng.normal(size=400) * (1 + np.abs(X[:, 0] - 3)) + rng.normal(size=40)[site]
    return pd.DataFrame(X, columns=NAMES).assign(y=2 + X[:, 0] - X[:, 2] + noise, site=site)


@pytest.mark.parametrize("adjust_for", [NAMES, []])
@pytest.mark.parametrize("errors", ["nonrobust", "HC2", "cluster"])
def test_agrees_with_statsmodels(table, errors, adjust_for):
    clustered = errors == "cluster"
    expected = sm.OLS(table.y, sm.add_constant(table[NAMES])).fit(
        cov_type=errors, cov_kwds={"groups": table.site} if clustered else None, use_t=True
    )
    row = [2.0, 30.0, 3.1, 0.0, 4.0, 1.0]
    fit = lassoband.intervals(
        table,
        "y",
        adjust_for=adjust_for,
        robust=errors != "nonrobust",
        groups={"late": ["d", "e", "f"]},
        contrasts={"mixed": {"a": 1, "b": -2, "c": 0.5}},
        new_rows=[row],
        intercept=True,
        **({"cluster": "site"} if clustered else {"exclude": "site"}),
    )
    # Our sandwiches have fewer degrees of freedom, and with 40 clusters the working model counts.
    slack = {"nonrobust": 1e-7, "HC2": 0.05, "cluster": 0.15}[errors]
    weights = np.array([*np.eye(7)[1:], [0, 1, -2, 0.5, 0, 0, 0], [1, *row], np.eye(7)[0]])
    parts = [part[["lower", "upper"]] for part in (fit.table, fit.contrasts, fit.means)]
    bounds = np.vstack([*parts, [fit.intercept.lower, fit.intercept.upper]])
    np.testing.assert_allclose(bounds.mean(axis=1), weights @ expected.params)
    np.testing.assert_allclose(np.diff(bounds), np.diff(expected.t_test(weights).conf_int()), slack)
    np.testing.assert_allclose(fit.table.std_error, expected.bse[1:], slack)
    p_values = [*expected.pvalues[1:], expected.f_test(np.eye(7)[4:]).pvalue]
    found = [*fit.table.p_value, *fit.groups.p_value]
    np.testing.assert_allclose(ndtri(np.divide(found, 2)), ndtri(np.divide(p_values, 2)), 3 * slack)


def test_the_default_error_is_the_larger_of_classical_and_robust(table):
    expected = sm.OLS(table.y, sm.add_constant(table[NAMES])).fit()
    fit = lassoband.intervals(table, "y", exclude="site")
    np.testing.assert_allclose(fit.table.std_error, np.maximum(expected.bse, expected.HC2_se)[1:])


@pytest.mark.parametrize("support", [[], [0, 2]])
def test_the_oracle_adds_each_target_to_the_true_support(table, support):
    Xt, y = standardise(table[NAMES].to_numpy())[0], table.y.to_numpy()
    found = oracle(
        Design(Predictors(Xt), Response(y - y.mean()), np.arange(6)), np.array(support, int)
    )
    for j in range(6):
        columns = [j, *(k for k in support if k != j)]
        expected = sm.OLS(y, sm.add_constant(Xt[columns].T)).fit().conf_int()[1]
        np.testing.assert_allclose([found.lower[j], found.upper[j]], expected)


def test_a_basis_taken_in_blocks_of_rows_spans_the_columns(monkeypatch):
    monkeypatch.setattr(orthogonal, "_BLOCK_COST", 1)
    Xt = np.random.default_rng(0).normal(size=(9, 205))
    Xt[4], Xt[7] = Xt[1] - Xt[2], Xt[0] + 1e-4 * Xt[7]
    columns = np.array([0, 1, 2, 4, 5, 7, 8])
    basis, triangle, kept = orthogonal.orthogonal_basis(Predictors(Xt), columns, unwatched())
    assert len(kept) == np.linalg.matrix_rank(Xt[columns]) == 6
    np.testing.assert_allclose(basis.T @ basis, np.eye(6), atol=1e-10)
    np.testing.assert_allclose(basis @ triangle, Xt[columns[kept]].T, atol=1e-12)
    np.testing.assert_allclose(Xt[columns] @ basis @ basis.T, Xt[columns], atol=1e-10)
