"""Contrasts of columns that determine one another, against statsmodels' generalised inverse."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import lassoband

CONTRASTS = {
    "gap": {"s0": 1, "s1": -1},
    "mixed": {"s0": 2, "s2": -1, "s3": -1, "x0": 0.5},
    "sum": {"s0": 1, "s1": 1},
}


def log_ratios(n, p):
    """Eight columns that sum to zero, and p others."""
    rng = np.random.default_rng(0)
    shares = rng.normal(size=(n, 8)) * np.arange(1, 9)
    shares = pd.DataFrame(shares - shares.mean(axis=1, keepdims=True)).add_prefix("s")
    X = shares.join(pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x"))
    return X, X.s0 - X.s1 + X.s7 + X.x0 + rng.normal(size=n)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_with_rows_enough_they_are_those_of_least_squares():
    X, y = log_ratios(80, 3)
    found = lassoband.intervals(X, y, contrasts=CONTRASTS, robust=False)
    assert found.contrasts.status.tolist() == ["ok", "ok", "not_identifiable"]
    assert (found.table.status[:8] == "not_identifiable").all()
    oracle = sm.OLS(y, sm.add_constant(X)).fit()
    for name in "gap", "mixed":
        expected = oracle.t_test(pd.Series(CONTRASTS[name]).reindex(oracle.params.index).fillna(0))
        bounds = found.contrasts.loc[name, ["lower", "upper"]].tolist()
        assert bounds == pytest.approx(expected.conf_int()[0].tolist())


@pytest.mark.parametrize("method", ["model_averaged", "desparsified", "bayesian_lasso"])
def test_among_many_columns_they_cover(method):
    contrasts = lassoband.intervals(*log_ratios(100, 150), method, contrasts=CONTRASTS).contrasts
    assert contrasts.status.tolist() == ["ok", "ok", "not_identifiable"]
    assert 1.5 < contrasts.lower["gap"] < 2 < contrasts.upper["gap"] < 2.5


def test_the_sum_of_copies_is_their_common_slope():
    X, y = log_ratios(80, 3)
    X = X.drop(columns="s7")
    expected = lassoband.intervals(X, y).table.loc["x0"]
    contrasts = {"all": {"x0": 1, "twice": 2, "same": 1}, "two": {"x0": 1, "twice": 2}}
    found = lassoband.intervals(X.assign(twice=2 * X.x0, same=X.x0), y, contrasts=contrasts)
    assert found.contrasts.upper["all"] == pytest.approx(expected.upper)
    assert found.contrasts.status["two"] == "not_identifiable"
