"""Data for the tests of the lasso and its methods, and scikit-learn as their oracle."""

import numpy as np
from sklearn.linear_model import lars_path

from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.core.run import Run


def correlated(n, p, beta=(1, 1, 1), rho=0.5, seed=0):
    """X with AR(1) columns, and y = Xβ + standard normal noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X, X[:, : len(beta)] @ np.array(beta, float) + rng.standard_normal(n)


def design_of(X, y, n_forced=0, cluster=None, **fields):
    fields.setdefault("targets", np.arange(X.shape[1]))
    return Design(
        Predictors(standardise(X)[0], n_forced), Response(y - y.mean(), cluster=cluster), **fields
    )


def seeded_run(seed=0, **fields):
    return Run(np.random.default_rng(seed), **fields)


def oracle_lasso(X, y, penalty, weights=None):
    """The lasso with an intercept, by LARS. Weights may be 0 (no penalty) or inf (left out)."""
    weights = np.ones(X.shape[1]) if weights is None else weights
    X, y = X - X.mean(axis=0), y - y.mean()
    free, forced = (weights > 0) & np.isfinite(weights), weights == 0
    basis = np.linalg.qr(X[:, forced])[0]
    beta = np.zeros(X.shape[1])
    if free.any():
        columns = (X[:, free] - basis @ (basis.T @ X[:, free])) / weights[free]
        boost = 1e3 / penalty  # LARS stops on an absolute tolerance
        target = boost * (y - basis @ (basis.T @ y))
        path = lars_path(columns, target, alpha_min=1e3, method="lasso", max_iter=5000)[2]
        beta[free] = path[:, -1] / boost / weights[free]
        beta[np.abs(beta) < 1e-13] = 0.0
    beta[forced] = np.linalg.lstsq(X[:, forced], y - X @ beta, rcond=None)[0]
    return beta
