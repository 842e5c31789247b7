"""The Bayesian lasso's posterior against R's monomvn, integration and calibration."""

import numpy as np
import pytest
from scipy.special import softmax

import lassoband
from benchmarks.bayesian_calibration import CASES, uniformity
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.kernels.bayes.groups import Groups
from lassoband.kernels.bayes.laplace import Prior
from lassoband.kernels.bayes.selection import Moves, sample_selection
from lassoband.kernels.bayes.support import Support
from lassoband.solvers.supports import support_posterior
from tests.public_data import load_data, load_reference


def fit(X, y, **keywords):
    return lassoband.intervals(X, y, "bayesian_lasso", **keywords)


def correlated(n, p, signals, seed):
    rng = np.random.default_rng(seed)
    X = standardise(rng.normal(size=(n, p)) + rng.normal(size=(n, 1)))[0].T
    y = X[:, : len(signals)] @ signals + rng.normal(size=n)
    return X, y - y.mean()


@pytest.mark.parametrize("run", [0, 1], ids=["no selection", "selection"])
def test_matches_monomvn_on_diabetes(run):
    reference = load_reference("bayesian_diabetes")["runs"][run]
    found = fit(*load_data("diabetes"), draws=24_000, **reference["options"])
    spread = np.array(reference["posterior_sd"])
    # With selection the tails are thin. At this many draws the worst of the twenty bounds is off by
    # 0.06 to 0.16 standard deviations, depending on the seed.
    bounds = 0.2 if run else 0.1
    for field, tolerance in {"lower": bounds, "estimate": 0.1, "upper": bounds}.items():
        assert (abs(found.table[field] - reference[field]) < tolerance * spread).all()
    np.testing.assert_allclose(found.table.std_error, spread, rtol=0.05)
    variance = np.quantile(found.draws.sigma**2, [0.025, 0.5, 0.975])
    np.testing.assert_allclose(variance, reference["sigma2_quantiles"], rtol=0.01)
    if run:
        expected = reference["inclusion_probability"]
        np.testing.assert_allclose(found.table.inclusion_probability, expected, atol=0.03)


@pytest.mark.parametrize("inclusion", [None, 0.4], ids=["no selection", "selection"])
def test_two_coefficients_match_numerical_integration(inclusion):
    X, y = correlated(15, 2, [0.8, -0.2], seed=1)
    tau, sigma, step = 2.0, 1.1, 0.005
    grid = np.arange(-600, 601) * step
    prior = step * tau / (2 * sigma) * np.exp(-tau * abs(grid) / sigma)
    atom = np.zeros_like(grid) if inclusion is None else (1 - inclusion) * (grid == 0)
    prior = (inclusion or 1) * prior + atom
    beta = np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1)
    misfit = ((beta @ (X.T @ X) - 2 * y @ X) * beta).sum(axis=-1)
    mass = softmax(np.log(np.outer(prior, prior)) - misfit / (2 * sigma**2))

    options = {"selection": inclusion is not None, "inclusion": inclusion}
    found = fit(X, y, tau=tau, sigma=sigma, draws=12_000, **options)
    edges = np.append(grid - step / 2, grid[-1] + step / 2)
    drawn = np.histogram2d(found.draws.x1, found.draws.x2, [edges, edges])[0] / len(found.draws)
    assert abs((drawn - mass).cumsum(axis=0).cumsum(axis=1)).max() < 0.02
    assert (found.tuning["tau"], found.tuning["sigma"]) == (tau, sigma)


def weighted_prior_draws(X, y, selection, sigma, prior, tau=0.0, count=60_000):
    """Draws of τ and the variances from the prior, their weights, and E(β) given each."""
    rng, (n, p) = np.random.default_rng(0), X.shape
    tau = np.full(count, tau) if tau else np.sqrt(rng.gamma(prior[0], 1 / prior[1], count))
    variances = rng.exponential(2 / tau[:, None] ** 2, (count, p))
    if selection:
        order = rng.random((count, p)).argsort(axis=1)
        variances *= order < rng.integers(n // 3 + 1, size=(count, 1))
    covariance = np.eye(n) + (X * variances[:, None]) @ X.T
    solved = np.linalg.solve(covariance, y)
    misfit = solved @ y / sigma**2 if sigma else (n - 1) * np.log(solved @ y)
    weights = softmax(-0.5 * (np.linalg.slogdet(covariance)[1] + misfit))
    return weights, tau, variances, variances * (solved @ X)


@pytest.mark.parametrize("selection", [True, False])
@pytest.mark.parametrize("sigma", [None, 0.8])
def test_wide_data_match_importance_sampling(selection, sigma):
    X, y = correlated(10, 12, [2.0, -1.0], seed=2)
    weights, tau, variances, means = weighted_prior_draws(X, y, selection, sigma, (2.0, 0.5))
    found = fit(X, y, selection=selection, sigma=sigma, penalty_prior=(2.0, 0.5), draws=12_000)
    beta = found.draws[found.table.index]
    assert (abs(beta.mean() - weights @ means) < 0.06 * beta.std()).all()
    assert found.draws.tau.mean() == pytest.approx(weights @ tau, rel=0.02)
    if selection:
        expected = weights @ (variances > 0)
        np.testing.assert_allclose(found.table.inclusion_probability, expected, atol=0.02)


@pytest.mark.parametrize("tau", [0.0, 1.5])
@pytest.mark.parametrize("kind", ["steps", "groups"])
def test_each_kind_of_move_alone_reaches_the_posterior(kind, tau):
    """With uneven tickets, and groups that overlap, so that a wrong correction would show."""
    X, y = correlated(10, 4, [1.0, -1.0], seed=3)
    weights, taus, variances, _ = weighted_prior_draws(X, y, True, None, (2.0, 0.5), tau)
    tickets = np.repeat(np.arange(4), [1, 9, 2, 4])
    moves = Moves(tickets, np.bincount(tickets) / len(tickets), 3 * (kind == "steps"), 2)
    columns = np.array([[0, -1, -1], [0, 1, -1], [1, 2, -1], [1, 2, 3], [0, 1, 3], [2, -1, -1]])
    count = len(columns) * (kind == "groups")
    groups = Groups(columns[:count], np.linspace(1, 4, count))
    posterior = support_posterior(
        Design(Predictors(np.ascontiguousarray(X.T)), Response(y), np.arange(4))
    )
    start = Support(np.zeros(1, int), np.zeros(4, int), np.ones(4)), tau or 1.0
    length, prior, rng = 40_000, Prior(2.0, 0.5, tau, 0.0), np.random.default_rng(0)
    parameters, members = np.empty((length, 3)), np.empty(4 * length, int)
    out = parameters, members, np.empty(4 * length)
    sample_selection(posterior, prior, moves, groups, *start, rng, *out)
    inclusion = np.bincount(members[: int(parameters[:, 2].sum())]) / length
    np.testing.assert_allclose(inclusion, weights @ (variances > 0), atol=0.02)
    assert parameters[:, 1].mean() == pytest.approx(weights @ taus, rel=0.02)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_ranks_of_the_truth_are_uniform(case):
    assert uniformity(case, 30 if case.selection else 60).min() > 0.001
