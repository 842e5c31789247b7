"""The likelihood kernels and the resampled tail, against statsmodels and plain simulation."""

import numpy as np
import pytest
import statsmodels.api as sm

from lassoband.core.response import Response
from lassoband.kernels.glm.products import quadratic_forms, weighted_products
from lassoband.solvers.glm import fit_glm, likelihood_of
from lassoband.solvers.tails import resampled_tail


@pytest.mark.parametrize("seed", range(3))
def test_cox_agrees_with_statsmodels_under_ties(seed):
    rng = np.random.default_rng(seed)
    X, offset = rng.normal(size=(80, 3)), rng.normal(size=80)
    times = np.ceil(4 * rng.exponential(np.exp(-X[:, 0])))
    event = rng.random(80) < 0.7
    expected = sm.PHReg(times, X, event, ties="efron", offset=offset).fit()
    fit = fit_glm(likelihood_of(Response(times, "cox", event, offset)), X.T.copy(), False)
    np.testing.assert_allclose(fit.coefficients, expected.params, atol=1e-6)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), atol=1e-7)


def test_firths_fit_of_a_separated_table_adds_a_half_to_each_cell():
    x = np.repeat([0.0, 1.0], [12, 8])
    fit = fit_glm(likelihood_of(Response(x, "logistic")), x[None])
    assert fit.coefficients[0] == pytest.approx(np.log(8.5 / 0.5 * 12.5 / 0.5), abs=1e-5)


@pytest.mark.parametrize("carriers", [3, 10, 40])
def test_the_saddlepoint_tail_is_close_to_resampling(carriers):
    rng = np.random.default_rng(carriers)
    residual = rng.lognormal(size=100)
    residual = (residual - residual.mean()) / residual.std()
    influence = (np.arange(100) < carriers) + 0.1 * rng.normal(size=100)
    influence = (influence - influence.mean()) / influence.std() / 10
    sums = rng.choice(residual, (100_000, 100)) @ influence
    (tail,) = resampled_tail(influence[None], residual[None], np.quantile(sums, [0.998]))
    assert 0.0013 < tail < 0.004  # it errs on the safe side where few rows make the sum lumpy


@pytest.mark.parametrize("k", [1, 2, 3, 7, 12, 41])
def test_products_of_a_few_columns_are_those_of_numpy(k):
    rng = np.random.default_rng(k)
    Xt, weights = rng.normal(size=(k, 53)), rng.random(53)
    products = weighted_products(Xt, weights)
    np.testing.assert_allclose(products, Xt * weights @ Xt.T, atol=1e-12)
    np.testing.assert_allclose(
        quadratic_forms(Xt, products), np.einsum("ai,ab,bi->i", Xt, products, Xt)
    )
