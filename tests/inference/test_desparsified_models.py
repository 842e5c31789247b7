"""The de-sparsified lasso under the other models and with weights."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.response import Response
from lassoband.families import FAMILIES, Scatter
from lassoband.solvers.glm import likelihood_of, score_and_weights
from lassoband.solvers.lasso.likelihood import LikelihoodLasso
from lassoband.solvers.risk_sets import RiskSets
from tests.inference.lasso_cases import correlated
from tests.inference.test_models import (
    BY_SITE,
    COLUMNS,
    EXOG,
    TABLE,
    WEIGHTS,
    assert_above_the_sandwich,
)
from tests.public_data import load_data, load_reference


def fit(X, y, **keywords):
    return lassoband.intervals(X, y, "desparsified", **keywords)


def drawn(model, seed, n=60, p=80):
    """A design with an offset and weights."""
    rng = np.random.default_rng(seed)
    Xt, offset, weights = standardise(rng.normal(size=(n, p)))[0], *rng.uniform(0.2, 1, (2, n))
    own = FAMILIES[model].draw(Xt[0] - Xt[1] + offset, rng, Scatter(dispersion=0.5))
    response = Response(own.y, model, own.event, offset, weights / weights.mean())
    return Design(Predictors(Xt), response, np.arange(p))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(list(FAMILIES)), st.integers(0, 10**6), st.sampled_from([None, 0.03, 0.2]))
def test_the_starting_fit_meets_its_optimality_conditions(model, seed, penalty):
    design = drawn(model, seed)
    start = LikelihoodLasso(design, lambda: None).fit(penalty)
    residual = score_and_weights(likelihood_of(design.response), start.eta)[0]
    spreads = np.sqrt(
        np.cov(design.predictors.dense(), aweights=design.response.weights, ddof=0).diagonal()
    )
    ratios = design.predictors.dense() @ residual / (design.n * start.penalty * spreads)
    support = start.coefficients != 0
    assert np.abs(ratios).max() < 1.002
    np.testing.assert_allclose(ratios[support], np.sign(start.coefficients[support]), atol=0.002)
    assert np.ptp(start.eta - start.coefficients @ design.predictors.dense()) < 1e-9


@pytest.mark.parametrize("model", FAMILIES)
def test_the_deviance_falls_along_the_score(model):
    design = drawn(model, 0)
    response, eta, step = (
        design.response,
        0.3 * design.predictors.dense()[0],
        1e-5 * design.predictors.dense()[1],
    )
    before, after = (FAMILIES[model].deviance(response, eta + move) for move in (-step, step))
    residual = score_and_weights(likelihood_of(response), eta)[0]
    assert before - after == pytest.approx(4 * residual @ step, rel=1e-6)


def test_the_root_of_cox_s_information_is_exact():
    design, beta = drawn("cox", 1, p=4), np.array([1.0, -0.5, 0.2, 0])
    own = design.response
    unweighted = Response(own.y, "cox", own.event, own.offset)
    risk_sets = RiskSets(likelihood_of(unweighted), beta @ design.predictors.dense())
    root = risk_sets.root(design.predictors.dense())
    model = sm.PHReg(own.y, design.predictors.dense().T, own.event, offset=own.offset)
    np.testing.assert_allclose(root @ root.T, -model.hessian(beta), rtol=1e-6)
    np.testing.assert_allclose(root @ risk_sets.residual(), model.score(beta), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_tiny_penalties_give_the_likelihood_s_maximum_and_its_sandwich():
    tiny = {"penalty": 1e-7, "nodewise_penalty": 1e-6, "weights": "w", "cluster": "site"}
    frame = TABLE[[*COLUMNS, "w", "site"]]
    for model, y, family in [
        ("linear", TABLE.time, sm.families.Gaussian()),
        ("logistic", TABLE.case, sm.families.Binomial()),
        ("poisson", TABLE["count"], sm.families.Poisson()),
    ]:
        expected = sm.GLM(y, EXOG, family, TABLE.base, var_weights=WEIGHTS).fit(**BY_SITE)
        table = fit(frame, y, model=model, offset=TABLE.base, **tiny).table
        np.testing.assert_allclose(table.estimate, expected.params[1:], rtol=1e-4)
        assert_above_the_sandwich(table.std_error, expected.bse[1:], 1.5)
    expected = load_reference("models")["cox_cluster"]
    table = fit(frame, TABLE.time, event=TABLE.event, **tiny).table
    np.testing.assert_allclose(table.estimate, expected["estimate"], rtol=1e-4)
    assert_above_the_sandwich(table.std_error, expected["std_error"])


@pytest.mark.parametrize("errors", ["classical", "robust"])
def test_is_close_to_hdi_at_its_penalties(errors):
    """hdi centres the weighted columns on their plain means, so the two are not equal."""
    (X, y), reference = load_data("logistic"), load_reference("desparsified_logistic_fixed")
    pilot, n = reference["pilot"], len(y)
    chance = 1 / (
        1 + np.exp(-pilot["intercept"] - (X - X.mean()) / X.std() @ pilot["coefficients"])
    )
    found = fit(
        X,
        y,
        penalty=reference["penalty"] * np.sqrt(n / (n - 1)),
        nodewise_penalty=reference["nodewise_penalty"] / np.mean(chance * (1 - chance)),
        robust=errors == "robust",
    ).table
    assert found.selected.tolist() == [value != 0 for value in pilot["coefficients"]]
    expected = reference[errors]
    assert (np.abs(found.estimate - expected["estimate"]) / found.std_error).max() < 0.2
    if errors == "robust":  # hdi's does not allow for the degrees of freedom that the lasso used
        assert (found.std_error / expected["std_error"]).between(0.97, 1.16).all()
    else:
        np.testing.assert_allclose(found.std_error, expected["std_error"], rtol=0.06)


def test_default_tuning_is_close_to_hdi():
    table = fit(*load_data("logistic")).table
    for run in load_reference("desparsified_logistic_default")["runs"]:
        assert np.median(np.abs(table.estimate - run["estimate"]) / run["std_error"]) < 0.3
        assert np.median(table.std_error / run["std_error"]) == pytest.approx(1, abs=0.15)


def test_overdispersed_counts_keep_the_coverage_of_zeros():
    X, covered = correlated(100, 120)[0], []
    for seed in range(8):
        counts = FAMILIES["poisson"].draw(
            2 + 0.5 * X[:, 0], np.random.default_rng(seed), Scatter(dispersion=1)
        )
        covered.append(fit(X, counts.y, model="poisson").table.p_value.iloc[1:] > 0.05)
    assert 0.93 < np.mean(covered) < 0.995


def test_rescaling_the_weights_or_the_response_changes_nothing():
    X, y = correlated(50, 60)
    weights = np.random.default_rng(0).uniform(0.5, 3, 50)
    table, scaled = fit(X, y, weights=weights).table, fit(X, 1e40 * y, weights=1e9 * weights).table
    np.testing.assert_allclose(scaled[["lower", "upper"]] / 1e40, table[["lower", "upper"]], 1e-6)


@pytest.mark.parametrize("options", [{}, {"sigma": 1}, {"bootstrap": "wild", "resamples": 100}])
def test_two_rows_for_each_column_need_no_penalty(options):
    X, y = correlated(60, 30, rho=0.9)
    found, expected = fit(X, y, **options), sm.OLS(y, sm.add_constant(X)).fit()
    np.testing.assert_allclose(found.table.estimate, expected.params[1:], atol=1e-8)
    noise = options.get("sigma", expected.scale**0.5)
    np.testing.assert_allclose(
        found.table.std_error, expected.bse[1:] * noise / expected.scale**0.5
    )
    assert found.tuning["penalty"] is None


@pytest.mark.parametrize(
    "options", [{"sigma": 1}, {"bootstrap": "wild"}, {"initial": "scaled_lasso"}]
)
def test_the_options_of_least_squares_are_refused(options):
    with pytest.raises(lassoband.InputError, match="only to the linear model without weights"):
        fit(*load_data("logistic"), **options)
